//! Code hosts: deliveries and polls in, reports and answers out. Nothing here names a kind of host.

mod access;
mod alerts;
mod answers;
mod bots;
mod candidates;
mod commented;
mod comments;
mod connecting;
mod connection;
mod events;
mod inbox;
mod listing;
mod polling;
mod publishing;
mod pulls;
mod reactions;
mod reading;
mod recheck;
mod registration;
mod statement;

pub(crate) use alerts::{Noted, link_alerts, note_alert};
pub(crate) use answers::AnswerTask;
pub use connection::DEFAULT_CONNECTION;
pub(crate) use connection::{Connection, Connections, Remote};
use feedback_core::Time;
use feedback_store::{RepoId, Tx};
pub(crate) use inbox::{Queue, Received};
pub(crate) use publishing::{present, republish};
pub(crate) use reading::Reach;
pub(crate) use recheck::{Cause, last_runs, recheck};

use crate::Result;

/// Notes that something happened on a pull request, so that it goes on being polled.
pub(crate) async fn note_activity(tx: &Tx, repo: RepoId, pr_number: u32, at: Time) -> Result<()> {
    let pull = tx.pull(repo, pr_number).await?;
    if pull.active_at < at {
        tx.save_pull(&feedback_store::PullRecord { active_at: at, ..pull }).await?;
    }
    Ok(())
}
