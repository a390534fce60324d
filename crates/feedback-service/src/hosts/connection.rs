//! An organisation's connections to code hosts, and which one a repository belongs to.

use std::collections::BTreeMap;

use feedback_core::{Globs, Name, RepoName};
use feedback_host::{Credential, Host, RepoApi};
use feedback_store::Reader;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::secrets::is_to_code_host;
use crate::{Error, Resources, Result};

/// The connection, and the host, that the routes under `/github` mean. A repository with no
/// connection is taken to be on that host.
pub const DEFAULT_CONNECTION: &str = "github";

/// It is stored encrypted, so a migration cannot change it and each new field needs a default.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Connection {
    #[serde(skip)]
    pub name: String,
    pub host: String,
    /// Paths on the host, in lower case.
    pub repos: Globs,
    pub prefix: Option<Name>,
    pub webhook_secret: Option<String>,
    pub credential: Option<Credential>,
    pub oauth_client: Option<(String, String)>,
}

impl Default for Connection {
    fn default() -> Self {
        Self {
            name: DEFAULT_CONNECTION.to_owned(),
            host: DEFAULT_CONNECTION.to_owned(),
            repos: Globs::default(),
            prefix: None,
            webhook_secret: None,
            credential: None,
            oauth_client: None,
        }
    }
}

impl Connection {
    /// Our name for the repository at a path on the host.
    pub fn name_of(&self, path: &RepoName) -> RepoName {
        let prefixed =
            self.prefix.as_ref().and_then(|prefix| format!("{prefix}/{path}").parse().ok());
        prefixed.unwrap_or_else(|| path.clone())
    }

    /// The host's path for one of our names, if it has this connection's prefix.
    pub fn path_of(&self, name: &RepoName) -> Option<RepoName> {
        let Some(prefix) = &self.prefix else { return Some(name.clone()) };
        name.split_once('/').filter(|(first, _)| first.eq_ignore_ascii_case(prefix))?.1.parse().ok()
    }

    pub fn allows(&self, name: &RepoName) -> bool {
        self.path_of(name).is_some_and(|path| self.repos.matches(&path.key()))
    }

    pub fn with_repos<'a>(self, patterns: impl Iterator<Item = &'a str>) -> Result<Self> {
        // A lone `*` would match no `owner/name`, which nobody means by it.
        let patterns = patterns.map(|pattern| {
            if pattern == "*" { "**".to_owned() } else { pattern.to_ascii_lowercase() }
        });
        Ok(Self {
            repos: Globs::new(patterns).map_err(|cause| Error::invalid("repos", cause))?,
            ..self
        })
    }

    /// Whether one name could belong to both, judging by what stands before each first wildcard.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let covers = |one: &str, other: &str| match one.find(['*', '?', '[', '{']) {
            Some(wildcard) => other.starts_with(&one[..wildcard]),
            None => one == other,
        };
        let collides =
            |one| other.repos.patterns().any(|other| covers(one, other) || covers(other, one));
        self.prefix == other.prefix && self.repos.patterns().any(collides)
    }
}

/// By name. One that cannot be decrypted fails only what needs it.
#[derive(Default)]
pub(crate) struct Connections(pub BTreeMap<String, Result<Connection>>);

impl Connections {
    pub fn get(&self, name: &str) -> Result<Option<&Connection>> {
        self.0.get(name).map(|opened| opened.as_ref().map_err(Error::clone)).transpose()
    }

    pub fn usable(&self) -> impl Iterator<Item = &Connection> {
        self.0.values().flatten()
    }

    pub fn locked(&self) -> Option<&Error> {
        self.0.values().find_map(|opened| opened.as_ref().err())
    }

    /// A name with some connection's prefix never belongs to one that has none.
    pub fn of(&self, repo: &RepoName) -> Option<&Connection> {
        let is_prefixed =
            self.usable().any(|one| one.prefix.is_some() && one.path_of(repo).is_some());
        self.usable().find(|one| one.prefix.is_some() == is_prefixed && one.allows(repo))
    }

    pub fn host_of(&self, repo: &RepoName) -> &str {
        self.of(repo).map_or(DEFAULT_CONNECTION, |connection| &connection.host)
    }

