//! Requests: authentication, conditional reads, pagination and rate limits.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use feedback_core::{Digest, RepoName};
use quick_cache::sync::Cache;
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result, app};

const CACHED_REPLY_BYTES: u64 = 8 << 20;
/// An installation's token lasts an hour.
const TOKEN_LIFE: Duration = Duration::from_secs(50 * 60);

/// How we prove who we are. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Credential {
    Token(String),
    App { id: u64, private_key: String },
}

impl Credential {
    fn digest(&self) -> Digest {
        let (Self::Token(secret) | Self::App { private_key: secret, .. }) = self;
        Digest::of("credential", [secret])
    }
}

/// One GitHub: github.com, or an Enterprise Server.
pub struct Github {
    base: Url,
    // Made on first use, because reading the system's certificates is slow.
    http: OnceLock<reqwest::Result<reqwest::Client>>,
    /// A 304 spends no quota.
    replies: Cache<Url, Arc<Reply>, ByLength>,
    installation_tokens: Cache<(Digest, RepoName), (Instant, String)>,
    limited_until: Cache<(Digest, String), Instant>,
    pub(crate) logins: Cache<Digest, String>,
}

pub(crate) struct Reply {
    etag: Option<String>,
    pub next: Option<Url>,
    body: String,
}

#[derive(Clone)]
struct ByLength;

impl quick_cache::Weighter<Url, Arc<Reply>> for ByLength {
    fn weight(&self, _: &Url, reply: &Arc<Reply>) -> u64 {
        reply.body.len() as u64 + 256
    }
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|error| {
            Error::Unavailable(format!("its reply cannot be read at column {}", error.column()))
        })
    }
}

impl Github {
    pub const PUBLIC_API: &str = "https://api.github.com";

    /// `base` is [`PUBLIC_API`](Self::PUBLIC_API), or an Enterprise Server's `https://HOST/api/v3`.
    pub fn new(base: &str) -> Result<Self> {
        let base = Url::parse(base).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        Ok(Self {
            base: base.ok_or_else(|| {
                Error::Rejected("the API's address must be an http or https URL".to_owned())
            })?,
            http: OnceLock::new(),
            replies: Cache::with_weighter(512, CACHED_REPLY_BYTES, ByLength),
            installation_tokens: Cache::new(1024),
            limited_until: Cache::new(256),
            logins: Cache::new(256),
        })
    }

    /// The site that the API belongs to.
    pub fn web_url(&self) -> String {
        let origin = self.base.origin().ascii_serialization();
        if self.base.path().len() > 1 { origin } else { origin.replacen("://api.", "://", 1) }
    }

    /// An Enterprise Server's is beside its `/api/v3`, not under it.
    pub(crate) fn graphql_url(&self) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!(
            "{}/graphql",
            self.base.path().trim_end_matches('/').trim_end_matches("/v3")
        ));
        url
    }

    /// Each segment is escaped, so that no name or hash can reach another route.
    pub(crate) fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(
                segments
                    .into_iter()
                    .map(|part| if part.trim_matches('.').is_empty() { "-" } else { part }),
            );
        }
        url
    }

    /// Calls as the credential, on behalf of a repository.
    pub(crate) async fn call(
        &self,
        credential: &Credential,
        repo: &RepoName,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Arc<Reply>> {
        // An App has a quota for each owner that installed it.
        let owner = matches!(credential, Credential::App { .. })
            .then(|| repo.key().split('/').next().map(str::to_owned));
        let quota = (credential.digest(), owner.flatten().unwrap_or_default());
        if let Some(wait) = self
            .limited_until
            .get(&quota)
            .and_then(|until| until.checked_duration_since(Instant::now()))
        {
            return Err(Error::RateLimited(wait));
        }
        let outcome = async {
            self.send(Some(&self.token(credential, repo).await?), method, url, body).await
        }
        .await;
        match &outcome {
            Err(Error::RateLimited(wait)) => {
                self.limited_until.insert(quota, Instant::now() + *wait)
            }
            Err(Error::Denied(_)) => {
                drop(self.installation_tokens.remove(&(credential.digest(), repo.clone())))
            }
            _ => {}
        }
        outcome
    }

    pub(crate) async fn own_login(&self, credential: &Credential) -> Result<String> {
        if let Some(login) = self.logins.get(&credential.digest()) {
            return Ok(login);
        }
        let login = app::identity(self, credential).await?.login;
        self.logins.insert(credential.digest(), login.clone());
        Ok(login)
    }

    async fn token(&self, credential: &Credential, repo: &RepoName) -> Result<String> {
        let (id, private_key) = match credential {
            Credential::Token(token) => return Ok(token.clone()),
            Credential::App { id, private_key } => (*id, private_key),
        };
        let key = (credential.digest(), repo.clone());
        if let Some((_, token)) =
            self.installation_tokens.get(&key).filter(|(made, _)| made.elapsed() < TOKEN_LIFE)
        {
            return Ok(token);
        }
        let token = app::installation_token(self, id, private_key, repo).await?;
        self.installation_tokens.insert(key, (Instant::now(), token.clone()));
        Ok(token)
    }

    pub(crate) async fn send(
        &self,
        bearer: Option<&str>,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Arc<Reply>> {
        let build = || {
            reqwest::Client::builder()
                .user_agent("review-feedback-loop")
                .timeout(Duration::from_secs(15))
                .build()
        };
        let http = self
            .http
            .get_or_init(build)
            .as_ref()
            .map_err(|error| Error::Unavailable(error.to_string()))?;
        let is_read = method == Method::GET;
        let known = self.replies.get(&url).filter(|_| is_read);
        let mut request = http
            .request(method, url.clone())
            .header(header::ACCEPT, "application/vnd.github+json")
            .header("X-GitHub-Api-Version", "2022-11-28");
        if let Some(bearer) = bearer {
            request = request.bearer_auth(bearer);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        if let Some(etag) = known.as_ref().and_then(|known| known.etag.as_ref()) {
            request = request.header(header::IF_NONE_MATCH, etag);
        }

        let response = request.send().await?;
        let status = response.status();
        let headers = response.headers().clone();
        let body = response.text().await?;
        if let Some(known) = known.filter(|_| status == StatusCode::NOT_MODIFIED) {
            return Ok(known);
        } else if !status.is_success() {
            return Err(Error::of_reply(status, &headers, &body));
        }
        let etag = headers.get(header::ETAG).and_then(|etag| etag.to_str().ok()).map(str::to_owned);
        let reply = Arc::new(Reply { etag, next: self.next_page(&headers), body });
        // A full last page is the same when another has appeared after it, and only its links tell.
        let may_gain_a_page = reply.next.is_none()
            && reply.json::<Vec<serde::de::IgnoredAny>>().is_ok_and(|items| items.len() >= 100);
        if is_read && reply.etag.is_some() && !may_gain_a_page {
            self.replies.insert(url, reply.clone());
        }
        Ok(reply)
    }

    /// The credential goes to no other host, whatever a link says.
    fn next_page(&self, headers: &HeaderMap) -> Option<Url> {
        let link = headers
            .get(header::LINK)?
            .to_str()
            .ok()?
            .split(',')
            .find(|link| link.contains("rel=\"next\""))?;
        Url::parse(link.split(['<', '>']).nth(1)?)
            .ok()
            .filter(|url| url.origin() == self.base.origin())
    }
}
