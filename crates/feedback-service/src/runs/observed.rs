//! What a run shows about its findings' outcomes.

use std::collections::{HashMap, HashSet};

use feedback_core::finding::{Evolution, Sighting};
use feedback_core::outcome::{Basis, Observed, Outcome, Signal, Voice};
use feedback_core::report::Limitation;
use feedback_core::{Feedback, ReasonCode, RuleId, Source, Verdict};
use feedback_store::{FindingRecord, LogQuery, OutcomeRecord, Tx};

use super::Seen;
use super::reconcile::Reconciliation;
use crate::Result;
use crate::github::closing_signal;
use crate::outcomes::{describe, observe};

impl Reconciliation<'_> {
    /// Returns a limitation for each grave finding that disappeared after negative feedback.
    pub async fn observe(&self, tx: &mut Tx, seen: &Seen) -> Result<Vec<Limitation>> {
        let (run, details) = (self.run, &self.run.details);
        let stored = tx.outcomes_of(seen.findings.keys().collect()).await?;
        let before: HashMap<_, &Sighting> =
            self.baseline.sightings.iter().map(|sighting| (&sighting.id, sighting)).collect();
        let closed = match details.pr_number {
            Some(number) => tx
                .pull(run.repo.id, number)
                .await?
                .state
                .closed_at
                .map(|at| closing_signal(number, Observed::Closed, at, None)),
            None => None,
        };
        let rejected_rules = self.rules_rejected_here(tx, seen).await?;
        let (mut described, mut signals, mut lost) = (Vec::new(), Vec::new(), Vec::new());
        for (sighting, finding) in seen.pairs() {
            let (earlier, outcome) = (before.get(&sighting.id).copied(), stored.get(&sighting.id));
            let kind = Observed::of_run(sighting, earlier, self.changes);
            let was_raised = earlier.is_none_or(|earlier| earlier.evolution.is_raised());
            let is_covered = self.coverage.includes(sighting.path.as_ref());
            let is_anothers = finding.sighting.evolution.is_raised()
                && finding.place == run.place()
                && finding.tool != run.group.tool;
            // A raise matters only as an answer to something, and an absence only when it begins.
            let is_news = match kind {
                Observed::Raised => outcome.is_some_and(|outcome| {
                    outcome.has_signals
                        && (details.pr_number.is_some()
                            || outcome.basis.outcome() == Outcome::Fixed)
                }),
                Observed::Absent => was_raised && is_covered && !is_anothers,
                _ => !is_anothers,
            };
            if is_news {
                signals.push((sighting.id.clone(), self.signal(kind)));
            }
            let was_passed_over = earlier
                .is_some_and(|earlier| earlier.evolution == Evolution::NotAnalysed)
                && sighting.evolution != Evolution::NotAnalysed;
            if kind == Observed::Raised {
                described.push(describe(finding));
                // A run that ends after its pull request did.
                signals.extend(
                    closed
                        .clone()
                        .filter(|_| sighting.muted.is_none())
                        .map(|signal| (sighting.id.clone(), signal)),
                );
            } else if is_covered
                && (was_raised || was_passed_over)
                && sighting.is_too_grave_to_lose(finding.lens.as_deref())
                && (outcome.is_some_and(is_negative)
                    || is_dismissed(finding)
                    || rejected_rules.contains(&sighting.rule_id))
            {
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

    fn signal(&self, kind: Observed) -> Signal {
        let run = self.run;
        let signal = Signal::new(
            kind,
            format!("run of {} on {}", run.group, run.place()),
            Voice::Fact,
            run.created_at,
        );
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
        let (repos, verdict, source) = (
            Some(vec![self.run.repo.name.clone()]),
            Some(Verdict::Rejected),
            Some(Source::GithubCommand),
        );
        let recent = tx
            .feedback(&LogQuery { repos, verdict, source, ..LogQuery::default() }, None, 200)
            .await?;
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

fn is_negative(outcome: &OutcomeRecord) -> bool {
    outcome.basis.outcome() == Outcome::Dismissed && outcome.basis != Basis::AcceptedRisk
}
