//! What pushes, resolved threads, merging and closing say about a pull request's findings.

use std::collections::BTreeMap;
use std::time::Duration;

use feedback_core::finding::Occurrence;
use feedback_core::host::{CommentKind, PullRequest};
use feedback_core::outcome::{Observed, Signal, SignalAuthor, Topic};
use feedback_core::{FindingId, Sha, Time};
use feedback_host::RepoApi;
use feedback_store::{Org, Reader, Repo, RepoId, RunId, RunRecord, Tx};

use super::bots;
use super::candidates::{first_of_each_group, runs_on};
use crate::config::Config;
use crate::outcomes::{observe, observe_presented};
use crate::runs::is_outstanding;
use crate::runtime::Task;
use crate::{Hosts, Result, now};

/// Each group's last submission.
async fn latest_runs(reader: &Reader, repo: &Repo, pr_number: u32) -> Result<Vec<RunRecord>> {
    Ok(first_of_each_group(runs_on(reader, repo, pr_number, Some(Time::MAX_UTC)).await?))
}

/// Notes the pull request's state, and whatever follows from a change in it.
pub(super) async fn note_state(
    tx: &mut Tx,
    config: &Config,
    repo: &Repo,
    seen: &PullRequest,
    received_at: Time,
) -> Result<String> {
    let mut pull = tx.pull(repo.id, seen.number).await?;
    let as_of = seen.updated_at.unwrap_or(received_at);
    // Times can tie and deliveries come in any order, but nothing follows a merge.
    if (pull.state.is_merged, pull.state.as_of) > (seen.is_merged, Some(as_of)) {
        return Ok("a later state of the pull request is already known".to_owned());
    }
    let before = pull.state.clone();
    let head = seen.head.clone();
    let is_changed = before.closed_at != seen.closed_at;
    // The latest signal stands, so each is dated after the one before, even within one second.
    let earliest = before.signalled_at.map_or(Time::MIN_UTC, |at| at + Duration::from_micros(1));
    let at = seen.closed_at.unwrap_or(as_of).max(earliest);
    pull.state.head = head.clone();
    pull.state.closed_at = seen.closed_at;
    pull.state.is_merged = seen.is_merged;
    pull.state.as_of = Some(as_of);
    pull.state.signalled_at = is_changed.then_some(at).or(before.signalled_at);
    pull.active_at = pull.active_at.max(as_of);
    tx.save_pull(&pull).await?;

    if before.head != head && config.connections.reach(&repo.name) {
        Task::Follow { repo: repo.id, pr_number: seen.number }.enqueue(tx).await?;
    }
    if !is_changed {
        return Ok("the pull request's state was noted".to_owned());
    }
    let kind = match seen.closed_at {
        Some(_) if seen.is_merged => Observed::Merged,
        Some(_) => Observed::Closed,
        None => {
            // While it was closed, only its report was kept up to date.
            super::republish(tx, config, [(repo, seen.number)].into()).await?;
            Observed::Cancelled
        }
    };
    let mut signals = Vec::new();
    for run in latest_runs(tx, repo, seen.number).await? {
        let shown =
            tx.occurrences(run.id, is_outstanding).await?.into_iter().filter(Occurrence::is_shown);
        signals.extend(
            shown.map(|one| (one.id, Signal::of_closing(seen.number, kind, at, head.clone()))),
        );
    }
    let watched = bots::findings_on(tx, repo.id, seen.number).await?.into_iter();
    signals.extend(
        watched.map(|(_, one)| (one.id, Signal::of_closing(seen.number, kind, at, head.clone()))),
    );
    let outcome =
        format!("{kind} was noted on {}", feedback_core::text::count(signals.len(), "finding"));
    observe(tx, signals).await?;
    Ok(outcome)
}

/// Notes that a thread was resolved or opened again. `signal` lacks only its topic.
pub(super) async fn note_thread(
    tx: &mut Tx,
    host: &str,
    root_id: i64,
    signal: Signal,
) -> Result<String> {
    let key = CommentKind::Inline.key(host, root_id);
    let Some(mut message) = tx.message(&key).await?.filter(|message| message.finding().is_some())
    else {
        return Ok("the thread is not a finding's".to_owned());
    };
    message.state.thread_resolved = signal.kind == Observed::ThreadResolved;
    if let Some(presented) = &message.state.presents {
        observe_presented(tx, presented, signal).await?;
    }
    tx.save_messages(vec![message]).await?;
    Ok("the thread's state was noted on its finding".to_owned())
}

impl Hosts {
    pub(crate) async fn follow(&self, org: &Org, repo: RepoId, pr_number: u32) -> Result<()> {
        let (reader, config) = self.resources.read(org).await?;
        let repo = reader.repo(repo).await?;
        let Some(remote) = self.resources.remote(&config, &repo.name)? else { return Ok(()) };
        self.follow_through(&*remote.api, &reader, &repo, pr_number).await
    }

    /// Looks at what has been pushed since each group's last run, and since each watched bot's comment.
    pub(crate) async fn follow_through(
        &self,
        api: &dyn RepoApi,
        reader: &Reader,
        repo: &Repo,
        pr_number: u32,
    ) -> Result<()> {
        let pull = reader.pull(repo.id, pr_number).await?.state;
        let Some(head) = pull.head else { return Ok(()) };
        let mut raised: BTreeMap<(Sha, Option<RunId>), Vec<Occurrence>> = BTreeMap::new();
        for run in latest_runs(reader, repo, pr_number)
            .await?
            .into_iter()
            .filter(|run| run.details.head_sha != head)
        {
            let mut outstanding = reader.occurrences(run.id, is_outstanding).await?;
            // Its lines are not the head's, so a diff shows only which files changed.
            outstanding
                .iter_mut()
                .for_each(|one| one.line = one.line.filter(|_| !run.details.is_off_head));
            raised.insert((run.details.head_sha.clone(), Some(run.id)), outstanding);
        }
        for (commit, occurrence) in bots::findings_on(reader, repo.id, pr_number)
            .await?
            .into_iter()
            .filter(|(commit, _)| *commit != head)
        {
            raised.entry((commit, None)).or_default().push(occurrence);
        }
        for ((commit, run), occurrences) in raised {
            let changes = api.changes(&commit, &head).await?;
            let at = pull.closed_at.filter(|_| run.is_none()).unwrap_or_else(now);
            let signal = |seen: &Occurrence| -> Option<(FindingId, Signal)> {
                let signal = Signal::new(
                    Observed::of_changes(seen, &changes)?,
                    Topic::Commit(&head),
                    SignalAuthor::Fact,
                    at,
                );
                Some((
                    seen.id.clone(),
                    Signal {
                        pr_number: Some(pr_number),
                        observed_sha: Some(head.clone()),
                        ..signal
                    },
                ))
            };
            let signals = occurrences
                .iter()
                .filter(|seen| seen.evolution.is_raised())
                .filter_map(signal)
                .collect();
            let mut tx = self.resources.store.write(reader.org().id).await?;
            // A run that came in meanwhile knows better.
            if run.is_none()
                || latest_runs(&tx, repo, pr_number)
                    .await?
                    .iter()
                    .any(|latest| Some(latest.id) == run)
            {
                observe(&mut tx, signals).await?;
                tx.commit().await?;
            }
        }
        Ok(())
    }
}
