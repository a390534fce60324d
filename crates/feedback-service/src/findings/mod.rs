//! Findings: listing them, and people's decisions on them.

mod annotations;
mod bulk;
mod decisions;
mod references;
mod split;
mod spot_checks;
mod triage;
mod twins;

use std::collections::{HashMap, HashSet};

pub(crate) use annotations::{Annotations, Origin};
pub(crate) use decisions::{Decisions, about, stated_decision};
use feedback_core::finding::Occurrence;
use feedback_core::{FindingId, Globs, Reference, RepoName, RunStatus, Scope};
use feedback_store::{FindingQuery, FindingRecord, FindingSeq, Reader, RunId, RunQuery};
use feedback_wire::{Finding, FindingFilter, FindingOptions, List, Page, Total};
pub(crate) use references::free_references;
pub(crate) use twins::Placed;

use crate::config::Config;
use crate::error::parse_id;
use crate::paging::{COUNTED, Paging};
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
        let query = query_for(&reader, viewer, filter).await?;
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

    pub async fn count_findings(&self, viewer: &Viewer, filter: FindingFilter) -> Result<Total> {
        let reader = self.resources.store.read(&viewer.org);
        let query = query_for(&reader, viewer, filter).await?;
        Ok(Total::up_to(COUNTED, reader.count_findings(&query, COUNTED + 1).await?))
    }

    /// The refs of those that are still kept. An outcome can outlive its finding, or never have had one.
    pub async fn references(
        &self,
        viewer: &Viewer,
        ids: Vec<&FindingId>,
    ) -> Result<HashMap<FindingId, Reference>> {
        let found =
            self.resources.store.read(&viewer.org).findings_with_ids(ids).await?.into_iter();
        let in_reach = found.filter(|(_, finding)| viewer.reaches(&finding.repo.name));
        Ok(in_reach.map(|(id, finding)| (id, finding.occurrence.reference)).collect())
    }

    /// `id` may be its ref.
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

async fn query_for(
    reader: &Reader,
    caller: &Caller,
    filter: FindingFilter,
) -> Result<FindingQuery> {
    let repos = caller.narrow(filter.repo)?;
    let pull_request = match filter.pr_number {
        Some(number) => Some((number, shown_on(reader, repos.clone(), number).await?)),
        None => None,
    };
    let glob = filter.path.map(|glob| Globs::new([glob.as_str()])).transpose();
    Ok(FindingQuery {
        path: None,
        glob: glob.map_err(|cause| Error::invalid("path", cause))?,
        scope: filter.branch.map(|branch| Scope::Branch(Some(branch))),
        introduced: filter.introduced,
        repos,
        pull_request,
        reference: filter.reference,
        rule_id: filter.rule_id,
        tool: filter.tool.map(String::from),
        status: filter.status.map(|status| (status, now())),
        severity: filter.severity,
        unresolved: filter.unresolved,
        text: filter.q.map(String::from),
    })
}

/// A ref is unique only within its repository.
async fn with_reference(
    reader: &Reader,
    caller: &Caller,
    reference: Reference,
) -> Result<FindingRecord> {
    let repos = reader.repos().await?.into_iter().map(|repo| repo.name);
    let repos = Some(repos.filter(|repo| caller.reaches(repo)).collect());
    let query = FindingQuery { repos, reference: Some(reference), ..FindingQuery::default() };
    let mut found = reader.findings(&query, None, 2).await?;
    if found.len() > 1 {
        return Err(Error::invalid(
            "id",
            "several repositories have this ref; list findings by `ref` and `repo`",
        ));
    }
    found.pop().ok_or_else(|| Error::not_found("finding"))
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
    if let Some(reference) = Reference::read(id) {
        return with_reference(reader, caller, reference).await;
    }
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
