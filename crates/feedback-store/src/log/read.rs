//! Reading the log.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use feedback_core::{Feedback, FindingId, RepoName, RuleId, Source, Subject, Time, Verdict};
use sea_orm::sea_query::{Asterisk, Expr, ExprTrait, Query, SelectStatement, UnionType};
use sea_orm::{ColumnTrait, Condition, EntityTrait, Order, QueryFilter, Select};

use super::class::Class;
use super::rows::{Logged, record};
use crate::codec::micros;
use crate::filters::mentions;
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
    /// Part of the comment.
    pub text: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Only records that confirm or reject.
    pub decisive: bool,
    /// Only trusted, decisive records that have a comment.
    pub with_reason: bool,
}

/// A place in the log, which runs newest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LogCursor(pub(crate) i64, pub(crate) i64);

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
        Ok(records(self.page(query, after, limit, Order::Desc).await?))
    }

    pub async fn feedback_with_ids(&self, ids: &[FeedbackId]) -> Result<Vec<Feedback>> {
        Ok(records(self.logged_with_ids(ids).await?))
    }

    pub async fn feedback_from_events(&self, event_ids: Vec<String>) -> Result<Vec<Feedback>> {
        let rows = self.among(self.select_log(), Column::EventId, event_ids).await?;
        Ok(records(self.logged(rows).await?))
    }

    pub async fn feedback_on(&self, finding_ids: Vec<&str>) -> Result<Vec<Feedback>> {
        let rows = self.among(self.select_log(), Column::FindingId, finding_ids).await?;
        Ok(records(self.logged(rows).await?))
    }

    /// Reads the whole log, so call it outside the write lock.
    pub async fn feedback_saying(&self, comments: Vec<String>) -> Result<Vec<Feedback>> {
        let select = record::Entity::find().filter(self.owns(Column::Id));
        let rows = select.filter(Column::Comment.is_in(comments)).all(&self.db()).await?;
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

    pub(super) async fn page(
        &self,
        query: &LogQuery,
        after: Option<LogCursor>,
        limit: u64,
        order: Order,
    ) -> Result<Vec<Logged>> {
        let Some(ids) = self.ids(query, after, limit, order).await? else { return Ok(Vec::new()) };
        let mut rows =
            record::Entity::find().filter(Column::Id.in_subquery(ids)).all(&self.db()).await?;
        rows.sort_by_key(|row| Reverse((row.occurred_at, row.id)));
        self.logged(rows).await
    }

    /// It stops at `limit`.
    pub async fn count_feedback(&self, query: &LogQuery, limit: u64) -> Result<u64> {
        let Some(ids) = self.ids(query, None, limit, Order::Desc).await? else { return Ok(0) };
        self.count_selected(ids).await
    }

    /// `None` if no record can match.
    async fn ids(
        &self,
        query: &LogQuery,
        after: Option<LogCursor>,
        limit: u64,
        order: Order,
    ) -> Result<Option<SelectStatement>> {
        let filter = Condition::all()
            .add_option(query.text.as_deref().map(|text| mentions(Column::Comment, text)))
            .add_option(query.actor.as_ref().map(|actor| Column::Actor.eq(actor)))
            .add_option(query.with_reason.then(|| Column::Comment.is_not_null()))
            .add_option(query.since.map(|since| Column::OccurredAt.gte(micros(since))))
            .add_option(query.until.map(|until| Column::OccurredAt.lt(micros(until))))
            .add_option(after.map(|LogCursor(at, id)| {
                Expr::tuple([Expr::col(Column::OccurredAt), Expr::col(Column::Id)])
                    .lt(Expr::tuple([at.into(), id.into()]))
            }));
        let in_order = || [(Column::OccurredAt, order.clone()), (Column::Id, order.clone())];
        let first_of = |scan: Condition| {
            let mut keys = Query::select();
            keys.columns([Column::OccurredAt, Column::Id])
                .from(record::Entity)
                .cond_where(scan.add(filter.clone()));
            keys.order_by_columns(in_order()).limit(limit);
            Query::select().column(Asterisk).from_subquery(keys, "scan").take()
        };
        let scans = self.scans(query).await?.into_iter().map(first_of);
        let Some(merged) = scans.reduce(|mut all, one| all.union(UnionType::All, one).take())
        else {
            return Ok(None);
        };
        let ids = Query::select()
            .column(Column::Id)
            .from_subquery(merged, "scans")
            .order_by_columns(in_order())
            .limit(limit)
            .take();
        Ok(Some(ids))
    }

    /// The ranges of one index that together hold the query's records, each in order of time.
    async fn scans(&self, query: &LogQuery) -> Result<Vec<Condition>> {
        let admits = |class: &Class| {
            query.verdict.is_none_or(|verdict| verdict == class.verdict)
                && query.source.is_none_or(|source| source == class.source)
                && query.trusted.is_none_or(|trusted| trusted == class.trusted)
                && (!query.decisive || class.verdict.is_decisive())
                && (!query.with_reason || (class.trusted && class.verdict.is_decisive()))
        };
        let classes = Class::among(self.org().log_classes).filter(admits).map(Class::number);
        let repos = self.repo_ids(query.repos.as_deref()).await?;
        // Arithmetic on a column keeps the planner, which has no statistics, off that column's index.
        let ours = Condition::all()
            .add(Column::OrgId.eq(self.org_id()))
            .add_option(query.rule_id.as_deref().map(|id| Column::RuleId.eq(id)))
            .add_option(repos.clone().map(|ids| Expr::cust("repo_id + 0").is_in(ids)));
        Ok(match (query.finding_id.as_deref(), repos.as_deref()) {
            (Some(id), _) => {
                vec![ours.add(Column::FindingId.eq(id)).add(Expr::cust("class + 0").is_in(classes))]
            }
            (None, _) if query.actor.is_some() => {
                vec![ours.add(Expr::cust("class + 0").is_in(classes))]
            }
            (None, Some(ids)) if query.rule_id.is_none() && ids.len() <= 8 => {
                let of_repo = |class, id: &i64| {
                    Condition::all().add(Column::RepoId.eq(*id)).add(Column::Class.eq(class))
                };
                classes.flat_map(|class| ids.iter().map(move |id| of_repo(class, id))).collect()
            }
            (None, _) => classes.map(|class| ours.clone().add(Column::Class.eq(class))).collect(),
        })
    }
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
        let page = self.reader.page(self.query, self.after, Self::PAGE as u64, Order::Desc).await?;
        self.is_done = page.len() < Self::PAGE;
        self.after = page.last().map(|last| LogCursor::after(&last.record));
        Ok(Some(page))
    }
}
