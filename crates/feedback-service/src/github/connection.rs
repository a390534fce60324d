//! An organisation's connection to GitHub.

use feedback_core::{Globs, RepoName};
use feedback_github::{Credential, app};
use feedback_store::Tx;
use feedback_wire::{AllowedRepos, GithubCheck, GithubConnection, Missing, NewGithubConnection};
use serde::{Deserialize, Serialize};

use crate::audit::Audit;
use crate::config::Config;
use crate::connections::Connection;
use crate::jobs::Task;
use crate::{Admin, Error, Result, Service};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct GithubLink {
    pub webhook_secret: Option<String>,
    /// In lower case.
    pub repos: Globs,
    pub credential: Option<Credential>,
}

impl Connection for GithubLink {
    const HOST: &str = "github";
}

impl GithubLink {
    pub fn allows(&self, repo: &RepoName) -> bool {
        self.repos.matches(&repo.key())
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

    fn view(&self, org: &str) -> GithubConnection {
        GithubConnection {
            repos: self.repos.clone(),
            has_webhook_secret: self.webhook_secret.is_some(),
            has_token: matches!(self.credential, Some(Credential::Token(_))),
            app_id: if let Some(Credential::App { id, .. }) = self.credential {
                Some(id)
            } else {
                None
            },
            webhook_path: webhook_path(org),
        }
    }
}

pub(super) fn webhook_path(org: &str) -> String {
    format!("/webhooks/github/{org}")
}

impl Config {
    pub fn github(&self) -> Result<Option<&GithubLink>> {
        self.github.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    pub fn credential_for(&self, repo: &RepoName) -> Option<&Credential> {
        self.github().ok()?.filter(|link| link.allows(repo))?.credential.as_ref()
    }
}

impl Service {
    pub async fn github_connection(&self, admin: &Admin) -> Result<GithubConnection> {
        let (_, config) = self.read(&admin.org).await?;
        Ok(config.github()?.unwrap_or(&GithubLink::default()).view(&admin.org.name))
    }

    pub async fn connect_github(
        &self,
        admin: &Admin,
        request: NewGithubConnection,
    ) -> Result<GithubConnection> {
        let credential = match (request.token, request.app) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("app", "give a token or an App, not both"));
            }
            (Some(token), None)
                if token.trim().is_empty()
                    || !token.trim().bytes().all(|byte| byte.is_ascii_graphic()) =>
            {
                return Err(Error::invalid("token", "is not a GitHub token"));
            }
            (Some(token), None) => Some(Credential::Token(token.trim().to_owned())),
            (None, Some(given)) => {
                app::jwt(given.id, &given.private_key).map_err(|_| {
                    Error::invalid("app.private_key", "is not an RSA key in PEM form")
                })?;
                Some(Credential::App { id: given.id, private_key: given.private_key.into() })
            }
            (None, None) if request.webhook_secret.is_none() => {
                return Err(Error::invalid("webhook_secret", "give this, a token or an App"));
            }
            (None, None) => None,
        };
        let link = GithubLink {
            webhook_secret: request.webhook_secret.map(String::from),
            credential,
            ..GithubLink::default()
        };
        self.replace_link(admin, |_| link.with_repos(request.repos.patterns()).map(Some)).await
    }

    /// Changes the allowlist and keeps the secrets.
    pub async fn allow_repos(
        &self,
        admin: &Admin,
        request: AllowedRepos,
    ) -> Result<GithubConnection> {
        let existing = |config: &Config| {
            config.github()?.cloned().ok_or_else(|| Error::not_found("GitHub connection"))
        };
        self.replace_link(admin, |config| {
            existing(config)?.with_repos(request.repos.patterns()).map(Some)
        })
        .await
    }

    pub async fn disconnect_github(&self, admin: &Admin) -> Result<GithubConnection> {
        self.replace_link(admin, |_| Ok(None)).await
    }

    /// Asks GitHub whom the credential stands for, and names the events and permissions that it lacks.
    pub async fn check_github(&self, admin: &Admin) -> Result<GithubCheck> {
        let (_, config) = self.read(&admin.org).await?;
        let missing =
            |(add, until_then): (String, &str)| Missing { add, until_then: until_then.to_owned() };
        let Some(credential) = config.github()?.and_then(|link| link.credential.as_ref()) else {
            let loss = "nothing is published or polled, and trust rests on author_association";
            return Ok(GithubCheck {
                login: None,
                missing: vec![missing(("a token or an App".to_owned(), loss))],
            });
        };
        let identity = app::identity(&self.hosts.github, credential).await?;
        Ok(GithubCheck {
            login: Some(identity.login),
            missing: identity.missing.into_iter().map(missing).collect(),
        })
    }

    async fn replace_link(
        &self,
        admin: &Admin,
        make: impl FnOnce(&Config) -> Result<Option<GithubLink>>,
    ) -> Result<GithubConnection> {
        let (mut tx, config) = self.write(admin.org.id).await?;
        let view = self.save_link(&mut tx, &config, &admin.name, make(&config)?).await?;
        tx.commit().await?;
        Ok(view)
    }

    pub(super) async fn save_link(
        &self,
        tx: &mut Tx,
        config: &Config,
        actor: &str,
        link: Option<GithubLink>,
    ) -> Result<GithubConnection> {
        let org = tx.org().name.clone();
        self.store_connection(tx, link.as_ref()).await?;
        if link.as_ref().is_some_and(|link| link.credential.is_some()) {
            Task::Poll.enqueue(tx).await?;
        }
        let before = config.github().ok().flatten().map(|link| link.view(&org));
        let after = link.unwrap_or_default().view(&org);
        Audit::new("github.update", &org).before(before).after(&after).write(tx, actor).await?;
        Ok(after)
    }
}
