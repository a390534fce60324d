//! Making, changing and checking a connection, and keeping its last failures.

use std::time::Duration;

use feedback_core::RepoName;
use feedback_host::{Credential, Host};
use feedback_store::{FailureRecord, Org, Reader, Tx};
use feedback_wire::{
    self as wire, ConnectionFailure, ConnectionFields, CredentialCheck, List, Missing,
};

use super::Connection;
use crate::Actor;
use crate::audit::Audit;
use crate::config::Config;
use crate::runtime::Task;
use crate::secrets::SLACK;
use crate::{Admin, Error, Hosts, Result, now};

/// Anyone can send a wrong signature, so the same failure is written no more often than this.
const NOTE_EVERY: Duration = Duration::from_secs(10);

const WORKING_CREDENTIAL: &str = "a credential that the host accepts";

#[derive(Debug, Clone, Copy)]
pub(super) enum Activity {
    Polling,
    Publishing,
    Signature,
}

pub(super) fn webhook_path(connection: &str, org: &str) -> String {
    format!("/webhooks/{connection}/{org}")
}

impl Connection {
    fn named(name: &str) -> Self {
        Self { name: name.to_owned(), host: name.to_owned(), ..Self::default() }
    }

    /// With the fields that are given.
    fn changed(self, fields: ConnectionFields) -> Result<Self> {
        let oauth_client = fields.app.as_ref().and_then(|app| {
            Some((app.client_id.as_ref()?.to_string(), app.client_secret.as_ref()?.to_string()))
        });
        let credential = match (fields.token.as_deref().map(str::trim), fields.app) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("app", "give a token or an App, not both"));
            }
            (Some(token), None)
                if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) =>
            {
                return Err(Error::invalid("token", "is not a token"));
            }
            (Some(token), None) => Some(Credential::Token(token.to_owned())),
            (None, app) => {
                app.map(|app| Credential::App { id: app.id, private_key: app.private_key.into() })
            }
        };
        // A stored secret is sent to no host but the one that it was given for.
        let host = fields.host.map_or_else(|| self.host.clone(), String::from);
        let kept = if host == self.host { self.clone() } else { Self::named(&self.name) };
        let prefix = fields.prefix.map(|prefix| prefix.to_lowercase().parse().unwrap_or(prefix));
        // Without a dot it could be an owner's name, and take over another connection's repositories.
        if prefix.as_ref().is_some_and(|prefix| prefix.contains('/') || !prefix.contains('.')) {
            return Err(Error::invalid(
                "prefix",
                "must be like a host's name, with a dot and no slash",
            ));
        }
        let is_no_path = |pattern: &&str| {
            pattern.contains(char::is_whitespace)
                || !(pattern.contains('/') || pattern.contains("**") || *pattern == "*")
        };
        if let Some(wrong) = fields.repos.iter().flat_map(|repos| repos.patterns()).find(is_no_path)
        {
            return Err(Error::invalid(
                "repos",
                format!("{wrong:?} is not one pattern like acme/api or acme/*"),
            ));
        }
        let connection = Self {
            host,
            prefix: prefix.or(self.prefix),
            webhook_secret: fields.webhook_secret.map(String::from).or(kept.webhook_secret),
            oauth_client: oauth_client.or(kept.oauth_client.filter(|_| credential.is_none())),
            credential: credential.or(kept.credential),
            ..kept
        };
        connection.with_repos(fields.repos.as_ref().unwrap_or(&self.repos).patterns())
    }

    fn view(&self, org: &str, failures: &[FailureRecord]) -> wire::Connection {
        let own = failures.iter().filter(|failure| failure.connection == self.name).cloned();
        wire::Connection {
            name: self.name.clone(),
            host: self.host.clone(),
            repos: self.repos.clone(),
            prefix: self.prefix.clone(),
            has_webhook_secret: self.webhook_secret.is_some(),
            has_token: matches!(self.credential, Some(Credential::Token(_))),
            app_id: if let Some(Credential::App { id, .. }) = self.credential {
                Some(id)
            } else {
                None
            },
            webhook_path: webhook_path(&self.name, org),
            failures: own
                .map(|FailureRecord { activity, at, detail, .. }| ConnectionFailure {
                    activity,
                    at,
                    detail,
                })
                .collect(),
            check: None,
        }
    }
}

