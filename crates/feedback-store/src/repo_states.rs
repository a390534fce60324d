//! What a repository's runs have established about it.

use feedback_core::{Digest, Name, Scope};
use sea_orm::{EntityTrait, QueryFilter, QuerySelect};

use crate::codec::{entity, parse_some, text_of};
use crate::{Reader, RepoId, Result, Tx};

entity!(row = "repo_states" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub repo_id: i64,
    pub default_branch: Option<String>,
    pub default_scanner: Option<String>,
    pub code_key: Option<String>,
    pub submissions: i64,
});

#[derive(Debug, Clone, Default, PartialEq)]
pub struct RepoState {
    pub default_branch: Option<Name>,
    /// The first scanner whose file went to a run that named no tool.
    pub default_scanner: Option<Name>,
    /// The key of its code hashes.
    pub code_key: Option<Digest>,
    /// Rises with each submission, so that one worked out before another ended can tell.
    pub submissions: i64,
}

impl RepoState {
    pub fn default_scopes(&self) -> Vec<Scope> {
        Scope::defaults(self.default_branch.as_ref())
    }
}

impl Reader {
    /// Rises whenever any run of the organisation ends.
    pub async fn submission_count(&self) -> Result<i64> {
        let ours = row::Entity::find().filter(self.owns(row::Column::RepoId));
        let counts = ours.select_only().column(row::Column::Submissions).into_tuple::<i64>();
        Ok(counts.all(&self.db()).await?.into_iter().sum())
    }

    pub async fn repo_state(&self, repo: RepoId) -> Result<RepoState> {
        let Some(row) = row::Entity::find_by_id(repo.0).one(&self.db()).await? else {
            return Ok(RepoState::default());
        };
        Ok(RepoState {
            default_branch: parse_some(row.default_branch)?,
            default_scanner: parse_some(row.default_scanner)?,
            code_key: parse_some(row.code_key)?,
            submissions: row.submissions,
        })
    }
}

impl Tx {
    /// Returns the state after `change`.
    pub async fn update_repo_state(
        &self,
        repo: RepoId,
        change: impl FnOnce(&mut RepoState),
    ) -> Result<RepoState> {
        let mut state = self.repo_state(repo).await?;
        change(&mut state);
        self.upsert([row::Model {
            repo_id: repo.0,
            default_branch: text_of(&state.default_branch),
            default_scanner: text_of(&state.default_scanner),
            code_key: text_of(&state.code_key),
            submissions: state.submissions,
        }])
        .await?;
        Ok(state)
    }
}
