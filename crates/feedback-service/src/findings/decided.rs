//! The one way in which a decision reaches a finding, wherever it was made.

use std::collections::{BTreeSet, HashMap};

use feedback_core::finding::{Decision, Sighting, Witness};
use feedback_core::{Feedback, FindingId};
use feedback_store::{FindingRecord, Tx};

use crate::config::Config;
use crate::github::republish;
use crate::{Result, now};

/// Some findings in a transaction, and the decisions made on them so far.
pub(crate) struct Decided {
    findings: HashMap<FindingId, FindingRecord>,
    changed: BTreeSet<FindingId>,
}

impl Decided {
    pub async fn load(tx: &Tx, ids: Vec<&FindingId>) -> Result<Self> {
        Ok(Self { findings: tx.findings_with_ids(ids).await?, changed: BTreeSet::new() })
    }

    pub fn get(&self, id: &FindingId) -> Option<&FindingRecord> {
        self.findings.get(id)
    }

    pub fn decide(&mut self, id: &FindingId, decision: Decision) {
        if let Some(finding) = self.findings.get_mut(id) {
            decision.supersede(&mut finding.decision);
            self.changed.insert(id.clone());
        }
    }

    /// Reopens the record's finding, if the record is what decided it.
    pub fn void(&mut self, record: &Feedback) {
        let Some(finding) = record.finding_id.as_ref().and_then(|id| self.findings.get_mut(id))
        else {
            return;
        };
        if let Some(decision) = finding
            .decision
            .as_mut()
            .filter(|decision| decision.feedback_id.as_ref() == Some(&record.id))
        {
            decision.void();
            self.changed.insert(finding.id().clone());
        }
    }

    pub async fn save(&self, tx: &mut Tx, config: &Config) -> Result<()> {
        let changed: Vec<&FindingRecord> =
            self.changed.iter().map(|id| &self.findings[id]).collect();
        republish(
            tx,
            config,
            changed
                .iter()
                .filter_map(|finding| Some((&finding.repo, finding.pr_number?)))
                .collect(),
        )
        .await?;
        Ok(tx.save_findings(changed, now()).await?)
    }
}

/// The record, with what it copies from its finding. It will outlive the finding.
pub(crate) fn about(finding: &FindingRecord, sighting: &Sighting, record: Feedback) -> Feedback {
    Feedback {
        finding_id: Some(sighting.id.clone()),
        rule_id: Some(sighting.rule_id.clone()),
        path: sighting.path.clone(),
        severity: Some(sighting.severity),
        repo: Some(finding.repo.name.clone()),
        pr_number: record.pr_number.or(finding.pr_number),
        tool: Some(finding.tool.clone()),
        ..record
    }
}

/// The decision that a record makes by its verdict. An untrusted one makes none.
pub(crate) fn stated_decision(record: &Feedback, witness: Witness) -> Option<Decision> {
    let record = record.trusted()?;
    Some(Decision {
        status: record.verdict.status(record.reason_code)?,
        reason_code: record.reason_code,
        actor: record.actor.clone(),
        at: record.occurred_at,
        expires_at: None,
        feedback_id: Some(record.id.clone()),
        witness,
    })
}
