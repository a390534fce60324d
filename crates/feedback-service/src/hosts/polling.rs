//! Polling, for what hosts send no webhook for and for deliveries that never came.
//!
//! One conditional call for each repository shows which pull requests were updated, and those are
//! read. A reaction or a resolved thread updates nothing, so a few others are read in turn.

use std::collections::HashMap;
use std::time::Duration;

use feedback_core::Time;
use feedback_core::host::PullRequest;
use feedback_host::Order;
use feedback_store::{Org, PullRecord, Reader, Repo};

use super::connecting::Activity;
use super::listing::PAGE;
use super::reading::{Read, SETTLING_TIME};
use super::{Reach, Remote, republish};
use crate::config::Config;
use crate::runtime::Task;
use crate::{Admin, Error, Hosts, Result, now};

/// For each repository.
const UPDATED_PER_CYCLE: usize = 5;
const COMMENTS_PER_CYCLE: usize = 500;
/// For the whole organisation. Each costs up to four calls.
const OTHERS_PER_CYCLE: usize = 2;
const QUIET_AFTER: Duration = Duration::from_hours(30 * 24);

/// A pull request, and its state on the host if the listing had it.
type Listed = (PullRecord, Option<PullRequest>);

impl Hosts {
    /// Starts a cycle now.
    pub async fn poll_now(&self, admin: &Admin) -> Result<()> {
        let tx = self.resources.store.write(admin.org.id).await?;
        Task::Poll.enqueue(&tx).await?;
        Ok(tx.commit().await?)
    }

    /// One cycle. Returns when the next is due, unless there is no longer a credential.
    pub(crate) async fn poll(&self, org: &Org) -> Result<Option<Time>> {
        let (reader, config) = self.resources.read(org).await?;
        if config.connections.usable().all(|connection| connection.credential.is_none()) {
            return config.connections.locked().cloned().map_or(Ok(None), Err);
        }
        let mut repos = reader.repos().await?;
        repos.retain(|repo| config.connections.reach(&repo.name));
        let mut others = Vec::new();
        for repo in &repos {
            match Box::pin(self.poll_repo(&reader, &config, repo)).await {
                Ok(unread) => others.extend(unread.into_iter().map(|listed| (repo, listed))),
                Err(error) => self.note_poll_failure(org, &config, repo, &error).await?,
            }
        }
        others.sort_by_key(|(_, (pull, _))| pull.polled_at);
        for (repo, listed) in others.into_iter().take(OTHERS_PER_CYCLE) {
            Box::pin(self.poll_pull(&reader, &config, repo, listed, &mut { COMMENTS_PER_CYCLE }))
                .await?;
        }
        Ok(Some(now() + Duration::from_secs(config.settings.hosts.poll_seconds.into())))
    }

    /// Reads the pull requests that were updated, and returns the open ones that were not.
    async fn poll_repo(
        &self,
        reader: &Reader,
        config: &Config,
        repo: &Repo,
    ) -> Result<Vec<Listed>> {
        let mut pulls = reader.pulls(repo.id, true).await?;
        self.publish_expired(reader.org(), config, repo, &pulls).await?;
        let since = now() - QUIET_AFTER;
        pulls.retain(|pull| pull.active_at > since);
        let watches_bots = !config.settings.hosts.review_bots.is_empty();
        let Some(remote) = self
            .resources
            .remote(config, &repo.name)?
            .filter(|_| watches_bots || !pulls.is_empty())
        else {
            return Ok(Vec::new());
        };
        remote.api.spare_quota()?;
        let listing = remote.api.pull_requests(Order::LastUpdated, 1).await?.items;
        if self.note_name(reader.org(), config, &remote, repo, listing.first()).await? {
            return Ok(Vec::new());
        }
        let mut states = HashMap::<_, _>::from_iter(
            listing
                .into_iter()
                .filter(|state| state.updated_at > Some(since))
                .map(|state| (state.number, state)),
        );
        let known = reader.pulls_numbered(repo.id, states.keys().copied().collect()).await?;
        pulls.retain(|pull| !states.contains_key(&pull.number));
        pulls.extend(known);
        let mut all = Vec::from_iter(
            pulls
                .into_iter()
                .map(|pull| (states.remove(&pull.number), pull))
                .map(|(state, pull)| (pull, state)),
        );
        // A watched bot comments on pull requests that have had no run.
        for state in states.into_values().filter(|state| watches_bots && state.closed_at.is_none())
        {
            all.push((reader.pull(repo.id, state.number).await?, Some(state)));
        }

        let mut updated = Vec::from_iter(all.extract_if(.., |listed| is_updated(listed)));
        updated.sort_by_key(|(pull, _)| (pull.polled_at, pull.number));
        updated.truncate(UPDATED_PER_CYCLE);
        let mut budget = COMMENTS_PER_CYCLE;
        for (left, listed) in (0..updated.len()).rev().zip(updated) {
            // A long pull request leaves a page for each that follows it.
            let mut share = budget - left * PAGE;
            Box::pin(self.poll_pull(reader, config, repo, listed, &mut share)).await?;
            budget = share + left * PAGE;
        }
        all.retain(|(pull, _)| pull.state.closed_at.is_none());
        Ok(all)
    }

