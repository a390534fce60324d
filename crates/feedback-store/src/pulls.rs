//! Pull requests, as they were last observed.

use feedback_core::{Digest, Sha, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::{Deserialize, Serialize};

use crate::codec::{entity, from_json, json, micros, small, time};
use crate::{Reader, RepoId, Result, Tx};

entity!(row = "pull_requests" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub repo_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub number: i64,
    pub active_at: i64,
    pub polled_at: i64,
    pub state: String,
    pub is_open: bool,
});
use row::Column;

#[derive(Debug, Clone, PartialEq)]
pub struct PullRecord {
    pub repo: RepoId,
    pub number: u32,
    pub active_at: Time,
    pub polled_at: Time,
    pub state: PullState,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PullState {
    /// What its host said, never what a run was configured with.
    pub head: Option<Sha>,
    pub closed_at: Option<Time>,
    #[serde(default)]
    pub is_merged: bool,
    /// The time of the signals of its last closing or reopening.
    pub signalled_at: Option<Time>,
    /// When the host's word was true, so that a late delivery does not undo a newer one.
    pub as_of: Option<Time>,
    /// The listing and page at which a poll ran out of its budget.
    pub resume: Option<Bookmark>,
    /// Of its last change and the watched bots, when a backfill last read it whole.
    pub imported: Option<Digest>,
    /// When the host said that it was last updated, when a poll last read it.
    pub read_as_of: Option<Time>,
    /// Of the reports that were last published, and when a decision in them expires.
    pub published: Option<Digest>,
    pub valid_until: Option<Time>,
}

/// A page of one of a pull request's lists of comments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    pub kind: usize,
    pub page: u32,
}

fn record(row: row::Model) -> Result<PullRecord> {
    Ok(PullRecord {
        repo: RepoId(row.repo_id),
        number: small(row.number),
        active_at: time(row.active_at),
        polled_at: time(row.polled_at),
        state: from_json(&row.state)?,
    })
}

impl Reader {
    /// One that has never been heard of has never been active.
    pub async fn pull(&self, repo: RepoId, number: u32) -> Result<PullRecord> {
        let unheard = PullRecord {
            repo,
            number,
            active_at: Time::UNIX_EPOCH,
            polled_at: Time::UNIX_EPOCH,
            state: PullState::default(),
        };
        row::Entity::find_by_id((repo.0, i64::from(number)))
            .one(&self.db())
            .await?
            .map_or(Ok(unheard), record)
    }

    /// Those that are not known to be closed, or else the others.
    pub async fn pulls(&self, repo: RepoId, are_open: bool) -> Result<Vec<PullRecord>> {
        let select = row::Entity::find()
            .filter(Column::RepoId.eq(repo.0))
            .filter(Column::IsOpen.eq(are_open));
        select.all(&self.db()).await?.into_iter().map(record).collect()
    }

    /// Those that are not known to be closed, the last active first.
    pub async fn open_pulls(
        &self,
        repos: Vec<RepoId>,
        skip: u64,
        limit: u64,
    ) -> Result<Vec<PullRecord>> {
        let select = row::Entity::find()
            .filter(Column::RepoId.is_in(repos.into_iter().map(|repo| repo.0)))
            .filter(Column::IsOpen.eq(true))
            .order_by_desc(Column::ActiveAt)
            .order_by_desc(Column::Number);
        select.offset(skip).limit(limit).all(&self.db()).await?.into_iter().map(record).collect()
    }

    pub async fn pulls_numbered(&self, repo: RepoId, numbers: Vec<u32>) -> Result<Vec<PullRecord>> {
        let select = row::Entity::find().filter(Column::RepoId.eq(repo.0));
        let numbers = Vec::from_iter(numbers.into_iter().map(i64::from));
        self.among(select, Column::Number, numbers).await?.into_iter().map(record).collect()
    }
}

impl Tx {
    pub async fn save_pull(&self, pull: &PullRecord) -> Result<()> {
        self.upsert([row::Model {
            repo_id: pull.repo.0,
            number: pull.number.into(),
            active_at: micros(pull.active_at),
            polled_at: micros(pull.polled_at),
            state: json(&pull.state),
            is_open: pull.state.closed_at.is_none(),
        }])
        .await
    }
}
