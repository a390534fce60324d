//! Every decision of Review Feedback Loop, as pure functions: no I/O, clock, randomness or async.
//!
//! A service with its own database can use this crate alone and get exactly what the server gives.
//! Times, ids and nonces are arguments.
//!
//! ```
//! use feedback_core::calibration::{self, Audience};
//! use feedback_core::text::Nonce;
//! use feedback_core::*;
//!
//! let mut log = Vec::new();
//! for n in 0..5 {
//!     let verdict = TriageStatus::FalsePositive.verdict(None).expect("a decision");
//!     let comment = "the table name comes from an enum";
//!     let trust = Trust::decide(Writer::Member, Some(comment));
//!     log.push(Feedback {
//!         rule_id: Some("sql-concat".parse()?),
//!         severity: Some(Severity::High),
//!         comment: Some(comment.to_owned()),
//!         ..Feedback::new(n.to_string(), verdict, trust, Time::UNIX_EPOCH)
//!     });
//! }
//!
//! let policy = FeedbackPolicy::default();
//! let block = calibration::compose(&log, &Audience::Organisation, &RuleSeverities::new(), &policy);
//! let text = block.render(Nonce::from_random([7; 16])).expect("five subjects clear the floor");
//! assert!(text.contains("- `sql-concat`: 0 of 5 prior findings confirmed by reviewers, 5 rejected."));
//! # Ok::<(), InvalidText>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | map a triage status to a verdict | [`TriageStatus::verdict`] |
//! | decide trust | [`Trust::decide`], [`scanner`] |
//! | count | [`tally`] |
//! | judge rules | [`health`], [`proposal`] |
//! | compose the next prompt | [`calibration`], [`briefing`] |
//! | follow findings between runs | [`run::reconcile`], [`finding`], [`report`] |
//! | read pull-request comments | [`comments`] |
//! | learn from what people do | [`outcome`], [`memory`] |
//! | notice a reviewer going quiet | [`watch`] |

#[macro_use]
mod words;

pub mod briefing;
pub mod calibration;
pub mod code;
pub mod comments;
pub mod diff;
mod digest;
pub mod finding;
mod globs;
pub mod health;
pub mod host;
pub mod identity;
#[doc(hidden)]
pub mod lenient;
mod matching;
pub mod memory;
mod names;
pub mod outcome;
mod overrides;
pub mod precedent;
pub mod proposal;
mod record;
pub mod report;
mod rule;
pub mod run;
pub mod scanner;
mod settings;
pub mod stats;
pub mod tally;
pub mod text;
mod trust;
mod verdict;
pub mod watch;

pub use digest::Digest;
pub use globs::{Globs, InvalidGlob};
pub use names::{
    FindingId, InvalidText, Link, Name, Prose, Reference, RepoName, RepoPath, RuleId, Sha,
};
pub use overrides::{LayeredRule, RuleOverride, RuleScope};
pub use record::{Feedback, Revocation, RevocationKind, Subject, Trusted};
pub use rule::{Rule, RuleAliases, RuleChanges, RuleDescription, RuleSeverities, Ruleset};
pub use run::{Group, ReviewerKind, RunStatus, Scope};
pub use settings::*;
pub use trust::{Role, Trust, Writer};
pub use verdict::{ReasonCode, Severity, Source, TriageStatus, Verdict};
pub use words::UnknownWord;

/// An instant. The crate never reads a clock.
pub type Time = chrono::DateTime<chrono::Utc>;