impl Hosts {
    /// The names of the hosts that can be connected to.
    pub fn code_hosts(&self, _: &Admin) -> Vec<String> {
        self.resources.options.code_hosts.keys().cloned().collect()
    }

    pub async fn connections(&self, admin: &Admin) -> Result<List<wire::Connection>> {
        let (reader, config) = self.resources.read(&admin.org).await?;
        let (org, failures) = (&admin.org.name, reader.connection_failures().await?);
        let view = |(name, opened): (&String, &Result<Connection>)| match opened {
            Ok(connection) => connection.view(org, &failures),
            Err(error) => {
                let failure = ConnectionFailure {
                    activity: "key".to_owned(),
                    at: now(),
                    detail: error.to_string(),
                };
                wire::Connection {
                    failures: vec![failure],
                    ..Connection::named(name).view(org, &[])
                }
            }
        };
        Ok(List { items: config.connections.0.iter().map(view).collect(), next_cursor: None })
    }

    /// One that was never made has no secrets and allows nothing.
    pub async fn connection(&self, admin: &Admin, name: &str) -> Result<wire::Connection> {
        let (reader, config) = self.resources.read(&admin.org).await?;
        let connection =
            config.connections.get(name)?.cloned().unwrap_or_else(|| Connection::named(name));
        Ok(connection.view(&admin.org.name, &reader.connection_failures().await?))
    }

    /// Makes it, or replaces it whole.
    pub async fn connect(
        &self,
        admin: &Admin,
        name: &str,
        fields: ConnectionFields,
    ) -> Result<wire::Connection> {
        let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if !is_plain || !(1..=40).contains(&name.len()) || name == SLACK {
            return Err(Error::invalid(
                "name",
                "must be up to 40 small letters, digits and hyphens, and not slack",
            ));
        } else if fields.repos.is_none() {
            return Err(Error::invalid("repos", "is missing"));
        }
        self.save_and_check(admin, |_| Connection::named(name).changed(fields)).await
    }

    /// Changes what is given, and keeps the rest.
    pub async fn change_connection(
        &self,
        admin: &Admin,
        name: &str,
        fields: ConnectionFields,
    ) -> Result<wire::Connection> {
        self.save_and_check(admin, |config| {
            config
                .connections
                .get(name)?
                .ok_or_else(|| Error::not_found("connection"))?
                .clone()
                .changed(fields)
        })
        .await
    }

