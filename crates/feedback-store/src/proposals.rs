//! Proposals. They refer to people's words, and hold none.

use std::collections::HashMap;

use feedback_core::proposal::{Proposal, ProposalStatus};
use feedback_core::{RuleChanges, RuleId, RuleScope, Time};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use crate::codec::{entity, from_json, json, micros, parse, small, time};
use crate::repos::Names;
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
    pub tool: Option<String>,
    pub repo_ids: String,
    pub replaced: Option<String>,
});
use row::Column;

#[derive(Debug, Clone, PartialEq)]
pub struct ProposalRecord {
    pub id: ProposalId,
    pub rule_id: RuleId,
    pub scope: RuleScope,
    /// 0 if the rule was not stored.
    pub rule_revision: u32,
    pub status: ProposalStatus,
    pub proposal: Proposal,
    pub created_at: Time,
    /// When and by whom it was applied, dismissed or undone.
    pub decided: Option<(Time, String)>,
    /// Once it is applied, the values that it replaced in each of its scope's places.
    pub replaced: Option<Vec<RuleChanges>>,
}

fn record(row: row::Model, repo_ids: Vec<i64>, names: &Names) -> Result<ProposalRecord> {
    let repos = repo_ids.into_iter().map(|id| Ok(names.repo(id)?.name)).collect::<Result<_>>()?;
    Ok(ProposalRecord {
        scope: RuleScope { tool: row.tool, repos },
        replaced: row.replaced.as_deref().map(from_json).transpose()?,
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
        self.read_proposals(select).await
    }

    async fn read_proposals(&self, select: Select<row::Entity>) -> Result<Vec<ProposalRecord>> {
        let rows = select.all(&self.db()).await?;
        let ids: Vec<Vec<i64>> =
            rows.iter().map(|row| from_json(&row.repo_ids)).collect::<Result<_>>()?;
        let names = self.repo_names(ids.iter().flatten().copied().collect()).await?;
        rows.into_iter().zip(ids).map(|(row, ids)| record(row, ids, &names)).collect()
    }

    pub async fn proposal(&self, id: ProposalId) -> Result<Option<ProposalRecord>> {
        Ok(self.read_proposals(self.select_proposals().filter(Column::Id.eq(id.0))).await?.pop())
    }

    /// Where and when each rule's proposals were decided, oldest proposal first.
    pub async fn proposal_decisions(&self) -> Result<HashMap<RuleId, Vec<(RuleScope, Time)>>> {
        let decided = self.select_proposals().filter(Column::DecidedAt.is_not_null());
        let mut decisions: HashMap<_, Vec<_>> = HashMap::new();
        for one in self.read_proposals(decided.order_by_asc(Column::Id)).await? {
            decisions
                .entry(one.rule_id)
                .or_default()
                .extend(one.decided.map(|(at, _)| (one.scope, at)));
        }
        Ok(decisions)
    }
}

impl Tx {
    pub async fn save_proposal(&mut self, record: &ProposalRecord) -> Result<()> {
        let repos = self.ensure_repos(record.scope.repos.iter().collect()).await?;
        self.upsert([row::Model {
            tool: record.scope.tool.clone(),
            repo_ids: json(&Vec::from_iter(record.scope.repos.iter().map(|name| repos[name].id.0))),
            replaced: record.replaced.as_ref().map(json),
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
