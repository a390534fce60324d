//! People, their sessions, and CI identities.

use chrono::{DateTime, Utc};
use feedback_core::identity::{Account, CiKind};
use feedback_core::lenient::present;
use feedback_core::{Link, Name, Prose, RepoName, Role};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Someone who has signed in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Person {
    pub id: String,
    pub name: String,
    /// What an admin gave them.
    pub role: Option<Role>,
    pub repos: Option<Vec<RepoName>>,
    pub maintains: Vec<RepoName>,
    /// What they have, with their groups and hosts too. Null if they are not let in.
    pub effective_role: Option<Role>,
    /// Their sign-ins, host accounts, and the tokens and names that an admin linked.
    pub accounts: Vec<Account>,
    pub removed: bool,
    pub created_at: DateTime<Utc>,
}

/// A field that is left out stays, and `null` clears one.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PersonPatch {
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub role: Option<Option<Role>>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub repos: Option<Option<Vec<RepoName>>>,
    pub maintains: Option<Vec<RepoName>>,
    /// Removing them ends their sessions and tokens.
    pub removed: Option<bool>,
}

/// What an admin says is a person's. Give one of the two.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonLink {
    /// The name on records that were imported, or written before people could sign in.
    pub actor: Option<Name>,
    pub token_id: Option<Name>,
}

/// A signed-in browser.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub id: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    /// Whether it is the one that asks.
    pub current: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCiTrust {
    pub kind: CiKind,
    pub repo: RepoName,
    /// The host's number for the repository. Unlike a name, it never passes to someone else.
    pub repository_id: u64,
    /// That of github.com or gitlab.com, unless given. The operator must have allowed it.
    pub issuer: Option<Link>,
    /// This server's address, unless given.
    pub audience: Option<Name>,
}

/// Lets one repository's CI jobs trade their identity tokens for analyzer tokens.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CiTrust {
    pub id: String,
    pub kind: CiKind,
    pub repo: RepoName,
    pub repository_id: String,
    pub issuer: String,
    pub audience: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CiExchange {
    /// It works once.
    pub id_token: Prose,
    /// `default`, unless given.
    pub org_id: Option<Name>,
}
