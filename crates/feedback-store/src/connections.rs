//! An organisation's connections to other services, and their last failures. A connection arrives
//! here already encrypted.

use feedback_core::Time;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::codec::{entity, micros, time};
use crate::{Reader, Result, Tx};

entity!(row = "connections" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    pub sealed: String,
});

entity!(failure = "connection_failures" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub connection: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub activity: String,
    pub failed_at: i64,
    pub detail: String,
});

#[derive(Debug, Clone, PartialEq)]
pub struct FailureRecord {
    pub connection: String,
    pub activity: String,
    pub at: Time,
    pub detail: String,
}

impl Reader {
    /// Each one's name, and its encrypted content.
    pub async fn connections(&self) -> Result<Vec<(String, String)>> {
        let rows = row::Entity::find()
            .filter(row::Column::OrgId.eq(self.org_id()))
            .all(&self.db())
            .await?;
        Ok(rows.into_iter().map(|row| (row.name, row.sealed)).collect())
    }

    pub async fn connection_failures(&self) -> Result<Vec<FailureRecord>> {
        let ours = failure::Entity::find().filter(failure::Column::OrgId.eq(self.org_id()));
        let record = |failure::Model { connection, activity, failed_at, detail, .. }| {
            FailureRecord { connection, activity, at: time(failed_at), detail }
        };
        Ok(ours.all(&self.db()).await?.into_iter().map(record).collect())
    }
}

impl Tx {
    /// `None` removes it. Either way its failures are forgotten.
    pub async fn set_connection(&mut self, name: &str, sealed: Option<String>) -> Result<()> {
        self.config_changed();
        let (org_id, name) = (self.org_id(), name.to_owned());
        row::Entity::delete_by_id((org_id, name.clone())).exec(&self.db()).await?;
        let failures = failure::Entity::delete_many().filter(failure::Column::OrgId.eq(org_id));
        failures.filter(failure::Column::Connection.eq(&name)).exec(&self.db()).await?;
        self.insert(sealed.map(|sealed| row::Model { org_id, name, sealed })).await
    }

    pub async fn save_connection_failure(&self, record: FailureRecord) -> Result<()> {
        let FailureRecord { connection, activity, at, detail } = record;
        let org_id = self.org_id();
        self.upsert([failure::Model {
            org_id,
            connection,
            activity,
            failed_at: micros(at),
            detail,
        }])
        .await
    }
}
