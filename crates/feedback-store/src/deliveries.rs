//! What became of each webhook delivery. Its content is in its job, and goes when the job does.

use feedback_core::comments::DeliveryStatus;
use feedback_core::{Digest, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};

use crate::codec::{entity, micros, parse, time};
use crate::{DeliveryId, Reader, Result, Tx};

entity!(row = "deliveries" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub digest: String,
    pub guid: String,
    pub event: String,
    pub repo: Option<String>,
    pub received_at: i64,
    pub status: String,
    pub detail: String,
    pub connection: String,
});
use row::Column;

#[derive(Debug, Clone, PartialEq)]
pub struct DeliveryRecord {
    pub id: DeliveryId,
    /// Of its organisation and body. Headers are not signed, so they identify nothing.
    pub digest: Digest,
    pub connection: String,
    pub guid: String,
    pub event: String,
    pub repo: Option<String>,
    pub received_at: Time,
    pub status: DeliveryStatus,
    pub detail: String,
}

fn record(row: row::Model) -> Result<DeliveryRecord> {
    let row::Model { guid, event, repo, detail, connection, .. } = row;
    Ok(DeliveryRecord {
        id: DeliveryId(row.id),
        digest: parse(row.digest)?,
        connection,
        guid,
        event,
        repo,
        received_at: time(row.received_at),
        status: parse(row.status)?,
        detail,
    })
}

impl Reader {
    /// Newest first.
    pub async fn deliveries(
        &self,
        connection: Option<&str>,
        after: Option<DeliveryId>,
        limit: u64,
    ) -> Result<Vec<DeliveryRecord>> {
        let select = row::Entity::find()
            .filter(self.owns_between(Column::Id, None, after.map(|after| after.0)))
            .apply_if(connection, |select, name| select.filter(Column::Connection.eq(name)));
        select
            .order_by_desc(Column::Id)
            .limit(limit)
            .all(&self.db())
            .await?
            .into_iter()
            .map(record)
            .collect()
    }

    pub async fn deliveries_with_digests(
        &self,
        digests: Vec<Digest>,
    ) -> Result<Vec<DeliveryRecord>> {
        let digests: Vec<String> = digests.iter().map(Digest::to_string).collect();
        self.among(row::Entity::find(), Column::Digest, digests)
            .await?
            .into_iter()
            .map(record)
            .collect()
    }
}

impl Tx {
    pub async fn save_deliveries(&self, deliveries: Vec<DeliveryRecord>) -> Result<()> {
        let row = |DeliveryRecord {
                       id,
                       digest,
                       connection,
                       guid,
                       event,
                       repo,
                       received_at,
                       status,
                       detail,
                   }| {
            row::Model {
                id: id.0,
                org_id: self.org_id(),
                digest: digest.to_string(),
                connection,
                guid,
                event,
                repo,
                received_at: micros(received_at),
                status: status.to_string(),
                detail,
            }
        };
        self.upsert(deliveries.into_iter().map(row).collect::<Vec<_>>()).await
    }

    pub async fn purge_deliveries(&self, horizon: Time) -> Result<()> {
        let old = row::Entity::delete_many()
            .filter(self.owns(Column::Id))
            .filter(Column::ReceivedAt.lt(micros(horizon)));
        old.exec(&self.db()).await?;
        Ok(())
    }
}
