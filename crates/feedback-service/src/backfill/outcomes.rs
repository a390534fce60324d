//! Writing past outcomes. Each row is a signal, so their order does not matter.

use std::cmp::Reverse;
use std::collections::HashMap;

use feedback_core::outcome::Signal;
use feedback_core::{FindingId, Group, RepoName};
use feedback_formats::history::RecordedOutcome;
use feedback_store::{Org, OutcomeRecord};

use super::{Backfill, Candidate};
use crate::runtime::let_others_write;
use crate::{Result, now};

pub(super) fn candidate(mut item: RecordedOutcome) -> Option<Candidate<RecordedOutcome>> {
    Some(Candidate { org: item.org.take().map(String::from), item })
}

impl Backfill<'_> {
    pub(super) async fn take_outcomes(
        &mut self,
        name: &str,
        org: Option<&Org>,
        mut rows: Vec<RecordedOutcome>,
    ) -> Result<()> {
        let mut tx = self.begin(name, org).await?;
        let horizon = tx.settings().await?.retention.feedback_horizon(now());
        self.summary.skipped += rows.extract_if(.., |row| row.at < horizon).count() as u64;
        // Of a finding's rows, the last describes it, and that should be its earliest.
        rows.sort_by_key(|row| Reverse(row.at));
        let repos = tx.ensure_repos(rows.iter().map(|row| &row.repo).collect()).await?;
        let stored = tx.outcomes_of(rows.iter().map(|row| &row.finding_id).collect()).await?;

        let mut homes: HashMap<FindingId, RepoName> = stored
            .values()
            .map(|known| (known.finding_id.clone(), known.repo.name.clone()))
            .collect();
        let mut instants = HashMap::new();
        rows.retain(|row| {
            let clash = if *homes.entry(row.finding_id.clone()).or_insert_with(|| row.repo.clone())
                != row.repo
            {
                "is in two repositories; give each finding an id of its own"
            } else if *instants.entry((row.finding_id.clone(), row.at)).or_insert(row.outcome)
                != row.outcome
            {
                "has two outcomes at one time, so neither is the latest; give the time of day"
            } else {
                return true;
            };
            self.summary.rejected += 1;
            self.progress.note(&format!("finding {} {clash}", row.finding_id));
            false
        });

        let mut described = Vec::new();
        let mut signals = Vec::new();
        let count = rows.len() as u64;
        for row in rows {
            let signal = Signal {
                actor: row.actor.map(String::from),
                reason_code: row.reason_code,
                ..Signal::of_recorded(row.outcome, row.at)
            };
            signals.push((row.finding_id.clone(), signal));
            if !stored.contains_key(&row.finding_id) {
                let rule_id = row.rule_id.unwrap_or_else(|| "unknown".parse().expect("a valid id"));
                let repo = repos[&row.repo].clone();
                let tool = Group::new(row.tool, None).tool;
                let outcome = OutcomeRecord::new(
                    row.finding_id,
                    repo,
                    rule_id,
                    tool,
                    row.raised_at.unwrap_or(row.at),
                );
                described.push(outcome.with(row.lens.map(String::from), row.severity));
            }
        }
        let imported = tx.observe(&stored, described, signals).await?;
        if self.pretended.is_none() {
            tx.commit().await?;
        }
        self.summary.imported += imported;
        self.summary.duplicates += count - imported;
        let_others_write().await;
        Ok(())
    }
}
