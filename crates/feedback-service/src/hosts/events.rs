//! Applying what happened on a host, whether a delivery or a poll told of it.

use feedback_core::comments::writer;
use feedback_core::host::{Event, EventKind, User, precise_time};
use feedback_core::outcome::{Observed, Signal, SignalAuthor, Topic};
use feedback_core::{RepoName, Time};
use feedback_store::Tx;

use super::access::Access;
use super::commented::Commented;
use super::pulls::{note_state, note_thread};
use crate::audit::Audit;
use crate::config::Config;
use crate::runtime::Task;
use crate::{Hosts, Result};

impl Hosts {
    /// Says what came of it, for an admin to read.
    pub(super) async fn apply_event(
        &self,
        tx: &mut Tx,
        config: &Config,
        host: &str,
        event: &Event,
        access: &Access,
        received_at: Time,
    ) -> Result<String> {
        let name = &event.repository.name;
        let renamed_from =
            if let EventKind::Renamed { from } = &event.kind { Some(from) } else { None };
        let (repo, former) = tx.hosted_repo(host, event.repository.id, name, renamed_from).await?;
        if let Some(former) = former {
            self.follow_rename(tx, host, &former, name).await?;
        }
        // Removal is checked here, under the write lock, since the host may have been asked long ago.
        let has_write = |user: Option<&User>| {
            if config.is_removed(host, user) { Some(false) } else { access.has_write(name, user) }
        };
        match &event.kind {
            EventKind::Comment(on) => {
                Commented { config, host, repo: &repo, on, received_at }.apply(tx, has_write).await
            }
            EventKind::Activity { pr_number, edit } => {
                Task::Read { repo: repo.id, pr_number: *pr_number, edit: edit.clone() }
                    .enqueue(tx)
                    .await?;
                Ok("the pull request's comments are being read".to_owned())
            }
            EventKind::PullRequest(pull) => note_state(tx, config, &repo, pull, received_at).await,
            EventKind::Thread { sender, .. }
                if sender.as_ref().is_some_and(|sender| sender.is_bot) =>
            {
                Ok("a bot's signal is dropped".to_owned())
            }
            EventKind::Thread { pull, root_id, resolved, sender, is_by_member, at } => {
                let kind = if *resolved { Observed::ThreadResolved } else { Observed::Cancelled };
                // A pull request's author can resolve threads without write access, so it must be shown.
                let voice = if writer(has_write(sender.as_ref()), *is_by_member).is_known() {
                    SignalAuthor::Person
                } else {
                    SignalAuthor::Outsider
                };
                let signal = Signal {
                    actor: sender.as_ref().map(|sender| sender.login.clone()),
                    pr_number: Some(pull.number),
                    observed_sha: pull.head.clone(),
                    ..Signal::new(
                        kind,
                        Topic::Thread(Some(*root_id)),
                        voice,
                        at.map_or(received_at, |at| precise_time(at, received_at)),
                    )
                };
                note_thread(tx, host, *root_id, signal).await
            }
            EventKind::Alert(alert) => {
                Ok(super::note_alert(tx, config, &repo, alert, received_at, false)
                    .await?
                    .explanation()
                    .to_owned())
            }
            EventKind::Renamed { .. } => Ok(format!("the repository is known as {}", repo.name)),
        }
    }

    /// Whatever names the repository goes on meaning it.
    pub(super) async fn follow_rename(
        &self,
        tx: &mut Tx,
        host: &str,
        from: &RepoName,
        to: &RepoName,
    ) -> Result<()> {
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
        crate::settings::save(tx, &settings, &renamed, &crate::Actor::named(host)).await?;
        // The old name stays allowed, for deliveries that are still on their way.
        let connections = self.resources.host_connections(tx).await?;
        if let Some(connection) = connections.of(from).filter(|_| connections.of(to).is_none()) {
            let path = connection.path_of(to);
            let wider = connection
                .clone()
                .with_repos(connection.repos.patterns().chain(path.as_deref()))?;
            self.resources.store_connection(tx, &connection.name, Some(&wider)).await?;
        }
        Audit::new("repository.rename", to)
            .before(from)
            .after(to)
            .write(tx, &crate::Actor::named(host))
            .await
    }
}
