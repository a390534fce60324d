//! People, each with the accounts that are known to be theirs.

use std::collections::{BTreeMap, BTreeSet};

use feedback_core::identity::{Account, HostPermission, Person};
use feedback_core::{RepoName, Role, Time};
use sea_orm::{EntityTrait, QueryFilter, QueryOrder};
use serde::{Deserialize, Serialize};

use crate::codec::{entity, from_json, json, micros, time};
use crate::{PersonId, Reader, Result, Tx};

entity!(row = "people" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub org_id: i64,
    pub name: String,
    pub details: String,
    pub created_at: i64,
});

#[derive(Debug, Clone, PartialEq)]
pub struct PersonRecord {
    pub id: PersonId,
    pub name: String,
    pub person: Person,
    pub accounts: BTreeSet<Account>,
    /// By host, the login that they last signed in with.
    pub logins: BTreeMap<String, String>,
    /// When the hosts were last asked about their permissions.
    pub checked_at: Option<Time>,
    /// Whether they have ever been let in.
    pub was_admitted: bool,
    pub created_at: Time,
}

/// Repositories go by id, so that access follows a rename and never passes to the name's next holder.
#[derive(Serialize, Deserialize)]
struct Details {
    role: Option<Role>,
    repos: Option<Vec<i64>>,
    maintains: Vec<i64>,
    groups: BTreeMap<String, (Time, Vec<String>)>,
    permissions: Vec<(i64, HostPermission)>,
    proven_at: Option<Time>,
    is_removed: bool,
    accounts: BTreeSet<Account>,
    logins: BTreeMap<String, String>,
    checked_at: Option<Time>,
    was_admitted: bool,
}

impl Reader {
    /// Oldest first.
    pub async fn people(&self) -> Result<Vec<PersonRecord>> {
        let ours = row::Entity::find().filter(self.owns(row::Column::Id));
        let rows = ours.order_by_asc(row::Column::Id).all(&self.db()).await?;
        let details: Vec<Details> =
            rows.iter().map(|row| from_json(&row.details)).collect::<Result<_>>()?;
        let ids = details.iter().flat_map(|one| {
            let on_hosts = one.permissions.iter().map(|(id, _)| id);
            one.repos.iter().flatten().chain(&one.maintains).chain(on_hosts).copied()
        });
        let names = self.repo_names(ids.collect()).await?;
        let name = |id: i64| Ok(names.repo(id)?.name);
        let all = |ids: Vec<i64>| ids.into_iter().map(name).collect::<Result<Vec<RepoName>>>();
        let read = |(row, one): (row::Model, Details)| {
            let permissions = one.permissions.into_iter().map(|(id, has)| Ok((name(id)?, has)));
            Ok(PersonRecord {
                id: PersonId(row.id),
                name: row.name,
                person: Person {
                    role: one.role,
                    repos: one.repos.map(all).transpose()?,
                    maintains: all(one.maintains)?,
                    groups: one.groups,
                    permissions: permissions.collect::<Result<_>>()?,
                    proven_at: one.proven_at,
                    is_removed: one.is_removed,
                },
                accounts: one.accounts,
                logins: one.logins,
                checked_at: one.checked_at,
                was_admitted: one.was_admitted,
                created_at: time(row.created_at),
            })
        };
        rows.into_iter().zip(details).map(read).collect()
    }
}

impl Tx {
    pub async fn save_person(&mut self, record: &PersonRecord) -> Result<()> {
        self.config_changed();
        let PersonRecord {
            id,
            name,
            person,
            accounts,
            logins,
            checked_at,
            was_admitted,
            created_at,
        } = record.clone();
        let named =
            person.repos.iter().flatten().chain(&person.maintains).chain(person.permissions.keys());
        let repos = self.ensure_repos(named.collect()).await?;
        let ids = |names: &Vec<RepoName>| names.iter().map(|name| repos[name].id.0).collect();
        let details = Details {
            role: person.role,
            repos: person.repos.as_ref().map(ids),
            maintains: ids(&person.maintains),
            groups: person.groups,
            permissions: person
                .permissions
                .iter()
                .map(|(name, has)| (repos[name].id.0, *has))
                .collect(),
            proven_at: person.proven_at,
            is_removed: person.is_removed,
            accounts,
            logins,
            checked_at,
            was_admitted,
        };
        let (org_id, created_at) = (self.org_id(), micros(created_at));
        self.upsert([row::Model { id: id.0, org_id, name, details: json(&details), created_at }])
            .await
    }

    pub async fn delete_person(&mut self, id: PersonId) -> Result<()> {
        self.config_changed();
        row::Entity::delete_by_id(id.0).exec(&self.db()).await?;
        Ok(())
    }
}
