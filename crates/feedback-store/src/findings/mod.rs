//! Findings, each as it was last seen.

mod search;

use std::collections::HashMap;

use feedback_core::finding::{Decision, Sighting, Standing};
use feedback_core::{FindingId, Time};
use sea_orm::sea_query::ExprTrait;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
pub use search::FindingQuery;

use crate::bulk::ROWS_IN_HAND;
use crate::codec::{entity, from_json, json, micros, parse, small, text_of, time};
use crate::{FindingSeq, Reader, Repo, Result, Tx};

entity!(row = "findings" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub seq: i64,
    pub org_id: i64,
    pub id: String,
    pub repo_id: i64,
    pub reference: String,
    pub rule_id: String,
    pub tool: String,
    pub place: String,
    pub pr_number: Option<i64>,
    pub severity: String,
    pub status: String,
    pub unresolved: bool,
    pub expires_at: Option<i64>,
    pub settled_at: Option<i64>,
    pub first_seen_at: i64,
    pub last_seen_at: i64,
    pub path: Option<String>,
    pub lens: Option<String>,
    pub message: String,
    pub snippet: Option<String>,
    pub sighting: String,
    pub decision: Option<String>,
});
use row::Column;

entity!(alias = "finding_aliases" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub repo_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub alias: String,
    pub finding_id: String,
});

#[derive(Debug, Clone, PartialEq)]
pub struct FindingRecord {
    pub seq: FindingSeq,
    pub repo: Repo,
    pub reference: String,
    pub tool: String,
    pub place: String,
    pub pr_number: Option<u32>,
    pub lens: Option<String>,
    pub message: String,
    pub snippet: Option<String>,
    pub sighting: Sighting,
    pub decision: Option<Decision>,
    pub first_seen_at: Time,
    pub last_seen_at: Time,
}

impl FindingRecord {
    pub fn id(&self) -> &FindingId {
        &self.sighting.id
    }

    pub fn standing(&self, now: Time) -> Standing<'_> {
        Standing::of(&self.sighting, &self.place, self.last_seen_at, self.decision.as_ref(), now)
    }

    fn row(&self, org_id: i64, now: Time) -> row::Model {
        let standing = self.standing(now);
        row::Model {
            seq: self.seq.0,
            org_id,
            id: self.id().to_string(),
            repo_id: self.repo.id.0,
            reference: self.reference.clone(),
            rule_id: self.sighting.rule_id.to_string(),
            tool: self.tool.clone(),
            place: self.place.clone(),
            pr_number: self.pr_number.map(i64::from),
            severity: text_of(&self.sighting.stated_severity()).unwrap_or_default(),
            status: standing.status.to_string(),
            unresolved: self.sighting.evolution.is_unresolved(),
            expires_at: standing.decision.and_then(|decision| decision.expires_at).map(micros),
            settled_at: self
                .decision
                .as_ref()
                .filter(|decision| decision.settles())
                .map(|decision| micros(decision.at)),
            first_seen_at: micros(self.first_seen_at),
            last_seen_at: micros(self.last_seen_at),
            path: text_of(&self.sighting.path),
            lens: self.lens.clone(),
            message: self.message.clone(),
            snippet: self.snippet.clone(),
            sighting: json(&self.sighting),
            decision: self.decision.as_ref().map(json),
        }
    }
}

impl Reader {
    pub async fn finding(&self, id: &FindingId) -> Result<Option<FindingRecord>> {
        Ok(self.findings_with_ids(vec![id]).await?.remove(id))
    }

    pub async fn findings_with_ids(
        &self,
        ids: Vec<&FindingId>,
    ) -> Result<HashMap<FindingId, FindingRecord>> {
        let mut found = HashMap::new();
        for ids in sorted(ids).chunks(ROWS_IN_HAND) {
            let mut rows = self.among(row::Entity::find(), Column::Id, ids.to_vec()).await?;
            rows.retain(|row| row.org_id == self.org_id());
            let records = self.finding_records(rows).await?;
            found.extend(records.into_iter().map(|record| (record.id().clone(), record)));
        }
        Ok(found)
    }

