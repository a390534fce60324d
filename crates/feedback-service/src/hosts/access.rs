//! Asking the host who may write, before a transaction begins.

use std::collections::{BTreeSet, HashMap};

use feedback_core::host::{Event, User};
use feedback_core::{HostSettings, RepoName};
use futures_util::{StreamExt, stream};

use crate::config::Config;
use crate::{Error, Hosts, Result};

const LOOKUPS_AT_ONCE: usize = 8;

/// The host's answers. With no credential there are none.
pub(crate) struct Access {
    answers: HashMap<(RepoName, String), Result<bool>>,
    settings: HostSettings,
}

fn people(event: &Event, settings: &HostSettings) -> Vec<(RepoName, String)> {
    event.people(settings).map(|user| (event.repository.name.clone(), user.login.clone())).collect()
}

impl Access {
    pub fn has_write(&self, repo: &RepoName, user: Option<&User>) -> Option<bool> {
        // A deleted account has no access, whatever it once had.
        let Some(user) = user else { return Some(false) };
        self.answers.get(&(repo.clone(), user.login.clone())).map(|answer| *answer == Ok(true))
    }

    /// A failed look-up is tried again, never guessed.
    pub fn failure_for(&self, event: &Event) -> Option<&Error> {
        people(event, &self.settings)
            .into_iter()
            .find_map(|key| self.answers.get(&key)?.as_ref().err())
    }
}

impl Hosts {
    pub(super) async fn look_up(&self, config: &Config, events: Vec<&Event>) -> Access {
        let wanted: BTreeSet<(RepoName, String)> =
            events.iter().flat_map(|event| people(event, &config.settings.hosts)).collect();
        let ask = |(repo, login): (RepoName, String)| async move {
            let answer = match self.resources.remote(config, &repo).transpose() {
                Some(Ok(remote)) => remote.api.has_write(&login).await.map_err(|cause| {
                    let detail =
                        format!("it is not known whether {login} may write to {repo}: {cause}");
                    Error { detail, ..cause.into() }
                }),
                Some(Err(error)) => Err(error),
                None if config.connections.of(&repo).is_some() => return None,
                // Its connection went while it waited, which must not make a lesser proof do.
                None => Err(config
                    .connections
                    .locked()
                    .cloned()
                    .unwrap_or_else(|| Error::not_found("connection"))),
            };
            Some(((repo, login), answer))
        };
        let answers: Vec<_> =
            stream::iter(wanted).map(ask).buffer_unordered(LOOKUPS_AT_ONCE).collect().await;
        Access {
            answers: answers.into_iter().flatten().collect(),
            settings: config.settings.hosts.clone(),
        }
    }
}
