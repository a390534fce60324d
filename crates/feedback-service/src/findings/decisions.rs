//! The one way in which a decision reaches a finding, wherever it was made.

use std::collections::{BTreeSet, HashMap, HashSet};

use feedback_core::finding::{Decision, Occurrence};
use feedback_core::outcome::{Observed, Signal};
use feedback_core::{Feedback, FindingId, Sha};
use feedback_store::{FindingRecord, Tx};

use crate::config::Config;
use crate::hosts::{Cause, recheck};
use crate::outcomes::{observe, on_pull};
use crate::{Result, now};

/// Some findings in a transaction, and the decisions made on them so far.
#[derive(Default)]
pub(crate) struct Decisions {
    findings: HashMap<FindingId, FindingRecord>,
    changed: BTreeSet<FindingId>,
    signals: Vec<(FindingId, Signal)>,
    /// The signals of decisions that were voided, as they were first given.
    voided: HashMap<FindingId, Signal>,
}

impl Decisions {
    pub async fn load(tx: &Tx, ids: Vec<&FindingId>) -> Result<Self> {
        Ok(Self { findings: tx.findings_with_ids(ids).await?, ..Self::default() })
    }

    pub fn on(finding: FindingRecord) -> Self {
        Self { findings: [(finding.id().clone(), finding)].into(), ..Self::default() }
    }

    pub fn get(&self, id: &FindingId) -> Option<&FindingRecord> {
        self.findings.get(id)
    }

    pub fn decide(&mut self, id: &FindingId, decision: Decision) {
        self.decide_on(None, id, decision);
    }

    /// `pull` is the pull request that it was made on, with its head if that was seen.
    pub fn decide_on(
        &mut self,
        pull: Option<(u32, Option<Sha>)>,
        id: &FindingId,
        decision: Decision,
    ) {
        if let Some(finding) = self.findings.get_mut(id) {
            let (pr_number, observed_sha) = pull
                .map_or((finding.scope.pr_number(), None), |(number, head)| (Some(number), head));
            self.signals.push((
                id.clone(),
                Signal { pr_number, observed_sha, ..Signal::of_decision(&decision) },
            ));
            decision.supersede(&mut finding.decision);
            self.changed.insert(id.clone());
        }
    }

    /// Puts back the decision that a finding had, or its having none.
    pub fn restore(&mut self, id: &FindingId, earlier: Option<Decision>) {
        let Some(finding) = self.findings.get_mut(id) else { return };
        if let Some(earlier) = &earlier {
            self.signals.push((id.clone(), Signal { at: now(), ..Signal::of_decision(earlier) }));
        }
        finding.decision = earlier;
        self.changed.insert(id.clone());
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
            self.voided.insert(finding.occurrence.id.clone(), Signal::of_decision(decision));
            decision.void();
            self.signals.push((finding.occurrence.id.clone(), Signal::of_decision(decision)));
            self.changed.insert(finding.id().clone());
        }
    }

    pub async fn save(&self, tx: &mut Tx, config: &Config) -> Result<()> {
        let changed: Vec<&FindingRecord> =
            self.changed.iter().map(|id| &self.findings[id]).collect();
        for repo in HashSet::<_>::from_iter(changed.iter().map(|finding| &finding.repo)) {
            recheck(tx, config, repo, Cause::Decision).await?;
        }
        tx.save_findings(changed, now()).await?;
        let mut signals = Vec::new();
        let known = tx.signals_on(self.voided.keys().map(FindingId::as_str).collect()).await?;
        for (id, signal) in &self.signals {
            let mut signal = signal.clone();
            // An undo gives a decision's signal again, later. Cancelling it must outrank that one too.
            if let Some(old) = self
                .voided
                .get(id)
                .filter(|old| old.at == signal.at && signal.kind == Observed::Cancelled)
            {
                let is_repeat = |one: &&Signal| {
                    (&one.topic, one.kind, &one.actor) == (&old.topic, old.kind, &old.actor)
                };
                let repeats = known.get(id.as_str()).into_iter().flatten().filter(is_repeat);
                signal.at = repeats.fold(signal.at, |latest, one| latest.max(one.at));
            }
            signals.push((
                id.clone(),
                on_pull(tx, self.findings[id].repo.id, signal.pr_number, signal).await?,
            ));
        }
        observe(tx, signals).await
    }
}

/// The record, with what it copies from its finding. It will outlive the finding.
pub(crate) fn about(
    finding: &FindingRecord,
    occurrence: &Occurrence,
    record: Feedback,
) -> Feedback {
    Feedback {
        finding_id: Some(occurrence.id.clone()),
        rule_id: Some(occurrence.rule_id.clone()),
        path: occurrence.path.clone(),
        severity: occurrence.stated_severity(),
        repo: Some(finding.repo.name.clone()),
        pr_number: record.pr_number.or(finding.scope.pr_number()),
        tool: Some(finding.tool.clone()),
        ..record
    }
}

/// The decision that a record makes by its verdict. An untrusted one makes none.
pub(crate) fn stated_decision(record: &Feedback, occurrence: &Occurrence) -> Option<Decision> {
    let record = record.trusted()?;
    Some(Decision {
        status: record.verdict.status(record.reason_code)?,
        reason_code: record.reason_code,
        actor: record.actor.clone(),
        at: record.occurred_at,
        expires_at: None,
        feedback_id: Some(record.id.clone()),
        reviewed: vec![occurrence.reviewed()],
    })
}
