//! Findings: each with its decision, and the occurrence of it that lists show.

mod purge;
pub(crate) mod row;
mod search;
mod summaries;

use std::collections::{HashMap, HashSet};

use feedback_core::finding::{Decision, Evolution};
use feedback_core::{FindingId, Reference, RepoPath, Time};
use row::finding::{self, Column};
pub use row::{FindingRecord, StoredDecision};
use sea_orm::sea_query::ExprTrait;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
pub use search::FindingQuery;
pub use summaries::FindingSummary;

use crate::bulk::{FEW_KEYS, ROWS_IN_HAND};
use crate::codec::{entity, micros, parse, time};
use crate::{Reader, RepoId, Result, RunRecord, Tx};

entity!(full_run = "full_runs" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub series: String,
    pub org_id: i64,
    pub ended_at: i64,
});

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
            let mut rows = self.among(finding::Entity::find(), Column::Id, ids.to_vec()).await?;
            rows.retain(|row| row.org_id == self.org_id());
            let records = self.finding_records(rows).await?;
            found.extend(records.into_iter().map(|record| (record.id().clone(), record)));
        }
        Ok(found)
    }

    pub async fn findings_with_references(
        &self,
        repo: RepoId,
        references: Vec<&Reference>,
    ) -> Result<Vec<FindingRecord>> {
        let select = finding::Entity::find().filter(Column::RepoId.eq(repo.0));
        let references = Vec::from_iter(references.into_iter().map(Reference::as_str));
        self.finding_records(self.among(select, Column::Reference, references).await?).await
    }

    /// The findings in these files that a run of `tool` may match, but for those that it `knows`.
    pub async fn findings_in_files(
        &self,
        repo: RepoId,
        tool: &str,
        paths: Vec<Option<&RepoPath>>,
        knows: impl Fn(&str) -> bool,
    ) -> Result<Vec<FindingRecord>> {
        let mut found = Vec::new();
        let select =
            finding::Entity::find().filter(Column::Tool.eq(tool).or(Column::Series.is_null()));
        for paths in paths.chunks(FEW_KEYS) {
            let keys = Vec::from_iter(paths.iter().map(|path| row::path_key(repo, *path)));
            let mut rows = self.among(select.clone(), Column::PathKey, keys).await?;
            rows.retain(|row| row.repo_id == repo.0 && !knows(&row.id));
            found.extend(self.finding_records(rows).await?);
        }
        found.sort_by_key(|finding| finding.seq);
        Ok(found)
    }

    /// What tools other than `tool` have found in these files.
    pub async fn findings_of_other_tools(
        &self,
        repo: RepoId,
        tool: &str,
        paths: Vec<&RepoPath>,
    ) -> Result<Vec<FindingRecord>> {
        let keys = Vec::from_iter(paths.into_iter().map(|path| row::path_key(repo, Some(path))));
        let select = finding::Entity::find().filter(Column::Tool.ne(tool));
        let mut rows = self.among(select, Column::PathKey, keys).await?;
        rows.retain(|row| row.repo_id == repo.0);
        rows.sort_by_key(|row| row.seq);
        self.finding_records(rows).await
    }

    /// The decisions on these findings of the repositories. For many findings it gives all of the
    /// repositories' decisions, which is quicker.
    pub async fn decisions_on(
        &self,
        repos: &[RepoId],
        ids: Vec<&FindingId>,
    ) -> Result<HashMap<FindingId, Decision>> {
        let decided = finding::Entity::find().filter(Column::Decision.is_not_null());
        let rows: Vec<(String, String)> = if ids.len() > FEW_KEYS {
            let all = decided.filter(Column::RepoId.is_in(repos.iter().map(|repo| repo.0)));
            all.select_only()
                .columns([Column::Id, Column::Decision])
                .into_tuple()
                .all(&self.db())
                .await?
        } else {
            let mut rows = self.among(decided, Column::Id, sorted(ids)).await?;
            rows.retain(|row| row.org_id == self.org_id());
            rows.into_iter().filter_map(|row| Some((row.id, row.decision?))).collect()
        };
        rows.into_iter()
            .map(|(id, decision)| Ok((parse(id)?, row::read_decision(&decision)?)))
            .collect()
    }

    /// A finding that runs go on raising is not written again, so its series says when it was last seen.
    async fn finding_records(&self, rows: Vec<finding::Model>) -> Result<Vec<FindingRecord>> {
        let names = self.repo_names(rows.iter().map(|row| row.repo_id).collect()).await?;
        let series =
            HashSet::<&str>::from_iter(rows.iter().filter_map(|row| row.series.as_deref()));
        let ended = self.among(full_run::Entity::find(), full_run::Column::Series, series).await?;
        let ended: HashMap<String, i64> =
            ended.into_iter().map(|run| (run.series, run.ended_at)).collect();
        let record = |row: finding::Model| {
            let ended_at =
                row.series.as_ref().and_then(|series| ended.get(series)).copied().map(time);
            let repo = names.repo(row.repo_id)?;
            let mut record = FindingRecord::from_row(row, repo)?;
            if let Some(at) = ended_at
                .filter(|at| *at > record.last_seen_at && record.occurrence.evolution.is_raised())
            {
                (record.last_seen_at, record.occurrence.evolution) = (at, Evolution::Persisting);
            }
            Ok(record)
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

impl Tx {
    pub async fn save_findings(&self, mut findings: Vec<&FindingRecord>, now: Time) -> Result<()> {
        findings.sort_unstable_by_key(|finding| finding.seq.0);
        for some in findings.chunks(ROWS_IN_HAND) {
            self.upsert(Vec::from_iter(some.iter().map(|one| one.row(self.org_id(), now)))).await?;
        }
        Ok(())
    }

    /// Notes that the run covered every file, and so saw again each finding that it did not change.
    pub async fn note_full_run(&self, run: &RunRecord, at: Time) -> Result<()> {
        let series = row::series(run.repo.id, &run.group, &run.scope()).to_string();
        self.upsert([full_run::Model { series, org_id: self.org_id(), ended_at: micros(at) }]).await
    }
}
