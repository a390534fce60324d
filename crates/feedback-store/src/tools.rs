//! Tools' names. Letter case does not tell two apart, so each is stored in its first spelling.

use feedback_core::RuleId;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use crate::codec::{entity, from_json, json};
use crate::{Reader, Result, Tx};

const MAX_RULE_IDS: usize = 100;

entity!(row = "tools" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name_key: String,
    pub name: String,
    pub rule_ids: String,
});

impl row::Model {
    pub(crate) fn new(org_id: i64, name: &str) -> Self {
        Self {
            org_id,
            name_key: name.to_lowercase(),
            name: name.to_owned(),
            rule_ids: "[]".to_owned(),
        }
    }
}

impl Reader {
    /// The spelling under which the tool is stored, or would be.
    pub async fn tool_name(&self, name: &str) -> Result<String> {
        Ok(self.tool(name).await?.map_or_else(|| name.to_owned(), |row| row.name))
    }

    pub async fn has_several_tools(&self) -> Result<bool> {
        let ours = row::Entity::find().filter(row::Column::OrgId.eq(self.org_id()));
        Ok(ours.limit(2).all(&self.db()).await?.len() > 1)
    }

    /// The rule ids that a model has raised, the most recently added first.
    pub async fn rules_in_use(&self, tool: &str) -> Result<Vec<RuleId>> {
        self.tool(tool).await?.map_or(Ok(Vec::new()), |row| from_json(&row.rule_ids))
    }

    async fn tool(&self, name: &str) -> Result<Option<row::Model>> {
        Ok(row::Entity::find_by_id((self.org_id(), name.to_lowercase())).one(&self.db()).await?)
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
        if let Some(known) = self.tool(name).await? {
            return Ok(known.name);
        }
        self.insert([row::Model::new(self.org_id(), name)]).await?;
        Ok(name.to_owned())
    }

    pub async fn note_rules_in_use(&self, tool: &str, raised: Vec<&RuleId>) -> Result<()> {
        let Some(row) = self.tool(tool).await?.filter(|_| !raised.is_empty()) else {
            return Ok(());
        };
        let known: Vec<RuleId> = from_json(&row.rule_ids)?;
        let new = raised.into_iter().filter(|id| !known.contains(id));
        let rule_ids = json(&Vec::from_iter(new.chain(&known).take(MAX_RULE_IDS)));
        self.upsert((rule_ids != row.rule_ids).then_some(row::Model { rule_ids, ..row })).await
    }
}
