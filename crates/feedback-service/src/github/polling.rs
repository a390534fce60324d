//! Polling, for what GitHub sends no webhook for and for deliveries that never came.

use feedback_core::Time;
use feedback_github::webhook::{CommentEvent, Event, Happening};
use feedback_github::{CommentKind, PullRequest, RepoApi, Repository, Thread};
use feedback_store::{Bookmark, Org, PullRecord, Reader, RepoId};

use super::listing::list;
use crate::config::Config;
use crate::jobs::Task;
use crate::{Admin, Result, Service, now};

const PULLS_PER_CYCLE: usize = 5;
/// Of those, how many go to the most recently active. The rest go round.
const MOST_ACTIVE: usize = 3;
const COMMENTS_PER_CYCLE: usize = 500;
const PAGE: usize = 100;
const QUIET_DAYS: i64 = 30;

/// How much of a pull request is read.
pub(crate) enum Reach<'a> {
    /// As many comments as are left of this budget.
    Poll(&'a mut usize),
    Backfill,
}

impl Service {
    /// Starts a cycle now.
    pub async fn poll_github(&self, admin: &Admin) -> Result<()> {
        let tx = self.store.write(admin.org.id).await?;
        Task::Poll.enqueue(&tx).await?;
        Ok(tx.commit().await?)
    }

    /// One cycle. Returns when the next is due, unless there is no longer a credential.
    pub(crate) async fn poll(&self, org: &Org) -> Result<Option<Time>> {
        let (reader, config) = self.read(org).await?;
        if config.github()?.is_none_or(|link| link.credential.is_none()) {
            return Ok(None);
        }
        for repo in reader.repos().await? {
            let Some(api) = self.api(&config, &repo.name) else { continue };
            let mut pulls = reader
                .pulls_active_since(repo.id, now() - chrono::Duration::days(QUIET_DAYS))
                .await?;
            if let Some(rest) = pulls.get_mut(MOST_ACTIVE..) {
                rest.sort_by_key(|pull| pull.polled_at);
            }
            pulls.truncate(PULLS_PER_CYCLE);
            let mut budget = COMMENTS_PER_CYCLE;
            for (left, pull) in (0..pulls.len()).rev().zip(pulls) {
                // A long pull request leaves a page for each that follows it.
                let mut share = budget - left * PAGE;
                let polled = Box::pin(async {
                    let state = api.pull_request(pull.number).await?;
                    self.read_pull(&reader, &config, api, &pull, &state, Reach::Poll(&mut share))
                        .await
                })
                .await;
                budget = share + left * PAGE;
                let resume = match polled {
                    Err(error) if error.retry_after.is_some() => return Err(error),
                    // One repository's trouble does not stop the others being polled.
                    Err(error) => {
                        tracing::warn!(repo = %repo.name, pr_number = pull.number, %error, "a pull request could not be polled");
                        pull.state.resume
                    }
                    Ok(resume) => resume,
                };
                let tx = self.store.write(org.id).await?;
                let mut pull = tx.pull(repo.id, pull.number).await?;
                pull.polled_at = now();
                pull.state.resume = resume;
                tx.save_pull(&pull).await?;
                tx.commit().await?;
            }
        }
        Ok(Some(now() + chrono::Duration::seconds(config.settings.github.poll_seconds.into())))
    }

    /// Brings one pull request up to date with GitHub, and says where to go on if the budget ran out.
    pub(crate) async fn read_pull(
        &self,
        reader: &Reader,
        config: &Config,
        api: RepoApi<'_>,
        pull: &PullRecord,
        state: &PullRequest,
        reach: Reach<'_>,
    ) -> Result<Option<Bookmark>> {
        // Read first, so that a comment which arrives meanwhile is not taken for a deleted one.
        let known = reader.messages_on(pull.repo, pull.number).await?;
        let (listed, backfilled) = match reach {
            Reach::Poll(budget) => {
                (list(api, pull.number, pull.state.resume, budget).await?, false)
            }
            Reach::Backfill => (list(api, pull.number, None, &mut { usize::MAX }).await?, true),
        };
        let comments = listed.changes(pull.number, &known, &config.settings).into_iter();
        let comments =
            comments.map(|on| CommentEvent { head: state.head_sha().cloned(), backfilled, ..on });
        let mut happenings = vec![Happening::PullRequest(state.clone())];
        happenings.extend(comments.map(|on| Happening::Comment(Box::new(on))));
        self.apply_happenings(reader.org(), config, api, happenings).await?;
        self.poll_reactions(reader, api, &listed.comments, state.head_sha()).await?;
        self.poll_threads(reader, config, api, pull.repo, state).await?;
        Ok(listed.resume)
    }

    async fn poll_threads(
        &self,
        reader: &Reader,
        config: &Config,
        api: RepoApi<'_>,
        repo: RepoId,
        pull: &PullRequest,
    ) -> Result<()> {
        let mut known = reader.messages_on(repo, pull.number).await?;
        known.retain(|key, message| {
            key.starts_with(CommentKind::Inline.key_prefix()) && message.finding().is_some()
        });
        if known.is_empty() {
            return Ok(());
        }
        let has_changed = |thread: &Thread| {
            known
                .get(&CommentKind::Inline.key(thread.root_id))
                .is_some_and(|message| message.state.thread_resolved != thread.is_resolved)
        };
        let happening = |Thread { root_id, is_resolved, resolved_by }| Happening::Thread {
            pull: pull.clone(),
            root_id,
            resolved: is_resolved,
            sender: resolved_by,
            association: String::new(),
            at: None,
        };
        let changed = api
            .threads(pull.number)
            .await?
            .into_iter()
            .filter(has_changed)
            .map(happening)
            .collect();
        self.apply_happenings(reader.org(), config, api, changed).await
    }

    async fn apply_happenings(
        &self,
        org: &Org,
        config: &Config,
        api: RepoApi<'_>,
        happenings: Vec<Happening>,
    ) -> Result<()> {
        let repository = Repository { id: None, full_name: api.repo.clone() };
        let events: Vec<Event> = happenings
            .into_iter()
            .map(|happening| Event { repository: repository.clone(), happening })
            .collect();
        let access = self.look_up(config, events.iter().collect()).await;
        if let Some(error) = events.iter().find_map(|event| access.failure_for(event)) {
            return Err(error.clone());
        }
        let (mut tx, config) = self.write(org.id).await?;
        for event in &events {
            Box::pin(self.apply_event(&mut tx, &config, event, &access, now())).await?;
        }
        Ok(tx.commit().await?)
    }
}
