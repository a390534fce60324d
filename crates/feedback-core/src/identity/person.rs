//! A person's access, from what an admin, their groups and their code hosts say.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{RepoName, Role, Time};

words! {
    /// What a code host lets someone do in a repository. Anyone may read a public one, so reading counts for nothing.
    HostPermission { Write = "write", Maintain = "maintain" }
}

/// Who gets in without an admin naming them. By default, nobody does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct SignInSettings {
    /// For each provider, the role of each of its groups.
    pub groups: BTreeMap<String, BTreeMap<String, Role>>,
    /// Someone with no role is a member of the repositories that their host lets them write to.
    pub follow_hosts: bool,
}

/// What is known of one person.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Person {
    /// Given by an admin, as are `repos` and `maintains`.
    pub role: Option<Role>,
    /// The only repositories that the role reaches, if it is limited.
    pub repos: Option<Vec<RepoName>>,
    pub maintains: Vec<RepoName>,
    /// By provider, when they last signed in there and the groups that it named.
    pub groups: BTreeMap<String, (Time, Vec<String>)>,
    pub permissions: BTreeMap<RepoName, HostPermission>,
    /// When they last signed in with a host's account.
    pub proven_at: Option<Time>,
    pub is_removed: bool,
}

/// What a caller may do.
#[derive(Debug, Clone, PartialEq)]
pub struct Access {
    pub role: Role,
    /// The only repositories that it may touch, if it is limited.
    pub repos: Option<Vec<RepoName>>,
    /// Where it may decide proposals and guidance without being an admin.
    pub maintains: Vec<RepoName>,
}

impl Person {
    /// How long a provider's word holds. It does not tell us when someone leaves.
    pub const VOUCHED_FOR: chrono::Duration = chrono::Duration::days(30);

    /// `None` for a stranger: signing in proves no membership.
    pub fn access(&self, settings: &SignInSettings, now: Time) -> Option<Access> {
        let is_recent = |at: &Time| now - *at < Self::VOUCHED_FOR;
        let recent = self.groups.iter().filter(|(_, (at, _))| is_recent(at));
        let by_groups = recent.flat_map(|(provider, (_, groups))| {
            groups.iter().filter_map(|group| settings.groups.get(provider)?.get(group).copied())
        });
        let follows_hosts = settings.follow_hosts && self.proven_at.as_ref().is_some_and(is_recent);
        let on_hosts = |least: HostPermission| {
            let enough =
                self.permissions.iter().filter(move |(_, has)| follows_hosts && **has >= least);
            enough
                .map(|(repo, _)| repo.clone())
                .chain(self.maintains.iter().cloned())
                .collect::<BTreeSet<_>>()
        };
        let (role, repos) = match by_groups.chain(self.role).max() {
            Some(Role::Admin) => (Role::Admin, None),
            Some(role) => (role, self.repos.clone()),
            None => {
                let mut repos = Vec::from_iter(on_hosts(HostPermission::Write));
                repos.retain(|repo| self.repos.as_ref().is_none_or(|limit| limit.contains(repo)));
                (Role::Member, Some(repos))
            }
        };
        let is_let_in = !self.is_removed && repos.as_ref().is_none_or(|repos| !repos.is_empty());
        let maintains = Vec::from_iter(on_hosts(HostPermission::Maintain));
        is_let_in.then(|| Access { role, repos: None, maintains }.within(role, repos.as_deref()))
    }
}

impl Access {
    /// No more than a token's own role and repositories allow.
    pub fn within(mut self, role: Role, repos: Option<&[RepoName]>) -> Self {
        self.role = self.role.min(role);
        if let Some(limit) = repos {
            let own = self.repos.get_or_insert_with(|| limit.to_vec());
            own.retain(|repo| limit.contains(repo));
            self.maintains.retain(|repo| limit.contains(repo));
        }
        if self.role < Role::Member {
            self.maintains.clear();
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(follow_hosts: bool) -> SignInSettings {
        let groups = [("sso".to_owned(), [("dev".to_owned(), Role::Member)].into())].into();
        SignInSettings { groups, follow_hosts }
    }

    #[test]
    fn a_group_counts_only_from_its_own_provider_and_for_thirty_days() {
        let role = |provider: &str, days| {
            let groups = [(provider.to_owned(), (Time::UNIX_EPOCH, vec!["dev".to_owned()]))].into();
            let now = Time::UNIX_EPOCH + chrono::Duration::days(days);
            Person { groups, ..Person::default() }.access(&settings(false), now).map(|one| one.role)
        };
        assert_eq!(
            [role("sso", 29), role("sso", 30), role("other", 0)],
            [Some(Role::Member), None, None]
        );
    }

    #[test]
    fn a_host_lets_someone_into_their_own_repositories_if_an_admin_says_so() {
        let [api, web]: [RepoName; 2] = ["acme/api", "acme/web"].map(|name| name.parse().unwrap());
        let permissions =
            [(api.clone(), HostPermission::Maintain), (web.clone(), HostPermission::Write)];
        let person = Person {
            permissions: permissions.into(),
            proven_at: Some(Time::UNIX_EPOCH),
            ..Person::default()
        };
        assert_eq!(person.access(&settings(false), Time::UNIX_EPOCH), None);
        let access = person.access(&settings(true), Time::UNIX_EPOCH).unwrap();
        let repos = Some(vec![api.clone(), web.clone()]);
        assert_eq!(access, Access { role: Role::Member, repos, maintains: vec![api] });
        assert!(access.clone().within(Role::Analyzer, None).maintains.is_empty());
        let limited = Person { repos: Some(vec![web.clone()]), ..person };
        let limited = limited.access(&settings(true), Time::UNIX_EPOCH).unwrap();
        assert_eq!(limited, access.within(Role::Admin, Some(&[web])));
        assert!(limited.maintains.is_empty());
    }
}
