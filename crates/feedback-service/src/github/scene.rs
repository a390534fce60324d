//! The report as it stood when a comment was written.

use std::collections::HashSet;

use feedback_core::comments::{Command, Scene, marker};
use feedback_core::finding::Occurrence;
use feedback_core::{FindingId, Group, RepoPath, Scope, Time};
use feedback_github::CommentKind;
use feedback_github::webhook::CommentEvent;
use feedback_store::{Reader, Repo, RunQuery, RunRecord};

use crate::Result;
use crate::runs::is_outstanding;

/// Far more runs than one pull request's groups can be behind by.
const RUNS_TO_SEARCH: u64 = 500;

/// What a [`Scene`] borrows from.
#[derive(Default)]
pub(super) struct Stage {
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

impl Stage {
    /// `times` are when it was written and then, in case clocks disagree, any later time to try.
    pub async fn load(
        reader: &Reader,
        repo: &Repo,
        on: &CommentEvent,
        handle: &str,
        command: Option<&Command>,
        times: &[Time],
    ) -> Result<Self> {
        if command.is_none() && on.kind != CommentKind::Inline {
            return Ok(Self::default());
        }
        let mut stage = Self {
            path: on.comment.path.as_ref().and_then(|path| path.parse().ok()),
            ..Self::default()
        };
        let mut runs = Vec::from_iter(quoted_run(reader, repo, on, handle).await?);
        for time in times {
            if runs.is_empty() {
                runs = first_of_each_group(runs_on(reader, repo, on.pr_number, Some(*time)).await?);
            }
        }
        let mut listed = HashSet::new();
        for run in &runs {
            let occurrences = reader.occurrences(run.id, is_outstanding).await?.into_iter();
            stage.report.extend(occurrences.filter(|one| listed.insert(one.id.clone())));
        }

        if let Some(root) = on.comment.in_reply_to_id
            && let Some(message) = reader.message(&CommentKind::Inline.key(root)).await?
            && let Some(id) = message.finding()
        {
            stage.thread = match stage.report.iter().find(|one| one.id == *id) {
                Some(occurrence) => Some(occurrence.clone()),
                None => reader.finding(id).await?.map(|finding| finding.occurrence),
            };
        }
        let reference = Vec::from_iter(command.and_then(|command| command.target.reference()));
        stage.referenced = reader
            .findings_with_references(repo.id, reference.iter().collect())
            .await?
            .pop()
            .map(|finding| finding.occurrence.id);
        // An older finding is only counted in the report, and can still be named by its ref.
        for run in &runs {
            if let Some(id) = stage.referenced.as_ref().filter(|id| !listed.contains(*id)) {
                let older = reader.find_occurrence(run.id, |one| one.id == *id).await?;
                stage.report.extend(
                    older.filter(|one| {
                        one.evolution.is_unresolved() && listed.insert(one.id.clone())
                    }),
                );
            }
        }
        Ok(stage)
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene {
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
