//! Outcomes by basis, for each value of each grouping: in the whole organisation, and in each repository.

use std::collections::{BTreeMap, HashMap};

use feedback_core::outcome::{Addressed, Basis, Grouping, iso_week};
use feedback_core::{RepoName, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, Select};

use super::{OutcomeCursor, OutcomeQuery, OutcomeRecord};
use crate::codec::{entity, from_json, json, parse};
use crate::log::{compare, keys_under};
use crate::{Difference, Reader, Result, Tx};

entity!(row = "outcome_counts" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: String,
    pub counts: String,
});
use row::Column;

/// A further grouping, by day and tool together. Any whole days are a range of its keys.
const BY_DAY: &str = "day";

type ByBasis = BTreeMap<Basis, i64>;

/// Changes to the counts, by row.
#[derive(Default)]
pub(super) struct Movement(HashMap<String, ByBasis>);

impl Movement {
    pub fn add(&mut self, outcome: &OutcomeRecord, by: i64) {
        let repo = outcome.repo.id.0.to_string();
        let week = iso_week(outcome.raised_at);
        let day_and_tool = format!("{}\n{}", outcome.raised_at.date_naive(), outcome.tool);
        let value_of = |grouping: &Grouping| {
            let value = match grouping {
                Grouping::Repo => &repo,
                Grouping::Lens => outcome.lens.as_deref().unwrap_or(""),
                Grouping::Severity => outcome.severity.map_or("", |severity| severity.as_str()),
                Grouping::Week => &week,
                Grouping::Rule => &outcome.rule_id,
                Grouping::Tool => &outcome.tool,
            };
            (grouping.as_str(), value)
        };
        for (grouping, value) in
            Grouping::ALL.iter().map(value_of).chain([(BY_DAY, day_and_tool.as_str())])
        {
            for scope in ["*", &repo] {
                *self
                    .0
                    .entry([scope, " ", grouping, "\n", value].concat())
                    .or_default()
                    .entry(outcome.basis)
                    .or_default() += by;
            }
        }
    }

    pub async fn save(mut self, tx: &Tx) -> Result<()> {
        self.0.retain(|_, moved| moved.values().any(|by| *by != 0));
        for row in tx
            .among(tx.select_counts(), Column::Key, self.0.keys().cloned().collect::<Vec<_>>())
            .await?
        {
            let counts = self.0.entry(row.key).or_default();
            from_json::<ByBasis>(&row.counts)?
                .into_iter()
                .for_each(|(basis, count)| *counts.entry(basis).or_default() += count);
        }
        self.0.values_mut().for_each(|counts| counts.retain(|_, count| *count > 0));
        tx.save_counts(self.0.into_iter().collect()).await
    }
}

impl Reader {
    fn select_counts(&self) -> Select<row::Entity> {
        row::Entity::find().filter(Column::OrgId.eq(self.org_id()))
    }

    async fn scopes(&self, repos: Option<&[RepoName]>) -> Result<Vec<String>> {
        let ids = self.repo_ids(repos).await?;
        Ok(ids.map_or(vec!["*".to_owned()], |ids| ids.iter().map(i64::to_string).collect()))
    }

    /// Each day's counts for each tool, from the day of `since` to the one before that of `until`.
    pub(super) async fn daily_counts(
        &self,
        query: &OutcomeQuery,
    ) -> Result<Vec<(Time, String, ByBasis)>> {
        let mut days = Vec::new();
        for scope in self.scopes(query.repos.as_deref()).await? {
            let (first, end) = keys_under(&format!("{scope} {BY_DAY}"));
            let key_of = |at: Time| format!("{first}{}", at.date_naive());
            let from = Column::Key.gte(query.since.map_or(first.clone(), key_of));
            let rows = self
                .select_counts()
                .filter(from)
                .filter(Column::Key.lt(query.until.map_or(end, key_of)));
            for row in rows.all(&self.db()).await? {
                let (day, tool) = row.key[first.len()..].split_once('\n').unwrap_or_default();
                days.push((
                    parse(format!("{day}T00:00:00Z"))?,
                    tool.to_owned(),
                    from_json(&row.counts)?,
                ));
            }
        }
        Ok(days)
    }

    /// By the grouping's value; `None` is for outcomes that have none.
    pub async fn outcome_counts(
        &self,
        by: Grouping,
        repos: Option<&[RepoName]>,
    ) -> Result<BTreeMap<Option<String>, Addressed>> {
        let mut rows = Vec::new();
        for scope in self.scopes(repos).await? {
            let (from, to) = keys_under(&format!("{scope} {by}"));
            let in_range =
                self.select_counts().filter(Column::Key.gte(&from)).filter(Column::Key.lt(to));
            rows.extend(
                in_range
                    .all(&self.db())
                    .await?
                    .into_iter()
                    .map(|row| (row.key[from.len()..].to_owned(), row.counts)),
            );
        }
        let repo_id = |value: &str| value.parse::<i64>().ok().filter(|_| by == Grouping::Repo);
        let names =
            self.repo_names(rows.iter().filter_map(|(value, _)| repo_id(value)).collect()).await?;
        let mut groups: BTreeMap<Option<String>, Addressed> = BTreeMap::new();
        for (value, counts) in rows {
            let value = repo_id(&value)
                .map_or(Ok(value), |id| names.repo(id).map(|repo| repo.name.into()))?;
            for (basis, count) in from_json::<ByBasis>(&counts)? {
                groups
                    .entry(Some(value.clone()).filter(|value| !value.is_empty()))
                    .or_default()
                    .add(basis, count.unsigned_abs());
            }
        }
        Ok(groups)
    }

    /// Counts the outcomes again. Gives what differs, and the rows that would mend it.
    pub(crate) async fn recount_outcomes(
        &self,
    ) -> Result<(Vec<Difference>, BTreeMap<String, ByBasis>)> {
        let (mut right, mut after) = (Movement::default(), None);
        loop {
            let page = self.outcomes(&OutcomeQuery::default(), after, 4096).await?;
            let Some(last) = page.last() else { break };
            after = Some(OutcomeCursor::after(last));
            page.iter().for_each(|outcome| right.add(outcome, 1));
        }
        let stored = self
            .select_counts()
            .all(&self.db())
            .await?
            .into_iter()
            .map(|row| (row.key, row.counts));
        let (mut differences, mut repairs) = Default::default();
        compare(
            "outcome count",
            stored.collect(),
            right.0.into_iter().collect(),
            &mut differences,
            &mut repairs,
        );
        Ok((differences, repairs))
    }
}

impl Tx {
    pub(crate) async fn save_counts(&self, counts: BTreeMap<String, ByBasis>) -> Result<()> {
        let org_id = self.org_id();
        self.upsert(counts.into_iter().map(|(key, counts)| row::Model {
            org_id,
            key,
            counts: json(&counts),
        }))
        .await
    }
}
