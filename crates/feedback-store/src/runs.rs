//! Runs.

use feedback_core::finding::FailOn;
use feedback_core::report::Limitation;
use feedback_core::{
    Digest, Group, Name, RepoName, ReviewerKind, Rule, RunStatus, Scope, Sha, Time,
};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::{Deserialize, Serialize};

use crate::codec::{entity, from_json, json, micros, parse, time};
use crate::occurrences::spans_row;
use crate::precedents::offered;
use crate::{Reader, Repo, Result, RunId, Tx};

entity!(row = "runs" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub repo_id: i64,
    pub scope: String,
    pub head_sha: String,
    pub tool: String,
    pub category: String,
    pub control: bool,
    pub status: String,
    pub snapshot_id: Option<String>,
    pub idempotency_key: Option<String>,
    pub created_at: i64,
    pub submitted_at: Option<i64>,
    pub details: String,
});
use row::Column;

#[derive(Debug, Clone, PartialEq)]
pub struct RunRecord {
    pub id: RunId,
    pub repo: Repo,
    pub group: Group,
    pub control: bool,
    pub status: RunStatus,
    pub snapshot_id: Option<String>,
    pub idempotency_key: Option<String>,
    pub created_at: Time,
    pub submitted_at: Option<Time>,
    pub details: RunDetails,
}

/// What no query filters runs by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunDetails {
    pub head_sha: Sha,
    pub base_sha: Option<Sha>,
    pub previous_head_sha: Option<Sha>,
    pub pr_number: Option<u32>,
    pub branch: Option<Name>,
    /// Those of the reviewer's own rules that bear on its findings, without their text.
    pub own_rules: Vec<Rule>,
    pub suppressed_lenses: Vec<String>,
    pub briefing_limitations: Vec<Limitation>,
    pub result_limitations: Vec<Limitation>,
    pub request: Option<Digest>,
    pub submission: Option<Digest>,
    pub kind: Option<ReviewerKind>,
    pub tool_version: Option<Name>,
    /// The threshold that its gate was given when it ended.
    pub fail_on: Option<FailOn>,
    /// The files that it looked at were not exactly the head's, so no diff from there has its lines.
    #[serde(default)]
    pub is_off_head: bool,
    /// It came from a job that a fork may control, so no other change is compared with it.
    #[serde(default)]
    pub is_untrusted: bool,
    /// The group that it was started for, if its file named another.
    pub asked_group: Option<(String, Option<String>)>,
    /// The server's address, as the reviewer called it.
    pub origin: Option<String>,
}

impl RunRecord {
    pub fn scope(&self) -> Scope {
        Scope::new(self.details.pr_number, self.details.branch.as_ref())
    }

    pub fn ended_at(&self) -> Time {
        self.submitted_at.unwrap_or(self.created_at)
    }

    /// A run from format 1 had no threshold.
    pub fn fail_on(&self) -> FailOn {
        self.details.fail_on.unwrap_or(FailOn::Never)
    }

    pub fn namespace(&self) -> String {
        self.group.namespace(&self.id.to_string())
    }

    pub fn limitations(&self) -> Vec<Limitation> {
        [self.details.briefing_limitations.as_slice(), &self.details.result_limitations].concat()
    }
}

/// Which runs to list.
#[derive(Debug, Clone, Default)]
pub struct RunQuery {
    pub repos: Option<Vec<RepoName>>,
    pub scope: Option<Scope>,
    pub tool: Option<String>,
    pub group: Option<Group>,
    pub control: Option<bool>,
    /// Only runs that had a result by this time.
    pub submitted_by: Option<Time>,
}

impl Reader {
    /// Newest first.
    pub async fn runs(
        &self,
        query: &RunQuery,
        after: Option<RunId>,
        limit: u64,
    ) -> Result<Vec<RunRecord>> {
        let filter = self.run_filter(query, after).await?;
        let select = row::Entity::find().filter(filter).order_by_desc(Column::Id).limit(limit);
        self.run_records(select.all(&self.db()).await?).await
    }

    /// It stops at `limit`.
    pub async fn count_runs(&self, query: &RunQuery, limit: u64) -> Result<u64> {
        self.count_rows(
            row::Entity::find().filter(self.run_filter(query, None).await?),
            Some(limit),
        )
        .await
    }

    pub async fn run(&self, id: RunId) -> Result<Option<RunRecord>> {
        let select = row::Entity::find_by_id(id.0).filter(Column::OrgId.eq(self.org_id()));
        Ok(self.run_records(select.all(&self.db()).await?).await?.pop())
    }

