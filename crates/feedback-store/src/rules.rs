//! Stored rules.

use feedback_core::Rule;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::codec::{entity, from_json, json, small};
use crate::{Reader, Result, Tx};

entity!(row = "rules" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub rule_id: String,
    pub revision: i64,
    pub rule: String,
});

impl Reader {
    /// Every rule, with its revision.
    pub async fn rules(&self) -> Result<Vec<(Rule, u32)>> {
        let rows = row::Entity::find()
            .filter(row::Column::OrgId.eq(self.org_id()))
            .all(&self.db())
            .await?;
        rows.iter().map(|row| Ok((from_json(&row.rule)?, small(row.revision)))).collect()
    }
}

impl Tx {
    pub async fn save_rule(&mut self, rule: &Rule, revision: u32) -> Result<()> {
        self.config_changed();
        let rule_id = rule.rule_id.to_string();
        self.upsert([row::Model {
            org_id: self.org_id(),
            rule_id,
            revision: revision.into(),
            rule: json(rule),
        }])
        .await
    }
}
