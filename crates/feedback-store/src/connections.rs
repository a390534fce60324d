//! An organisation's connections to other services. They arrive here already encrypted.

use sea_orm::EntityTrait;

use crate::codec::entity;
use crate::{Reader, Result, Tx};

entity!(row = "connections" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub host: String,
    pub sealed: String,
});

impl Reader {
    pub async fn connection(&self, host: &str) -> Result<Option<String>> {
        Ok(row::Entity::find_by_id((self.org_id(), host.to_owned()))
            .one(&self.db())
            .await?
            .map(|row| row.sealed))
    }
}

impl Tx {
    /// `None` removes it.
    pub async fn set_connection(&mut self, host: &str, sealed: Option<String>) -> Result<()> {
        self.config_changed();
        let org_id = self.org_id();
        let host = host.to_owned();
        row::Entity::delete_by_id((org_id, host.clone())).exec(&self.db()).await?;
        self.insert(sealed.map(|sealed| row::Model { org_id, host, sealed })).await
    }
}
