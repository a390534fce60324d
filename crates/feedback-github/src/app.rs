//! GitHub Apps: registering one from a manifest, signing in as one, and checking what it may do.

use std::collections::BTreeMap;
use std::time::SystemTime;

use feedback_core::RepoName;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Credential, Error, Github, Result, User};

/// The events that the App subscribes to, and what is lost without each.
const EVENTS: [(&str, &str); 7] = [
    ("code_scanning_alert", "dismissed code scanning alerts arrive only by import"),
    ("issue_comment", "commands in the conversation arrive only by polling"),
    ("pull_request_review", "review bodies arrive only by polling"),
    ("pull_request_review_comment", "inline replies arrive only by polling"),
    ("pull_request_review_thread", "resolved threads arrive only by polling"),
    ("pull_request", "pushes and merges arrive only by polling"),
    ("repository", "a rename is noticed only with the next delivery"),
];

const PERMISSIONS: [(&str, &str, &str); 6] = [
    ("security_events", "read", "the code_scanning_alert event cannot be subscribed to"),
    ("metadata", "read", "nobody's write access can be checked"),
    ("issues", "read", "the issue_comment event cannot be subscribed to"),
    ("pull_requests", "write", "no report, inline comment or answer is posted"),
    ("contents", "read", "changes between heads and file contexts cannot be read"),
    ("statuses", "write", "the gate is not set as a commit status"),
];

pub fn manifest(name: &str, homepage: &str, webhook_url: &str, redirect_url: &str) -> Value {
    json!({
        "name": name,
        "url": homepage,
        "hook_attributes": { "url": webhook_url },
        "redirect_url": redirect_url,
        "public": false,
        "default_events": EVENTS.map(|(event, _)| event),
        "default_permissions": PERMISSIONS.iter().map(|(name, level, _)| (name, level)).collect::<BTreeMap<_, _>>(),
    })
}

/// A new App, with its secrets.
#[derive(Deserialize)]
pub struct Registered {
    pub id: u64,
    pub slug: String,
    pub html_url: String,
    pub pem: String,
    pub webhook_secret: Option<String>,
}

/// Trades the code that the manifest flow ends with.
pub async fn register(github: &Github, code: &str) -> Result<Registered> {
    github
        .send(None, Method::POST, github.url(["app-manifests", code, "conversions"]), None)
        .await?
        .json()
}

/// Whom a credential stands for, and what it lacks.
#[derive(Debug, Clone, PartialEq)]
pub struct Identity {
    pub login: String,
    /// What to add, and what is lost until then.
    pub missing: Vec<(String, &'static str)>,
}

pub async fn identity(github: &Github, credential: &Credential) -> Result<Identity> {
    #[derive(Deserialize)]
    struct App {
        slug: String,
        events: Vec<String>,
        permissions: BTreeMap<String, String>,
    }
    let app: App = match credential {
        Credential::App { id, private_key } => github
            .send(Some(&jwt(*id, private_key)?), Method::GET, github.url(["app"]), None)
            .await?
            .json()?,
        Credential::Token(token) => {
            let login =
                match github.send(Some(token), Method::GET, github.url(["user"]), None).await {
                    // A workflow's own token is not a user's.
                    Err(Error::Denied(why)) if why.starts_with("403") => {
                        "github-actions[bot]".to_owned()
                    }
                    reply => reply?.json::<User>()?.login,
                };
            return Ok(Identity { login, missing: Vec::new() });
        }
    };
    let events = EVENTS.iter().filter(|(event, _)| !app.events.iter().any(|has| has == event));
    let permissions = PERMISSIONS.iter().filter(|(name, level, _)| {
        app.permissions.get(*name).is_none_or(|has| has == "read" && *level == "write")
    });
    let missing = (events.map(|(event, loss)| (format!("event {event}"), *loss))).chain(
        permissions.map(|(name, level, loss)| (format!("permission {name}: {level}"), *loss)),
    );
    Ok(Identity { login: format!("{}[bot]", app.slug), missing: missing.collect() })
}

pub(crate) async fn installation_token(
    github: &Github,
    id: u64,
    private_key: &str,
    repo: &RepoName,
) -> Result<String> {
    #[derive(Deserialize)]
    struct Installation {
        id: u64,
    }
    #[derive(Deserialize)]
    struct Access {
        token: String,
    }
    let jwt = jwt(id, private_key)?;
    let url = github.url(["repos"].into_iter().chain(repo.splitn(2, '/')).chain(["installation"]));
    let installation: Installation = match github.send(Some(&jwt), Method::GET, url, None).await {
        Err(Error::NotFound) => {
            return Err(Error::Denied(format!("the App is not installed on {repo}")));
        }
        reply => reply?.json()?,
    };
    let url = github.url(["app", "installations", &installation.id.to_string(), "access_tokens"]);
    Ok(github.send(Some(&jwt), Method::POST, url, None).await?.json::<Access>()?.token)
}

/// Also the way to tell whether `private_key` is one.
pub fn jwt(id: u64, private_key: &str) -> Result<String> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    // Dated a minute back, in case GitHub's clock is behind ours.
    let claims = json!({ "iss": id.to_string(), "iat": now - 60, "exp": now + 480 });
    EncodingKey::from_rsa_pem(private_key.as_bytes())
        .and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key))
        .map_err(|_| Error::Denied("the private key is not an RSA key in PEM form".to_owned()))
}
