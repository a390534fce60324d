//! What a run shows about its findings' outcomes.

use std::collections::HashMap;

use feedback_core::finding::{Coverage, Sighting};
use feedback_core::outcome::{Basis, Observed, Outcome, Signal, Voice};
use feedback_core::report::Limitation;
use feedback_store::{OutcomeRecord, Tx};

use super::Seen;
use super::reconcile::Reconciliation;
use crate::Result;
use crate::github::closing_signal;
use crate::outcomes::describe;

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
        let (mut described, mut signals, mut lost) = (Vec::new(), Vec::new(), Vec::new());
        for (sighting, finding) in seen.pairs() {
            let (earlier, outcome) = (before.get(&sighting.id).copied(), stored.get(&sighting.id));
            let kind = Observed::of_run(sighting, earlier, self.changes);
            let was_raised = earlier.is_none_or(|earlier| earlier.evolution.is_raised());
            // A raise matters only as an answer to something, and an absence only when it begins.
            let is_news = match kind {
                Observed::Raised => outcome.is_some_and(|outcome| {
                    outcome.has_signals
                        && (details.pr_number.is_some()
                            || outcome.basis.outcome() == Outcome::Fixed)
                }),
                Observed::Absent => was_raised && self.coverage.includes(sighting.path.as_ref()),
                _ => true,
            };
            if is_news {
                let signal = Signal::new(
                    kind,
                    format!("run of {} on {}", run.group, run.place()),
                    Voice::Fact,
                    run.created_at,
                );
                signals.push((
                    sighting.id.clone(),
                    Signal {
                        pr_number: details.pr_number,
                        observed_sha: Some(details.head_sha.clone()),
                        ..signal
                    },
                ));
            }
            if kind == Observed::Raised {
                described.push(describe(finding));
                // A run that ends after its pull request did.
                signals.extend(
                    closed
                        .clone()
                        .filter(|_| sighting.muted.is_none())
                        .map(|signal| (sighting.id.clone(), signal)),
                );
            } else if was_raised
                && *self.coverage != Coverage::Partial
                && sighting.is_too_grave_to_lose(finding.lens.as_deref())
                && outcome.is_some_and(is_negative)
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
}

fn is_negative(outcome: &OutcomeRecord) -> bool {
    outcome.basis.outcome() == Outcome::Dismissed && outcome.basis != Basis::AcceptedRisk
}
