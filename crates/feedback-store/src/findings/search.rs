//! Listing the findings that pass a filter.

use std::collections::BTreeSet;

use feedback_core::finding::FindingStatus;
use feedback_core::{
    FindingId, Globs, Reference, RepoName, RepoPath, RuleId, Scope, Severity, Time,
};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::FindingRecord;
use super::row::finding::{self, Column};
use crate::bulk::FEW_KEYS;
use crate::codec::micros;
use crate::filters::{like, literally};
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
    pub glob: Option<Globs>,
    pub scope: Option<Scope>,
    pub introduced: Option<bool>,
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

/// True of every path that the globs match, and of some others.
fn may_match(globs: &Globs) -> Condition {
    let is_special = |c: char| "*?[]{}\\".contains(c);
    globs.patterns().fold(Condition::any(), |any, glob| {
        let start = glob.split(is_special).next().unwrap_or_default().trim_end_matches('/');
        let end = glob.rsplit_once(is_special).map_or("", |(_, end)| end.trim_matches('/'));
        any.add(like(Expr::col(Column::Path), format!("{}%{}%", literally(start), literally(end))))
    })
}

impl Reader {
    /// The most recently discovered first.
    pub async fn findings(
        &self,
        query: &FindingQuery,
        after: Option<FindingSeq>,
        limit: u64,
    ) -> Result<Vec<FindingRecord>> {
        let is_narrow = query.repos.is_some() || query.rule_id.is_some();
        let bounds = Condition::all()
            .add_option((!is_narrow).then(|| self.owns(Column::Seq)))
            .add_option(query.rule_id.as_ref().map(|_| Column::OrgId.eq(self.org_id())))
            .add_option(after.map(|after| Column::Seq.lt(after.0)));
        let mut select = self.filtered(query).await?.filter(bounds);
        if let Some(seqs) = self.sifted(query, &select).await? {
            let page = Vec::from_iter(seqs.into_iter().rev().take(limit as usize));
            select = finding::Entity::find().filter(Column::Seq.is_in(page));
        }
        let rows = select.order_by_desc(Column::Seq).limit(limit).all(&self.db()).await?;
        self.finding_records(rows).await
    }

    pub async fn count_findings(&self, query: &FindingQuery) -> Result<u64> {
        // Where `findings_by_status` lacks a column, reading the table in order is quicker than that index.
        let is_covered = query.text.is_none()
            && query.glob.is_none()
            && query.scope.is_none()
            && query.pull_request.is_none();
        let ours =
            if is_covered { Column::OrgId.eq(self.org_id()) } else { self.owns(Column::Seq) };
        let select = self.filtered(query).await?.filter(ours);
        match self.sifted(query, &select).await? {
            Some(seqs) => Ok(seqs.len() as u64),
            None => self.count_rows(select, None).await,
        }
    }

    async fn filtered(&self, query: &FindingQuery) -> Result<Select<finding::Entity>> {
        let repos = self.repo_ids(query.repos.as_deref()).await?;
        let tool = self.tool_filter(query.tool.as_deref()).await?;
        let mentions = |text: &str| {
            like(Expr::col(Column::SearchText), format!("%{}%", literally(&text.to_lowercase())))
        };
        let filter = Condition::all()
            .add_option(repos.map(|ids| Column::RepoId.is_in(ids)))
            .add_option(query.rule_id.as_deref().map(|id| Column::RuleId.eq(id)))
            .add_option(query.path.as_deref().map(|path| Column::Path.eq(path)))
            .add_option(query.glob.as_ref().map(may_match))
            .add_option(query.scope.as_ref().map(|scope| Column::Scope.eq(scope.to_string())))
            .add_option(query.introduced.map(|introduced| Column::Introduced.eq(introduced)))
            .add_option(query.reference.as_deref().map(|wanted| Column::Reference.eq(wanted)))
            .add_option(tool.map(|tool| Column::Tool.eq(tool)))
            .add_option(query.status.map(|(status, now)| has_status(status, now)))
            .add_option(query.severity.map(|severity| Column::Severity.eq(severity.as_str())))
            .add_option(query.unresolved.map(|unresolved| Column::Unresolved.eq(unresolved)))
            .add_option(query.text.as_deref().map(mentions));
        Ok(finding::Entity::find().filter(filter))
    }

    /// Applies the parts of the query that one statement cannot. `None` if it has none.
    async fn sifted(
        &self,
        query: &FindingQuery,
        select: &Select<finding::Entity>,
    ) -> Result<Option<BTreeSet<i64>>> {
        let parts = match &query.pull_request {
            Some((number, besides)) => (besides.chunks(FEW_KEYS))
                .map(|ids| Column::Id.is_in(ids.iter().map(FindingId::as_str)))
                .chain([Column::PrNumber.eq(i64::from(*number))])
                .map(|part| select.clone().filter(part))
                .collect(),
            None if query.glob.is_some() => vec![select.clone()],
            None => return Ok(None),
        };
        let is_wanted = |(_, path): &(i64, Option<String>)| {
            (query.glob.as_ref())
                .is_none_or(|glob| path.as_ref().is_some_and(|path| glob.matches(path)))
        };
        let mut seqs = BTreeSet::new();
        for part in parts {
            let rows = part.select_only().columns([Column::Seq, Column::Path]).into_tuple();
            seqs.extend(
                rows.all(&self.db()).await?.into_iter().filter(is_wanted).map(|(seq, _)| seq),
            );
        }
        Ok(Some(seqs))
    }
}
