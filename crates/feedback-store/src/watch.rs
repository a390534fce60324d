//! Alerts, and the running counts that they come from.

use std::collections::{BTreeMap, HashSet};

use feedback_core::watch::{AlertKind, Disagreement, Evidence, RateWatch};
use feedback_core::{Group, RepoName, RuleId, Time};
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::codec::{entity, from_json, json, micros};
use crate::log::keys_under;
use crate::{AlertId, Reader, RepoId, Result, RunId, Store, Tx};

const RATES: &str = "rates";
const CONTROLS: &str = "controls";

entity!(alert = "alerts" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub key: String,
    pub kind: String,
    pub repo_id: Option<i64>,
    pub acknowledged_at: Option<i64>,
    pub content: String,
});
use alert::Column;

entity!(state = "watch_states" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub org_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: String,
    pub state: String,
});

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AlertRecord {
    pub id: AlertId,
    pub key: String,
    pub rule_id: RuleId,
    /// A drop in rate is no one repository's.
    pub repo: Option<RepoId>,
    pub run: RunId,
    pub snapshot_id: Option<String>,
    pub evidence: Evidence,
    pub created_at: Time,
    /// When and by whom.
    pub acknowledged: Option<(Time, String)>,
}

impl Store {
    /// In every organisation together.
    pub async fn count_open_alerts(&self, kind: AlertKind) -> Result<u64> {
        Ok(alert::Entity::find()
            .filter(Column::AcknowledgedAt.is_null())
            .filter(Column::Kind.eq(kind.as_str()))
            .count(&self.readers)
            .await?)
    }
}

impl Reader {
    /// Newest first. `with_unplaced` adds to those of `repos` the ones that span every repository.
    pub async fn alerts(
        &self,
        repos: Option<&[RepoName]>,
        with_unplaced: bool,
        acknowledged: bool,
        after: Option<AlertId>,
        limit: u64,
    ) -> Result<Vec<AlertRecord>> {
        let filter = Condition::all()
            .add(self.owns_between(Column::Id, None, after.map(|after| after.0)))
            .add(Expr::cust(if acknowledged {
                "acknowledged_at IS NOT NULL"
            } else {
                "acknowledged_at IS NULL"
            }))
            .add_option(self.repo_ids(repos).await?.map(|ids| {
                let unplaced = with_unplaced.then(|| Column::RepoId.is_null());
                Condition::any().add(Column::RepoId.is_in(ids)).add_option(unplaced)
            }));
        let rows = alert::Entity::find()
            .filter(filter)
            .order_by_desc(Column::Id)
            .limit(limit)
            .all(&self.db())
            .await?;
        rows.iter().map(|row| from_json(&row.content)).collect()
    }

    pub async fn alert(&self, id: AlertId) -> Result<Option<AlertRecord>> {
        let row =
            alert::Entity::find_by_id(id.0).filter(self.owns(Column::Id)).one(&self.db()).await?;
        row.map(|row| from_json(&row.content)).transpose()
    }

    pub async fn rate_watch(&self, group: &Group) -> Result<RateWatch> {
        self.watch_state(format!("{RATES}\n{group}")).await
    }

    /// By the group's name.
    pub async fn rate_watches(&self) -> Result<Vec<(String, RateWatch)>> {
        let (from, to) = keys_under(RATES);
        let select = state::Entity::find()
            .filter(state::Column::OrgId.eq(self.org_id()))
            .filter(state::Column::Key.between(&from, &to));
        select
            .all(&self.db())
            .await?
            .iter()
            .map(|row| Ok((row.key[from.len()..].to_owned(), from_json(&row.state)?)))
            .collect()
    }

    pub async fn disagreements(&self) -> Result<BTreeMap<RuleId, Disagreement>> {
        self.watch_state(CONTROLS.to_owned()).await
    }

    async fn watch_state<T: DeserializeOwned + Default>(&self, key: String) -> Result<T> {
        state::Entity::find_by_id((self.org_id(), key))
            .one(&self.db())
            .await?
            .map_or(Ok(T::default()), |row| from_json(&row.state))
    }
}

impl Tx {
    /// Stores those whose key is new, and gives their ids.
    pub async fn raise_alerts(&self, mut alerts: Vec<AlertRecord>) -> Result<Vec<AlertId>> {
        let ours = alert::Entity::find().filter(Column::OrgId.eq(self.org_id()));
        let known = self
            .among(
                ours,
                Column::Key,
                alerts.iter().map(|alert| alert.key.clone()).collect::<Vec<_>>(),
            )
            .await?;
        let mut known: HashSet<String> = known.into_iter().map(|row| row.key).collect();
        alerts.retain(|alert| known.insert(alert.key.clone()));
        self.save_alerts(&alerts).await?;
        Ok(alerts.iter().map(|alert| alert.id).collect())
    }

    pub async fn save_alerts(&self, alerts: &[AlertRecord]) -> Result<()> {
        let row = |alert: &AlertRecord| alert::Model {
            id: alert.id.0,
            org_id: self.org_id(),
            key: alert.key.clone(),
            kind: alert.evidence.kind().to_string(),
            repo_id: alert.repo.map(|repo| repo.0),
            acknowledged_at: alert.acknowledged.as_ref().map(|(at, _)| micros(*at)),
            content: json(alert),
        };
        self.upsert(alerts.iter().map(row).collect::<Vec<_>>()).await
    }

    pub async fn save_rate_watch(&self, group: &Group, watch: &RateWatch) -> Result<()> {
        self.upsert([state::Model {
            org_id: self.org_id(),
            key: format!("{RATES}\n{group}"),
            state: json(watch),
        }])
        .await
    }

    pub async fn save_disagreements(&self, by_rule: &BTreeMap<RuleId, Disagreement>) -> Result<()> {
        self.upsert([state::Model {
            org_id: self.org_id(),
            key: CONTROLS.to_owned(),
            state: json(by_rule),
        }])
        .await
    }

    /// Deletes alerts that were acknowledged before `horizon`. An open one stays.
    pub async fn purge_alerts(&self, horizon: Time) -> Result<()> {
        alert::Entity::delete_many()
            .filter(self.owns(Column::Id))
            .filter(Column::AcknowledgedAt.lt(micros(horizon)))
            .exec(&self.db())
            .await?;
        Ok(())
    }
}
