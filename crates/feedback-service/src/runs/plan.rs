//! Working out all that a submission will store. It only reads, so it needs no write lock.

use std::collections::{BTreeSet, HashSet};

use feedback_core::finding::{Coverage, Occurrence};
use feedback_core::run::{
    Base, Before, EarlierRun, Effects, Elsewhere, Reconciliation, Revision, Stored, Submission,
};
use feedback_core::{Digest, FindingId, ReviewerKind, RunStatus, Sha, Time};
use feedback_formats::{Scan, ScanContext};
use feedback_store::{Blocks, Packed, Packing, Reader, RepoState, RunRecord};

use super::earlier::{EarlierRuns, is_unresolved};
use super::history::History;
use crate::Result;
use crate::config::Config;
use crate::findings::free_references;

/// A run that is ending, and what it was given.
pub(super) struct Ending<'a> {
    /// As it will be stored.
    pub run: &'a RunRecord,
    pub scan: &'a Scan,
    pub about: &'a ScanContext,
    pub history: &'a History,
    /// The ids of the precedents in its briefing.
    pub precedents: &'a BTreeSet<String>,
    pub config: &'a Config,
    pub at: Time,
}

pub(super) struct Plan {
    /// The plan holds only while the repository's state is still this.
    pub repo_state: RepoState,
    pub effects: Effects,
    pub stored: Stored,
    pub packed: Packed,
    pub previous_head: Option<Sha>,
    pub is_late: bool,
}

fn revision(run: &RunRecord) -> Revision<'_> {
    Revision { head: &run.details.head_sha, is_off_head: run.details.is_off_head }
}