    /// A failure is noted, and stops no other pull request being read.
    async fn poll_pull(
        &self,
        reader: &Reader,
        config: &Config,
        repo: &Repo,
        (pull, state): Listed,
        budget: &mut usize,
    ) -> Result<()> {
        let Some(remote) = self.resources.remote(config, &repo.name)? else { return Ok(()) };
        let started_at = now();
        let read = async {
            remote.api.spare_quota()?;
            let state = match state {
                Some(state) => state,
                None => remote.api.pull_request(pull.number).await?,
            };
            let read =
                self.read_pull(reader, config, &remote, &pull, &state, Reach::Poll(budget)).await?;
            Ok((read, state.updated_at))
        };
        let failed = |error| (Read { resume: pull.state.resume, left_out: Some(error) }, None);
        let (Read { resume, left_out }, as_of) = read.await.unwrap_or_else(failed);
        let tx = self.resources.store.write(reader.org().id).await?;
        let mut pull = tx.pull(repo.id, pull.number).await?;
        pull.polled_at = started_at;
        (pull.state.resume, pull.state.read_as_of) = (resume, as_of.filter(|_| left_out.is_none()));
        tx.save_pull(&pull).await?;
        tx.commit().await?;
        match left_out {
            Some(error) => self.note_poll_failure(reader.org(), config, repo, &error).await,
            None => Ok(()),
        }
    }

    /// Notes the id and name that the host gives the repository. Says whether the name is a new one.
    async fn note_name(
        &self,
        org: &Org,
        config: &Config,
        remote: &Remote<'_>,
        repo: &Repo,
        any: Option<&PullRequest>,
    ) -> Result<bool> {
        let Some(target) = any.and_then(|pull| pull.target.as_ref()) else { return Ok(false) };
        let (host, name) = (&remote.connection.host, remote.connection.name_of(&target.name));
        if name == repo.name {
            return Ok(false);
        } else if config
            .connections
            .of(&name)
            .is_some_and(|owner| owner.name != remote.connection.name)
        {
            return Err(Error::invalid(
                "repos",
                format!("its new name {name} belongs to another connection"),
            ));
        }
        let mut tx = self.resources.store.write(org.id).await?;
        let (renamed, former) = tx.hosted_repo(host, target.id, &name, Some(&repo.name)).await?;
        if let Some(former) = former {
            self.follow_rename(&mut tx, host, &former, &name).await?;
            Task::Poll.enqueue(&tx).await?;
        }
        tx.commit().await?;
        Ok(renamed.id == repo.id)
    }

    async fn publish_expired(
        &self,
        org: &Org,
        config: &Config,
        repo: &Repo,
        open: &[PullRecord],
    ) -> Result<()> {
        let expired =
            open.iter().filter(|pull| pull.state.valid_until.is_some_and(|at| at <= now()));
        let expired = std::collections::HashSet::from_iter(expired.map(|pull| (repo, pull.number)));
        if !expired.is_empty() {
            let tx = self.resources.store.write(org.id).await?;
            republish(&tx, config, expired).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    async fn note_poll_failure(
        &self,
        org: &Org,
        config: &Config,
        repo: &Repo,
        error: &Error,
    ) -> Result<()> {
        tracing::warn!(repo = %repo.name, %error, "a repository could not be polled");
        let Some(connection) = config.connections.of(&repo.name) else { return Ok(()) };
        self.note_failure(org, connection, Activity::Polling, format!("{}: {error}", repo.name))
            .await
    }
}

fn is_updated((pull, state): &Listed) -> bool {
    let is_unread =
        |at: Time| pull.state.read_as_of != Some(at) || pull.polled_at < at + SETTLING_TIME;
    pull.state.resume.is_some()
        || state.as_ref().and_then(|state| state.updated_at).is_some_and(is_unread)
}
