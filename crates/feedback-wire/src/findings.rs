//! Findings and their triage.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use feedback_core::finding::{Certainty, Evolution, FindingStatus, Lapse, MuteReason, Twin};
use feedback_core::precedent::Explanation;
use feedback_core::{
    FindingId, Name, Prose, ReasonCode, Reference, RepoName, RepoPath, RuleId, Severity,
    TriageStatus,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::FeedbackRecord;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub id: FindingId,
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub repo: RepoName,
    pub pr_number: Option<u32>,
    pub tool: Arc<str>,
    pub rule_id: RuleId,
    pub lens: Option<Name>,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    /// Null for a watched bot's comment that states none.
    pub severity: Option<Severity>,
    pub message: Prose,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<Prose>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    pub confidence: Option<Certainty>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Prose>,
    /// The earlier wording whose id it took, if their words alone matched them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_for: Option<Prose>,
    pub snippet: Option<Prose>,
    /// Changes when its code does.
    #[serde(default)]
    #[schema(value_type = String)]
    pub revision: feedback_core::Digest,
    pub status: FindingStatus,
    pub evolution: Evolution,
    /// False if the base of its pull request or branch has it too.
    pub introduced: bool,
    /// The decision that dismisses it or accepts it as a risk, while that holds.
    pub settled: Option<Box<FindingDecision>>,
    /// An earlier decision that no longer holds.
    pub hint: Option<Box<FindingDecision>>,
    /// The precedent that the reviewer cited for it, while that stands. It is no verdict.
    pub explained: Option<Box<Explanation>>,
    /// Other tools' findings of the same problem in the same code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub twins: Vec<Twin>,
    /// The latest decision on it, whether or not that holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Box<FindingDecision>>,
    /// As a run saw it, whether it is one of those that hold the gate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds_gate: bool,
    pub muted_reason: Option<MuteReason>,
    /// Someone resolved its thread, which gives no verdict and settles nothing.
    pub thread_resolved: bool,
    pub first_seen_at: DateTime<Utc>,
    pub last_seen_at: DateTime<Utc>,
}

/// Who decided, why and when.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FindingDecision {
    pub status: TriageStatus,
    pub reason_code: Option<ReasonCode>,
    pub note: Option<String>,
    pub actor: String,
    pub at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub feedback_id: Option<String>,
    /// For a hint, why it no longer holds.
    pub lapse: Option<Lapse>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FindingFilter {
    pub repo: Option<RepoName>,
    #[serde(rename = "ref")]
    pub reference: Option<Reference>,
    /// The pull request that introduced it.
    pub pr_number: Option<u32>,
    pub rule_id: Option<RuleId>,
    pub tool: Option<Name>,
    pub status: Option<FindingStatus>,
    pub severity: Option<Severity>,
    /// Leave out findings that were resolved or removed.
    pub unresolved: Option<bool>,
    /// The branch that it is listed on.
    pub branch: Option<Name>,
    /// A glob, such as `src/**/*.py`.
    pub path: Option<Name>,
    pub introduced: Option<bool>,
    /// Text to look for in the ref, rule, `path:line`, message and code.
    pub q: Option<Name>,
}

/// A finding as someone saw it. If it has been decided since, nothing is done in their name.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SeenFinding {
    pub id: FindingId,
    /// The `at` of its `decision`, if it had one.
    pub decided_at: Option<DateTime<Utc>>,
    /// If given, it is not decided once its code has changed.
    #[schema(value_type = Option<String>)]
    pub revision: Option<feedback_core::Digest>,
    pub run_id: Option<String>,
}

/// One decision for up to 100 findings. It is made on all of them, or on none.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkTriage {
    pub findings: Vec<SeenFinding>,
    pub triage: Triage,
}

/// Findings whose latest decision is to be undone.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UndoTriage {
    pub findings: Vec<SeenFinding>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Undone {
    /// Precedents that these findings overturned. They stay withheld until an admin restores them.
    pub withheld_precedents: Vec<String>,
}

/// Words that came with a status that states no verdict.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FindingNote {
    /// The audit event that holds them.
    pub event_id: String,
    pub actor: String,
    pub at: DateTime<Utc>,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Triage {
    pub status: TriageStatus,
    pub reason_code: Option<ReasonCode>,
    pub note: Option<Prose>,
    /// When the decision stops holding.
    pub expires_at: Option<DateTime<Utc>>,
    /// The run in which the person saw it. The finding as lists show it, unless given.
    pub run_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FindingOptions {
    /// Show the finding as this run saw it.
    pub run_id: Option<String>,
}

/// How much of a tool's useful output no other tool found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolOverlap {
    pub tool: String,
    /// Its findings that were confirmed or fixed.
    pub useful: u64,
    /// Those of them that no other tool raised.
    pub unique: u64,
}

/// The finding after triage. A note that the scanner demotes leaves its status as it was.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Triaged {
    #[serde(flatten)]
    pub finding: Finding,
    /// The record that the triage wrote, if its status states a verdict.
    pub feedback: Option<FeedbackRecord>,
}
