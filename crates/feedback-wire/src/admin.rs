//! Tokens, the audit log and upkeep.

use chrono::{DateTime, Utc};
use feedback_core::{FindingId, Name, RepoName, RepoPath, Role, RuleId, Severity};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

/// Whom the server takes the caller for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Me {
    pub org_id: String,
    pub name: String,
    pub role: Role,
    pub repos: Option<Vec<RepoName>>,
    /// Null for a token that is nobody's own.
    #[serde(default)]
    pub person_id: Option<String>,
    /// Where they may decide proposals and guidance without being an admin.
    #[serde(default)]
    pub maintains: Vec<RepoName>,
}

impl Me {
    /// Whether they may decide proposals and guidance for these repositories. None means all of them.
    pub fn may_decide(&self, repos: &[RepoName]) -> bool {
        self.role == Role::Admin
            || (!repos.is_empty() && repos.iter().all(|repo| self.maintains.contains(repo)))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// The actor of whatever the token does.
    pub name: Name,
    pub role: Role,
    /// Limits it to these repositories. An admin token cannot be limited.
    pub repos: Option<Vec<RepoName>>,
    pub expires_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub repos: Option<Vec<RepoName>>,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub revoked_at: Option<DateTime<Utc>>,
    /// Whose it is.
    #[serde(default)]
    pub person_id: Option<String>,
    /// The secret, in the reply that creates it and never again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    pub action: Option<Name>,
    pub actor: Option<Name>,
    pub target: Option<RuleId>,
    /// Text to look for in the action, actor, target and change.
    pub q: Option<Name>,
    /// What one person did, under any of their accounts.
    pub person_id: Option<Name>,
}

/// Something that someone changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditEvent {
    pub id: String,
    pub org_id: String,
    pub action: String,
    pub actor: String,
    /// The person whom the actor is known to be.
    #[serde(default)]
    pub person_id: Option<String>,
    pub timestamp: DateTime<Utc>,
    /// The id of what was changed.
    pub target: String,
    pub before: Value,
    pub after: Value,
    pub finding_id: Option<FindingId>,
    pub rule_id: Option<RuleId>,
    pub severity: Option<Severity>,
    pub repo: Option<RepoName>,
    pub path: Option<RepoPath>,
    pub feedback_id: Option<String>,
    pub note: Option<String>,
}

/// What retention removed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Purged {
    pub feedback: u64,
    pub outcomes: u64,
    pub findings: u64,
    pub runs: u64,
}
