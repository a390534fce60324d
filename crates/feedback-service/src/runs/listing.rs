//! Bringing the list of findings up to date with a run.

use std::collections::{BTreeSet, HashSet};

use feedback_core::finding::{Coverage, Listed, Occurrence};
use feedback_store::{FindingRecord, Tx};

use super::plan::{Ending, Plan};
use crate::Result;
use crate::findings::free_references;
use crate::outcomes::describe;

/// How many findings are in memory as rows at once.
const IN_HAND: usize = 4096;
/// How many of a pull request's own findings get a new time of last sight from each of its runs.
const REFRESHED: usize = 1000;

impl Ending<'_> {
    /// Writes only the findings of which the run says something new.
    pub async fn update_findings(&self, tx: &mut Tx, plan: &Plan) -> Result<()> {
        let (run, effects) = (self.run, &plan.effects);
        let mut created = effects.created.clone();
        created.sort_unstable();
        for some in created.chunks(IN_HAND) {
            let records =
                Vec::from_iter(some.iter().map(|at| self.record(tx, &effects.occurrences[*at])));
            self.save(tx, &records, false).await?;
        }
        // A control run or a late one stores what only it found, and touches nothing else.
        if run.control || plan.is_late {
            return Ok(());
        }
        let is_own =
            |at: &usize| effects.occurrences[*at].introduced && run.details.pr_number.is_some();
        let is_raised = |at: &usize| effects.occurrences[*at].evolution.is_raised();
        let own = (0..effects.occurrences.len()).filter(is_own).take(REFRESHED);
        let seen_again = plan.packed.rewritten.iter().copied().chain(own).filter(is_raised);
        let touched = BTreeSet::from_iter(effects.changed.iter().copied().chain(seen_again));
        let touched = touched.into_iter().filter(|at| created.binary_search(at).is_err());
        for some in Vec::from_iter(touched.map(|at| &effects.occurrences[at])).chunks(IN_HAND) {
            self.update_some(tx, plan, some).await?;
        }
        if self.coverage() == Coverage::Everything {
            tx.note_full_run(run, self.at).await?;
        }
        Ok(())
    }

    async fn update_some(
        &self,
        tx: &mut Tx,
        plan: &Plan,
        occurrences: &[&Occurrence],
    ) -> Result<()> {
        let (run, scope) = (self.run, self.run.scope());
        let default_scopes = plan.repo_state.default_scopes();
        let stale = self.at - self.config.settings.retention.refresh_period();
        let mut known =
            tx.findings_with_ids(occurrences.iter().map(|one| &one.id).collect()).await?;
        let (mut records, mut restored, mut reopened) = (Vec::new(), Vec::new(), Vec::new());
        for &occurrence in occurrences {
            let is_raised = occurrence.evolution.is_raised();
            let Some(mut old) = known.remove(&occurrence.id) else {
                // Retention purged it while no run saw it.
                restored.extend(is_raised.then(|| self.record(tx, occurrence)));
                continue;
            };
            let shown = Listed {
                occurrence: &old.occurrence,
                scope: &old.scope,
                seen_at: old.last_seen_at,
            };
            let present = Listed { occurrence, scope: &scope, seen_at: self.at };
            if present.replaces(&shown, &default_scopes, stale)
                && (is_raised || old.tool == run.group.tool)
            {
                let newer = FindingRecord::new(
                    old.seq,
                    &run.repo,
                    &run.group,
                    &scope,
                    occurrence.clone(),
                    self.at,
                );
                records.push(old.updated_by(newer));
            } else if is_raised
                && occurrence.introduced
                && occurrence.revision != old.occurrence.revision
            {
                old.reopened_in = Some(run.id);
                reopened.push(old);
            }
        }
        free_references(
            tx,
            run.repo.id,
            restored.iter_mut().map(|record| &mut record.occurrence).collect(),
        )
        .await?;
        records.append(&mut restored);
        tx.save_findings(reopened.iter().collect(), self.at).await?;
        self.save(tx, &records, true).await
    }

    fn record(&self, tx: &mut Tx, occurrence: &Occurrence) -> FindingRecord {
        let run = self.run;
        FindingRecord::new(
            tx.new_id(),
            &run.repo,
            &run.group,
            &run.scope(),
            occurrence.clone(),
            self.at,
        )
    }

    /// Also starts or updates the outcomes of those that are raised.
    async fn save(
        &self,
        tx: &mut Tx,
        records: &[FindingRecord],
        may_have_outcomes: bool,
    ) -> Result<()> {
        tx.save_findings(records.iter().collect(), self.at).await?;
        let raised = records
            .iter()
            .filter(|record| record.occurrence.evolution.is_raised() && !self.run.control);
        let ids = HashSet::<_>::from_iter(
            raised.clone().map(FindingRecord::id).filter(|_| may_have_outcomes),
        );
        let stored = tx.outcomes_of(ids.into_iter().collect()).await?;
        tx.observe(&stored, raised.map(describe).collect(), Vec::new()).await?;
        Ok(())
    }
}
