//! Applying what happened on GitHub, whether a delivery or a poll told of it.

use std::collections::{BTreeSet, HashMap};

use feedback_core::comments::writer;
use feedback_core::outcome::{Observed, Signal, Topic, Voice};
use feedback_core::{RepoName, Time};
use feedback_github::User;
use feedback_github::webhook::{Change, Event, Happening};
use feedback_store::Tx;
use futures_util::{StreamExt, stream};

use super::comments::Commented;
use super::heard::precisely;
use super::pulls::{note_state, note_thread};
use crate::audit::Audit;
use crate::config::Config;
use crate::{Error, Result, Service};

const LOOKUPS_AT_ONCE: usize = 8;

/// The permission endpoint's answers. With no credential there are none.
#[derive(Default)]
pub(crate) struct Access(HashMap<(RepoName, String), Result<bool>>);

impl Access {
    pub fn has_write(&self, repo: &RepoName, user: Option<&User>) -> Option<bool> {
        // A deleted account has no access, whatever it once had.
        let Some(user) = user.filter(|user| user.login != User::GHOST) else { return Some(false) };
        self.0.get(&(repo.clone(), user.login.clone())).map(|answer| *answer == Ok(true))
    }

    /// A failed look-up is tried again, never guessed.
    pub fn failure_for(&self, event: &Event) -> Option<&Error> {
        people(event).find_map(|key| self.0.get(&key)?.as_ref().err())
    }
}

/// Those whose access decides what the event means.
fn people(event: &Event) -> impl Iterator<Item = (RepoName, String)> {
    let users = match &event.happening {
        Happening::Comment(on) => match &on.change {
            Change::Created | Change::Listed => [on.comment.user.as_ref(), None],
            Change::Edited { by } => [on.comment.user.as_ref(), by.as_ref()],
            Change::Deleted { .. } => [None, None],
        },
        Happening::Thread { sender, .. } => [sender.as_ref(), None],
        _ => [None, None],
    };
    let people =
        users.into_iter().flatten().filter(|user| !user.is_bot() && user.login != User::GHOST);
    people.map(|user| (event.repository.full_name.clone(), user.login.clone()))
}

impl Service {
    pub(super) async fn look_up(&self, config: &Config, events: Vec<&Event>) -> Access {
        let wanted: BTreeSet<(RepoName, String)> = events.into_iter().flat_map(people).collect();
        let ask = |(repo, login): (RepoName, String)| async move {
            let answer = match (config.github(), self.api(config, &repo)) {
                (Err(locked), _) => Err(locked),
                (_, api) => api?.has_write(&login).await.map_err(Error::from),
            };
            Some(((repo, login), answer))
        };
        let answers: Vec<_> =
            stream::iter(wanted).map(ask).buffer_unordered(LOOKUPS_AT_ONCE).collect().await;
        Access(answers.into_iter().flatten().collect())
    }

    /// Says what came of it, for an admin to read.
    pub(super) async fn apply_event(
        &self,
        tx: &mut Tx,
        config: &Config,
        event: &Event,
        access: &Access,
        heard_at: Time,
    ) -> Result<String> {
        let name = &event.repository.full_name;
        let renamed_from =
            if let Happening::Renamed { from } = &event.happening { Some(from) } else { None };
        let (repo, former) = tx.hosted_repo(event.repository.id, name, renamed_from).await?;
        if let Some(former) = former {
            self.follow_rename(tx, &former, name).await?;
        }
        match &event.happening {
            Happening::Comment(on) => {
                Commented { config, repo: &repo, on, heard_at }
                    .apply(tx, |user| access.has_write(name, user))
                    .await
            }
            Happening::PullRequest(pull) => note_state(tx, config, &repo, pull, heard_at).await,
            Happening::Thread { sender, .. } if sender.as_ref().is_some_and(User::is_bot) => {
                Ok("a bot's signal is dropped".to_owned())
            }
            Happening::Thread { pull, root_id, resolved, sender, association, at } => {
                let kind = if *resolved { Observed::ThreadResolved } else { Observed::Cancelled };
                // A pull request's author can resolve threads without write access, so it must be shown.
                let voice =
                    if writer(access.has_write(name, sender.as_ref()), association).is_known() {
                        Voice::Person
                    } else {
                        Voice::Outsider
                    };
                let signal = Signal {
                    actor: sender.as_ref().map(|sender| sender.login.clone()),
                    pr_number: Some(pull.number),
                    observed_sha: pull.head_sha().cloned(),
                    ..Signal::new(
                        kind,
                        Topic::Thread(Some(*root_id)),
                        voice,
                        at.map_or(heard_at, |at| precisely(at, heard_at)),
                    )
                };
                note_thread(tx, *root_id, signal).await
            }
            Happening::Alert(alert) => {
                Ok(super::note_alert(tx, config, &repo, alert, heard_at, false)
                    .await?
                    .explanation()
                    .to_owned())
            }
            Happening::Renamed { .. } => Ok(format!("the repository is known as {}", repo.name)),
        }
    }

    /// Whatever names the repository goes on meaning it.
    async fn follow_rename(&self, tx: &mut Tx, from: &RepoName, to: &RepoName) -> Result<()> {
        for mut token in tx.tokens().await? {
            if let Some(listed) = token.repos.iter_mut().flatten().find(|repo| *repo == from) {
                *listed = to.clone();
                tx.save_token(&token).await?;
            }
        }
        let settings = tx.settings().await?;
        let mut renamed = settings.clone();
        renamed
            .memory
            .clusters
            .values_mut()
            .flatten()
            .filter(|member| *member == from)
            .for_each(|member| *member = to.clone());
        crate::settings::save(tx, &settings, &renamed, "github").await?;
        // The old name stays allowed, for deliveries that are still on their way.
        let link: Option<super::GithubLink> = self.load_connection(tx).await??;
        if let Some(link) = link.filter(|link| link.allows(from) && !link.allows(to)) {
            let link = link.clone().with_repos(link.repos.patterns().chain([to.as_str()]))?;
            self.store_connection(tx, Some(&link)).await?;
        }
        Audit::new("repository.rename", to).before(from).after(to).write(tx, "github").await
    }
}
