//! Signing a browser in: the code flow, with PKCE.

use std::collections::HashMap;
use std::str::FromStr;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::issuer::read;
use crate::{Error, Issuer, Result};

/// An issuer at which this server is a registered client. It has no `Debug`, so that it cannot reach a log.
pub struct Provider {
    pub name: String,
    pub issuer: Issuer,
    /// The code host whose user ids are its subjects, if it is one.
    pub host: Option<String>,
    client_id: String,
    client_secret: String,
    scopes: Option<String>,
    groups_claim: String,
}

/// The secrets of one sign-in, which the browser that began it must bring back.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    pub verifier: String,
    pub redirect_uri: String,
    nonce: String,
}

/// Whom a provider vouches for. It has no e-mail address, so that nothing can be linked by one.
#[derive(Debug)]
pub struct Identity {
    pub subject: String,
    pub username: Option<String>,
    pub groups: Vec<String>,
}

impl Attempt {
    pub fn new(redirect_uri: String) -> Self {
        let [state, verifier, nonce] = [(); 3].map(|()| hex::encode(rand::random::<[u8; 32]>()));
        Self { state, verifier, redirect_uri, nonce }
    }

    pub fn challenge(&self) -> String {
        URL_SAFE_NO_PAD.encode(digest(&SHA256, self.verifier.as_bytes()))
    }
}

/// From `name=…,issuer=…,client_id=…,client_secret=…`, and optionally `scopes`, `groups_claim` and `host`.
impl FromStr for Provider {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pairs = text.split(',').map(|pair| pair.trim().split_once('='));
        let mut fields: HashMap<&str, &str> = (pairs.collect::<Option<_>>())
            .ok_or_else(|| Error::Invalid("each part must be KEY=VALUE".to_owned()))?;
        let mut optional = |key| fields.remove(key).map(str::to_owned);
        let (host, scopes, claim) =
            (optional("host"), optional("scopes"), optional("groups_claim"));
        let mut required =
            |key| optional(key).ok_or_else(|| Error::Invalid(format!("{key} is missing")));
        let provider = Self {
            name: required("name")?,
            issuer: Issuer::new(&required("issuer")?)?,
            client_id: required("client_id")?,
            client_secret: required("client_secret")?,
            groups_claim: claim.unwrap_or_else(|| "groups".to_owned()),
            host,
            scopes,
        };
        let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        match fields.into_keys().next() {
            Some(unknown) => Err(Error::Invalid(format!("{unknown} is not one of its keys"))),
            None if provider.name.is_empty() || !provider.name.bytes().all(is_plain) => {
                Err(Error::Invalid("a name may hold only a-z, 0-9 and -".to_owned()))
            }
            None => Ok(provider),
        }
    }
}

impl Provider {
    pub async fn sign_in_url(&self, attempt: &Attempt) -> Result<String> {
        let published = self.issuer.endpoints().await?;
        // Some providers refuse a scope that they do not know.
        let offered = ["profile", "groups"].into_iter();
        let offered =
            offered.filter(|scope| published.scopes_supported.iter().any(|one| one == scope));
        let usual = Vec::from_iter(["openid"].into_iter().chain(offered)).join(" ");
        let mut url = endpoint(published.authorization_endpoint.as_deref())?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", &attempt.redirect_uri),
            ("scope", self.scopes.as_ref().unwrap_or(&usual)),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &attempt.challenge()),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    /// Trades the code that the browser brought back.
    pub async fn signed_in(&self, attempt: &Attempt, code: &str) -> Result<Identity> {
        #[derive(Deserialize)]
        struct Tokens {
            id_token: String,
            access_token: Option<String>,
        }
        let (published, http) = (self.issuer.endpoints().await?, self.issuer.http()?);
        let [id, secret] = [&self.client_id, &self.client_secret]
            .map(|text| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes())));
        let request = http.post(endpoint(published.token_endpoint.as_deref())?).form(&[
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &attempt.redirect_uri),
            ("code_verifier", &attempt.verifier),
        ]);
        let tokens: Tokens = read(request.basic_auth(id, Some(secret))).await?;
        let claims = self.issuer.verify(&tokens.id_token, &[&self.client_id]).await?;
        if claims["nonce"] != attempt.nonce {
            return Err(Error::Refused("it is from another sign-in".to_owned()));
        } else if claims.get("azp").is_some_and(|party| *party != self.client_id) {
            return Err(Error::Refused("it was given to another client".to_owned()));
        }

        // Some providers name groups only here.
        let mut info = Value::Null;
        if let Some((url, token)) = published.userinfo_endpoint.as_ref().zip(tokens.access_token) {
            info = read(http.get(url).bearer_auth(token)).await?;
            if info["sub"] != claims["sub"] {
                return Err(Error::Refused("the provider describes someone else".to_owned()));
            }
        }
        let claim = |name: &str| claims.get(name).or_else(|| info.get(name));
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let groups = claim(&self.groups_claim).map_or(&[][..], |groups| {
            groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice)
        });
        Ok(Identity {
            subject: text(&claims["sub"])
                .ok_or_else(|| Error::Refused("it has no subject".to_owned()))?,
            username: ["preferred_username", "nickname", "name"]
                .into_iter()
                .find_map(|name| text(claim(name)?)),
            groups: groups.iter().filter_map(text).collect(),
        })
    }
}

fn endpoint(url: Option<&str>) -> Result<Url> {
    let url = url.and_then(|url| Url::parse(url).ok());
    url.ok_or_else(|| Error::Unavailable("it offers no sign-in".to_owned()))
}
