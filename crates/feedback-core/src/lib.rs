//! Every decision of Review Feedback Loop, as pure functions: no I/O, clock, randomness or async.
//!
//! A program with its own storage runs the whole loop through [`Organisation`], and stores the
//! [`Run`]s and [`Judgement`]s that it gets. Ids, times and random bytes are arguments.
//!
//! | To | Call |
//! |---|---|
//! | brief a review | [`Organisation::brief`] |
//! | match its findings with earlier ones | [`Organisation::reconcile`] |
//! | get its gate and report | [`Organisation::assess`] |
//! | record a verdict | [`Run::record`] |
//! | propose edits to rules | [`Organisation::propose`] |
//!
//! ```
//! use feedback_core::*;
//!
//! let (settings, at) = (Settings::default(), Time::UNIX_EPOCH);
//! let review = Review::new("acme/api".parse()?, Target::DefaultBranch, "a1".parse()?, "lint".parse()?, ReviewerKind::Scanner);
//! let found = [Reported::new("eval".parse()?, Severity::Critical, "Use of eval".parse()?)];
//!
//! let team = Organisation::new(&settings, &[], &[], &[]);
//! let briefing = team.brief(&review, [7; 16]);
//! let runs = [team.reconcile("run_1", &review, &briefing, &found, |_| None, at)];
//! assert_eq!(team.assess(&runs[0], at).gate, Gate::Hold);
//!
//! let (id, author) = (&runs[0].findings()[0].id, Author::Member("admin"));
//! let said = Vec::from_iter(runs[0].record("fb_1", id, Answer::FalsePositive, author, Some("a constant"), at));
//! assert_eq!(Organisation::new(&settings, &[], &runs, &said).assess(&runs[0], at).gate, Gate::Pass);
//! # Ok::<(), InvalidText>(())
//! ```
//!
//! The modules hold the steps that it is made of, for a program that needs only one, or whose log
//! is too large to load.

#![deny(missing_docs)]

#[macro_use]
mod words;

pub mod briefing;
pub mod calibration;
#[doc(hidden)]
pub mod code;
pub mod comments;
#[doc(hidden)]
pub mod diff;
mod digest;
pub mod finding;
mod globs;
pub mod health;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod identity;
#[doc(hidden)]
pub mod lenient;
mod matching;
#[doc(hidden)]
pub mod memory;
mod names;
mod organisation;
pub mod outcome;
mod overrides;
pub mod precedent;
pub mod proposal;
mod record;
pub mod report;
mod rule;
pub mod run;
#[doc(hidden)]
pub mod scanner;
mod settings;
pub mod stats;
pub mod tally;
pub mod text;
mod trust;
mod verdict;
#[doc(hidden)]
pub mod watch;

#[doc(no_inline)]
pub use briefing::Briefing;
pub use digest::Digest;
#[doc(no_inline)]
pub use finding::{Gate, Reported};
pub use globs::{Globs, InvalidGlob};
pub use names::{
    FindingId, InvalidText, Link, Name, Prose, Reference, RepoName, RepoPath, RuleId, Sha,
};
pub use organisation::{
    Answer, Assessment, Author, Judgement, Organisation, Proposed, Review, Run, Target,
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
