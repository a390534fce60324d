//! Findings: listing them, and people's decisions on them.

mod decided;
mod references;
mod triage;
mod view;

use std::collections::HashSet;

pub(crate) use decided::{Decided, about, stated_decision};
use feedback_core::{FindingId, RepoName, RunStatus};
use feedback_store::{FindingQuery, FindingRecord, FindingSeq, Reader, RunQuery};
use feedback_wire::{Finding, FindingFilter, List, Page};
pub(crate) use references::free_references;
pub(crate) use view::Reasons;

use crate::error::parse_id;
use crate::paging::Paging;
use crate::{Caller, Error, Result, Service, Viewer, now};

const RUNS_TO_SEARCH: u64 = 200;

impl Service {
    /// The most recently discovered first.
    pub async fn findings(
        &self,
        viewer: &Viewer,
        filter: FindingFilter,
        page: &Page,
    ) -> Result<List<Finding>> {
        let reader = self.store.read(&viewer.org);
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
        let reasons = Reasons::load(&reader, findings.items.iter().collect()).await?;
        Ok(findings
            .map(|finding| reasons.view(&finding, &finding.sighting, &finding.standing(now))))
    }

    pub async fn finding(&self, viewer: &Viewer, id: &str) -> Result<Finding> {
        let reader = self.store.read(&viewer.org);
        show(&reader, &find(&reader, viewer, id).await?).await
    }
}

/// What each group's last run on a pull request holds, wherever else it has been seen since.
async fn shown_on(
    reader: &Reader,
    repos: Option<Vec<RepoName>>,
    number: u32,
) -> Result<Vec<FindingId>> {
    let place = Some(feedback_core::place(Some(number), None));
    let query = RunQuery { repos, place, control: Some(false), ..RunQuery::default() };
    let (mut groups, mut ids) = (HashSet::new(), Vec::new());
    for run in reader.runs(&query, None, RUNS_TO_SEARCH).await? {
        if run.status != RunStatus::Started && groups.insert((run.repo.id, run.group.clone())) {
            ids.extend(reader.sightings(&run).await?.into_iter().map(|sighting| sighting.id));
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

async fn show(reader: &Reader, finding: &FindingRecord) -> Result<Finding> {
    Ok(Reasons::load(reader, vec![finding]).await?.view(
        finding,
        &finding.sighting,
        &finding.standing(now()),
    ))
}
