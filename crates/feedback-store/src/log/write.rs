//! Appending to the log, taking back, redacting and purging.

use std::collections::BTreeSet;

use feedback_core::{Feedback, Revocation, RuleId, Time};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter};

use super::class::Class;
use super::ledger::{Ledger, Posting};
use super::read::{LogQuery, Walk};
use super::rows::{Logged, record, revocation};
use crate::codec::micros;
use crate::{FeedbackId, Result, Tx};

impl Tx {
    /// Appends records whose ids came from [`new_id`](Self::new_id), and counts them.
    pub async fn append(&mut self, records: Vec<Feedback>) -> Result<Vec<Feedback>> {
        let repos = self
            .ensure_repos(records.iter().filter_map(|record| record.repo.as_ref()).collect())
            .await?;
        let place = |mut record: Feedback| -> Result<Logged> {
            let repo = record.repo.as_ref().and_then(|name| repos.get(name));
            record.repo = repo.map(|repo| repo.name.clone());
            let id: FeedbackId =
                record.id.parse().map_err(|cause| crate::Error::Other(format!("{cause}")))?;
            Ok(Logged { id: id.0, repo_id: repo.map(|repo| repo.id.0), record })
        };
        let logged: Vec<Logged> = records.into_iter().map(place).collect::<Result<_>>()?;
        logged.iter().for_each(|one| self.note_log_class(Class::of(&one.record).bit()));
        let org_id = self.org_id();
        self.insert(logged.iter().map(|one| one.row(org_id)).collect::<Vec<_>>()).await?;
        self.insert(logged.iter().filter_map(|one| one.revocation_row(org_id)).collect::<Vec<_>>())
            .await?;

        let postings: Vec<Posting> = logged.iter().filter_map(Posting::of).collect();
        let mut ledger = Ledger::load(self, &postings).await?;
        postings.iter().for_each(|posting| ledger.add(posting));
        ledger.save(self).await?;
        Ok(logged.into_iter().map(|one| one.record).collect())
    }

    /// Takes back those of the records that still count, and returns them.
    pub async fn revoke(
        &mut self,
        ids: &[FeedbackId],
        revocation: &Revocation,
    ) -> Result<Vec<Feedback>> {
        let mut logged = self.logged_with_ids(ids).await?;
        logged.retain(|one| one.record.revocation.is_none());
        let postings: Vec<Posting> = logged.iter().filter_map(Posting::of).collect();
        logged.iter_mut().for_each(|one| one.record.revocation = Some(revocation.clone()));
        let org_id = self.org_id();
        self.insert(logged.iter().filter_map(|one| one.revocation_row(org_id)).collect::<Vec<_>>())
            .await?;
        self.unpost(&postings, Ledger::remove).await?;
        Ok(logged.into_iter().map(|one| one.record).collect())
    }

    /// Removes the records' text. They go on counting.
    pub async fn redact(&mut self, ids: &[FeedbackId]) -> Result<()> {
        let postings: Vec<Posting> =
            self.logged_with_ids(ids).await?.iter().filter_map(Posting::of).collect();
        record::Entity::update_many()
            .col_expr(record::Column::Comment, Expr::val(None::<String>))
            .col_expr(record::Column::Redacted, Expr::val(true))
            .filter(record::Column::OrgId.eq(self.org_id()))
            .filter(record::Column::Id.is_in(ids.iter().map(|id| id.0)))
            .exec(&self.db())
            .await?;
        for id in ids {
            self.redact_contexts(&id.to_string()).await?;
        }
        self.unpost(&postings, Ledger::remove_quote).await
    }

    /// Deletes up to `limit` of the oldest records from before `horizon`, and says how many.
    pub async fn purge_feedback(&mut self, horizon: Time, limit: u64) -> Result<u64> {
        let old = LogQuery { until: Some(horizon), ..LogQuery::default() };
        let logged = self.page(&old, None, limit, Order::Asc).await?;
        if logged.is_empty() {
            return Ok(0);
        }
        let ids: Vec<i64> = logged.iter().map(|one| one.id).collect();
        self.set_purge_horizon(Some(micros(horizon))).await?;
        self.delete_among(revocation::Entity::delete_many(), revocation::Column::Id, ids.clone())
            .await?;
        let purged =
            self.delete_among(record::Entity::delete_many(), record::Column::Id, ids).await?;
        self.set_purge_horizon(None).await?;

        // Nothing older is left to fill a shortlist's gap.
        let postings: Vec<Posting> = logged.iter().filter_map(Posting::of).collect();
        let mut ledger = Ledger::load(self, &postings).await?;
        for posting in &postings {
            ledger.remove(posting);
        }
        ledger.save(self).await?;
        Ok(purged)
    }

    /// `take_out` says whether it left a gap in a shortlist.
    async fn unpost(
        &mut self,
        postings: &[Posting],
        take_out: fn(&mut Ledger, &Posting) -> bool,
    ) -> Result<()> {
        let mut ledger = Ledger::load(self, postings).await?;
        let with_gaps: BTreeSet<&RuleId> = postings
            .iter()
            .filter(|posting| take_out(&mut ledger, posting))
            .map(|posting| &posting.rule_id)
            .collect();
        for rule_id in with_gaps {
            let query = LogQuery {
                rule_id: Some(rule_id.clone()),
                with_reason: true,
                ..LogQuery::default()
            };
            let mut walk = Walk::new(self, &query);
            while let Some(page) = walk.next_page().await? {
                page.iter().filter_map(Posting::of).for_each(|posting| ledger.offer(&posting));
            }
        }
        ledger.save(self).await
    }
}