    pub async fn run_with_key(&self, idempotency_key: &str) -> Result<Option<RunRecord>> {
        let select = row::Entity::find()
            .filter(Column::OrgId.eq(self.org_id()))
            .filter(Column::IdempotencyKey.eq(idempotency_key));
        Ok(self.run_records(select.all(&self.db()).await?).await?.pop())
    }

    /// The runs of `query` that were on one of these commits, newest first.
    pub async fn runs_at(&self, query: &RunQuery, heads: Vec<&Sha>) -> Result<Vec<RunRecord>> {
        let select = row::Entity::find().filter(self.run_filter(query, None).await?);
        let heads = Vec::from_iter(heads.into_iter().map(Sha::as_str));
        let mut rows = self.among(select, Column::HeadSha, heads).await?;
        rows.sort_by_key(|row| std::cmp::Reverse(row.id));
        self.run_records(rows).await
    }

    async fn run_filter(&self, query: &RunQuery, after: Option<RunId>) -> Result<Condition> {
        let below = after.map(|after| after.0);
        let owner = match self.repo_ids(query.repos.as_deref()).await? {
            Some(ids) => Condition::all()
                .add(Column::RepoId.is_in(ids))
                .add_option(below.map(|below| Column::Id.lt(below))),
            None => self.owns_between(Column::Id, None, below).into(),
        };
        let group = query.group.as_ref();
        let tool = self.tool_filter(query.tool.as_deref()).await?;
        Ok(Condition::all()
            .add(owner)
            .add_option(query.scope.as_ref().map(|scope| Column::Scope.eq(scope.to_string())))
            .add_option(
                tool.as_ref().or(group.map(|group| &group.tool)).map(|tool| Column::Tool.eq(tool)),
            )
            .add_option(
                group.map(|group| {
                    Column::Category.eq(group.category.as_deref().unwrap_or_default())
                }),
            )
            .add_option(query.control.map(|control| Column::Control.eq(control)))
            .add_option(query.submitted_by.map(|at| Column::SubmittedAt.lte(micros(at)))))
    }

    async fn run_records(&self, rows: Vec<row::Model>) -> Result<Vec<RunRecord>> {
        let names = self.repo_names(rows.iter().map(|row| row.repo_id).collect()).await?;
        let record = |row: row::Model| {
            Ok(RunRecord {
                id: RunId(row.id),
                repo: names.repo(row.repo_id)?,
                group: Group {
                    tool: row.tool,
                    category: Some(row.category).filter(|category| !category.is_empty()),
                },
                control: row.control,
                status: parse(row.status)?,
                snapshot_id: row.snapshot_id,
                idempotency_key: row.idempotency_key,
                created_at: time(row.created_at),
                submitted_at: row.submitted_at.map(time),
                details: from_json(&row.details)?,
            })
        };
        rows.into_iter().map(record).collect()
    }
}

impl Tx {
    pub async fn save_run(&self, run: &RunRecord) -> Result<()> {
        self.upsert([row::Model {
            id: run.id.0,
            org_id: self.org_id(),
            repo_id: run.repo.id.0,
            scope: run.scope().to_string(),
            head_sha: run.details.head_sha.to_string(),
            tool: run.group.tool.clone(),
            category: run.group.category.clone().unwrap_or_default(),
            control: run.control,
            status: run.status.to_string(),
            snapshot_id: run.snapshot_id.clone(),
            idempotency_key: run.idempotency_key.clone(),
            created_at: micros(run.created_at),
            submitted_at: run.submitted_at.map(micros),
            details: json(&run.details),
        }])
        .await
    }

    /// Deletes up to `limit` runs from before `horizon`, and says how many.
    pub async fn purge_runs(&self, horizon: Time, limit: u64) -> Result<u64> {
        // Ids rise with time, so the old runs are the first.
        let first =
            row::Entity::find().filter(self.owns(Column::Id)).order_by_asc(Column::Id).limit(limit);
        let first =
            first.select_only().columns([Column::Id, Column::CreatedAt]).into_tuple::<(i64, i64)>();
        let rows = first.all(&self.db()).await?;
        let old: Vec<i64> =
            rows.into_iter().filter(|(_, at)| *at < micros(horizon)).map(|(id, _)| id).collect();
        self.delete_among(spans_row::Entity::delete_many(), spans_row::Column::Id, old.clone())
            .await?;
        self.delete_among(offered::Entity::delete_many(), offered::Column::Id, old.clone()).await?;
        self.delete_among(row::Entity::delete_many(), Column::Id, old).await
    }
}
