//! Finding the earlier runs that a run is compared with.

use std::collections::HashSet;

use feedback_core::finding::Occurrence;
use feedback_core::run::{BaseKind, CheckoutEvidence};
use feedback_core::{Digest, Group, RepoName, ReviewerKind, Scope, Sha, Time};
use feedback_formats::Scan;
use feedback_store::{Blocks, OccurrenceState, Reader, RunId, RunQuery, RunRecord};
use feedback_wire::{Baseline, BaselineQuery};

use super::find_own;
use crate::{Analyzer, Error, Result, Runs};

const OVERLAPPING_RUNS: u64 = 8;

pub(super) struct EarlierRuns {
    pub previous: Option<RunRecord>,
    /// Slower runs on the previous head, which found things that `previous` never saw.
    overlapping: Vec<RunRecord>,
    pub base: Option<(RunRecord, BaseKind)>,
    /// A run that started later has already ended.
    pub is_late: bool,
}

/// The runs that a later one of the group can build on.
fn submissions(repo: &RepoName, scope: Option<Scope>, group: &Group) -> RunQuery {
    RunQuery {
        repos: Some(vec![repo.clone()]),
        scope,
        group: Some(group.clone()),
        control: Some(false),
        submitted_by: Some(Time::MAX_UTC),
        ..RunQuery::default()
    }
}

/// The group's last submission there, among runs that started `before`. So a late run on an old
/// head is never what the next one builds on.
pub(super) async fn previous_run(
    reader: &Reader,
    repo: &RepoName,
    scope: Scope,
    group: &Group,
    before: Option<RunId>,
) -> Result<Option<RunRecord>> {
    Ok(reader.runs(&submissions(repo, Some(scope), group), before, 1).await?.pop())
}

/// What the run's group was last known to be, on any branch or pull request.
pub(super) async fn last_kind(reader: &Reader, run: &RunRecord) -> Result<Option<ReviewerKind>> {
    let last = reader.runs(&submissions(&run.repo.name, None, &run.group), None, 1).await?.pop();
    Ok(last.and_then(|last| last.details.kind))
}

pub(super) fn is_unresolved(state: &OccurrenceState) -> bool {
    state.evolution.is_unresolved()
}

/// Whether it is its pull request's own, and still there.
pub(crate) fn is_outstanding(state: &OccurrenceState) -> bool {
    state.introduced && is_unresolved(state)
}

impl EarlierRuns {
    /// `ancestors` are the merge base and the commits before it, as far as they are known.
    pub async fn find(reader: &Reader, run: &RunRecord, ancestors: &[Sha]) -> Result<Self> {
        let here = submissions(&run.repo.name, Some(run.scope()), &run.group);
        let mut overlapping = reader.runs(&here, Some(run.id), OVERLAPPING_RUNS).await?;
        let previous = (!overlapping.is_empty()).then(|| overlapping.remove(0));
        overlapping.retain(|other| {
            previous.as_ref().is_some_and(|previous| {
                other.details.head_sha == previous.details.head_sha
                    && other.submitted_at > previous.submitted_at
            })
        });
        let is_late =
            reader.runs(&here, None, 1).await?.pop().is_some_and(|latest| latest.id > run.id);

        let default_scopes = reader.repo_state(run.repo.id).await?.default_scopes();
        let mut base = None;
        if !default_scopes.contains(&run.scope()) {
            base = base_run(reader, run, ancestors, &default_scopes).await?;
        }
        if base.is_none() && previous.is_none() {
            let anywhere =
                reader.runs(&submissions(&run.repo.name, None, &run.group), None, 2).await?;
            let other = anywhere.into_iter().find(|other| other.id != run.id);
            base = other.map(|other| (other, BaseKind::Unrelated));
        }
        Ok(Self { previous, overlapping, base, is_late })
    }

    /// What the previous run left unresolved.
    pub async fn previous_occurrences(
        &self,
        reader: &Reader,
        blocks: &mut Blocks,
    ) -> Result<Vec<Occurrence>> {
        let Some(previous) = &self.previous else { return Ok(Vec::new()) };
        let mut all = reader.unpack(&reader.spans(previous.id).await?, blocks).await?;
        for slower in &self.overlapping {
            let known = HashSet::<_>::from_iter(all.iter().map(|one| one.id.clone()));
            let raised = reader.spans(slower.id).await?.filter(|state| state.evolution.is_raised());
            all.extend(
                reader
                    .unpack(&raised, blocks)
                    .await?
                    .into_iter()
                    .filter(|one| !known.contains(&one.id)),
            );
        }
        all.retain(|one| one.evolution.is_unresolved());
        Ok(all)
    }
}

