//! Listing the findings that pass a filter.

use std::collections::BTreeSet;

use feedback_core::finding::FindingStatus;
use feedback_core::{
    FindingId, Globs, Reference, RepoName, RepoPath, RuleId, Scope, Severity, Time,
};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select,
};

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
        let start = glob.split(is_special).next().unwrap_or_default();
        let end = glob.rsplit_once(is_special).map_or("", |(_, end)| end.trim_matches('/'));
        any.add(like(Expr::col(Column::Path), format!("{}%{}%", literally(start), literally(end))))
    })
}

/// How many rows a list reads in order, before it takes its filter for one that few findings pass.
const RECENT: u64 = 2000;

impl FindingQuery {
    /// Whether `findings_by_status` has every column that it asks about.
    fn is_covered(&self) -> bool {
        let Self { pull_request, reference, rule_id, path, glob, text, .. } = self;
        (pull_request, reference, rule_id, path, glob, text)
            == (&None, &None, &None, &None, &None, &None)
    }
}

impl Reader {
    /// The most recently discovered first.
    pub async fn findings(
        &self,
        query: &FindingQuery,
        after: Option<FindingSeq>,
        limit: u64,
    ) -> Result<Vec<FindingRecord>> {
        let below = after.map(|after| after.0);
        let select = self.filtered(query).await?;
        let rows = if let Some(seqs) = self.sifted(query, &select, below, limit).await? {
            let page = Vec::from_iter(seqs.into_iter().rev().take(limit as usize));
            self.newest(finding::Entity::find().filter(Column::Seq.is_in(page)), limit).await?
        } else if query.is_covered() && query.repos.is_none() {
            self.newest_covered(select, below, limit).await?
        } else {
            self.newest(self.in_order(query, select, below), limit).await?
        };
        self.finding_records(rows).await
    }

    async fn newest(
        &self,
        select: Select<finding::Entity>,
        limit: u64,
    ) -> Result<Vec<finding::Model>> {
        Ok(select.order_by_desc(Column::Seq).limit(limit).all(&self.db()).await?)
    }

    /// Reads the recent rows in order. If too few of them pass, it asks `findings_by_status`.
    async fn newest_covered(
        &self,
        select: Select<finding::Entity>,
        below: Option<i64>,
        limit: u64,
    ) -> Result<Vec<finding::Model>> {
        let between = |above| self.owns_between(Column::Seq, above, below);
        let all = finding::Entity::find().filter(between(None)).order_by_desc(Column::Seq);
        let older = all.offset(RECENT).select_only().column(Column::Seq);
        let older: Option<i64> = older.into_tuple().one(&self.db()).await?;
        let recent = self.newest(select.clone().filter(between(older)), limit).await?;
        if older.is_none() || recent.len() as u64 == limit {
            return Ok(recent);
        }
        // Arithmetic keeps the planner from reading the table in order.
        let seqs = select
            .filter(Column::OrgId.eq(self.org_id()))
            .apply_if(below, |select, below| select.filter(Expr::cust("seq + 0").lt(below)))
            .order_by_desc(Expr::cust("seq + 0"));
        let seqs = seqs.limit(limit).select_only().column(Column::Seq).into_query();
        self.newest(finding::Entity::find().filter(Column::Seq.in_subquery(seqs)), limit).await
    }

    /// It may stop at `limit`.
    pub async fn count_findings(&self, query: &FindingQuery, limit: u64) -> Result<u64> {
        let select = self.filtered(query).await?;
        if query.is_covered() {
            return self
                .count_rows(select.filter(Column::OrgId.eq(self.org_id())), Some(limit))
                .await;
        }
        match self.sifted(query, &select, None, limit).await? {
            Some(seqs) => Ok(seqs.len() as u64),
            // The order chooses the same index as for a list.
            None => {
                let in_order = self.in_order(query, select, None).order_by_desc(Column::Seq);
                self.count_rows(in_order, Some(limit)).await
            }
        }
    }

    /// Keeps to the organisation, by way of the narrowest index that is in order of discovery.
    fn in_order(
        &self,
        query: &FindingQuery,
        select: Select<finding::Entity>,
        below: Option<i64>,
    ) -> Select<finding::Entity> {
        let earlier = Condition::all().add_option(below.map(|below| Column::Seq.lt(below)));
        match (&query.rule_id, &query.repos) {
            (Some(_), _) => select.filter(Column::OrgId.eq(self.org_id())).filter(earlier),
            (None, Some(_)) => select.filter(earlier),
            (None, None) => select.filter(self.owns_between(Column::Seq, None, below)),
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

    /// Applies the parts of the query that one statement cannot. `None` if it has none. It may stop
    /// once it has the newest `enough`.
    async fn sifted(
        &self,
        query: &FindingQuery,
        select: &Select<finding::Entity>,
        below: Option<i64>,
        enough: u64,
    ) -> Result<Option<BTreeSet<i64>>> {
        let is_wanted = |(_, path): &(i64, Option<String>)| {
            (query.glob.as_ref())
                .is_none_or(|glob| path.as_ref().is_some_and(|path| glob.matches(path)))
        };
        let read = async |part: Select<finding::Entity>| -> Result<Vec<(i64, Option<String>)>> {
            Ok(part
                .select_only()
                .columns([Column::Seq, Column::Path])
                .into_tuple()
                .all(&self.db())
                .await?)
        };
        let mut seqs = BTreeSet::new();
        if let Some((number, besides)) = &query.pull_request {
            let last_seen_there = finding::Entity::find().filter(
                Column::OrgId.eq(self.org_id()).and(Column::PrNumber.eq(i64::from(*number))),
            );
            let last_seen_there = last_seen_there.select_only().column(Column::Seq).into_query();
            let parts = besides
                .chunks(FEW_KEYS)
                .map(|ids| Column::Id.is_in(ids.iter().map(FindingId::as_str)));
            for part in Vec::from_iter(parts.chain([Column::Seq.in_subquery(last_seen_there)])) {
                let rows = read(self.in_order(query, select.clone(), below).filter(part)).await?;
                seqs.extend(rows.into_iter().filter(is_wanted).map(|(seq, _)| seq));
            }
            return Ok(Some(seqs));
        } else if query.glob.is_none() {
            return Ok(None);
        }
        let batch = Ord::max(enough * 2, 200);
        let mut before = Some(below.unwrap_or(i64::MAX));
        while let Some(seq) = before.filter(|_| (seqs.len() as u64) < enough) {
            let rows = read(
                self.in_order(query, select.clone(), Some(seq))
                    .order_by_desc(Column::Seq)
                    .limit(batch),
            )
            .await?;
            before = rows.last().filter(|_| rows.len() as u64 == batch).map(|(seq, _)| *seq);
            seqs.extend(rows.into_iter().filter(is_wanted).map(|(seq, _)| seq));
        }
        Ok(Some(seqs))
    }
}