    /// Whether the server has a credential for the repository.
    pub fn reach(&self, repo: &RepoName) -> bool {
        self.of(repo).is_some_and(|connection| connection.credential.is_some())
    }
}

/// A repository on its host.
pub(crate) struct Remote<'a> {
    pub connection: &'a Connection,
    pub name: RepoName,
    pub api: Box<dyn RepoApi + 'a>,
}

impl Resources {
    pub(crate) async fn host_connections(&self, reader: &Reader) -> Result<Connections> {
        let named = |(name, opened): (String, Result<Connection>)| {
            (name.clone(), opened.map(|connection| Connection { name, ..connection }))
        };
        let stored = self.load_connections(reader, is_to_code_host).await?;
        Ok(Connections(stored.into_iter().map(named).collect()))
    }

    /// `None` unless a connection covers the repository.
    pub(crate) fn page_url(
        &self,
        config: &Config,
        repo: &RepoName,
        page: feedback_host::WebPage<'_>,
    ) -> Option<String> {
        let connection = config.connections.of(repo)?;
        Some(self.code_host(&connection.host).ok()?.page_url(&connection.path_of(repo)?, page))
    }

    pub(crate) fn code_host(&self, name: &str) -> Result<&dyn Host> {
        self.options.code_hosts.get(name).map(AsRef::as_ref).ok_or_else(|| {
            let known =
                Vec::from_iter(self.options.code_hosts.keys().map(String::as_str)).join(", ");
            let how = "its operator adds one with --code-host NAME=URL";
            Error::invalid(
                "host",
                format!("this server has no code host {name:?}, only {known}; {how}"),
            )
        })
    }

    /// `None` unless the repository's connection has a credential.
    pub(crate) fn remote<'a>(
        &'a self,
        config: &'a Config,
        repo: &RepoName,
    ) -> Result<Option<Remote<'a>>> {
        let Some(connection) = config.connections.of(repo) else { return Ok(None) };
        let Some((credential, path)) = connection.credential.as_ref().zip(connection.path_of(repo))
        else {
            return Ok(None);
        };
        let api = self.code_host(&connection.host)?.repo(credential, path);
        Ok(Some(Remote { connection, name: repo.clone(), api }))
    }

    /// Whether the host says that some repository has this name now.
    pub(crate) async fn is_present_name(&self, config: &Config, name: &RepoName) -> bool {
        let Ok(Some(remote)) = self.remote(config, name) else { return false };
        remote
            .api
            .repository()
            .await
            .is_ok_and(|found| remote.connection.name_of(&found.name) == *name)
    }

    /// For what can do without the host.
    pub(crate) fn api<'a>(
        &'a self,
        config: &'a Config,
        repo: &RepoName,
    ) -> Option<Box<dyn RepoApi + 'a>> {
        Some(self.remote(config, repo).ok()??.api)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connection(name: &str, prefix: Option<&str>, pattern: &str) -> Connection {
        let prefix = prefix.map(|prefix| prefix.parse().unwrap());
        let blank = Connection { name: name.to_owned(), prefix, ..Connection::default() };
        blank.with_repos([pattern].into_iter()).unwrap()
    }

    #[test]
    fn allowlists_overlap_unless_their_fixed_beginnings_differ() {
        for (one, other, expected) in [
            ("*", "acme/api", true),
            ("acme/*", "ACME/api", true),
            ("acme/a*", "acme/*i", true),
            ("acme/api", "acme/api-v2", false),
            ("acme/web-*", "acme/api-*", false),
        ] {
            assert_eq!(
                connection("a", None, one).may_overlap(&connection("b", None, other)),
                expected,
                "{one} {other}"
            );
        }
        assert!(!connection("a", None, "*").may_overlap(&connection("b", Some("eu"), "*")));
    }

    #[test]
    fn a_prefixed_name_belongs_to_that_connection_or_to_none() {
        let both = [connection("a", None, "*"), connection("b", Some("eu"), "acme/**")];
        let all = Connections(both.map(|one| (one.name.clone(), Ok(one))).into());
        let owner = |name: &str| all.of(&name.parse().unwrap()).map(|one| one.name.as_str());
        assert_eq!(
            ["acme/api", "EU/acme/platform/api", "eu/other/api"].map(owner),
            [Some("a"), Some("b"), None]
        );
    }
}
