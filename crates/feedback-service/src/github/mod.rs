//! GitHub: deliveries and polls in, reports and answers out.

mod alerts;
mod answers;
mod bots;
mod comments;
mod connection;
mod events;
mod heard;
mod inbox;
mod listing;
mod polling;
mod publishing;
mod pulls;
mod reactions;
mod registration;
mod scene;
mod utterance;

pub(crate) use alerts::{Noted, note_alert};
pub(crate) use answers::AnswerTask;
pub(crate) use connection::GithubLink;
pub use inbox::Envelope;
pub(crate) use inbox::{Queue, Received};
pub(crate) use polling::Reach;
pub(crate) use publishing::{present, republish};

use feedback_core::{RepoName, Time};
use feedback_github::RepoApi;
use feedback_store::{RepoId, Tx};

use crate::config::Config;
use crate::{Result, Service};

impl Service {
    /// The API, if the organisation has a credential and allows the repository.
    pub(crate) fn api<'a>(&'a self, config: &'a Config, repo: &'a RepoName) -> Option<RepoApi<'a>> {
        Some(RepoApi { github: &self.hosts.github, credential: config.credential_for(repo)?, repo })
    }
}

/// Notes that something happened on a pull request, so that it is polled early.
pub(crate) async fn note_activity(tx: &Tx, repo: RepoId, pr_number: u32, at: Time) -> Result<()> {
    let pull = tx.pull(repo, pr_number).await?;
    if pull.active_at < at {
        tx.save_pull(&feedback_store::PullRecord { active_at: at, ..pull }).await?;
    }
    Ok(())
}
