//! Stored rules, their overrides, and the rules that tools have raised.

use feedback_core::{RepoName, Rule, RuleChanges, RuleDescription, RuleId, RuleOverride};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::codec::{entity, from_json, json, parse, small};
use crate::{Reader, Result, Tx};

entity!(row = "rules" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub rule_id: String,
    pub revision: i64,
    pub rule: String,
});

entity!(overridden = "rule_overrides" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub rule_id: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub tool: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub repo_id: i64,
    pub changes: String,
});

entity!(raised = "raised_rules" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub rule_id: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub tool: String,
    pub description: String,
});

#[derive(Debug, Clone, PartialEq)]
pub struct RaisedRule {
    pub rule_id: RuleId,
    pub tool: String,
    pub description: RuleDescription,
}

impl Reader {
    pub async fn rule_overrides(&self) -> Result<Vec<RuleOverride>> {
        let ours = overridden::Entity::find().filter(overridden::Column::OrgId.eq(self.org_id()));
        let mut rows = ours.all(&self.db()).await?;
        rows.sort_by_key(|row| (row.repo_id, row.tool.clone()));
        let names = self.repo_names(rows.iter().map(|row| row.repo_id).collect()).await?;
        let read = |row: overridden::Model| {
            Ok(RuleOverride {
                rule_id: parse(row.rule_id)?,
                tool: Some(row.tool).filter(|tool| !tool.is_empty()),
                repo: (row.repo_id != 0)
                    .then(|| names.repo(row.repo_id))
                    .transpose()?
                    .map(|repo| repo.name),
                changes: from_json(&row.changes)?,
            })
        };
        rows.into_iter().map(read).collect()
    }

    /// These rules, once for each tool that has raised them.
    pub async fn raised_rules(&self, ids: Vec<&RuleId>) -> Result<Vec<RaisedRule>> {
        let ours = raised::Entity::find().filter(raised::Column::OrgId.eq(self.org_id()));
        let ids = Vec::from_iter(ids.into_iter().map(RuleId::as_str));
        let read = |row: raised::Model| {
            let description = from_json(&row.description)?;
            Ok(RaisedRule { rule_id: parse(row.rule_id)?, tool: row.tool, description })
        };
        self.among(ours, raised::Column::RuleId, ids).await?.into_iter().map(read).collect()
    }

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
    /// Empty `changes` remove the override.
    pub async fn save_override(
        &mut self,
        rule_id: &RuleId,
        tool: Option<&str>,
        repo: Option<&RepoName>,
        changes: &RuleChanges,
    ) -> Result<()> {
        self.config_changed();
        let (org_id, rule_id) = (self.org_id(), rule_id.to_string());
        let tool = match tool {
            Some(tool) => self.ensure_tool(tool).await?,
            None => String::new(),
        };
        let repo_id = match repo {
            Some(repo) => self.ensure_repo(repo).await?.id.0,
            None => 0,
        };
        if changes.is_empty() {
            let key = (org_id, rule_id, tool, repo_id);
            overridden::Entity::delete_by_id(key).exec(&self.db()).await?;
            return Ok(());
        }
        self.upsert([overridden::Model { org_id, rule_id, tool, repo_id, changes: json(changes) }])
            .await
    }

    pub async fn save_raised_rules(&self, rules: Vec<RaisedRule>) -> Result<()> {
        let row = |one: RaisedRule| raised::Model {
            org_id: self.org_id(),
            rule_id: one.rule_id.into(),
            tool: one.tool,
            description: json(&one.description),
        };
        self.upsert(Vec::from_iter(rules.into_iter().map(row))).await
    }

    pub async fn delete_rule(&mut self, id: &RuleId) -> Result<()> {
        self.config_changed();
        row::Entity::delete_by_id((self.org_id(), id.to_string())).exec(&self.db()).await?;
        Ok(())
    }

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
