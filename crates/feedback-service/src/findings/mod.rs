//! Findings: listing them, and people's decisions on them.

mod annotations;
mod decisions;
mod references;
mod split;
mod spot_checks;
mod triage;
mod twins;

use std::collections::HashSet;

pub(crate) use annotations::{Annotations, Origin};
pub(crate) use decisions::{Decisions, about, stated_decision};
use feedback_core::finding::Occurrence;
use feedback_core::{FindingId, RepoName, RunStatus, Scope};
use feedback_store::{FindingQuery, FindingRecord, FindingSeq, Reader, RunId, RunQuery};
use feedback_wire::{Finding, FindingFilter, FindingOptions, List, Page};
pub(crate) use references::free_references;
pub(crate) use twins::Placed;

use crate::config::Config;
use crate::error::parse_id;
use crate::paging::Paging;
use crate::{Caller, Error, Findings, Result, Viewer, now};

const RUNS_TO_SEARCH: u64 = 200;

impl Findings {
    /// The most recently discovered first.
    pub async fn findings(
        &self,
        viewer: &Viewer,
        filter: FindingFilter,
        page: &Page,
    ) -> Result<List<Finding>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let paging = Paging::<FindingSeq>::of(page)?;
        let now = now();
        let repos = viewer.narrow(filter.repo)?;
        let pull_request = match filter.pr_number {
            Some(number) => Some((number, shown_on(&reader, repos.clone(), number).await?)),
            None => None,
        };
        let query = FindingQuery {
            path: None,
            repos,
            pull_request,
            reference: filter.reference,
            rule_id: filter.rule_id,
            tool: filter.tool.map(String::from),
            status: filter.status.map(|status| (status, now)),
            severity: filter.severity,
            unresolved: filter.unresolved,
            text: filter.q.map(String::from),
        };
        let findings = paging
            .list(reader.findings(&query, paging.after, paging.fetch()).await?, |finding| {
                finding.seq
            });
        let annotations =
            Annotations::of_records(&reader, &config, viewer, findings.items.iter().collect())
                .await?;
        Ok(findings
            .map(|finding| annotations.view(&Origin::of_record(&finding), finding.occurrence)))
    }

    pub async fn finding(
        &self,
        viewer: &Viewer,
        id: &str,
        options: FindingOptions,
    ) -> Result<Finding> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let finding = find(&reader, viewer, id).await?;
        let (origin, occurrence) = as_seen(&reader, &finding, options.run_id.as_deref()).await?;
        show(&reader, &config, viewer, &finding, &origin, occurrence).await
    }
}

/// What each group's last run on a pull request introduced, wherever else it has been seen since.
async fn shown_on(
    reader: &Reader,
    repos: Option<Vec<RepoName>>,
    number: u32,
) -> Result<Vec<FindingId>> {
    let scope = Some(Scope::PullRequest(number));
    let query = RunQuery { repos, scope, control: Some(false), ..RunQuery::default() };
    let (mut groups, mut ids) = (HashSet::new(), Vec::new());
    for run in reader.runs(&query, None, RUNS_TO_SEARCH).await? {
        if run.status != RunStatus::Started && groups.insert((run.repo.id, run.group.clone())) {
            ids.extend(
                reader
                    .occurrences(run.id, |state| state.introduced)
                    .await?
                    .into_iter()
                    .map(|one| one.id),
            );
        }
    }
    Ok(ids)
}

pub(crate) async fn find(reader: &Reader, caller: &Caller, id: &str) -> Result<FindingRecord> {
    let finding = reader.finding(&parse_id(id, "finding")?).await?;
    finding
        .filter(|finding| caller.reaches(&finding.repo.name))
        .ok_or_else(|| Error::not_found("finding"))
}

/// The finding as the run saw it, or else as lists show it.
async fn as_seen(
    reader: &Reader,
    finding: &FindingRecord,
    run_id: Option<&str>,
) -> Result<(Origin, Occurrence)> {
    let Some(run_id) = run_id else {
        return Ok((Origin::of_record(finding), finding.occurrence.clone()));
    };
    let seen = match run_id.parse() {
        Ok(run) => in_run(reader, finding, run).await?,
        Err(_) => None,
    };
    seen.ok_or_else(|| Error::invalid("run_id", "is not a run that holds this finding"))
}

async fn in_run(
    reader: &Reader,
    finding: &FindingRecord,
    run: RunId,
) -> Result<Option<(Origin, Occurrence)>> {
    let Some(run) = reader.run(run).await?.filter(|run| run.repo.id == finding.repo.id) else {
        return Ok(None);
    };
    let occurrence = reader.find_occurrence(run.id, |one| one.id == *finding.id()).await?;
    Ok(occurrence.map(|occurrence| (Origin::of_run(&run), occurrence)))
}

/// The occurrence that a person means by a finding's id alone. Nobody settles what is settled
/// already, so then they mean the one whose edit raised it anew.
pub(crate) async fn as_meant(
    reader: &Reader,
    finding: &FindingRecord,
) -> Result<(Origin, Occurrence)> {
    let reopened = match finding.reopened_in.filter(|_| finding.standing(now()).settled().is_some())
    {
        Some(run) => in_run(reader, finding, run).await?,
        None => None,
    };
    Ok(reopened.unwrap_or_else(|| (Origin::of_record(finding), finding.occurrence.clone())))
}

async fn show(
    reader: &Reader,
    config: &Config,
    caller: &Caller,
    finding: &FindingRecord,
    origin: &Origin,
    occurrence: Occurrence,
) -> Result<Finding> {
    let placed = Placed { scope: &origin.scope, occurrence: &occurrence, ..finding.into() };
    Ok(Annotations::load(reader, config, Some(caller), vec![placed])
        .await?
        .view(origin, occurrence))
}
