//! GitHub Apps: registering one from a manifest, signing in as one, and checking what it may do.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::SystemTime;

use async_trait::async_trait;
use feedback_core::RepoName;
use feedback_core::host::User;
use feedback_host::http::{Method, Url};
use feedback_host::{
    Apps, Check, Credential, Error, Missing, NewApp, RegisteredApp, Result, SignIn, found,
};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Github, model};

/// The events that the App subscribes to, and what is lost without each.
const EVENTS: [(&str, &str); 7] = [
    ("code_scanning_alert", "dismissed code scanning alerts arrive only by import"),
    ("issue_comment", "commands in the conversation arrive only by polling"),
    ("pull_request_review", "review bodies arrive only by polling"),
    ("pull_request_review_comment", "inline replies arrive only by polling"),
    ("pull_request_review_thread", "resolved threads arrive only by polling"),
    ("pull_request", "pushes and merges arrive only by polling"),
    ("repository", "a rename is noticed only later"),
];

const PERMISSIONS: [(&str, &str, &str); 6] = [
    ("security_events", "read", "the code_scanning_alert event cannot be subscribed to"),
    ("metadata", "read", "nobody's write access can be checked"),
    ("issues", "read", "the issue_comment event cannot be subscribed to"),
    ("pull_requests", "write", "no report, inline comment or answer is posted"),
    ("contents", "read", "changes between heads and file contexts cannot be read"),
    ("statuses", "write", "the gate is not set as a commit status"),
];

#[async_trait]
impl Apps for Github {
    fn form(&self, app: &NewApp<'_>) -> Result<(String, Value)> {
        let is_plain = |owner: &str| {
            owner.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        if !app.owner.is_none_or(is_plain) {
            return Err(Error::Invalid("is not the name of a GitHub organisation".to_owned()));
        }
        let permissions = BTreeMap::from_iter(PERMISSIONS.map(|(name, level, _)| (name, level)));
        let mut manifest = json!({
            "name": app.name,
            "url": app.homepage,
            "redirect_url": app.redirect_url,
            "callback_urls": [app.sign_in_url],
            "public": false,
            "default_permissions": permissions,
        });
        // GitHub refuses a webhook on localhost. Such a server polls.
        if !is_local(app.webhook_url) {
            manifest["hook_attributes"] = json!({ "url": app.webhook_url });
            manifest["default_events"] = json!(EVENTS.map(|(event, _)| event));
        }
        let owner = app.owner.map(|owner| format!("/organizations/{owner}")).unwrap_or_default();
        Ok((format!("{}{owner}/settings/apps/new?state={}", self.web_url(), app.state), manifest))
    }

    async fn register(&self, code: &str) -> Result<RegisteredApp> {
        #[derive(Deserialize)]
        struct App {
            id: u64,
            slug: String,
            html_url: String,
            pem: String,
            webhook_secret: Option<String>,
            client_id: Option<String>,
            client_secret: Option<String>,
        }
        let url = self.http.url(["app-manifests", code, "conversions"]);
        let app: App = self.http.send(None, Method::POST, url, None).await?.json()?;
        Ok(RegisteredApp {
            handle: app.slug,
            credential: Credential::App { id: app.id, private_key: app.pem },
            webhook_secret: app.webhook_secret,
            oauth_client: app.client_id.zip(app.client_secret),
            install_url: format!("{}/installations/new", app.html_url),
        })
    }

    fn sign_in_url(&self, request: &SignIn<'_>, state: &str, challenge: &str) -> String {
        let mut url = self.oauth_url("authorize");
        url.query_pairs_mut().extend_pairs([
            ("client_id", request.client_id),
            ("redirect_uri", request.redirect_uri),
            ("state", state),
            ("code_challenge", challenge),
            ("code_challenge_method", "S256"),
        ]);
        url.into()
    }

    async fn signed_in(&self, request: &SignIn<'_>, code: &str, verifier: &str) -> Result<User> {
        let body = json!({
            "client_id": request.client_id,
            "client_secret": request.client_secret,
            "redirect_uri": request.redirect_uri,
            "code": code,
            "code_verifier": verifier,
        });
        let reply = self.http.send(None, Method::POST, self.oauth_url("access_token"), Some(&body));
        // It answers as a form would, and a refusal comes with the status 200.
        let reply = BTreeMap::<String, String>::from_iter(
            form_urlencoded::parse(reply.await?.bytes()).into_owned(),
        );
        let refusal = || Error::Denied(reply.get("error").cloned().unwrap_or_default());
        let user = self.get(reply.get("access_token").ok_or_else(refusal)?, &["user"]).await?;
        model::user(Some(user)).ok_or_else(|| Error::Denied("the account is deleted".to_owned()))
    }
}

fn is_local(url: &str) -> bool {
    let host =
        Url::parse(url).ok().and_then(|url| Some(url.host_str()?.to_owned())).unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.rsplit('.').next() == Some("localhost")
        || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

pub async fn identity(github: &Github, id: u64, private_key: &str) -> Result<Check> {
    #[derive(Deserialize)]
    struct App {
        slug: String,
        events: Vec<String>,
        permissions: BTreeMap<String, String>,
    }
    let app: App = github.get(&jwt(id, private_key)?, &["app"]).await?;
    let events = EVENTS.iter().filter(|(event, _)| !app.events.iter().any(|has| has == event));
    let permissions = PERMISSIONS.iter().filter(|(name, level, _)| {
        app.permissions.get(*name).is_none_or(|has| has == "read" && *level == "write")
    });
    let missing = (events.map(|(event, loss)| (format!("event {event}"), *loss)))
        .chain(
            permissions.map(|(name, level, loss)| (format!("permission {name}: {level}"), *loss)),
        )
        .map(|(add, until_then)| Missing { add, until_then });
    Ok(Check { login: format!("{}[bot]", app.slug), missing: missing.collect() })
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
}

impl Installation {
    async fn token(&self, github: &Github, jwt: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Access {
            token: String,
        }
        let url = github.http.url(["app", "installations", &self.id.to_string(), "access_tokens"]);
        Ok(github.http.send(Some(jwt), Method::POST, url, None).await?.json::<Access>()?.token)
    }
}

pub async fn installation_token(
    github: &Github,
    id: u64,
    private_key: &str,
    repo: &RepoName,
) -> Result<String> {
    let (jwt, (owner, name)) = (jwt(id, private_key)?, repo.split_once('/').unwrap_or_default());
    let installation =
        found(github.get::<Installation>(&jwt, &["repos", owner, name, "installation"]).await)?;
    let installation =
        installation.ok_or_else(|| Error::Denied(format!("the App is not installed on {repo}")))?;
    installation.token(github, &jwt).await
}

/// `None` if it is installed nowhere.
pub async fn any_installation_token(
    github: &Github,
    id: u64,
    private_key: &str,
) -> Result<Option<String>> {
    let jwt = jwt(id, private_key)?;
    match github.get::<Vec<Installation>>(&jwt, &["app", "installations"]).await?.first() {
        Some(installation) => installation.token(github, &jwt).await.map(Some),
        None => Ok(None),
    }
}

/// Also the way to tell whether `private_key` is one.
pub fn jwt(id: u64, private_key: &str) -> Result<String> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    // Dated a minute back, in case GitHub's clock is behind ours.
    let claims = json!({ "iss": id.to_string(), "iat": now - 60, "exp": now + 480 });
    EncodingKey::from_rsa_pem(private_key.as_bytes())
        .and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key))
        .map_err(|_| Error::Invalid("the private key is not an RSA key in PEM form".to_owned()))
}
