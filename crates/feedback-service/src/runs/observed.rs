//! What a run shows about its findings' outcomes.

use std::collections::HashSet;

use feedback_core::finding::{Decision, Occurrence};
use feedback_core::outcome::{Observed, Signal, SignalAuthor, Topic};
use feedback_core::report::Limitation;
use feedback_core::{Feedback, RuleId, Source, Time, Verdict};
use feedback_store::{LogQuery, Tx};

use super::plan::{Ending, Plan};
use crate::Result;
use crate::outcomes::observe;

const MAX_GRAVE_LOSSES: usize = 100;

impl Ending<'_> {
    /// `at` is the signals' place among other runs' signals.
    pub async fn observe(&self, tx: &mut Tx, plan: &Plan, at: Time) -> Result<()> {
        let (run, scope) = (self.run, self.run.scope());
        let signal = |kind| Signal {
            pr_number: run.details.pr_number,
            observed_sha: Some(run.details.head_sha.clone()),
            ..Signal::new(kind, Topic::Runs(&run.group, &scope), SignalAuthor::Fact, at)
        };
        let mut signals = Vec::from_iter(
            plan.effects.signals.iter().map(|(id, kind)| (id.clone(), signal(*kind))),
        );
        if let Some(closed) = self.closing(tx).await? {
            let shown = plan.effects.occurrences.iter().filter(|one| one.is_shown());
            signals.extend(shown.map(|one| (one.id.clone(), closed.clone())));
        }
        observe(tx, signals).await
    }

    /// A limitation for each grave finding that disappeared after negative feedback.
    pub async fn grave_losses(&self, tx: &Tx, plan: &Plan) -> Result<Vec<Limitation>> {
        if plan.effects.lost.is_empty() {
            return Ok(Vec::new());
        }
        let rejected_rules = self.rules_rejected_here(tx).await?;
        let was_spoken_against = |lost: &&Occurrence| {
            plan.stored.bases.get(&lost.id).is_some_and(|basis| basis.is_noise())
                || plan.stored.decisions.get(&lost.id).is_some_and(Decision::dismisses)
                || rejected_rules.contains(&lost.rule_id)
        };
        let lost = plan.effects.lost.iter().map(|at| &plan.effects.occurrences[*at]);
        Ok(lost
            .filter(was_spoken_against)
            .filter_map(Limitation::of_grave_loss)
            .take(MAX_GRAVE_LOSSES)
            .collect())
    }

    /// A run may end after its pull request did.
    async fn closing(&self, tx: &Tx) -> Result<Option<Signal>> {
        let Some(number) = self.run.details.pr_number else { return Ok(None) };
        let closed_at = tx.pull(self.run.repo.id, number).await?.state.closed_at;
        Ok(closed_at.map(|at| Signal::of_closing(number, Observed::Closed, at, None)))
    }

    /// Rules that a command on this pull request rejected without naming one finding.
    async fn rules_rejected_here(&self, tx: &Tx) -> Result<HashSet<RuleId>> {
        let rejections = LogQuery {
            repos: Some(vec![self.run.repo.name.clone()]),
            verdict: Some(Verdict::Rejected),
            source: Some(Source::Command),
            ..LogQuery::default()
        };
        let recent = tx.feedback(&rejections, None, 200).await?;
        let here = recent.iter().filter_map(Feedback::trusted).filter(|record| {
            record.finding_id.is_none() && record.pr_number == self.run.details.pr_number
        });
        Ok(here.filter_map(|record| record.rule_id.clone()).collect())
    }
}