    pub async fn disconnect(&self, admin: &Admin, name: &str) -> Result<wire::Connection> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        if config.connections.0.contains_key(name) {
            self.save_connection(&mut tx, &config, &admin.actor, name, None).await?;
            tx.commit().await?;
        }
        Ok(Connection::named(name).view(&admin.org.name, &[]))
    }

    /// Tries the credential on an allowed repository, and names what it lacks.
    pub async fn check_connection(&self, admin: &Admin, name: &str) -> Result<CredentialCheck> {
        let (reader, config) = self.resources.read(&admin.org).await?;
        self.check(&reader, config.connections.get(name)?.unwrap_or(&Connection::named(name))).await
    }

    async fn check(&self, reader: &Reader, connection: &Connection) -> Result<CredentialCheck> {
        let Some(credential) = &connection.credential else {
            return Ok(lacking(
                "a token or an App",
                "nothing is published or polled, and trust rests on author_association",
            ));
        };
        let host = self.resources.code_host(&connection.host)?;
        let repo = allowed_path(reader, connection, host, credential).await?;
        let check = match feedback_host::check(host, credential, repo).await {
            Err(error) if error.is_refusal() => {
                return Ok(lacking(WORKING_CREDENTIAL, &error.to_string()));
            }
            check => check?,
        };
        let missing = |one: feedback_host::Missing| Missing {
            add: one.add,
            until_then: one.until_then.to_owned(),
        };
        Ok(CredentialCheck {
            login: Some(check.login),
            missing: check.missing.into_iter().map(missing).collect(),
        })
    }

    /// It is saved even if the host cannot be asked just now.
    async fn save_and_check(
        &self,
        admin: &Admin,
        make: impl FnOnce(&Config) -> Result<Connection>,
    ) -> Result<wire::Connection> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let connection = make(&config)?;
        let field = if let Some(Credential::App { .. }) = connection.credential {
            "app.private_key"
        } else {
            "token"
        };
        let accepted =
            self.resources.code_host(&connection.host)?.accept(connection.credential.as_ref());
        accepted.map_err(|cause| Error::invalid(field, cause))?;
        if connection.credential.is_none() && connection.webhook_secret.is_none() {
            return Err(Error::invalid("webhook_secret", "give this, a token or an App"));
        }
        self.save_connection(&mut tx, &config, &admin.actor, &connection.name, Some(&connection))
            .await?;
        tx.commit().await?;
        let check = self.check(&self.resources.store.read(&admin.org), &connection).await;
        let check = check.unwrap_or_else(|error| lacking(WORKING_CREDENTIAL, &error.detail));
        Ok(wire::Connection { check: Some(check), ..connection.view(&admin.org.name, &[]) })
    }

    pub(super) async fn save_connection(
        &self,
        tx: &mut Tx,
        config: &Config,
        actor: &Actor,
        name: &str,
        connection: Option<&Connection>,
    ) -> Result<()> {
        let mut others = config.connections.usable().filter(|other| other.name != name);
        if let Some(other) =
            others.find(|other| connection.is_some_and(|new| new.may_overlap(other)))
        {
            let how = "narrow one allowlist, or give one connection a prefix";
            return Err(Error::invalid(
                "repos",
                format!("could name a repository of {}; {how}", other.name),
            ));
        }
        self.resources.store_connection(tx, name, connection).await?;
        if connection.is_some_and(|connection| connection.credential.is_some()) {
            Task::Poll.enqueue(tx).await?;
        }
        let org = tx.org().name.clone();
        let before = config.connections.get(name).ok().flatten().map(|old| old.view(&org, &[]));
        let after = connection.unwrap_or(&Connection::named(name)).view(&org, &[]);
        let action =
            if name == super::DEFAULT_CONNECTION { "github.update" } else { "connection.update" };
        Audit::new(action, &org).before(before).after(&after).write(tx, actor).await
    }

    pub(super) async fn note_failure(
        &self,
        org: &Org,
        connection: &Connection,
        activity: Activity,
        detail: String,
    ) -> Result<()> {
        let activity = format!("{activity:?}").to_lowercase();
        let record =
            FailureRecord { connection: connection.name.clone(), activity, at: now(), detail };
        let is_repeat = |known: &FailureRecord| {
            known.at + NOTE_EVERY > record.at
                && FailureRecord { at: record.at, ..known.clone() } == record
        };
        if !self.resources.store.read(org).connection_failures().await?.iter().any(is_repeat) {
            let tx = self.resources.store.write(org.id).await?;
            tx.save_connection_failure(record).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}

fn lacking(add: &str, until_then: &str) -> CredentialCheck {
    CredentialCheck {
        login: None,
        missing: vec![Missing { add: add.to_owned(), until_then: until_then.to_owned() }],
    }
}

/// One that the allowlist names outright, or that the host lists, or that has had a run.
async fn allowed_path(
    reader: &Reader,
    connection: &Connection,
    host: &dyn Host,
    credential: &Credential,
) -> Result<Option<RepoName>> {
    if let Some(named) =
        connection.repos.patterns().find(|pattern| !pattern.contains(['*', '?', '[', '{']))
    {
        return Ok(named.parse().ok());
    }
    let known = reader.repos().await?.into_iter().filter_map(|repo| connection.path_of(&repo.name));
    let listed = host.repositories(credential).await.unwrap_or_default();
    Ok(listed.into_iter().chain(known).find(|path| connection.repos.matches(&path.key())))
}
