//! Making a call as a credential: App tokens, and keeping within the quota.

use std::time::{Duration, Instant};

use feedback_core::{Digest, RepoName};
use feedback_host::http::{Client, Method, Quota, Reply, Url};
use feedback_host::{Credential, Error, Host, Result};
use quick_cache::sync::Cache;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::app;

/// An installation's token lasts an hour.
const TOKEN_LIFE: Duration = Duration::from_mins(55);
/// One part in this many of a quota is kept for publishing and for checking access.
const RESERVE: u64 = 5;

/// A credential and, for an App, the owner that installed it. Each has a quota of its own.
type Account = (Digest, String);

/// One GitHub: github.com, or an Enterprise Server.
///
/// Requests name no version of the API, so they get one that the server still supports.
pub struct Github {
    pub(crate) http: Client,
    installation_tokens: Cache<Account, (Instant, String)>,
    limited_until: Cache<Account, Instant>,
    quotas: Cache<Account, Quota>,
    logins: Cache<Digest, String>,
}

fn digest(credential: &Credential) -> Digest {
    let (Credential::Token(secret) | Credential::App { private_key: secret, .. }) = credential;
    Digest::of("credential", [secret])
}

fn account(credential: &Credential, repo: &RepoName) -> Account {
    let owner = repo.split('/').next().filter(|_| matches!(credential, Credential::App { .. }));
    (digest(credential), owner.unwrap_or_default().to_ascii_lowercase())
}

impl Github {
    /// `base` is [`PUBLIC_API`](crate::PUBLIC_API), or an Enterprise Server's `https://HOST/api/v3`.
    pub fn new(base: &str) -> Result<Self> {
        Ok(Self {
            http: Client::new(base)?,
            installation_tokens: Cache::new(256),
            limited_until: Cache::new(256),
            quotas: Cache::new(256),
            logins: Cache::new(256),
        })
    }

    /// The site that the API belongs to.
    pub(crate) fn web_url(&self) -> String {
        let base = self.http.url([]);
        let origin = base.origin().ascii_serialization();
        if base.path().len() > 1 { origin } else { origin.replacen("://api.", "://", 1) }
    }

    pub(crate) fn oauth_url(&self, step: &str) -> Url {
        let url = format!("{}/login/oauth/{step}", self.web_url());
        url.parse().expect("an origin and a plain path")
    }

    /// An Enterprise Server's is beside its `/api/v3`, not under it.
    pub(crate) fn graphql_url(&self) -> Url {
        let mut url = self.http.url([]);
        url.set_path(&format!(
            "{}/graphql",
            url.path().trim_end_matches('/').trim_end_matches("/v3")
        ));
        url
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, bearer: &str, path: &[&str]) -> Result<T> {
        self.http
            .send(Some(bearer), Method::GET, self.http.url(path.iter().copied()), None)
            .await?
            .json()
    }

    /// Calls as the credential, on behalf of a repository.
    pub(crate) async fn call(
        &self,
        credential: &Credential,
        repo: &RepoName,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let account = account(credential, repo);
        let until = self.limited_until.get(&account);
        if let Some(wait) = until.and_then(|until| until.checked_duration_since(Instant::now())) {
            return Err(Error::RateLimited(wait));
        }
        // GraphQL has a quota of its own, which publishing does not use.
        let is_rest = url != self.graphql_url();
        let send = async {
            self.http.send(Some(&self.token(credential, repo).await?), method, url, body).await
        };
        let outcome = send.await;
        match &outcome {
            Ok(Reply { quota: Some(quota), .. }) if is_rest => self.quotas.insert(account, *quota),
            Err(Error::RateLimited(wait)) if is_rest => {
                self.limited_until.insert(account, Instant::now() + *wait)
            }
            Err(Error::Denied(_)) => drop(self.installation_tokens.remove(&account)),
            _ => {}
        }
        outcome
    }

    pub(crate) fn spare_quota(&self, credential: &Credential, repo: &RepoName) -> Result<()> {
        let quota = self.quotas.get(&account(credential, repo));
        let low = quota.filter(|quota| quota.remaining < quota.limit / RESERVE);
        low.and_then(|quota| quota.wait()).map_or(Ok(()), |wait| Err(Error::RateLimited(wait)))
    }

    pub(crate) async fn own_login(&self, credential: &Credential) -> Result<String> {
        let ask = async { Ok(self.identity(credential).await?.login) };
        self.logins.get_or_insert_async(&digest(credential), ask).await
    }

    async fn token(&self, credential: &Credential, repo: &RepoName) -> Result<String> {
        let (id, private_key) = match credential {
            Credential::Token(token) => return Ok(token.clone()),
            Credential::App { id, private_key } => (*id, private_key),
        };
        let account = account(credential, repo);
        let known = self.installation_tokens.get(&account);
        if let Some((_, token)) = known.filter(|(made, _)| made.elapsed() < TOKEN_LIFE) {
            return Ok(token);
        }
        let token = app::installation_token(self, id, private_key, repo).await?;
        self.installation_tokens.insert(account, (Instant::now(), token.clone()));
        Ok(token)
    }
}
