//! Where pull requests stand, over all their tools.

use feedback_core::finding::Gate;
use feedback_core::{RepoName, RunStatus};
use feedback_host::WebPage;
use feedback_store::{Reader, Repo, RunRecord};
use feedback_wire::{List, Page, PullRequestGate, PullRequestReview, RepoFilter, ToolReview};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::result::gate_of;
use super::{RunOrder, find, view};
use crate::config::Config;
use crate::hosts::last_runs;
use crate::paging::Paging;
use crate::{Error, Result, Runs, Viewer};

const FINDINGS_SHOWN: u32 = 100;
const READ_AT_ONCE: usize = 4;

impl Runs {
    /// The open ones that have been reviewed, the last active first.
    pub async fn pull_requests(
        &self,
        viewer: &Viewer,
        filter: RepoFilter,
        page: &Page,
    ) -> Result<List<PullRequestGate>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let paging = Paging::<u32>::of(page)?;
        let repos = match viewer.narrow(filter.repo)? {
            Some(names) => reader.repos_named(&names).await?,
            None => reader.repos().await?,
        };
        let (ids, first) = (repos.iter().map(|repo| repo.id).collect(), paging.after.unwrap_or(0));
        let pulls = reader.open_pulls(ids, first.into(), paging.fetch()).await?;
        let pulls = paging.list(pulls, |_| first.saturating_add(paging.limit as u32));
        let summaries = Vec::from_iter(pulls.items.iter().filter_map(|pull| {
            Some(summary(
                &reader,
                &config,
                repos.iter().find(|repo| repo.id == pull.repo)?,
                pull.number,
            ))
        }));
        let found: Vec<_> = stream::iter(summaries).buffered(READ_AT_ONCE).try_collect().await?;
        Ok(List {
            items: found.into_iter().flatten().map(|(one, _)| one).collect(),
            next_cursor: pulls.next_cursor,
        })
    }

    pub async fn pull_request(
        &self,
        viewer: &Viewer,
        repo: &RepoName,
        number: u32,
    ) -> Result<PullRequestReview> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let missing = || Error::not_found("reviewed pull request");
        let repo = reader
            .repos_named([repo])
            .await?
            .pop()
            .filter(|repo| viewer.reaches(&repo.name))
            .ok_or_else(missing)?;
        let (summary, runs) =
            summary(&reader, &config, &repo, number).await?.ok_or_else(missing)?;
        let url_of = |page: WebPage<'_>| self.resources.page_url(&config, &repo.name, page);
        let mut reviews = Vec::new();
        for run in runs {
            let (id, page) = (run.id.to_string(), Page::first(FINDINGS_SHOWN));
            reviews.push(ToolReview {
                result: self.run_result(viewer, &id, &page, RunOrder::IntroducedOnly).await?,
                files_url: url_of(WebPage::Files(&run.details.head_sha)),
                run: view(run),
            });
        }
        Ok(PullRequestReview { summary, url: url_of(WebPage::PullRequest(number)), reviews })
    }

    /// `None` until the run has ended.
    pub async fn gate(&self, viewer: &Viewer, id: &str) -> Result<Option<Gate>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let run = find(&reader, viewer, id).await?;
        if run.status == RunStatus::Started {
            return Ok(None);
        }
        gate_of(&reader, &config, &run, &reader.spans(run.id).await?).await.map(Some)
    }
}

async fn summary(
    reader: &Reader,
    config: &Config,
    repo: &Repo,
    number: u32,
) -> Result<Option<(PullRequestGate, Vec<RunRecord>)>> {
    let runs = last_runs(reader, repo, number).await?;
    let Some(reviewed_at) = runs.iter().map(RunRecord::ended_at).max() else { return Ok(None) };
    let mut gate = Gate::Pass;
    for run in &runs {
        gate = gate.max(gate_of(reader, config, run, &reader.spans(run.id).await?).await?);
    }
    let tools = runs.iter().map(|run| run.group.to_string()).collect();
    Ok(Some((PullRequestGate { repo: repo.name.clone(), number, gate, tools, reviewed_at }, runs)))
}
