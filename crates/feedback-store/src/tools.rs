//! Tools' names. Letter case does not tell two apart, so each is stored in its first spelling.

use sea_orm::EntityTrait;

use crate::codec::entity;
use crate::{Reader, Result, Tx};

entity!(row = "tools" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name_key: String,
    pub name: String,
});

impl row::Model {
    pub(crate) fn new(org_id: i64, name: &str) -> Self {
        Self { org_id, name_key: name.to_lowercase(), name: name.to_owned() }
    }
}

impl Reader {
    /// The spelling under which the tool is stored, or would be.
    pub async fn tool_name(&self, name: &str) -> Result<String> {
        let known =
            row::Entity::find_by_id((self.org_id(), name.to_lowercase())).one(&self.db()).await?;
        Ok(known.map_or_else(|| name.to_owned(), |row| row.name))
    }

    /// For a filter.
    pub(crate) async fn tool_filter(&self, name: Option<&str>) -> Result<Option<String>> {
        let Some(name) = name else { return Ok(None) };
        self.tool_name(name).await.map(Some)
    }
}

impl Tx {
    /// The tool's stored spelling, which is this one if it is new.
    pub async fn ensure_tool(&self, name: &str) -> Result<String> {
        let name = self.tool_name(name).await?;
        self.upsert([row::Model::new(self.org_id(), &name)]).await?;
        Ok(name)
    }
}
