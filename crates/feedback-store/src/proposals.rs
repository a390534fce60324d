//! Proposals. They refer to people's words, and hold none.

use std::collections::HashMap;

use feedback_core::proposal::{Proposal, ProposalStatus};
use feedback_core::{RuleId, Time};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use crate::codec::{entity, from_json, json, micros, parse, small, time};
use crate::{ProposalId, Reader, Result, Tx};

entity!(row = "proposals" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub rule_id: String,
    pub rule_revision: i64,
    pub status: String,
    pub proposal: String,
    pub created_at: i64,
    pub decided_at: Option<i64>,
    pub decided_by: Option<String>,
});
use row::Column;

#[derive(Debug, Clone, PartialEq)]
pub struct ProposalRecord {
    pub id: ProposalId,
    pub rule_id: RuleId,
    pub rule_revision: u32,
    pub status: ProposalStatus,
    pub proposal: Proposal,
    pub created_at: Time,
    /// When and by whom it was applied or dismissed.
    pub decided: Option<(Time, String)>,
}

fn record(row: row::Model) -> Result<ProposalRecord> {
    Ok(ProposalRecord {
        id: ProposalId(row.id),
        rule_id: parse(row.rule_id)?,
        rule_revision: small(row.rule_revision),
        status: parse(row.status)?,
        proposal: from_json(&row.proposal)?,
        created_at: time(row.created_at),
        decided: row.decided_at.map(time).zip(row.decided_by),
    })
}

impl Reader {
    fn select_proposals(&self) -> Select<row::Entity> {
        row::Entity::find().filter(Column::OrgId.eq(self.org_id()))
    }

    /// Newest first.
    pub async fn proposals(
        &self,
        status: Option<ProposalStatus>,
        rule_id: Option<&RuleId>,
        after: Option<ProposalId>,
        limit: Option<u64>,
    ) -> Result<Vec<ProposalRecord>> {
        let filter = Condition::all()
            .add_option(status.map(|status| Column::Status.eq(status.as_str())))
            .add_option(rule_id.map(|rule_id| Column::RuleId.eq(rule_id.as_str())))
            .add_option(after.map(|after| Column::Id.lt(after.0)));
        let select = self.select_proposals().filter(filter).order_by_desc(Column::Id).limit(limit);
        select.all(&self.db()).await?.into_iter().map(record).collect()
    }

    pub async fn proposal(&self, id: ProposalId) -> Result<Option<ProposalRecord>> {
        self.select_proposals()
            .filter(Column::Id.eq(id.0))
            .one(&self.db())
            .await?
            .map(record)
            .transpose()
    }

    /// When each rule's proposal was last applied or dismissed.
    pub async fn last_decisions(&self) -> Result<HashMap<RuleId, Time>> {
        let decided = self.select_proposals().filter(Column::DecidedAt.is_not_null()).select_only();
        let latest = decided
            .column(Column::RuleId)
            .column_as(Column::DecidedAt.max(), "at")
            .group_by(Column::RuleId);
        let rows = latest.into_tuple::<(String, i64)>().all(&self.db()).await?;
        rows.into_iter().map(|(rule_id, at)| Ok((parse(rule_id)?, time(at)))).collect()
    }
}

impl Tx {
    pub async fn save_proposal(&self, record: &ProposalRecord) -> Result<()> {
        self.upsert([row::Model {
            id: record.id.0,
            org_id: self.org_id(),
            rule_id: record.rule_id.to_string(),
            rule_revision: record.rule_revision.into(),
            status: record.status.to_string(),
            proposal: json(&record.proposal),
            created_at: micros(record.created_at),
            decided_at: record.decided.as_ref().map(|(at, _)| micros(*at)),
            decided_by: record.decided.as_ref().map(|(_, by)| by.clone()),
        }])
        .await
    }
}