/// The run on the nearest commit of the target branch, or else the default branch's latest.
async fn base_run(
    reader: &Reader,
    run: &RunRecord,
    ancestors: &[Sha],
    default_scopes: &[Scope],
) -> Result<Option<(RunRecord, BaseKind)>> {
    let details = &run.details;
    let commits = Vec::from_iter(ancestors.iter().chain(&details.base_sha));
    let distance =
        |other: &RunRecord| commits.iter().position(|commit| **commit == other.details.head_sha);
    // A pull request that is stacked on another has that one's head for its base.
    let is_target = |other: &RunRecord| {
        let is_named = details.base_sha.is_some() && distance(other) == Some(0);
        other.scope() != run.scope()
            && !other.details.is_untrusted
            && (other.details.pr_number.is_none()
                || (is_named && other.details.head_sha != details.head_sha))
    };
    let mut found =
        reader.runs_at(&submissions(&run.repo.name, None, &run.group), commits.clone()).await?;
    // A branch's run on this very head is the same change, and no base for it.
    found.retain(|other| {
        is_target(other)
            && (other.details.head_sha != details.head_sha
                || default_scopes.contains(&other.scope()))
    });
    let nearest = found
        .into_iter()
        .min_by_key(|other| (distance(other), !default_scopes.contains(&other.scope())));
    if let Some(base) = nearest {
        let head = &base.details.head_sha;
        let is_merge_base = ancestors.first() == Some(head) && *head != details.head_sha;
        return Ok(Some((
            base,
            if is_merge_base { BaseKind::MergeBase } else { BaseKind::TargetBranch },
        )));
    }
    let mut latest = Vec::new();
    for scope in default_scopes {
        latest.extend(previous_run(reader, &run.repo.name, scope.clone(), &run.group, None).await?);
    }
    Ok(latest.into_iter().max_by_key(|base| base.id).map(|base| (base, BaseKind::TargetBranch)))
}

impl Runs {
    /// What the run would be compared with if it were submitted now.
    pub async fn baseline(
        &self,
        analyzer: &Analyzer,
        id: &str,
        query: BaselineQuery,
    ) -> Result<Baseline> {
        if query.ancestors.len() > CheckoutEvidence::MAX_ANCESTORS {
            return Err(Error::invalid(
                "ancestors",
                format!("must be at most {}", CheckoutEvidence::MAX_ANCESTORS),
            ));
        }
        let reader = self.resources.store.read(&analyzer.org);
        let run = find_own(&reader, analyzer, id).await?;
        let scan = Scan {
            category: query.category,
            ..Scan::new(ReviewerKind::Scanner, query.tool, Vec::new())
        };
        let (run, _) = self.runs_for(analyzer, run, vec![scan]).await?.swap_remove(0);
        let EarlierRuns { previous, base, .. } =
            EarlierRuns::find(&reader, &run, &query.ancestors).await?;
        let mut code = Vec::new();
        if let Some(previous) = previous.as_ref().filter(|_| query.with_code) {
            let outstanding = reader.occurrences(previous.id, is_outstanding).await?;
            code.extend(outstanding.into_iter().filter_map(|one| one.path.zip(one.code_hash)));
        }
        Ok(Baseline {
            code_key: self.code_key(&reader, &run).await?,
            is_previous_off_head: previous.as_ref().is_some_and(|run| run.details.is_off_head),
            previous_head_sha: previous.map(|run| run.details.head_sha),
            base_head_sha: base.map(|(run, _)| run.details.head_sha),
            code,
        })
    }

    async fn code_key(&self, reader: &Reader, run: &RunRecord) -> Result<Digest> {
        if let Some(key) = reader.repo_state(run.repo.id).await?.code_key {
            return Ok(key);
        }
        let mut key = Digest::from_bytes(rand::random());
        let tx = self.resources.store.write(reader.org().id).await?;
        tx.update_repo_state(run.repo.id, |state| key = *state.code_key.get_or_insert(key)).await?;
        tx.commit().await?;
        Ok(key)
    }
}
