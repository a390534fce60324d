//! Recounting the log, to check the tallies against it.

use std::collections::{BTreeMap, BTreeSet};

use feedback_core::RuleId;
use feedback_core::tally::Tally;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use super::ledger::{Classes, Ledger, Posting, keys_under, split_key};
use super::read::{LogQuery, Walk};
use super::rows::{record, subject, tally};
use crate::codec::{from_json, json, parse};
use crate::{Reader, Result, Tx};

/// A stored row that is not what the log says it should be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub what: String,
    pub stored: String,
    pub recounted: String,
}

impl Reader {
    /// Recounts one rule at a time. Gives how many records it read, and what differs.
    pub async fn verify(&self) -> Result<(u64, Vec<Difference>)> {
        let (records, differences, _) = self.recount().await?;
        Ok((records, [differences, self.recount_outcomes().await?.0].concat()))
    }

    async fn recount(&self) -> Result<(u64, Vec<Difference>, Ledger)> {
        let mut tally_keys: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let ours = || tally::Entity::find().filter(tally::Column::OrgId.eq(self.org_id()));
        for key in ours()
            .select_only()
            .column(tally::Column::Key)
            .into_tuple::<String>()
            .all(&self.db())
            .await?
        {
            let rule_id =
                split_key(&key).map(|(_, rule_id)| rule_id.to_owned()).unwrap_or_default();
            tally_keys.entry(rule_id).or_default().push(key);
        }
        let logged = record::Entity::find().filter(record::Column::OrgId.eq(self.org_id()));
        let logged = logged
            .select_only()
            .column(record::Column::RuleId)
            .distinct()
            .into_tuple::<Option<String>>();
        for rule_id in logged.all(&self.db()).await?.into_iter().flatten() {
            tally_keys.entry(rule_id).or_default();
        }

        let (mut records, mut differences, mut repairs) = (0, Vec::new(), Ledger::default());
        for (rule_id, keys) in tally_keys {
            let mut right = Ledger::default();
            let query = LogQuery {
                rule_id: Some(parse::<RuleId>(rule_id.clone())?),
                ..LogQuery::default()
            };
            let mut walk = Walk::new(self, &query);
            while let Some(page) = walk.next_page().await? {
                records += page.len() as u64;
                page.iter().filter_map(Posting::of).for_each(|posting| right.add(&posting));
            }
            let stored = self
                .among(ours(), tally::Column::Key, keys)
                .await?
                .into_iter()
                .map(|row| (row.key, row.tally));
            compare::<Tally>(
                "tally",
                stored.collect(),
                right.tallies,
                &mut differences,
                &mut repairs.tallies,
            );

            let (from, to) = keys_under(&rule_id);
            let select = subject::Entity::find().filter(subject::Column::OrgId.eq(self.org_id()));
            let select =
                select.filter(subject::Column::Key.gte(from)).filter(subject::Column::Key.lt(to));
            let stored = select.all(&self.db()).await?.into_iter().map(|row| (row.key, row.marks));
            compare::<Classes>(
                "subject",
                stored.collect(),
                right.subjects,
                &mut differences,
                &mut repairs.subjects,
            );
        }
        Ok((records, differences, repairs))
    }
}

impl Tx {
    /// Rewrites every row that differs from what it is derived from.
    pub async fn repair(&mut self) -> Result<()> {
        self.repair_tallies().await?;
        self.save_counts(self.recount_outcomes().await?.1).await
    }

    async fn repair_tallies(&mut self) -> Result<()> {
        self.recount().await?.2.save(self).await
    }
}

pub(crate) fn compare<T: Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned>(
    kind: &str,
    stored: BTreeMap<String, String>,
    mut recounted: BTreeMap<String, T>,
    differences: &mut Vec<Difference>,
    repairs: &mut BTreeMap<String, T>,
) {
    let keys: BTreeSet<String> = stored.keys().chain(recounted.keys()).cloned().collect();
    for key in keys {
        let right = recounted.remove(&key).unwrap_or_default();
        let found =
            stored.get(&key).map_or_else(|| Some(T::default()), |text| from_json(text).ok());
        if found.as_ref() != Some(&right) {
            differences.push(Difference {
                what: format!("{kind} {}", key.replace('\n', " ")),
                stored: stored.get(&key).cloned().unwrap_or_else(|| "nothing".to_owned()),
                recounted: json(&right),
            });
            repairs.insert(key, right);
        }
    }
}
