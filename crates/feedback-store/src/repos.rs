//! Repositories. Other tables refer to them by id, so a rename touches one row.

use std::collections::{BTreeSet, HashMap};

use feedback_core::RepoName;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, Select};

use crate::codec::{entity, parse};
use crate::{Error, Reader, RepoId, Result, Tx};

entity!(row = "repos" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub name: String,
    pub name_key: String,
    pub host_id: Option<i64>,
});

/// A repository under its present name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Repo {
    pub id: RepoId,
    pub name: RepoName,
}

fn repo(row: row::Model) -> Result<Repo> {
    Ok(Repo { id: RepoId(row.id), name: parse(row.name)? })
}

/// The present names of some repositories.
pub(crate) struct Names(HashMap<i64, RepoName>);

impl Names {
    pub fn repo(&self, id: i64) -> Result<Repo> {
        let name =
            self.0.get(&id).ok_or_else(|| Error::Corrupt(format!("repository {id} is missing")))?;
        Ok(Repo { id: RepoId(id), name: name.clone() })
    }
}

impl Reader {
    fn select_repos(&self) -> Select<row::Entity> {
        row::Entity::find().filter(row::Column::OrgId.eq(self.org_id()))
    }

    /// By name.
    pub async fn repos(&self) -> Result<Vec<Repo>> {
        self.select_repos()
            .order_by_asc(row::Column::NameKey)
            .all(&self.db())
            .await?
            .into_iter()
            .map(repo)
            .collect()
    }

    /// Oldest first. A name has two if it was in use before an older repository was renamed to it.
    pub async fn repos_named<'a>(
        &self,
        names: impl IntoIterator<Item = &'a RepoName>,
    ) -> Result<Vec<Repo>> {
        let keys: BTreeSet<String> = names.into_iter().map(RepoName::key).collect();
        let mut rows = self.among(self.select_repos(), row::Column::NameKey, keys).await?;
        rows.sort_by_key(|row| row.id);
        rows.into_iter().map(repo).collect()
    }

    /// The ids to filter by, if there are names to filter by.
    pub(crate) async fn repo_ids(&self, names: Option<&[RepoName]>) -> Result<Option<Vec<i64>>> {
        let Some(names) = names else { return Ok(None) };
        Ok(Some(self.repos_named(names).await?.iter().map(|repo| repo.id.0).collect()))
    }

    pub(crate) async fn repo_names(&self, ids: BTreeSet<i64>) -> Result<Names> {
        let rows = self.among(row::Entity::find(), row::Column::Id, ids).await?;
        rows.into_iter().map(|row| Ok((row.id, parse(row.name)?))).collect::<Result<_>>().map(Names)
    }
}

impl Tx {
    /// The repository of this name, created if it is new.
    pub async fn ensure_repo(&mut self, name: &RepoName) -> Result<Repo> {
        let mut repos = self.ensure_repos(vec![name]).await?;
        repos.remove(name).ok_or_else(|| Error::Corrupt(format!("repository {name} is missing")))
    }

    pub(crate) async fn ensure_repos(
        &mut self,
        names: Vec<&RepoName>,
    ) -> Result<HashMap<RepoName, Repo>> {
        let known = self.repos_named(names.iter().copied()).await?;
        let mut repos: HashMap<_, _> =
            known.into_iter().rev().map(|repo| (repo.name.clone(), repo)).collect();
        let mut rows = Vec::new();
        for name in names {
            if !repos.contains_key(name) {
                let id: RepoId = self.new_id();
                rows.push(row::Model {
                    id: id.0,
                    org_id: self.org_id(),
                    name: name.to_string(),
                    name_key: name.key(),
                    host_id: None,
                });
                repos.insert(name.clone(), Repo { id, name: name.clone() });
            }
        }
        self.insert(rows).await?;
        Ok(repos)
    }
}
