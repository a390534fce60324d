//! The calibration block, and snapshots of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use feedback_core::calibration::{Audience, Calibration, Entry, Selection};
use feedback_core::{FeedbackPolicy, Group, RepoName, RuleId, RuleSeverities};
use feedback_store::{OrgId, Reader, TallyScope};
use feedback_wire::{CalibrationBlock, EntryChange, Snapshot, SnapshotDiff};

use crate::config::Config;
use crate::error::parse_id;
use crate::runtime::cache::Versioned;
use crate::verdicts::records_with_ids;
use crate::{Caller, Error, Learning, Result, Viewer, nonce, now};

/// Keyed also by the rules that are above the ceiling, which a reviewer's own rules can add to.
pub(crate) type Cache = Versioned<(OrgId, Audience, Option<String>, Vec<RuleId>), Composed>;

pub(crate) struct Composed {
    pub calibration: Calibration,
    /// The rules that people have judged only in other tools' findings.
    pub foreign_rules: BTreeSet<RuleId>,
    is_kept: AtomicBool,
}

impl Learning {
    pub async fn calibration(
        &self,
        viewer: &Viewer,
        repo: Option<RepoName>,
    ) -> Result<CalibrationBlock> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let audience = audience(viewer, &config, repo.as_ref())?;
        let composed =
            self.composed(&reader, &config, audience, None, &config.severities()).await?;
        let block = &composed.calibration;
        // Any id that we hand out can be read later.
        if block.snapshot_id().is_some() && !composed.is_kept.load(Ordering::Relaxed) {
            match self.keep_snapshot(viewer, block).await {
                Ok(()) => composed.is_kept.store(true, Ordering::Relaxed),
                Err(error) => tracing::warn!(%error, "could not keep a calibration snapshot"),
            }
        }
        Ok(CalibrationBlock {
            text: block.render(nonce()),
            snapshot_id: block.snapshot_id().map(str::to_owned),
            entries: block.entries().to_vec(),
            cut: block.cut().clone(),
        })
    }

    pub async fn snapshot(&self, viewer: &Viewer, id: &str) -> Result<Snapshot> {
        let reader = self.resources.store.read(&viewer.org);
        let id = parse_id::<feedback_core::Digest>(id, "snapshot")?.to_string();
        let (created_at, mut entries) =
            reader.snapshot(&id).await?.ok_or_else(|| Error::not_found("snapshot"))?;
        let quoted =
            entries.iter().flat_map(|entry| &entry.quotes).map(|quote| quote.feedback_id.as_str());
        let mut records = records_with_ids(&reader, quoted.collect()).await?;
        for quote in entries.iter_mut().flat_map(|entry| &mut entry.quotes) {
            let record =
                records.remove(&quote.feedback_id).filter(|record| viewer.may_read(record));
            // A snapshot shows what the reviewer was told, even if it has been taken back since.
            quote.text = record.and_then(|record| {
                feedback_core::Feedback { revocation: None, ..record }.trusted()?.reason()
            });
        }
        Ok(Snapshot { snapshot_id: id, created_at, entries })
    }

    pub async fn compare_snapshots(
        &self,
        viewer: &Viewer,
        from: &str,
        to: &str,
    ) -> Result<SnapshotDiff> {
        let from = self.snapshot(viewer, from).await?;
        let to = self.snapshot(viewer, to).await?;
        let mut sides: BTreeMap<RuleId, [Option<Entry>; 2]> = BTreeMap::new();
        for (side, entries) in [from.entries, to.entries].into_iter().enumerate() {
            for entry in entries {
                let rule_id = entry.rule_id.clone();
                sides.entry(rule_id).or_default()[side] = Some(entry);
            }
        }
        let changed = sides.into_iter().filter(|(_, [before, after])| before != after);
        let items = changed
            .map(|(rule_id, [before, after])| EntryChange { rule_id, before, after })
            .collect();
        Ok(SnapshotDiff { from: from.snapshot_id, to: to.snapshot_id, items })
    }

    pub(crate) async fn composed(
        &self,
        reader: &Reader,
        config: &Config,
        audience: Audience,
        tool: Option<&str>,
        severities: &RuleSeverities<'_>,
    ) -> Result<Arc<Composed>> {
        let (org, policy) = (reader.org(), &config.settings.feedback);
        let above = severities.iter().filter(|(_, severity)| **severity > policy.severity_ceiling);
        let key = (
            org.id,
            audience.clone(),
            tool.map(str::to_owned),
            above.map(|(id, _)| (*id).clone()).collect(),
        );
        let make = async {
            let foreign_rules = foreign_rules(reader, tool).await?;
            Ok(Composed {
                calibration: compose(reader, config, audience, &foreign_rules, severities, policy)
                    .await?,
                foreign_rules,
                is_kept: false.into(),
            })
        };
        self.calibrations.get_or(key, (org.log_version, org.config_version), make).await
    }

    async fn keep_snapshot(&self, caller: &Caller, block: &Calibration) -> Result<()> {
        let tx = self.resources.store.write(caller.org.id).await?;
        tx.keep_snapshot(block, now()).await?;
        Ok(tx.commit().await?)
    }
}

