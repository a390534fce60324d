//! Repositories. Other tables refer to them by id, so a rename touches one row.

use std::collections::{BTreeSet, HashMap};

use feedback_core::RepoName;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, Select};

use crate::codec::{entity, from_json, json, parse};
use crate::{Error, Reader, RepoId, Result, Tx};

entity!(row = "repos" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub name: String,
    pub name_key: String,
    pub host_id: Option<i64>,
    pub former_names: String,
    pub host: Option<String>,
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

    /// The repository that was once called `name`, unless one is called that now.
    pub async fn repo_once_named(&self, name: &RepoName) -> Result<Option<Repo>> {
        let is_named = row::Column::NameKey.eq(name.key());
        let either = Condition::any().add(is_named).add(row::Column::FormerNames.ne("[]"));
        let mut rows = self
            .select_repos()
            .filter(either)
            .order_by_desc(row::Column::Id)
            .all(&self.db())
            .await?;
        if rows.iter().any(|row| row.name_key == name.key()) {
            return Ok(None);
        }
        rows.retain(|row| {
            from_json::<Vec<RepoName>>(&row.former_names).is_ok_and(|names| names.contains(name))
        });
        rows.into_iter().next().map(repo).transpose()
    }

    pub async fn repo(&self, id: RepoId) -> Result<Repo> {
        self.repo_names([id.0].into()).await?.repo(id.0)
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

    /// The repository that its host calls `name`, and the name that it had if this renames it.
    ///
    /// The host's id decides. A name that it has had before is taken for a late delivery, unless the
    /// host says outright that it was `renamed_from` another.
    pub async fn hosted_repo(
        &mut self,
        host: &str,
        host_id: Option<i64>,
        name: &RepoName,
        renamed_from: Option<&RepoName>,
    ) -> Result<(Repo, Option<RepoName>)> {
        let by_id = self
            .select_repos()
            .filter(row::Column::HostId.eq(host_id))
            .filter(row::Column::Host.eq(host));
        let known = if host_id.is_some() { by_id.one(&self.db()).await? } else { None };
        let (mut row, is_new) = match known {
            Some(row) => (row, false),
            None => {
                let repo = self.ensure_repo(renamed_from.unwrap_or(name)).await?;
                let row = row::Entity::find_by_id(repo.id.0).one(&self.db()).await?;
                (row.ok_or_else(|| Error::Corrupt(format!("repository {name} is missing")))?, true)
            }
        };
        let (present, mut former): (RepoName, Vec<RepoName>) =
            (parse(row.name.clone())?, from_json(&row.former_names)?);
        let renames =
            present != *name && (renamed_from == Some(&present) || !former.contains(name));
        if renames {
            former.push(present.clone());
            row.name = name.to_string();
            row.name_key = name.key();
            row.former_names = json(&former);
            self.config_changed();
        }
        if renames || (is_new && host_id.is_some()) {
            if host_id.is_some() {
                (row.host, row.host_id) = (Some(host.to_owned()), host_id);
            }
            self.upsert([row.clone()]).await?;
        }
        Ok((repo(row)?, renames.then_some(present)))
    }

    pub async fn ensure_repos(&mut self, names: Vec<&RepoName>) -> Result<HashMap<RepoName, Repo>> {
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
                    host: None,
                    host_id: None,
                    former_names: "[]".to_owned(),
                });
                repos.insert(name.clone(), Repo { id, name: name.clone() });
            }
        }
        self.insert(rows).await?;
        Ok(repos)
    }
}
