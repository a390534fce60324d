//! Reading the log.

use std::collections::HashSet;
use std::fmt;

use feedback_core::{Feedback, FindingId, RepoName, RuleId, Source, Subject, Time, Verdict};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, IdenStatic, QueryFilter, QueryOrder, QuerySelect, Select,
};

use super::rows::{Logged, record};
use crate::codec::{micros, text_of};
use crate::{FeedbackId, NotAnId, Reader, Result};

use record::Column;

/// Which records to list.
#[derive(Debug, Clone, Default)]
pub struct LogQuery {
    pub rule_id: Option<RuleId>,
    pub finding_id: Option<FindingId>,
    pub repos: Option<Vec<RepoName>>,
    pub verdict: Option<Verdict>,
    pub source: Option<Source>,
    pub trusted: Option<bool>,
    pub actor: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Only trusted records that have a comment.
    pub with_reason: bool,
}

/// A place in the log, which runs newest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LogCursor(i64, i64);

impl LogCursor {
    /// The place just past `record`.
    pub fn after(record: &Feedback) -> Self {
        Self(micros(record.occurred_at), record.id.parse().map_or(0, |id: FeedbackId| id.0))
    }
}

impl fmt::Display for LogCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl std::str::FromStr for LogCursor {
    type Err = NotAnId;

    fn from_str(text: &str) -> Result<Self, NotAnId> {
        let (time, id) = text.split_once('.').ok_or(NotAnId)?;
        time.parse().ok().zip(id.parse().ok()).map(|(time, id)| Self(time, id)).ok_or(NotAnId)
    }
}

impl Reader {
    fn select_log(&self) -> Select<record::Entity> {
        record::Entity::find().filter(Column::OrgId.eq(self.org_id()))
    }

    /// Newest first.
    pub async fn feedback(
        &self,
        query: &LogQuery,
        after: Option<LogCursor>,
        limit: u64,
    ) -> Result<Vec<Feedback>> {
        Ok(records(self.page(query, after, limit).await?))
    }

    pub async fn feedback_with_ids(&self, ids: &[FeedbackId]) -> Result<Vec<Feedback>> {
        Ok(records(self.logged_with_ids(ids).await?))
    }

    pub async fn feedback_from_events(&self, event_ids: Vec<String>) -> Result<Vec<Feedback>> {
        let rows = self.among(self.select_log(), Column::EventId, event_ids).await?;
        Ok(records(self.logged(rows).await?))
    }

    /// Those of the events that the log already holds.
    pub async fn recorded_events(&self, event_ids: Vec<String>) -> Result<HashSet<String>> {
        let rows = self.among(self.select_log(), Column::EventId, event_ids).await?;
        Ok(rows.into_iter().filter_map(|row| row.event_id).collect())
    }

    /// Hands every matching record to `each`, with its subject, in constant memory.
    pub async fn each_feedback(
        &self,
        query: &LogQuery,
        mut each: impl FnMut(&Feedback, Subject) + Send,
    ) -> Result<()> {
        let mut walk = Walk::new(self, query);
        while let Some(page) = walk.next_page().await? {
            page.iter().for_each(|logged| each(&logged.record, logged.subject()));
        }
        Ok(())
    }

    pub(super) async fn logged_with_ids(&self, ids: &[FeedbackId]) -> Result<Vec<Logged>> {
        let ours = self.org().id.ids();
        let ids: Vec<i64> = ids.iter().map(|id| id.0).filter(|id| ours.contains(id)).collect();
        self.logged(self.among(record::Entity::find(), Column::Id, ids).await?).await
    }

    async fn page(
        &self,
        query: &LogQuery,
        after: Option<LogCursor>,
        limit: u64,
    ) -> Result<Vec<Logged>> {
        let repos = self.repo_ids(query.repos.as_deref()).await?;
        let equalities = [
            (Column::FindingId, text_of(&query.finding_id)),
            (Column::RuleId, text_of(&query.rule_id)),
            (Column::Verdict, text_of(&query.verdict)),
            (Column::Source, text_of(&query.source)),
            (Column::Actor, query.actor.clone()),
        ];
        // Only the most selective filter may use its index; SQLite has no statistics to choose by.
        let by_repo = repos.is_some() && query.finding_id.is_none() && query.rule_id.is_none();
        let mut is_indexed = by_repo
            || (query.trusted == Some(false)
                && query.finding_id.is_none()
                && query.rule_id.is_none());
        let mut filter = Condition::all();
        for (column, value) in equalities {
            let Some(value) = value else { continue };
            filter =
                filter.add(if is_indexed { unindexed(column).eq(value) } else { column.eq(value) });
            is_indexed = true;
        }
        let filter = filter
            // A repository's id already says whose it is.
            .add_option((!by_repo).then(|| Column::OrgId.eq(self.org_id())))
            .add_option(repos.map(|ids| {
                if by_repo {
                    Column::RepoId.is_in(ids)
                } else {
                    Expr::col(Column::RepoId).add(0).is_in(ids)
                }
            }))
            .add_option(
                query
                    .trusted
                    .map(|trusted| Expr::cust(if trusted { "trusted" } else { "NOT trusted" })),
            )
            .add_option(query.with_reason.then(|| Expr::cust("trusted AND comment IS NOT NULL")))
            .add_option(query.since.map(|since| Column::OccurredAt.gte(micros(since))))
            .add_option(query.until.map(|until| Column::OccurredAt.lt(micros(until))))
            .add_option(after.map(|LogCursor(at, id)| {
                Expr::tuple([Expr::col(Column::OccurredAt), Expr::col(Column::Id)])
                    .lt(Expr::tuple([at.into(), id.into()]))
            }));
        let select = record::Entity::find()
            .filter(filter)
            .order_by_desc(Column::OccurredAt)
            .order_by_desc(Column::Id);
        self.logged(select.limit(limit).all(&self.db()).await?).await
    }
}

fn unindexed(column: Column) -> Expr {
    Expr::cust(format!("({} || '')", column.as_str()))
}

fn records(logged: Vec<Logged>) -> Vec<Feedback> {
    logged.into_iter().map(|one| one.record).collect()
}

/// Goes through every record of a query, a page at a time.
pub(super) struct Walk<'a> {
    reader: &'a Reader,
    query: &'a LogQuery,
    after: Option<LogCursor>,
    is_done: bool,
}

impl<'a> Walk<'a> {
    const PAGE: usize = 1024;

    pub fn new(reader: &'a Reader, query: &'a LogQuery) -> Self {
        Self { reader, query, after: None, is_done: false }
    }

    pub async fn next_page(&mut self) -> Result<Option<Vec<Logged>>> {
        if self.is_done {
            return Ok(None);
        }
        let page = self.reader.page(self.query, self.after, Self::PAGE as u64).await?;
        self.is_done = page.len() < Self::PAGE;
        self.after = page.last().map(|last| LogCursor::after(&last.record));
        Ok(Some(page))
    }
}
