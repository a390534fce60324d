//! Reading outcomes and signals.

use std::collections::{HashMap, HashSet};

use feedback_core::outcome::priors::Sample;
use feedback_core::outcome::{Basis, Signal};
use feedback_core::{FindingId, RepoName, RuleId, Severity, Time};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::OutcomeRecord;
use super::rows::outcome::{self, Column};
use super::rows::signal;
use crate::bulk::{FEW_KEYS, ROWS_IN_HAND};
use crate::codec::{from_json, micros, parse, parse_some};
use crate::findings::sorted;
use crate::{LogCursor, Reader, RepoId, Result};

/// Which outcomes to list.
#[derive(Debug, Clone, Default)]
pub struct OutcomeQuery {
    pub finding_id: Option<FindingId>,
    pub repos: Option<Vec<RepoName>>,
    pub rule_id: Option<RuleId>,
    pub tool: Option<String>,
    pub bases: Option<Vec<Basis>>,
    pub lens: Option<String>,
    pub severity: Option<Severity>,
    /// Raised at or after.
    pub since: Option<Time>,
    pub until: Option<Time>,
}

/// A place in the list of outcomes.
#[derive(Debug, Clone, Copy)]
pub struct OutcomeCursor(LogCursor);

impl OutcomeCursor {
    pub fn after(outcome: &OutcomeRecord) -> Self {
        Self(LogCursor(micros(outcome.active_at), outcome.seq))
    }
}

