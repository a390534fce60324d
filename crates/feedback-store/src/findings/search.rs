//! Listing the findings that pass a filter.

use std::cmp::Reverse;

use feedback_core::finding::FindingStatus;
use feedback_core::{FindingId, Reference, RepoName, RepoPath, RuleId, Severity, Time};
use sea_orm::sea_query::{Expr, ExprTrait, Func, LikeExpr};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::FindingRecord;
use super::row::finding::{self, Column};
use crate::codec::micros;
use crate::{FindingSeq, Reader, Result};

/// Which findings to list.
#[derive(Debug, Clone, Default)]
pub struct FindingQuery {
    pub repos: Option<Vec<RepoName>>,
    /// Those last seen on this pull request, and these besides.
    pub pull_request: Option<(u32, Vec<FindingId>)>,
    pub reference: Option<Reference>,
    pub rule_id: Option<RuleId>,
    pub path: Option<RepoPath>,
    pub tool: Option<String>,
    /// The status that a finding has at this time.
    pub status: Option<(FindingStatus, Time)>,
    pub severity: Option<Severity>,
    pub unresolved: Option<bool>,
    pub text: Option<String>,
}

fn has_status(status: FindingStatus, now: Time) -> Expr {
    let has_expired = Column::ExpiresAt.is_not_null().and(Column::ExpiresAt.lte(micros(now)));
    match status {
        FindingStatus::Open => Column::Status.eq(status.as_str()).or(has_expired),
        _ => Column::Status.eq(status.as_str()).and(has_expired.not()),
    }
}

fn mentions(text: &str) -> Condition {
    let escaped =
        text.to_ascii_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
    let holds = |column: Column| {
        Expr::from(Func::lower(Expr::col(column)))
            .like(LikeExpr::new(format!("%{escaped}%")).escape('!'))
    };
    [Column::Reference, Column::RuleId, Column::Path, Column::Message]
        .map(holds)
        .into_iter()
        .fold(Condition::any(), Condition::add)
}

impl Reader {
    /// The most recently discovered first.
    pub async fn findings(
        &self,
        query: &FindingQuery,
        after: Option<FindingSeq>,
        limit: u64,
    ) -> Result<Vec<FindingRecord>> {
        let repos = self.repo_ids(query.repos.as_deref()).await?;
        let tool = self.tool_filter(query.tool.as_deref()).await?;
        let filter = Condition::all()
            .add_option(
                (repos.is_none() && query.rule_id.is_none()).then(|| self.owns(Column::Seq)),
            )
            .add_option(repos.map(|ids| Column::RepoId.is_in(ids)))
            .add_option(
                query
                    .rule_id
                    .as_deref()
                    .map(|id| Column::OrgId.eq(self.org_id()).and(Column::RuleId.eq(id))),
            )
            .add_option(query.path.as_deref().map(|path| Column::Path.eq(path)))
            .add_option(query.reference.as_deref().map(|wanted| Column::Reference.eq(wanted)))
            .add_option(tool.map(|tool| Column::Tool.eq(tool)))
            .add_option(query.status.map(|(status, now)| has_status(status, now)))
            .add_option(query.severity.map(|severity| Column::Severity.eq(severity.as_str())))
            .add_option(query.unresolved.map(|unresolved| Column::Unresolved.eq(unresolved)))
            .add_option(query.text.as_deref().map(mentions))
            .add_option(after.map(|after| Column::Seq.lt(after.0)));
        let select = finding::Entity::find().filter(filter).order_by_desc(Column::Seq).limit(limit);
        let Some((number, besides)) = &query.pull_request else {
            return self.finding_records(select.all(&self.db()).await?).await;
        };
        let last_seen_there = select.clone().filter(Column::PrNumber.eq(i64::from(*number)));
        let mut rows = last_seen_there.all(&self.db()).await?;
        let besides = Vec::from_iter(besides.iter().map(FindingId::as_str));
        rows.extend(self.among(select, Column::Id, besides).await?);
        rows.sort_by_key(|row| Reverse(row.seq));
        rows.dedup_by_key(|row| row.seq);
        rows.truncate(limit as usize);
        self.finding_records(rows).await
    }
}