/// A record with no tool, or from a run that named none, is every tool's.
async fn foreign_rules(reader: &Reader, tool: Option<&str>) -> Result<BTreeSet<RuleId>> {
    let Some(tool) = tool.filter(|tool| *tool != Group::DEFAULT_TOOL) else {
        return Ok(BTreeSet::new());
    };
    let mut own = Vec::new();
    for tool in [tool, "", Group::DEFAULT_TOOL] {
        own.push(
            reader
                .tallies(&TallyScope { tool: Some(tool.to_owned()), ..TallyScope::default() })
                .await?,
        );
    }
    let all = reader.tallies(&TallyScope::default()).await?;
    Ok(all
        .keys()
        .filter(|id| !own.iter().any(|tallies| tallies.contains_key(id)))
        .cloned()
        .collect())
}

pub(crate) async fn compose(
    reader: &Reader,
    config: &Config,
    audience: Audience,
    left_out: &BTreeSet<RuleId>,
    severities: &RuleSeverities<'_>,
    policy: &FeedbackPolicy,
) -> Result<Calibration> {
    let counted = reader.tallies(&TallyScope::default()).await?;
    let quotable = match audience {
        Audience::Organisation => counted.clone(),
        Audience::Repos(repos) => {
            reader
                .tallies(&TallyScope {
                    repos: Some(repos.into_iter().collect()),
                    with_unplaced: true,
                    tool: None,
                })
                .await?
        }
    };
    let selection =
        Selection::new(counted.iter().filter(|(id, _)| !left_out.contains(id)), severities, policy);
    let records = records_with_ids(reader, selection.wanted(&quotable)).await?;
    let findings = reader
        .findings_with_ids(
            records.values().filter_map(|record| record.finding_id.as_ref()).collect(),
        )
        .await?;
    let standing = |id: &str| {
        let record = records.get(id)?;
        let decision =
            record.finding_id.as_ref().and_then(|id| findings.get(id)?.decision.as_ref());
        config.withheld.quotable(record, decision)
    };
    Ok(selection
        .with_quotes_and_findings(&quotable, standing, |id| Some(&findings.get(id)?.occurrence)))
}

/// Whose words a block for `repo` may quote to this caller.
pub(crate) fn audience(
    caller: &Caller,
    config: &Config,
    repo: Option<&RepoName>,
) -> Result<Audience> {
    Ok(match (repo, &caller.repos) {
        (None, None) => Audience::Organisation,
        (None, Some(reach)) => Audience::Repos(reach.iter().cloned().collect()),
        (Some(repo), _) => {
            caller.must_reach(repo)?;
            Audience::Repos(cluster(caller, config, repo))
        }
    })
}

/// The repository's cluster, as far as the caller's token reaches.
pub(crate) fn cluster(caller: &Caller, config: &Config, repo: &RepoName) -> BTreeSet<RepoName> {
    config
        .settings
        .memory
        .cluster_of(repo)
        .into_iter()
        .filter(|member| caller.reaches(member))
        .collect()
}
