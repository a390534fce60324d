//! Storage on SQLite or PostgreSQL. It speaks the core's types, and decides nothing.
//!
//! Every query goes through a [`Reader`], which belongs to one organisation. Every write goes
//! through a [`Tx`], which holds that organisation's lock. So writers never race, on either
//! database, and ids and versions rise in the order of commit.

mod audit;
mod bulk;
mod ci_trusts;
mod codec;
mod connect;
mod connections;
mod contexts;
mod copy;
mod deliveries;
mod error;
mod filters;
mod findings;
mod ids;
mod jobs;
mod log;
mod messages;
mod occurrences;
mod orgs;
mod outcomes;
mod people;
mod precedents;
mod proposals;
mod pulls;
mod repo_states;
mod repos;
mod rules;
mod runs;
mod schema;
mod snapshots;
mod spot_checks;
mod tokens;
mod tools;
mod unlinked_alerts;
mod watch;

pub use audit::{AuditChange, AuditQuery, AuditRecord};
pub use ci_trusts::TrustRecord;
pub use connect::{Store, sqlite_path};
pub use connections::FailureRecord;
pub use contexts::{ContextQuery, ContextRecord};
pub use deliveries::DeliveryRecord;
pub use error::{Error, Result};
pub use findings::{FindingQuery, FindingRecord, FindingSummary, StoredDecision};
pub use ids::*;
pub use jobs::{Job, NewJob};
pub use log::{Difference, Import, LogCursor, LogQuery, TallyScope};
pub use messages::{Message, MessageState, Presented};
pub use occurrences::{Blocks, OccurrenceState, Packed, Packing, Spans};
pub use orgs::{Org, Reader, Tx, Watermark};
pub use outcomes::{OutcomeCursor, OutcomeQuery, OutcomeRecord};
pub use people::PersonRecord;
pub use precedents::{Citation, CitationCounts};
pub use proposals::ProposalRecord;
pub use pulls::{Bookmark, PullRecord, PullState};
pub use repo_states::RepoState;
pub use repos::Repo;
pub use rules::RaisedRule;
pub use runs::{RunDetails, RunQuery, RunRecord};
pub use schema::{OlderStore, Opened};
pub use spot_checks::SpotCheck;
pub use tokens::{TokenKind, TokenRecord};
pub use unlinked_alerts::UnlinkedAlert;
pub use watch::AlertRecord;
