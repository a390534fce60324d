//! The findings that a comment can be about: the report as it stood when it was written.

use std::collections::HashSet;

use feedback_core::comments::{Candidates, Command, marker};
use feedback_core::finding::Occurrence;
use feedback_core::host::{CommentEvent, CommentKind};
use feedback_core::{FindingId, Group, RepoPath, Scope, Time};
use feedback_store::{Reader, Repo, RunQuery, RunRecord};

use super::commented::Commented;
use crate::Result;
use crate::runs::is_outstanding;

/// Far more runs than one pull request's groups can be behind by.
const RUNS_TO_SEARCH: u64 = 500;

/// What a [`Candidates`] borrows from.
#[derive(Default)]
pub(super) struct LoadedCandidates {
    report: Vec<Occurrence>,
    thread: Option<Occurrence>,
    path: Option<RepoPath>,
    referenced: Option<FindingId>,
}

/// The pull request's runs that publish, newest first.
pub(super) async fn runs_on(
    reader: &Reader,
    repo: &Repo,
    pr_number: u32,
    submitted_by: Option<Time>,
) -> Result<Vec<RunRecord>> {
    let repos = Some(vec![repo.name.clone()]);
    let scope = Some(Scope::PullRequest(pr_number));
    let query =
        RunQuery { repos, scope, control: Some(false), submitted_by, ..RunQuery::default() };
    Ok(reader.runs(&query, None, RUNS_TO_SEARCH).await?)
}

pub(super) fn first_of_each_group(mut runs: Vec<RunRecord>) -> Vec<RunRecord> {
    let mut groups = HashSet::new();
    runs.retain(|run| groups.insert(run.group.clone()));
    runs
}

impl LoadedCandidates {
    /// `times` are when it was written and then, in case clocks disagree, any later time to try.
    pub async fn load(
        reader: &Reader,
        Commented { config, host, repo, on, .. }: &Commented<'_>,
        command: Option<&Command>,
        replied_to: Option<&FindingId>,
        times: &[Time],
    ) -> Result<Self> {
        if command.is_none() && on.kind != CommentKind::Inline {
            return Ok(Self::default());
        }
        let mut loaded = Self { path: on.comment.path.clone(), ..Self::default() };
        let mut runs =
            Vec::from_iter(quoted_run(reader, repo, on, &config.settings.hosts.handle).await?);
        for time in times {
            if runs.is_empty() {
                runs = first_of_each_group(runs_on(reader, repo, on.pr_number, Some(*time)).await?);
            }
        }
        let mut listed = HashSet::new();
        for run in &runs {
            let occurrences = reader.occurrences(run.id, is_outstanding).await?.into_iter();
            loaded.report.extend(occurrences.filter(|one| listed.insert(one.id.clone())));
        }

        let root = reader
            .messages(Vec::from_iter(
                on.comment.root_id.map(|id| CommentKind::Inline.key(host, id)),
            ))
            .await?;
        // An edit stays on its finding even if the thread's first comment has been deleted.
        if let Some(id) = root.values().find_map(|message| message.finding()).or(replied_to) {
            loaded.thread = match loaded.report.iter().find(|one| one.id == *id) {
                Some(occurrence) => Some(occurrence.clone()),
                None => reader.finding(id).await?.map(|finding| finding.occurrence),
            };
        }
        let reference = Vec::from_iter(command.and_then(|command| command.target.reference()));
        loaded.referenced = reader
            .findings_with_references(repo.id, reference.iter().collect())
            .await?
            .pop()
            .map(|finding| finding.occurrence.id);
        // An older finding is only counted in the report, and can still be named by its ref.
        for run in &runs {
            if let Some(id) = loaded.referenced.as_ref().filter(|id| !listed.contains(*id)) {
                let older = reader.find_occurrence(run.id, |one| one.id == *id).await?;
                loaded.report.extend(
                    older.filter(|one| {
                        one.evolution.is_unresolved() && listed.insert(one.id.clone())
                    }),
                );
            }
        }
        Ok(loaded)
    }

    pub fn candidates(&self) -> Candidates<'_> {
        Candidates {
            report: &self.report,
            thread: self.thread.as_ref(),
            path: self.path.as_ref(),
            referenced: self.referenced.as_ref(),
        }
    }
}

/// The run whose marker a reply quotes, if it is this pull request's.
async fn quoted_run(
    reader: &Reader,
    repo: &Repo,
    on: &CommentEvent,
    handle: &str,
) -> Result<Option<RunRecord>> {
    let id = marker::quoted_namespace(&on.comment.body, handle)
        .and_then(Group::run_in)
        .and_then(|id| id.parse().ok());
    let Some(id) = id else { return Ok(None) };
    Ok(reader.run(id).await?.filter(|run| {
        !run.control && run.repo.name == repo.name && run.details.pr_number == Some(on.pr_number)
    }))
}
