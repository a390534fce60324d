//! An issuer's published keys, and the tokens that it signs with them.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::{AlgorithmParameters, Jwk};
use jsonwebtoken::{DecodingKey, Validation};
use reqwest::{RequestBuilder, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{Error, Result};

const KEYS_KEPT_FOR: Duration = Duration::from_secs(3600);
/// So that tokens with made-up key ids cannot make us hammer the issuer.
const LEAST_BETWEEN_READS: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 1 << 20;

pub struct Issuer {
    url: String,
    // Made on first use, because reading the system's certificates is slow.
    http: OnceLock<reqwest::Result<reqwest::Client>>,
    published: Mutex<Option<(Instant, Result<Arc<Published>>)>>,
}

#[derive(Deserialize)]
pub(crate) struct Published {
    issuer: String,
    jwks_uri: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub userinfo_endpoint: Option<String>,
    #[serde(default)]
    pub scopes_supported: Vec<String>,
    #[serde(skip)]
    keys: Vec<Jwk>,
}

impl Issuer {
    /// Whoever could alter its replies could sign anything, so only a loopback address may do without TLS.
    pub fn new(url: &str) -> Result<Self> {
        let is_safe = |url: Url| {
            url.scheme() == "https"
                || matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
        };
        if !Url::parse(url).is_ok_and(is_safe) {
            return Err(Error::Invalid(format!("an issuer must be an https URL, not {url:?}")));
        }
        let url = url.trim_end_matches('/').to_owned();
        Ok(Self { url, http: OnceLock::new(), published: Mutex::default() })
    }

    /// Without a final slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Whether a token claims to be from here. That proves nothing.
    pub fn is_named_by(&self, token: &str) -> bool {
        let claims = jsonwebtoken::dangerous::insecure_decode::<Value>(token);
        claims.is_ok_and(|read| read.claims["iss"].as_str().is_some_and(|named| self.is(named)))
    }

    pub fn is(&self, url: &str) -> bool {
        url.trim_end_matches('/') == self.url
    }

    /// The claims of a token that it signed for one of these audiences, and that is in date.
    pub async fn verify(&self, token: &str, audiences: &[&str]) -> Result<Value> {
        let refused = |cause: jsonwebtoken::errors::Error| Error::Refused(cause.to_string());
        let header = jsonwebtoken::decode_header(token).map_err(refused)?;
        let fits = |key: &&Jwk| header.kid.is_none() || key.common.key_id == header.kid;
        let mut published = self.published(KEYS_KEPT_FOR).await?;
        if !published.keys.iter().any(|key| fits(&key)) {
            published = self.published(LEAST_BETWEEN_READS).await?;
        }
        let key = published.keys.iter().find(fits);
        let key = key.ok_or_else(|| Error::Refused("its issuer has no such key".to_owned()))?;

        // The library refuses an algorithm of another family than the key's.
        let mut checks = Validation::new(header.alg);
        checks.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        checks.set_issuer(&[&published.issuer]);
        checks.set_audience(audiences);
        checks.validate_nbf = true;
        let key = DecodingKey::from_jwk(key).map_err(refused)?;
        Ok(jsonwebtoken::decode(token, &key, &checks).map_err(refused)?.claims)
    }

    pub(crate) async fn endpoints(&self) -> Result<Arc<Published>> {
        self.published(KEYS_KEPT_FOR).await
    }

    async fn published(&self, oldest: Duration) -> Result<Arc<Published>> {
        let mut kept = self.published.lock().await;
        if let Some((at, read)) = &*kept
            && at.elapsed() < if read.is_ok() { oldest } else { LEAST_BETWEEN_READS }
        {
            return read.clone();
        }
        let read = self.discover().await.map(Arc::new);
        *kept = Some((Instant::now(), read.clone()));
        read
    }

    async fn discover(&self) -> Result<Published> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }
        let address = format!("{}/.well-known/openid-configuration", self.url);
        let mut published: Published = read(self.http()?.get(address)).await?;
        if !self.is(&published.issuer) {
            return Err(Error::Unavailable(format!("it calls itself {}", published.issuer)));
        }
        let set: KeySet = read(self.http()?.get(&published.jwks_uri)).await?;
        let keys = set.keys.into_iter().filter_map(|key| serde_json::from_value::<Jwk>(key).ok());
        // A published secret is no secret.
        published.keys =
            keys.filter(|key| !matches!(key.algorithm, AlgorithmParameters::OctetKey(_))).collect();
        Ok(published)
    }

    pub(crate) fn http(&self) -> Result<&reqwest::Client> {
        let build = || {
            let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
            builder.timeout(Duration::from_secs(10)).user_agent("review-feedback-loop").build()
        };
        self.http.get_or_init(build).as_ref().map_err(|cause| Error::Unavailable(cause.to_string()))
    }
}

pub(crate) async fn read<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let mut reply = request.header("accept", "application/json").send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await?.filter(|_| body.len() < MAX_REPLY_BYTES) {
        body.extend_from_slice(&chunk);
    }
    if !reply.status().is_success() {
        let said: Value = serde_json::from_slice(&body).unwrap_or_default();
        let code = said["error"].as_str().unwrap_or_default();
        return Err(Error::Unavailable(format!("{} {code:.100}", reply.status().as_u16())));
    }
    serde_json::from_slice(&body)
        .map_err(|_| Error::Unavailable("its reply cannot be read".to_owned()))
}
