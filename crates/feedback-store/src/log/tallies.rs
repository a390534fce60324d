//! Reading tallies. A cached scope fetches only the rows that changed since it was last read.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use feedback_core::tally::{Tallies, Tally};
use feedback_core::{RepoName, RuleId};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect};

use super::ledger::{WHOLE_ORGANISATION, keys_under, split_key};
use super::rows::tally::{self, Column};
use crate::codec::{from_json, parse};
use crate::{Error, OrgId, Reader, Result};

/// Whose records to count.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct TallyScope {
    /// Every repository, unless given.
    pub repos: Option<Vec<RepoName>>,
    /// With `repos`, also the records that name no repository.
    pub with_unplaced: bool,
    pub tool: Option<String>,
}

type Key = (OrgId, Option<Vec<i64>>, Option<String>);

#[derive(Clone, Default)]
struct Cached {
    version: i64,
    /// By rule, then by the row's key.
    rows: Arc<BTreeMap<RuleId, BTreeMap<String, Tally>>>,
    merged: Arc<Tallies>,
}

pub(crate) struct TallyCache(quick_cache::sync::Cache<Key, Cached>);

impl Default for TallyCache {
    fn default() -> Self {
        Self(quick_cache::sync::Cache::new(48))
    }
}

impl Reader {
    pub async fn tallies(&self, scope: &TallyScope) -> Result<Arc<Tallies>> {
        let mut repos = self.repo_ids(scope.repos.as_deref()).await?;
        repos.iter_mut().for_each(|ids| ids.extend(scope.with_unplaced.then_some(0)));
        let key = (self.org().id, repos, scope.tool.clone());
        // A transaction may see what is not committed, or not see what is.
        let cache = (!self.is_in_transaction()).then_some(&self.store.tallies.0);
        let mut cached = cache.and_then(|cache| cache.get(&key)).unwrap_or_default();
        if cached.version >= self.org().log_version && cache.is_some() {
            return Ok(cached.merged);
        }

        let changed = self.changed_tallies(&key, cached.version).await?;
        // Taken out of the cache, the maps can usually be changed in place.
        cache.and_then(|cache| cache.remove(&key));
        cached.version =
            changed.iter().map(|row| row.version).fold(self.org().log_version, i64::max);
        let rows = Arc::make_mut(&mut cached.rows);
        let merged = Arc::make_mut(&mut cached.merged);
        let mut touched = std::collections::BTreeSet::new();
        for row in changed {
            let (tool, rule_id) = tool_and_rule(&row.key)?;
            if scope.tool.as_ref().is_none_or(|wanted| wanted.to_lowercase() == tool.to_lowercase())
            {
                rows.entry(rule_id.clone()).or_default().insert(row.key, from_json(&row.tally)?);
                touched.insert(rule_id);
            }
        }
        for rule_id in touched {
            let mut parts = rows[&rule_id].values();
            let mut sum = parts.next().cloned().unwrap_or_default();
            parts.for_each(|part| sum.merge(part));
            merged.insert(rule_id, sum);
        }
        cache.inspect(|cache| cache.insert(key, cached.clone()));
        Ok(cached.merged)
    }

    /// For each rule, the version of the log in which its records last changed.
    pub async fn rule_versions(&self) -> Result<HashMap<RuleId, i64>> {
        let rows = tally::Entity::find().filter(self.between(keys_under(WHOLE_ORGANISATION)));
        let rows = rows.select_only().columns([Column::Key, Column::Version]);
        let version = |(key, version): (String, i64)| Ok((tool_and_rule(&key)?.1, version));
        rows.into_tuple().all(&self.db()).await?.into_iter().map(version).collect()
    }

    fn between(&self, (from, to): (String, String)) -> Condition {
        Condition::all()
            .add(Column::OrgId.eq(self.org_id()))
            .add(Column::Key.gte(from))
            .add(Column::Key.lt(to))
    }

    async fn changed_tallies(
        &self,
        (_, repos, tool): &Key,
        since: i64,
    ) -> Result<Vec<tally::Model>> {
        let scopes = match (repos, tool) {
            (Some(ids), _) if ids.is_empty() => return Ok(Vec::new()),
            (Some(ids), _) => ids
                .iter()
                .map(|id| self.between(keys_under(&id.to_string())))
                .fold(Condition::any(), Condition::add),
            // Every key that begins with a repository's number.
            (None, Some(_)) => self.between(("0".to_owned(), ":".to_owned())),
            (None, None) => self.between(keys_under(WHOLE_ORGANISATION)),
        };
        Ok(tally::Entity::find()
            .filter(scopes)
            .filter(Column::Version.gt(since))
            .all(&self.db())
            .await?)
    }
}

fn tool_and_rule(key: &str) -> Result<(&str, RuleId)> {
    let (tool, rule_id) =
        split_key(key).ok_or_else(|| Error::Corrupt(format!("tally key {key:?}")))?;
    Ok((tool, parse(rule_id)?))
}
