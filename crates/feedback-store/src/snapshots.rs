//! Calibration blocks as they once were. They refer to people's words, and hold none.

use feedback_core::Time;
use feedback_core::calibration::{Calibration, Entry};
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};

use crate::codec::{entity, from_json, json, micros, time};
use crate::{Reader, Result, Tx};

entity!(row = "snapshots" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub created_at: i64,
    pub entries: String,
});
use row::Column;

impl Reader {
    /// When it was first composed, and its entries without their quotes' text.
    pub async fn snapshot(&self, id: &str) -> Result<Option<(Time, Vec<Entry>)>> {
        let row = row::Entity::find_by_id((self.org_id(), id.to_owned())).one(&self.db()).await?;
        row.map(|row| Ok((time(row.created_at), from_json(&row.entries)?))).transpose()
    }
}

impl Tx {
    pub async fn keep_snapshot(&self, calibration: &Calibration, now: Time) -> Result<()> {
        let Some(id) = calibration.snapshot_id() else { return Ok(()) };
        let mut entries = calibration.entries().to_vec();
        entries.iter_mut().flat_map(|entry| &mut entry.quotes).for_each(|quote| quote.text = None);
        let row = row::Model {
            org_id: self.org_id(),
            id: id.to_owned(),
            created_at: micros(now),
            entries: json(&entries),
        };
        let keep_first = OnConflict::columns([Column::OrgId, Column::Id]).do_nothing().to_owned();
        row::Entity::insert(row.into_active_model())
            .on_conflict(keep_first)
            .exec_without_returning(&self.db())
            .await?;
        Ok(())
    }

    /// Deletes snapshots from before `horizon` that no run refers to.
    pub async fn purge_snapshots(&mut self, horizon: Time) -> Result<()> {
        let unused = "NOT EXISTS (SELECT 1 FROM runs WHERE runs.org_id = snapshots.org_id AND \
             runs.snapshot_id = snapshots.id)";
        let old = row::Entity::delete_many()
            .filter(Column::OrgId.eq(self.org_id()))
            .filter(Column::CreatedAt.lt(micros(horizon)));
        if old.filter(Expr::cust(unused)).exec(&self.db()).await?.rows_affected > 0 {
            // A server may still hold one of them as composed and kept.
            self.log_changed();
        }
        Ok(())
    }
}
