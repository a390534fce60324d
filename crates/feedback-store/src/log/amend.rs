//! Taking back, redacting and purging records.

use std::collections::BTreeSet;

use feedback_core::{Feedback, Revocation, RuleId, Time};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter};

use super::ledger::{Ledger, Posting};
use super::read::{LogQuery, Walk};
use super::rows::{record, revocation};
use crate::codec::micros;
use crate::{FeedbackId, Result, Tx};

impl Tx {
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
        for some in ids.chunks(512) {
            record::Entity::update_many()
                .col_expr(record::Column::Comment, Expr::val(None::<String>))
                .col_expr(record::Column::Redacted, Expr::val(true))
                .filter(record::Column::OrgId.eq(self.org_id()))
                .filter(record::Column::Id.is_in(some.iter().map(|id| id.0)))
                .exec(&self.db())
                .await?;
        }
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
