//! The verdict log.

use chrono::{DateTime, Utc};
use feedback_core::calibration::Exclusion;
use feedback_core::{
    FindingId, Name, Prose, ReasonCode, RepoName, RepoPath, Revocation, RuleId, Severity, Source,
    Verdict, Writer,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// A verdict on a finding, or on a rule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFeedback {
    pub verdict: Verdict,
    pub finding_id: Option<FindingId>,
    pub rule_id: Option<RuleId>,
    pub reason_code: Option<ReasonCode>,
    pub comment: Option<Prose>,
    /// Used when there is no finding to take it from.
    pub severity: Option<Severity>,
    pub repo: Option<RepoName>,
    pub path: Option<RepoPath>,
}

/// A record of the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FeedbackRecord {
    pub id: String,
    pub event_id: Option<String>,
    pub rule_id: Option<RuleId>,
    pub finding_id: Option<FindingId>,
    pub repo: Option<RepoName>,
    pub pr_number: Option<u32>,
    pub path: Option<RepoPath>,
    pub tool: Option<String>,
    pub verdict: Verdict,
    pub reason_code: Option<ReasonCode>,
    pub comment: Option<String>,
    pub redacted: bool,
    pub source: Source,
    pub backfilled: bool,
    pub trusted: bool,
    /// What was known of the writer.
    pub trust_basis: Writer,
    pub untrusted_reason: Option<String>,
    pub severity: Option<Severity>,
    pub actor: String,
    /// The person whom the actor is known to be.
    #[serde(default)]
    pub person_id: Option<String>,
    pub occurred_at: DateTime<Utc>,
    pub created_at: DateTime<Utc>,
    pub revoked: bool,
    pub revocation: Option<Revocation>,
    /// Why it cannot count toward calibration. With `unknown_severity` it counts in health only.
    pub not_calibrated_reason: Option<Exclusion>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FeedbackFilter {
    pub rule_id: Option<RuleId>,
    pub finding_id: Option<FindingId>,
    pub verdict: Option<Verdict>,
    pub source: Option<Source>,
    pub trusted: Option<bool>,
    pub repo: Option<RepoName>,
    pub actor: Option<Name>,
    /// Text to look for in the comment.
    pub q: Option<Name>,
    /// Occurred at or after.
    pub since: Option<DateTime<Utc>>,
    /// Occurred before.
    pub until: Option<DateTime<Utc>>,
}

/// Everything that one actor said in a period.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeActor {
    pub actor: Name,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    pub revoked: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportFormat {
    Csv,
    Jsonl,
}
