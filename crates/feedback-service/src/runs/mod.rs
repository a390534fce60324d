//! Runs: a briefing out, findings in, a report out.

mod briefing;
mod observed;
mod reconcile;
mod result;
mod start;
mod submission;
mod submit;
mod watched;

use std::collections::HashSet;

use feedback_core::finding::Sighting;
use feedback_core::{Group, RepoName, Time};
use feedback_store::{Reader, RunId, RunQuery, RunRecord};
use feedback_wire::{List, Page, Run, RunFilter};
pub(crate) use result::Seen;
pub use submission::Submitted;

use crate::error::parse_id;
use crate::paging::Paging;
use crate::{Caller, Error, Result, Service, Viewer};

const OVERLAPPING_RUNS: u64 = 8;

impl Service {
    /// Newest first.
    pub async fn runs(&self, viewer: &Viewer, filter: RunFilter, page: &Page) -> Result<List<Run>> {
        let paging = Paging::<RunId>::of(page)?;
        let query = RunQuery {
            repos: viewer.narrow(filter.repo)?,
            place: filter.pr_number.map(|number| feedback_core::place(Some(number), None)),
            tool: filter.tool.map(String::from),
            ..RunQuery::default()
        };
        let runs = self.store.read(&viewer.org).runs(&query, paging.after, paging.fetch()).await?;
        Ok(paging.list(runs, |run| run.id).map(view))
    }

    pub async fn run(&self, viewer: &Viewer, id: &str) -> Result<Run> {
        let reader = self.store.read(&viewer.org);
        let mut run = find(&reader, viewer, id).await?;
        // Another run may have been submitted since this one started.
        run.details.previous_head_sha = Baseline::of(&reader, &run).await?.head().cloned();
        Ok(view(run))
    }
}

pub(crate) async fn find(reader: &Reader, caller: &Caller, id: &str) -> Result<RunRecord> {
    let run = reader.run(parse_id(id, "run")?).await?;
    run.filter(|run| caller.reaches(&run.repo.name)).ok_or_else(|| Error::not_found("run"))
}

/// The run that a new one is compared with, and what it left unresolved.
pub(crate) struct Baseline {
    pub run: Option<RunRecord>,
    pub sightings: Vec<Sighting>,
}

/// The runs that a later one of the group can build on.
fn submissions(repo: &RepoName, place: String, group: &Group) -> RunQuery {
    RunQuery {
        repos: Some(vec![repo.clone()]),
        place: Some(place),
        group: Some(group.clone()),
        control: Some(false),
        submitted_by: Some(Time::MAX_UTC),
        ..RunQuery::default()
    }
}

impl Baseline {
    /// The group's last submission there, among runs that started `before`. So a late run on an old
    /// head is never what the next one builds on.
    async fn load(
        reader: &Reader,
        repo: &RepoName,
        place: String,
        group: &Group,
        before: Option<RunId>,
    ) -> Result<Self> {
        let query = submissions(repo, place, group);
        let mut runs = reader.runs(&query, before, OVERLAPPING_RUNS).await?.into_iter();
        let Some(run) = runs.next() else { return Ok(Self { run: None, sightings: Vec::new() }) };
        let mut sightings = reader.sightings(&run).await?;
        // A slower run on the same head found things that this one was never compared with.
        for slower in runs.filter(|other| {
            other.details.head_sha == run.details.head_sha && other.submitted_at > run.submitted_at
        }) {
            let mut known: HashSet<_> =
                sightings.iter().map(|sighting| sighting.id.clone()).collect();
            sightings.extend(
                reader
                    .sightings(&slower)
                    .await?
                    .into_iter()
                    .filter(|one| one.evolution.is_raised() && known.insert(one.id.clone())),
            );
        }
        sightings.retain(|sighting| sighting.evolution.is_unresolved());
        Ok(Self { run: Some(run), sightings })
    }

    async fn of(reader: &Reader, run: &RunRecord) -> Result<Self> {
        Self::load(reader, &run.repo.name, run.place(), &run.group, Some(run.id)).await
    }

    fn head(&self) -> Option<&feedback_core::Sha> {
        self.run.as_ref().map(|run| &run.details.head_sha)
    }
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
        control: run.control,
        status: run.status,
        previous_head_sha: run.details.previous_head_sha,
        calibration_snapshot_id: run.snapshot_id,
        created_at: run.created_at,
        submitted_at: run.submitted_at,
    }
}
