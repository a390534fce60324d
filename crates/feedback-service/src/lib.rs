//! One function for each use case, in the groups that [`Service`] holds. The API, the dashboard
//! and the backfill all call these.
//!
//! A function's first argument, such as [`Admin`], is the proof that its caller may use it. It asks
//! the core for each decision and the store for each fact. No transaction spans a network call.

mod access;
mod accounts;
mod audit;
pub mod backfill;
mod calibration;
mod config;
mod demo;
mod error;
mod findings;
mod health;
mod hosts;
mod memory;
mod notifications;
mod outcomes;
mod paging;
mod precedents;
mod proposals;
mod retention;
mod rules;
mod runs;
mod runtime;
mod secrets;
mod service;
mod settings;
mod slack;
mod summaries;
mod vault;
mod verdicts;
mod watch;

use access::{Actor, Maintainer};
pub use access::{Admin, Analyzer, Caller, Granted, Member, Viewer};
pub use accounts::{Returned, SignInRequest, Started};
use chrono::SubsecRound;
pub use error::{Error, Result};
use feedback_core::Time;
use feedback_core::text::Nonce;
pub use feedback_host::Delivery as WebhookRequest;
pub use feedback_oidc::{Issuer, Provider};
pub use feedback_store::sqlite_path;
pub use hosts::DEFAULT_CONNECTION;
pub use runs::{MAX_SUBMISSION_BYTES, Reservation, RunOrder};
pub use runtime::Maintenance;
pub use runtime::cache::Memo;
pub use runtime::{Gauges, Verified};
use service::Resources;
pub use service::{
    Accounts, Findings, Hosts, Learning, Memory, Options, Runs, Service, Slack, Verdicts,
};
pub use vault::Vault;

tokio::task_local! {
    /// Set only by the demo, which plays out months in seconds.
    static CLOCK: Time;
}

/// To the microsecond, which is what is stored.
fn now() -> Time {
    CLOCK.try_get().unwrap_or_else(|_| Time::from(std::time::SystemTime::now()).trunc_subsecs(6))
}

fn nonce() -> Nonce {
    Nonce::from_random(rand::random())
}
