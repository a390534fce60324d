//! What a complete run tells the silence watch.

use feedback_core::finding::Evolution;
use feedback_core::watch::{Evidence, Trial, raised_only_by};
use feedback_core::{Digest, RuleId, RunStatus};
use feedback_store::{AlertRecord, RunQuery, RunRecord, Tx};

use super::plan::{Ending, Plan};
use crate::{Result, now};

/// How far back among a group's runs on one pull request or branch its other half is looked for.
const PAIRING_WINDOW: u64 = 20;
const FINDINGS_NAMED: usize = 50;

impl Ending<'_> {
    /// `is_first` says that the run was not complete before, so that it is counted once.
    pub async fn watch(&self, tx: &mut Tx, plan: &Plan, is_first: bool) -> Result<()> {
        let run = self.run;
        let mut alerts = Vec::new();
        for (at, evidence) in &plan.effects.alerts {
            let vanished = &plan.effects.occurrences[*at];
            // Each time that it is raised and vanishes again is another alert.
            let when = format!(
                "{} {:?}",
                run.scope(),
                vanished.last_seen_at.map(|at| at.timestamp_micros())
            );
            alerts.push(alert(tx, run, &vanished.rule_id, [&when, &vanished.id], evidence.clone()));
        }
        if is_first {
            alerts.extend(self.compare_with_control(tx, plan).await?);
            alerts.extend(self.count_trial(tx, plan).await?);
        }
        crate::notifications::raise_alerts(tx, alerts).await
    }

    /// Whichever of a control run and its calibrated one ends second compares the two.
    async fn compare_with_control(&self, tx: &mut Tx, plan: &Plan) -> Result<Vec<AlertRecord>> {
        let run = self.run;
        let query = RunQuery {
            repos: Some(vec![run.repo.name.clone()]),
            scope: Some(run.scope()),
            group: Some(run.group.clone()),
            ..RunQuery::default()
        };
        let mut peers = tx.runs(&query, None, PAIRING_WINDOW).await?;
        peers.retain(|peer| {
            peer.id != run.id
                && peer.status == RunStatus::Complete
                && peer.details.head_sha == run.details.head_sha
        });
        // A control run is compared once, so a calibrated re-run is not.
        let is_rerun = !run.control && peers.iter().any(|peer| !peer.control);
        let Some(peer) =
            peers.iter().find(|peer| peer.control != run.control).filter(|_| !is_rerun)
        else {
            return Ok(Vec::new());
        };
        let theirs = tx.occurrences(peer.id, |state| state.evolution.is_raised()).await?;
        let [(control, uninformed), (calibrated, informed)] = if run.control {
            [(run, &plan.effects.occurrences), (peer, &theirs)]
        } else {
            [(peer, &theirs), (run, &plan.effects.occurrences)]
        };

        let mut totals = tx.disagreements().await?;
        let mut alerts = Vec::new();
        for (rule_id, findings) in raised_only_by(informed, uninformed) {
            totals.entry(rule_id.clone()).or_default().calibrated_only += findings.len() as u64;
        }
        for (rule_id, mut finding_ids) in raised_only_by(uninformed, informed) {
            let so_far = totals.entry(rule_id.clone()).or_default();
            so_far.control_only += finding_ids.len() as u64;
            finding_ids.truncate(FINDINGS_NAMED);
            let evidence = Evidence::ControlOnly {
                control_run_id: control.id.to_string(),
                finding_ids,
                so_far: *so_far,
            };
            alerts.push(alert(
                tx,
                calibrated,
                rule_id,
                [&control.id.to_string(), rule_id],
                evidence,
            ));
        }
        tx.save_disagreements(&totals).await?;
        Ok(alerts)
    }

    async fn count_trial(&self, tx: &mut Tx, plan: &Plan) -> Result<Vec<AlertRecord>> {
        let run = self.run;
        // Later pushes to a pull request are mostly the same code, and would count it many times.
        let is_new_code = plan
            .previous_head
            .as_ref()
            .is_none_or(|head| run.details.pr_number.is_none() && *head != run.details.head_sha);
        if run.control || !is_new_code {
            return Ok(Vec::new());
        }
        let block = tx
            .snapshot(run.snapshot_id.as_deref().unwrap_or_default())
            .await?
            .map(|(_, entries)| entries)
            .unwrap_or_default();
        let new = plan.effects.occurrences.iter().filter(|one| one.evolution == Evolution::New);
        let rules = self.config.policy(run).rules;
        let trial = Trial {
            fired: new.map(|one| (&one.rule_id, one.lens.as_deref())).collect(),
            calibrated: block.iter().map(|entry| &entry.rule_id).collect(),
            suppressed_lenses: &run.details.suppressed_lenses,
            disabled: (self.config.rules.keys().chain(self.config.overrides.keys()))
                .filter(|id| rules.get(id).is_some_and(|rule| !rule.enabled))
                .collect(),
        };
        let mut watch = tx.rate_watch(&run.group).await?;
        let drops = watch.count(&run.group.to_string(), &trial);
        tx.save_rate_watch(&run.group, &watch).await?;
        let alerts = drops.into_iter().map(|(rule_id, evidence)| AlertRecord {
            repo: None,
            ..alert(tx, run, &rule_id, [&run.id.to_string(), &rule_id], evidence)
        });
        Ok(alerts.collect())
    }
}

fn alert(
    tx: &mut Tx,
    run: &RunRecord,
    rule_id: &RuleId,
    about: [&str; 2],
    evidence: Evidence,
) -> AlertRecord {
    AlertRecord {
        id: tx.new_id(),
        key: Digest::of(evidence.kind().as_str(), about).to_string(),
        rule_id: rule_id.clone(),
        repo: Some(run.repo.id),
        run: run.id,
        snapshot_id: run.snapshot_id.clone(),
        evidence,
        created_at: now(),
        acknowledged: None,
    }
}
