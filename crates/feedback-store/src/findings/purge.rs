//! Deleting the findings that are past retention.

use feedback_core::Time;
use sea_orm::sea_query::{Expr, ExprTrait, Query};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::full_run;
use super::row::finding::{self, Column};
use crate::codec::micros;
use crate::{FindingSeq, Reader, Result, Tx};

fn is_stale(horizon: Time, settled_horizon: Time) -> Condition {
    let is_unsettled =
        Column::SettledAt.is_null().or(Column::SettledAt.lt(micros(settled_horizon)));
    let recent_run = Query::select()
        .expr(Expr::val(1))
        .from(full_run::Entity)
        .and_where(full_run::Column::Series.into_expr().equals(Column::Series.as_column_ref()))
        .and_where(full_run::Column::EndedAt.gte(micros(horizon)))
        .take();
    let is_still_seen = Column::Unresolved.eq(true).and(Expr::exists(recent_run));
    Condition::all()
        .add(Column::LastSeenAt.lt(micros(horizon)))
        .add(is_unsettled)
        .add(is_still_seen.not())
}

impl Reader {
    /// Up to `limit` findings last seen before `horizon`, but none settled since `settled_horizon`.
    pub async fn stale_findings(
        &self,
        horizon: Time,
        settled_horizon: Time,
        after: Option<FindingSeq>,
        limit: u64,
    ) -> Result<Vec<FindingSeq>> {
        let filter = is_stale(horizon, settled_horizon).add(self.owns_between(
            Column::Seq,
            after.map(|seq| seq.0),
            None,
        ));
        let select = finding::Entity::find().filter(filter).order_by_asc(Column::Seq).limit(limit);
        let stale = select.select_only().column(Column::Seq).into_tuple().all(&self.db()).await?;
        Ok(stale.into_iter().map(FindingSeq).collect())
    }
}

impl Tx {
    /// Deletes those of the findings that are still stale, and says how many.
    pub async fn purge_findings(
        &self,
        stale: &[FindingSeq],
        horizon: Time,
        settled_horizon: Time,
    ) -> Result<u64> {
        let delete = finding::Entity::delete_many().filter(is_stale(horizon, settled_horizon));
        self.delete_among(delete, Column::Seq, Vec::from_iter(stale.iter().map(|seq| seq.0))).await
    }

    pub async fn purge_full_runs(&self, horizon: Time) -> Result<()> {
        full_run::Entity::delete_many()
            .filter(full_run::Column::OrgId.eq(self.org_id()))
            .filter(full_run::Column::EndedAt.lt(micros(horizon)))
            .exec(&self.db())
            .await?;
        Ok(())
    }
}
