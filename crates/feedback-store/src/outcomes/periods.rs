//! Counting the outcomes of a period or a tool.

use std::collections::BTreeMap;

use feedback_core::Time;
use feedback_core::outcome::{Addressed, Grouping, iso_week};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use super::OutcomeQuery;
use super::rows::outcome::Column;
use crate::codec::{parse, time};
use crate::precedents::citation;
use crate::{Reader, Result};

/// The Monday of the week of `raised_at`, in microseconds. Time 0 was three days into a week.
const MONDAY: &str = "CAST(raised_at - (raised_at + 259200000000) % 604800000000 AS TEXT)";

impl Reader {
    /// By the grouping's value; `None` is for outcomes that have none.
    pub async fn outcomes_grouped(
        &self,
        by: Grouping,
        query: &OutcomeQuery,
    ) -> Result<BTreeMap<Option<String>, Addressed>> {
        if query.tool.is_none() && query.since.is_none() && query.until.is_none() {
            return self.outcome_counts(by, query.repos.as_deref()).await;
        }
        let mut groups: BTreeMap<Option<String>, Addressed> = BTreeMap::new();
        let is_midnight = |at: &Time| at.timestamp_micros() % 86_400_000_000 == 0;
        if matches!(by, Grouping::Week | Grouping::Tool)
            && query.since.iter().chain(&query.until).all(is_midnight)
        {
            let wanted = self.tool_filter(query.tool.as_deref()).await?;
            let days = self.daily_counts(query).await?.into_iter();
            for (day, tool, counts) in
                days.filter(|(_, tool, _)| wanted.as_ref().is_none_or(|one| one == tool))
            {
                let key = Some(if by == Grouping::Week { iso_week(day) } else { tool });
                for (basis, count) in counts {
                    groups.entry(key.clone()).or_default().add(basis, count.unsigned_abs());
                }
            }
            return Ok(groups);
        }
        let key = Expr::cust(match by {
            Grouping::Repo => "CAST(repo_id AS TEXT)",
            Grouping::Lens => "lens",
            Grouping::Severity => "severity",
            Grouping::Week => MONDAY,
            Grouping::Rule => "rule_id",
            Grouping::Tool => "tool",
        });
        let select = self.select_outcomes(query).await?.select_only();
        let select = select.expr(key.clone()).column(Column::Basis).expr(Expr::cust("COUNT(*)"));
        let rows = select.group_by(key).group_by(Column::Basis);
        let rows: Vec<(Option<String>, String, i64)> = rows.into_tuple().all(&self.db()).await?;
        let number = |key: &Option<String>| key.as_ref()?.parse::<i64>().ok();
        let repos =
            rows.iter().filter_map(|(key, ..)| number(key).filter(|_| by == Grouping::Repo));
        let names = self.repo_names(repos.collect()).await?;
        for (key, basis, count) in rows {
            let key = match (by, number(&key)) {
                (Grouping::Repo, Some(id)) => Some(names.repo(id)?.name.into()),
                (Grouping::Week, Some(monday)) => Some(iso_week(time(monday))),
                _ => key,
            };
            groups.entry(key).or_default().add(parse(basis)?, count.unsigned_abs());
        }
        Ok(groups)
    }

    /// How many of the query's findings a precedent explained, and was not overturned on.
    pub async fn count_explained(&self, query: &OutcomeQuery) -> Result<u64> {
        let is_its = Expr::cust(
            "outcomes.finding_id = citations.finding_id AND outcomes.org_id = citations.org_id",
        );
        let outcome =
            self.select_outcomes(query).await?.filter(is_its).select_only().column(Column::Seq);
        let cited = citation::Entity::find()
            .filter(citation::Column::OrgId.eq(self.org_id()))
            .filter(citation::Column::Overturned.eq(false));
        // The offset keeps the planner from reading every outcome of the period.
        self.count_rows(cited.filter(Expr::exists(outcome.limit(1).offset(0).into_query())), None)
            .await
    }
}