impl std::fmt::Display for OutcomeCursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for OutcomeCursor {
    type Err = crate::NotAnId;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl Reader {
    /// The most recently active first.
    pub async fn outcomes(
        &self,
        query: &OutcomeQuery,
        after: Option<OutcomeCursor>,
        limit: u64,
    ) -> Result<Vec<OutcomeRecord>> {
        let later = after.map(|OutcomeCursor(LogCursor(at, seq))| {
            Expr::tuple([Expr::col(Column::ActiveAt), Expr::col(Column::Seq)])
                .lt(Expr::tuple([at.into(), seq.into()]))
        });
        let select = latest(self.select_outcomes(query).await?, limit);
        let rows = select.filter(Condition::all().add_option(later)).all(&self.db()).await?;
        self.outcome_records(rows).await
    }

    /// It stops at `limit`.
    pub async fn count_outcomes(&self, query: &OutcomeQuery, limit: u64) -> Result<u64> {
        self.count_rows(self.select_outcomes(query).await?, Some(limit)).await
    }

    pub(super) async fn select_outcomes(
        &self,
        query: &OutcomeQuery,
    ) -> Result<Select<outcome::Entity>> {
        let repos = self.repo_ids(query.repos.as_deref()).await?;
        let tool = self.tool_filter(query.tool.as_deref()).await?;
        let of_finding = |id| Column::FindingId.eq(id).and(Column::OrgId.eq(self.org_id()));
        let filter = Condition::all()
            .add(repos.map_or(Column::OrgId.eq(self.org_id()), |ids| Column::RepoId.is_in(ids)))
            .add_option(query.lens.as_deref().map(|lens| Column::Lens.eq(lens)))
            .add_option(query.severity.map(|severity| Column::Severity.eq(severity.as_str())))
            .add_option(query.since.map(|since| Column::RaisedAt.gte(micros(since))))
            .add_option(query.until.map(|until| Column::RaisedAt.lt(micros(until))))
            .add_option(query.finding_id.as_deref().map(of_finding))
            .add_option(query.rule_id.as_deref().map(|id| Column::RuleId.eq(id)))
            .add_option(tool.map(|tool| Column::Tool.eq(tool)))
            .add_option(
                query
                    .bases
                    .as_ref()
                    .map(|bases| Column::Basis.is_in(bases.iter().map(|basis| basis.as_str()))),
            )
            // Says what the bases imply, so that the smaller index of such outcomes can be used.
            .add_option(
                query
                    .bases
                    .as_ref()
                    .filter(|bases| !bases.contains(&Basis::Undecided))
                    .map(|_| Expr::cust("has_signals")),
            );
        Ok(outcome::Entity::find().filter(filter))
    }

    /// What priors need of a repository's latest outcomes.
    pub async fn outcome_samples(&self, repo: &RepoName, limit: u64) -> Result<Vec<Sample>> {
        let query = OutcomeQuery { repos: Some(vec![repo.clone()]), ..OutcomeQuery::default() };
        let latest = latest(self.select_outcomes(&query).await?, limit);
        let columns = latest.select_only().columns([
            Column::Lens,
            Column::Severity,
            Column::Basis,
            Column::Voice,
        ]);
        let sample =
            |(lens, severity, basis, voice): (_, Option<String>, String, Option<String>)| {
                Ok(Sample {
                    lens,
                    severity: parse_some(severity)?,
                    basis: parse(basis)?,
                    voice: parse_some(voice)?,
                })
            };
        columns.into_tuple().all(&self.db()).await?.into_iter().map(sample).collect()
    }

    pub async fn outcomes_of(
        &self,
        ids: Vec<&FindingId>,
    ) -> Result<HashMap<FindingId, OutcomeRecord>> {
        let mut found = HashMap::new();
        for ids in sorted(ids).chunks(ROWS_IN_HAND) {
            let mut rows =
                self.among(outcome::Entity::find(), Column::FindingId, ids.to_vec()).await?;
            rows.retain(|row| row.org_id == self.org_id());
            let records = self.outcome_records(rows).await?;
            found.extend(records.into_iter().map(|record| (record.finding_id.clone(), record)));
        }
        Ok(found)
    }

    /// What the outcomes rest on, of those findings to which anything has happened.
    pub async fn bases_of(&self, ids: Vec<&FindingId>) -> Result<HashMap<FindingId, Basis>> {
        let judged = outcome::Entity::find().filter(Column::HasSignals.eq(true));
        let mut rows = self.among(judged, Column::FindingId, sorted(ids)).await?;
        rows.retain(|row| row.org_id == self.org_id());
        rows.into_iter().map(|row| Ok((parse(row.finding_id)?, parse(row.basis)?))).collect()
    }

    /// Those of the repositories' findings whose thread is resolved. For many findings it may give others too.
    pub async fn with_resolved_threads(
        &self,
        repos: &[RepoId],
        ids: Vec<&FindingId>,
    ) -> Result<HashSet<FindingId>> {
        let resolved = Expr::cust("thread_resolved");
        if ids.len() > FEW_KEYS {
            return self.finding_ids_where(repos, resolved).await;
        }
        let resolved = outcome::Entity::find().filter(resolved);
        let mut rows = self.among(resolved, Column::FindingId, sorted(ids)).await?;
        rows.retain(|row| row.org_id == self.org_id());
        rows.into_iter().map(|row| parse(row.finding_id)).collect()
    }

    /// The findings that someone called fixed, and that no run has raised since.
    pub async fn marked_fixed(&self, repo: RepoId) -> Result<HashSet<FindingId>> {
        self.finding_ids_where(&[repo], Expr::cust("basis = 'marked_fixed'")).await
    }

    /// `condition` is spelled as its partial index spells it.
    async fn finding_ids_where(
        &self,
        repos: &[RepoId],
        condition: Expr,
    ) -> Result<HashSet<FindingId>> {
        let select = outcome::Entity::find()
            .filter(condition)
            .filter(Column::RepoId.is_in(repos.iter().map(|repo| repo.0)));
        let ids: Vec<String> =
            select.select_only().column(Column::FindingId).into_tuple().all(&self.db()).await?;
        ids.into_iter().map(parse).collect()
    }

    /// Each subject's signals, oldest first. A subject is a finding's id or a run's.
    pub async fn signals_on(&self, subjects: Vec<&str>) -> Result<HashMap<String, Vec<Signal>>> {
        let mut signals: HashMap<String, Vec<Signal>> = HashMap::new();
        for row in self.among(signal::Entity::find(), signal::Column::Subject, subjects).await? {
            if row.org_id == self.org_id() {
                signals.entry(row.subject).or_default().push(from_json(&row.signal)?);
            }
        }
        signals.values_mut().for_each(|signals| signals.sort());
        Ok(signals)
    }
}

fn latest(select: Select<outcome::Entity>, limit: u64) -> Select<outcome::Entity> {
    select.order_by_desc(Column::ActiveAt).order_by_desc(Column::Seq).limit(limit)
}
