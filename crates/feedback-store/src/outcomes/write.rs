//! Appending signals, and judging their findings again.

use std::collections::{BTreeMap, HashMap, HashSet};

use feedback_core::outcome::{Signal, judge};
use feedback_core::{FindingId, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::OutcomeRecord;
use super::counts::Movement;
use super::rows::{outcome, signal};
use crate::bulk::ROWS_IN_HAND;
use crate::codec::{json, micros};
use crate::{Fresh, Result, RunId, Tx};

impl Tx {
    /// Brings the findings' outcomes up to date, and says how many signals were new.
    ///
    /// `stored` is their outcomes as [`outcomes_of`](crate::Reader::outcomes_of) gave them. Each of
    /// `described` starts a finding's outcome, or updates its lens and severity. A signal is dropped
    /// if it is a repeat, or if its finding has no outcome.
    pub async fn observe(
        &mut self,
        stored: &HashMap<FindingId, OutcomeRecord>,
        described: Vec<OutcomeRecord>,
        signals: Vec<(FindingId, Signal)>,
    ) -> Result<u64> {
        let mut updated: BTreeMap<FindingId, OutcomeRecord> = BTreeMap::new();
        for new in described {
            let outcome = match stored.get(&new.finding_id) {
                Some(old) => old.clone().with(new.lens, new.severity),
                None => OutcomeRecord { seq: self.new_id::<Fresh>().0, ..new },
            };
            updated.insert(outcome.finding_id.clone(), outcome);
        }
        let mut arrived: BTreeMap<FindingId, Vec<Signal>> = BTreeMap::new();
        signals.into_iter().for_each(|(id, signal)| arrived.entry(id).or_default().push(signal));
        let with_past =
            arrived.keys().filter(|id| stored.get(id).is_some_and(|outcome| outcome.has_signals));
        let mut known = self.signals_on(with_past.map(FindingId::as_str).collect()).await?;

        let mut rows = Vec::new();
        for (id, signals) in arrived {
            let Some(outcome) = updated.remove(&id).or_else(|| stored.get(&id).cloned()) else {
                continue;
            };
            let mut all = known.remove(id.as_str()).unwrap_or_default();
            rows.extend(self.signal_rows(&id, &mut all, signals));
            let judgement = judge(&all);
            let active_at = all.iter().map(|signal| signal.at).fold(outcome.raised_at, Time::max);
            let basis = judgement.basis;
            let signal = judgement.signal.cloned();
            let thread_resolved = judgement.thread_resolved;
            updated.insert(
                id,
                OutcomeRecord {
                    basis,
                    signal,
                    thread_resolved,
                    active_at,
                    has_signals: true,
                    ..outcome
                },
            );
        }
        let added = rows.len() as u64;
        self.insert(rows).await?;

        updated.retain(|id, outcome| stored.get(id) != Some(outcome));
        let mut movement = Movement::default();
        for (id, outcome) in &updated {
            movement.add(outcome, 1);
            stored.get(id).inspect(|old| movement.add(old, -1));
        }
        let mut in_order: Vec<&OutcomeRecord> = updated.values().collect();
        in_order.sort_unstable_by_key(|outcome| outcome.seq);
        for some in in_order.chunks(ROWS_IN_HAND) {
            self.upsert(Vec::from_iter(some.iter().map(|one| one.row(self.org_id())))).await?;
        }
        movement.save(self).await?;
        Ok(added)
    }

    /// Appends signals about a run as a whole. They are counted apart, and judge no finding.
    pub async fn observe_run(&mut self, run: RunId, signals: Vec<Signal>) -> Result<()> {
        let subject = run.to_string();
        let mut all = self.signals_on(vec![&subject]).await?.remove(&subject).unwrap_or_default();
        let rows = self.signal_rows(&subject, &mut all, signals);
        self.insert(rows).await
    }

    /// Adds to `all` those of `arrived` that it lacks, and gives their rows.
    fn signal_rows(
        &mut self,
        subject: &str,
        all: &mut Vec<Signal>,
        arrived: Vec<Signal>,
    ) -> Vec<signal::Model> {
        let mut seen: HashSet<_> = all.iter().map(|signal| signal.identity(subject)).collect();
        let first_new = all.len();
        all.extend(arrived.into_iter().filter(|signal| seen.insert(signal.identity(subject))));
        let row = |signal: &Signal| signal::Model {
            id: self.new_id::<Fresh>().0,
            org_id: self.org_id(),
            subject: subject.to_owned(),
            occurred_at: micros(signal.at),
            signal: json(signal),
        };
        all[first_new..].iter().map(row).collect()
    }

    /// Deletes up to `limit` outcomes that have been quiet since `horizon`, with their signals.
    pub async fn purge_outcomes(&self, horizon: Time, limit: u64) -> Result<u64> {
        let old = outcome::Entity::find()
            .filter(outcome::Column::OrgId.eq(self.org_id()))
            .filter(outcome::Column::ActiveAt.lt(micros(horizon)));
        let old = self
            .outcome_records(
                old.order_by_asc(outcome::Column::ActiveAt).limit(limit).all(&self.db()).await?,
            )
            .await?;
        let mut movement = Movement::default();
        old.iter().for_each(|outcome| movement.add(outcome, -1));
        movement.save(self).await?;

        self.set_purge_horizon(Some(micros(horizon))).await?;
        let subjects: Vec<&str> = old.iter().map(|outcome| outcome.finding_id.as_str()).collect();
        let ours = || signal::Entity::delete_many().filter(signal::Column::OrgId.eq(self.org_id()));
        self.delete_among(ours(), signal::Column::Subject, subjects).await?;
        let of_runs = ours().filter(signal::Column::Subject.between("run_", "run`"));
        of_runs.filter(signal::Column::OccurredAt.lt(micros(horizon))).exec(&self.db()).await?;
        self.set_purge_horizon(None).await?;
        self.delete_among(
            outcome::Entity::delete_many(),
            outcome::Column::Seq,
            old.iter().map(|outcome| outcome.seq).collect::<Vec<_>>(),
        )
        .await
    }
}