impl Ending<'_> {
    pub async fn plan(&self, reader: &Reader) -> Result<Plan> {
        let Self { run, history, config, .. } = *self;
        let repo_state = reader.repo_state(run.repo.id).await?;
        let earlier = EarlierRuns::find(reader, run, &history.ancestors).await?;
        let mut blocks = Blocks::default();
        let submission = self.submission(&repo_state);
        let (mut effects, stored) =
            self.reconcile(reader, &earlier, &submission, &mut blocks).await?;

        let created = HashSet::<usize>::from_iter(effects.created.iter().copied());
        let new = effects.occurrences.iter_mut().enumerate().filter(|(at, _)| created.contains(at));
        free_references(reader, run.repo.id, new.map(|(_, one)| one).collect()).await?;
        let packing = Packing {
            org: reader.org().id,
            run: run.id,
            fail_on: run.fail_on(),
            now: self.at,
            reuse_for: config.settings.retention.refresh_period(),
            is_default_branch: submission.is_default_branch,
        };
        let packed = blocks.pack(&effects.occurrences, packing);
        let previous_head = earlier.previous.map(|previous| previous.details.head_sha);
        Ok(Plan { repo_state, effects, stored, packed, previous_head, is_late: earlier.is_late })
    }

    pub fn coverage(&self) -> Coverage {
        let unread = self.scan.skipped.iter().chain(&self.about.checkout.uncommitted);
        Coverage::new(self.run.status == RunStatus::Complete, self.about.paths.as_deref())
            .except(unread.cloned().collect())
    }

    fn submission(&self, repo_state: &RepoState) -> Submission<'_> {
        let Self { run, scan, about, .. } = *self;
        // A run may be called `lint`, and still have Ruff's levels.
        let has_levels = self.config.settings.findings.levels_of(&run.group.tool).is_some();
        let tool = scan.tool.as_deref().filter(|_| !has_levels).unwrap_or(&run.group.tool);
        let kind = run.details.kind.unwrap_or(ReviewerKind::Model);
        // Two servers count alike, and one's history may be imported into the other.
        let content = run.details.submission.unwrap_or_default();
        let seed =
            format!("{} {} {} {content}", run.id, repo_state.submissions, run.details.head_sha);
        let seed = Digest::of("seed 1", [seed, run.repo.name.key()]);
        Submission {
            coverage: self.coverage(),
            is_default_branch: repo_state.default_scopes().contains(&run.scope()),
            is_control: run.control,
            has_failed: run.status == RunStatus::Failed,
            is_dirty: !about.checkout.uncommitted.is_empty(),
            renamed_rules: scan.renamed_rules.clone(),
            precedents: self.precedents,
            code_counts: &about.checkout.code_counts,
            ..Submission::new(&scan.findings, tool, kind, run.scope(), seed, self.at)
        }
    }

    async fn reconcile(
        &self,
        reader: &Reader,
        earlier: &EarlierRuns,
        submission: &Submission<'_>,
        blocks: &mut Blocks,
    ) -> Result<(Effects, Stored)> {
        let Self { run, history, config, .. } = *self;
        let previous = earlier.previous_occurrences(reader, blocks).await?;
        let replaced = reader.unpack(&reader.spans(run.id).await?, blocks).await?;
        let mut in_base = Vec::new();
        if let Some((base, _)) = &earlier.base {
            in_base =
                reader.unpack(&reader.spans(base.id).await?.filter(is_unresolved), blocks).await?;
        }
        let with_changes = |other| (other, history.diffs.between(revision(other), revision(run)));
        let since_previous = earlier.previous.as_ref().map(with_changes);
        let since_base = earlier.base.as_ref().map(|(base, kind)| (with_changes(base), *kind));
        let before = Before {
            previous: since_previous.as_ref().map(|compared| self.earlier_run(compared, &previous)),
            replaced: &replaced,
            base: since_base.as_ref().map(|(compared, kind)| Base {
                run: self.earlier_run(compared, &in_base),
                kind: *kind,
            }),
            since_merge_base: history
                .fork
                .as_ref()
                .and_then(|fork| history.diffs.since_merge_base(fork, &run.details.head_sha)),
            is_late: earlier.is_late,
        };
        let policy = config.policy(run);
        let reconciliation = Reconciliation::begin(&before, submission, &policy);
        let stored = load_stored(reader, run, &reconciliation).await?;
        Ok((reconciliation.finish(&stored), stored))
    }

    fn earlier_run<'a>(
        &self,
        (other, changes): &'a (&RunRecord, feedback_core::finding::Changes),
        occurrences: &'a [Occurrence],
    ) -> EarlierRun<'a> {
        let (theirs, ours) = (&other.details, &self.run.details);
        EarlierRun {
            occurrences,
            changes,
            is_same_commit: theirs.head_sha == ours.head_sha,
            is_other_version: theirs.tool_version != ours.tool_version,
            at: other.submitted_at.unwrap_or(other.created_at),
        }
    }
}

async fn load_stored(
    reader: &Reader,
    run: &RunRecord,
    wanted: &Reconciliation<'_>,
) -> Result<Stored> {
    let (repo, tool) = (run.repo.id, &run.group.tool);
    let matched = foldhash::HashSet::from_iter(wanted.matched_ids().map(FindingId::as_str));
    let paths = wanted.wanted_paths().into_iter().collect();
    let mut records =
        reader.findings_in_files(repo, tool, paths, |id| matched.contains(id)).await?;
    let in_files = HashSet::<_>::from_iter(records.iter().map(|record| record.seq));
    let echoed =
        reader.findings_with_references(repo, wanted.wanted_references().iter().collect()).await?;
    records.extend(
        echoed.into_iter().filter(|record| record.tool == *tool && !in_files.contains(&record.seq)),
    );

    let marked_fixed = reader.marked_fixed(repo).await?;
    let mut ids = wanted.wanted_ids();
    ids.extend(marked_fixed.iter().chain(records.iter().map(|record| record.id())));
    let decisions = reader.decisions_on(&[repo], ids.clone()).await?;
    let bases = reader.bases_of(ids).await?;
    let elsewhere = records
        .into_iter()
        .map(|record| Elsewhere { scope: record.scope, occurrence: record.occurrence });
    Ok(Stored { elsewhere: elsewhere.collect(), decisions, bases })
}