    pub async fn findings_with_references(
        &self,
        repo: &Repo,
        references: Vec<String>,
    ) -> Result<Vec<FindingRecord>> {
        let select = row::Entity::find().filter(Column::RepoId.eq(repo.id.0));
        self.finding_records(self.among(select, Column::Reference, references).await?).await
    }

    pub async fn finding_aliases(&self, repo: &Repo) -> Result<HashMap<FindingId, FindingId>> {
        let rows = alias::Entity::find()
            .filter(alias::Column::RepoId.eq(repo.id.0))
            .all(&self.db())
            .await?;
        rows.into_iter().map(|row| Ok((parse(row.alias)?, parse(row.finding_id)?))).collect()
    }

    /// Up to `limit` findings last seen before `horizon`, but none settled since `settled_horizon`.
    pub async fn stale_findings(
        &self,
        horizon: Time,
        settled_horizon: Time,
        after: Option<FindingSeq>,
        limit: u64,
    ) -> Result<Vec<FindingSeq>> {
        let filter = is_stale(horizon, settled_horizon)
            .add(self.owns(Column::Seq))
            .add_option(after.map(|seq| Column::Seq.gt(seq.0)));
        let select =
            row::Entity::find().filter(filter).order_by_asc(Column::Seq).limit(limit).select_only();
        Ok(select
            .column(Column::Seq)
            .into_tuple()
            .all(&self.db())
            .await?
            .into_iter()
            .map(FindingSeq)
            .collect())
    }

    async fn finding_records(&self, rows: Vec<row::Model>) -> Result<Vec<FindingRecord>> {
        let names = self.repo_names(rows.iter().map(|row| row.repo_id).collect()).await?;
        let record = |row: row::Model| {
            Ok(FindingRecord {
                seq: FindingSeq(row.seq),
                repo: names.repo(row.repo_id)?,
                reference: row.reference,
                tool: row.tool,
                place: row.place,
                pr_number: row.pr_number.map(small),
                lens: row.lens,
                message: row.message,
                snippet: row.snippet,
                sighting: from_json(&row.sighting)?,
                decision: row.decision.as_deref().map(from_json).transpose()?,
                first_seen_at: time(row.first_seen_at),
                last_seen_at: time(row.last_seen_at),
            })
        };
        rows.into_iter().map(record).collect()
    }
}

/// Each once, in the order of their index.
pub(crate) fn sorted(ids: Vec<&FindingId>) -> Vec<&str> {
    let mut ids: Vec<&str> = ids.into_iter().map(FindingId::as_str).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

fn is_stale(horizon: Time, settled_horizon: Time) -> Condition {
    let is_unsettled =
        Column::SettledAt.is_null().or(Column::SettledAt.lt(micros(settled_horizon)));
    Condition::all().add(Column::LastSeenAt.lt(micros(horizon))).add(is_unsettled)
}

impl Tx {
    pub async fn save_findings(&self, mut findings: Vec<&FindingRecord>, now: Time) -> Result<()> {
        findings.sort_unstable_by_key(|finding| finding.seq.0);
        for some in findings.chunks(ROWS_IN_HAND) {
            self.upsert(Vec::from_iter(some.iter().map(|one| one.row(self.org_id(), now)))).await?;
        }
        Ok(())
    }

    pub async fn save_finding_aliases(
        &self,
        repo: &Repo,
        aliases: Vec<(FindingId, FindingId)>,
    ) -> Result<()> {
        let row = |(alias, id): (FindingId, FindingId)| alias::Model {
            repo_id: repo.id.0,
            alias: alias.into(),
            finding_id: id.into(),
        };
        self.upsert(aliases.into_iter().map(row)).await
    }

    /// Deletes those of the findings that are still stale, and says how many.
    pub async fn purge_findings(
        &self,
        stale: &[FindingSeq],
        horizon: Time,
        settled_horizon: Time,
    ) -> Result<u64> {
        let delete = row::Entity::delete_many().filter(is_stale(horizon, settled_horizon));
        self.delete_among(delete, Column::Seq, stale.iter().map(|seq| seq.0).collect::<Vec<_>>())
            .await
    }
}
