//! Connections to code hosts, their deliveries, and publishing.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use feedback_core::comments::DeliveryStatus;
use feedback_core::report::Publication;
use feedback_core::{FindingId, Globs, Name, Prose};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// A connection, or the parts of one to change. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionFields {
    /// One of the server's code hosts. By default, the one with the connection's name.
    pub host: Option<Name>,
    /// The repositories to listen to and publish on, such as `acme/*`. A new connection needs it.
    pub repos: Option<Globs>,
    /// Put before its repositories' names, to tell them from another host's: `PREFIX/acme/api`.
    pub prefix: Option<Name>,
    /// Leave it out if the host cannot reach the server.
    pub webhook_secret: Option<Name>,
    pub token: Option<Prose>,
    pub app: Option<GithubApp>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GithubApp {
    pub id: u64,
    /// The content of the `.pem` file.
    pub private_key: Prose,
    /// With `client_secret`, it lets people sign in through the App.
    pub client_id: Option<Name>,
    pub client_secret: Option<Name>,
}

/// A connection, without its secrets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Connection {
    pub name: String,
    pub host: String,
    pub repos: Globs,
    pub prefix: Option<Name>,
    pub has_webhook_secret: bool,
    pub has_token: bool,
    pub app_id: Option<u64>,
    pub webhook_path: String,
    /// The last failure of each activity since the connection was saved.
    pub failures: Vec<ConnectionFailure>,
    /// What the host said of the credential. Only in the reply to a change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<CredentialCheck>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConnectionFailure {
    /// `polling`, `publishing`, `signature`, or `key` if its secrets cannot be decrypted.
    pub activity: String,
    pub at: DateTime<Utc>,
    pub detail: String,
}

/// What the host says of a credential.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CredentialCheck {
    /// Whom comments are posted as; null with no credential that works.
    pub login: Option<String>,
    pub missing: Vec<Missing>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Missing {
    pub add: String,
    pub until_then: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAppRegistration {
    /// The address at which GitHub and your browser reach this server.
    pub public_url: Name,
    /// The GitHub organisation to own the App. Your own account, unless given.
    pub owner: Option<Name>,
    pub name: Option<Name>,
}

/// A browser posts `manifest` to `action`. The page at `start_url` does that.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AppRegistration {
    pub start_url: String,
    pub action: String,
    pub manifest: serde_json::Value,
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RegistrationStep {
    pub state: String,
    pub code: Option<Name>,
}

/// A delivery, and what became of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    pub id: String,
    pub connection: String,
    /// The host's own id for it.
    pub guid: String,
    pub event: String,
    pub repo: Option<String>,
    pub received_at: DateTime<Utc>,
    #[serde(rename = "fate")]
    pub status: DeliveryStatus,
    pub detail: String,
}

/// Work that is waiting, running, or being tried again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub key: String,
    /// What it does, in words.
    #[serde(default)]
    pub about: String,
    pub run_at: DateTime<Utc>,
    pub attempts: u32,
    pub last_error: Option<String>,
}

/// What a CI job should post, if it is to post with its own token.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunPublication {
    /// Null for a run that publishes nothing.
    pub publication: Option<Publication>,
    /// The server has a credential for this repository and publishes by itself.
    pub published_by_server: bool,
}

/// The comments that a CI job posted, so that replies and reactions find their findings.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PostedComments {
    pub report_id: Option<i64>,
    #[serde(default)]
    pub inline_ids: BTreeMap<FindingId, i64>,
}
