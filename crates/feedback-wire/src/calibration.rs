//! Rule health and the calibration block.

use chrono::{DateTime, Utc};
use feedback_core::calibration::{Cut, Entry};
use feedback_core::health::RuleHealth;
use feedback_core::{FeedbackPolicy, Name, RepoName, RuleId};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HealthFilter {
    pub repo: Option<RepoName>,
    pub tool: Option<Name>,
}

/// Every rule that is stored or has feedback, by id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub thresholds: FeedbackPolicy,
    pub items: Vec<RuleHealth>,
    /// Where the next page starts, if `limit` was given and there is more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RepoFilter {
    pub repo: Option<RepoName>,
}

/// The block as a reviewer would get it now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CalibrationBlock {
    pub text: Option<String>,
    pub snapshot_id: Option<String>,
    pub entries: Vec<Entry>,
    pub cut: Cut,
}

/// A block as it once was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    pub snapshot_id: String,
    pub created_at: DateTime<Utc>,
    pub entries: Vec<Entry>,
}

/// The rules whose entries differ between two snapshots.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SnapshotDiff {
    pub from: String,
    pub to: String,
    pub items: Vec<EntryChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EntryChange {
    pub rule_id: RuleId,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}
