//! Runs: a briefing out, findings in, a report out.

mod admission;
mod amend;
mod briefing;
mod earlier;
mod export;
mod groups;
mod history;
mod listing;
mod observed;
mod plan;
mod pulls;
mod result;
mod start;
mod submit;
mod watched;

pub(crate) use admission::Admission;
pub use admission::{MAX_SUBMISSION_BYTES, Reservation};
pub(crate) use amend::amend;
pub(crate) use earlier::is_outstanding;
use feedback_core::Scope;
use feedback_store::{Reader, RunId, RunQuery, RunRecord};
use feedback_wire::{List, Page, Run, RunFilter, Total};
pub use result::RunOrder;

use crate::error::parse_id;
use crate::paging::{COUNTED, Paging};
use crate::{Analyzer, Caller, Error, Result, Runs, Viewer};

impl Runs {
    /// Newest first.
    pub async fn runs(&self, viewer: &Viewer, filter: RunFilter, page: &Page) -> Result<List<Run>> {
        let paging = Paging::<RunId>::of(page)?;
        let query = query_for(viewer, filter)?;
        let runs = self
            .resources
            .store
            .read(&viewer.org)
            .runs(&query, paging.after, paging.fetch())
            .await?;
        Ok(paging.list(runs, |run| run.id).map(view))
    }

    pub async fn count_runs(&self, viewer: &Viewer, filter: RunFilter) -> Result<Total> {
        let reader = self.resources.store.read(&viewer.org);
        Ok(Total::up_to(
            COUNTED,
            reader.count_runs(&query_for(viewer, filter)?, COUNTED + 1).await?,
        ))
    }

    pub async fn run(&self, viewer: &Viewer, id: &str) -> Result<Run> {
        let reader = self.resources.store.read(&viewer.org);
        let mut run = find(&reader, viewer, id).await?;
        // Another run may have been submitted since this one started.
        let previous =
            earlier::previous_run(&reader, &run.repo.name, run.scope(), &run.group, Some(run.id))
                .await?;
        run.details.previous_head_sha = previous.map(|previous| previous.details.head_sha);
        Ok(view(run))
    }
}

fn query_for(caller: &Caller, filter: RunFilter) -> Result<RunQuery> {
    Ok(RunQuery {
        repos: caller.narrow(filter.repo)?,
        scope: filter.pr_number.map(Scope::PullRequest),
        tool: filter.tool.map(String::from),
        ..RunQuery::default()
    })
}

pub(crate) async fn find(reader: &Reader, caller: &Caller, id: &str) -> Result<RunRecord> {
    let run = reader.run(parse_id(id, "run")?).await?;
    run.filter(|run| caller.reaches(&run.repo.name)).ok_or_else(|| Error::not_found("run"))
}

/// A run that the reviewer may write to.
pub(crate) async fn find_own(reader: &Reader, analyzer: &Analyzer, id: &str) -> Result<RunRecord> {
    let run = find(reader, analyzer, id).await?;
    analyzer.must_speak_for(&run.scope())?;
    Ok(run)
}

fn view(run: RunRecord) -> Run {
    Run {
        id: run.id.to_string(),
        namespace: run.namespace(),
        limitations: run.limitations(),
        repo: run.repo.name,
        head_sha: run.details.head_sha,
        pr_number: run.details.pr_number,
        branch: run.details.branch,
        base_sha: run.details.base_sha,
        tool: run.group.tool,
        category: run.group.category,
        kind: run.details.kind,
        control: run.control,
        status: run.status,
        previous_head_sha: run.details.previous_head_sha,
        calibration_snapshot_id: run.snapshot_id,
        created_at: run.created_at,
        submitted_at: run.submitted_at,
    }
}
