//! What a run shows about its findings' outcomes.

use std::collections::{HashMap, HashSet};

use feedback_core::finding::{Evolution, Sighting};
use feedback_core::outcome::{Basis, Observed, Revisit, Signal, Topic, Voice};
use feedback_core::report::Limitation;
use feedback_core::{Feedback, ReasonCode, RuleId, Source, Verdict};
use feedback_store::{FindingRecord, LogQuery, Tx};

use super::Seen;
use super::reconcile::Reconciliation;
use crate::Result;
use crate::outcomes::{describe, observe};

impl Reconciliation<'_> {
    /// Returns a limitation for each grave finding that disappeared after negative feedback.
    pub async fn observe(&self, tx: &mut Tx, seen: &Seen) -> Result<Vec<Limitation>> {
        let run = self.run;
        let stored = tx.outcomes_of(seen.findings.keys().collect()).await?;
        let before: HashMap<_, &Sighting> =
            self.baseline.sightings.iter().map(|sighting| (&sighting.id, sighting)).collect();
        let closed = self.closing(tx).await?;
        let rejected_rules = self.rules_rejected_here(tx, seen).await?;
        let (mut described, mut signals, mut lost) = (Vec::new(), Vec::new(), Vec::new());
        for (sighting, finding) in seen.pairs() {
            let id = &sighting.id;
            let is_anothers = finding.sighting.evolution.is_raised()
                && finding.tool != run.group.tool
                && finding.place == run.place();
            let revisit = Revisit {
                now: sighting,
                before: before.get(id).copied(),
                changes: self.changes,
                is_covered: self.coverage.includes(sighting.path.as_ref()),
                is_overruled: is_anothers || self.is_late,
                is_on_pull_request: run.details.pr_number.is_some(),
                basis: stored.get(id).filter(|known| known.has_signals).map(|known| known.basis),
            };
            signals.extend(revisit.news().map(|kind| (id.clone(), self.signal(kind))));
            if sighting.evolution.is_raised() {
                described.push(describe(finding));
                if let Some(closed) = closed.as_ref().filter(|_| sighting.muted.is_none()) {
                    signals.push((id.clone(), closed.clone()));
                }
            }
            let was_spoken_against = revisit.basis.is_some_and(Basis::is_noise)
                || is_dismissed(finding)
                || rejected_rules.contains(&sighting.rule_id);
            if was_spoken_against && revisit.is_grave_loss(finding.lens.as_deref()) {
                let detail = format!(
                    "{} of {} is no longer raised after negative feedback, which is no proof of a fix.",
                    finding.reference, sighting.rule_id
                );
                lost.push(Limitation::new("disappeared_after_negative_feedback", detail));
            }
        }
        tx.observe(&stored, described, signals).await?;
        Ok(lost)
    }

    /// A run that turns out to have failed showed no fix after all.
    pub async fn take_back_fixes(&self, tx: &mut Tx, sightings: &[Sighting]) -> Result<()> {
        let resolved =
            sightings.iter().filter(|sighting| sighting.evolution == Evolution::Resolved);
        observe(
            tx,
            resolved
                .map(|sighting| (sighting.id.clone(), self.signal(Observed::Cancelled)))
                .collect(),
        )
        .await
    }

    /// A run may end after its pull request did.
    async fn closing(&self, tx: &Tx) -> Result<Option<Signal>> {
        let Some(number) = self.run.details.pr_number else { return Ok(None) };
        let closed_at = tx.pull(self.run.repo.id, number).await?.state.closed_at;
        Ok(closed_at.map(|at| Signal::of_closing(number, Observed::Closed, at, None)))
    }

    fn signal(&self, kind: Observed) -> Signal {
        let run = self.run;
        let signal =
            Signal::new(kind, Topic::Runs(&run.group, &run.place()), Voice::Fact, run.created_at);
        Signal {
            pr_number: run.details.pr_number,
            observed_sha: Some(run.details.head_sha.clone()),
            ..signal
        }
    }

    /// Rules that a command on this pull request rejected without naming one finding.
    async fn rules_rejected_here(&self, tx: &Tx, seen: &Seen) -> Result<HashSet<RuleId>> {
        if seen.sightings.iter().all(|sighting| sighting.evolution.is_raised()) {
            return Ok(HashSet::new());
        }
        let rejections = LogQuery {
            repos: Some(vec![self.run.repo.name.clone()]),
            verdict: Some(Verdict::Rejected),
            source: Some(Source::GithubCommand),
            ..LogQuery::default()
        };
        let recent = tx.feedback(&rejections, None, 200).await?;
        let here = recent.iter().filter_map(Feedback::trusted).filter(|record| {
            record.finding_id.is_none() && record.pr_number == self.run.details.pr_number
        });
        Ok(here.filter_map(|record| record.rule_id.clone()).collect())
    }
}

fn is_dismissed(finding: &FindingRecord) -> bool {
    finding.decision.as_ref().is_some_and(|decision| {
        decision.settles() && decision.reason_code != Some(ReasonCode::AcceptedRisk)
    })
}
