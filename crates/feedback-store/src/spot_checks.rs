//! The hidden findings that were drawn for a verdict.

use feedback_core::{FindingId, RuleId, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::codec::{entity, micros, parse, time};
use crate::{Reader, Repo, Result, Tx};

entity!(row = "spot_checks" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub finding_id: String,
    pub repo_id: i64,
    pub rule_id: String,
    pub tool: String,
    pub precedent_id: Option<String>,
    pub drawn_at: i64,
});

#[derive(Debug, Clone, PartialEq)]
pub struct SpotCheck {
    pub finding_id: FindingId,
    pub repo: Repo,
    pub rule_id: RuleId,
    pub tool: String,
    /// What explained it, unless its rule muted it.
    pub precedent_id: Option<String>,
    pub drawn_at: Time,
}

impl Reader {
    pub async fn spot_checks(&self, since: Time) -> Result<Vec<SpotCheck>> {
        let ours = row::Entity::find().filter(row::Column::OrgId.eq(self.org_id()));
        let rows = ours.filter(row::Column::DrawnAt.gte(micros(since))).all(&self.db()).await?;
        let names = self.repo_names(rows.iter().map(|row| row.repo_id).collect()).await?;
        let read = |row: row::Model| {
            Ok(SpotCheck {
                finding_id: parse(row.finding_id)?,
                repo: names.repo(row.repo_id)?,
                rule_id: parse(row.rule_id)?,
                tool: row.tool,
                precedent_id: row.precedent_id,
                drawn_at: time(row.drawn_at),
            })
        };
        rows.into_iter().map(read).collect()
    }
}

impl Tx {
    pub async fn save_spot_checks(&self, checks: Vec<SpotCheck>) -> Result<()> {
        let row = |one: SpotCheck| row::Model {
            org_id: self.org_id(),
            finding_id: one.finding_id.into(),
            repo_id: one.repo.id.0,
            rule_id: one.rule_id.into(),
            tool: one.tool,
            precedent_id: one.precedent_id,
            drawn_at: micros(one.drawn_at),
        };
        self.upsert(Vec::from_iter(checks.into_iter().map(row))).await
    }
}
