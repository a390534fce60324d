//! Starting a run, and briefing its reviewer.

use std::cmp::Reverse;

use feedback_core::briefing::{Briefing, EarlierFinding, MAX_EARLIER_FINDINGS};
use feedback_core::finding::Sighting;
use feedback_core::{Digest, Group, Name, Rule, RunStatus, text};
use feedback_store::{Reader, RunDetails, RunRecord};
use feedback_wire::{NewRun, StartedRun};

use super::{Baseline, view};
use crate::calibration::audience;
use crate::{Analyzer, Error, Result, Service, nonce, now};

impl Service {
    /// A repeat under the same key returns the same run, briefed afresh if it has no result yet.
    pub async fn start_run(
        &self,
        analyzer: &Analyzer,
        request: NewRun,
        key: Option<Name>,
    ) -> Result<StartedRun> {
        let audience = audience(analyzer, Some(&request.repo))?;
        let (reader, config) = self.read(&analyzer.org).await?;
        let own_rules = request.rules.as_deref().unwrap_or_default();
        let ruleset = config.ruleset(own_rules);
        let group = Group::new(request.tool.clone(), request.category.clone());
        let place = feedback_core::place(request.pr_number, request.branch.as_deref());
        let baseline = Baseline::load(&reader, &request.repo, place, &group, None).await?;

        let (mut briefing, mut composed) = (Briefing::of_rules(&ruleset), None);
        if !request.control {
            let block = self
                .composed(&reader, audience, &ruleset.severities(), &config.settings.feedback)
                .await?;
            let earlier = earlier_findings(&reader, &baseline.sightings).await?;
            briefing = briefing
                .with_calibration(&block.calibration, nonce())
                .with_earlier_findings(earlier, nonce());
            composed = Some(block);
        }
        let calibration = composed.as_ref().map(|block| &block.calibration);
        let snapshot_id = calibration.and_then(|block| block.snapshot_id()).map(str::to_owned);

        let idempotency_key =
            key.map(|key| Digest::of("idempotency 1", [analyzer.name.as_str(), &key]).to_string());
        let digest = idempotency_key.as_ref().map(|_| super::submission::digest(&request));
        let mut tx = self.store.write(analyzer.org.id).await?;
        let first = match &idempotency_key {
            Some(key) => tx.run_with_key(key).await?,
            None => None,
        };
        let run = match first {
            Some(first) if first.details.request != digest => return Err(Error::key_reused()),
            Some(first) if first.status != RunStatus::Started => first,
            Some(first) => RunRecord { snapshot_id, ..first },
            None => RunRecord {
                id: tx.new_id(),
                repo: tx.ensure_repo(&request.repo).await?,
                group,
                control: request.control,
                status: RunStatus::Started,
                snapshot_id,
                idempotency_key,
                created_at: now(),
                submitted_at: None,
                details: RunDetails {
                    head_sha: request.head_sha.clone(),
                    base_sha: request.base_sha.clone(),
                    previous_head_sha: baseline.head().cloned(),
                    pr_number: request.pr_number,
                    branch: request.branch.clone(),
                    own_rules: own_rules.iter().filter_map(bearing_on_findings).collect(),
                    briefing_limitations: Vec::new(),
                    result_limitations: Vec::new(),
                    request: digest,
                    submission: None,
                },
            },
        };
        if let Some(block) = calibration {
            tx.keep_snapshot(block, now()).await?;
        }
        tx.save_run(&run).await?;
        tx.commit().await?;
        Ok(StartedRun { run: view(run), briefing })
    }
}

/// The rule without its text, unless its findings would fare the same with no rule at all.
fn bearing_on_findings(rule: &Rule) -> Option<Rule> {
    let bare = Rule { title: None, description: None, ..rule.clone() };
    (bare != Rule::new(rule.rule_id.clone(), rule.severity)).then_some(bare)
}

/// The most severe, if there are too many to list.
async fn earlier_findings(reader: &Reader, unresolved: &[Sighting]) -> Result<Vec<EarlierFinding>> {
    let mut listed: Vec<&Sighting> = unresolved.iter().collect();
    listed.sort_by_key(|sighting| Reverse(sighting.severity));
    listed.truncate(MAX_EARLIER_FINDINGS);
    let findings =
        reader.findings_with_ids(listed.iter().map(|sighting| &sighting.id).collect()).await?;
    let describe = |sighting: &Sighting| {
        let finding = findings.get(&sighting.id)?;
        Some(EarlierFinding {
            reference: finding.reference.clone(),
            rule_id: sighting.rule_id.clone(),
            path: sighting.path.clone(),
            message: text::one_line(&finding.message, 200),
        })
    };
    Ok(listed.into_iter().filter_map(describe).collect())
}
