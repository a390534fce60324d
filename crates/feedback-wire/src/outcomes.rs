//! Signals, outcomes, addressed rate and priors.

use chrono::{DateTime, Utc};
use feedback_core::finding::FileChange;
use feedback_core::outcome::priors::{Hypothesis, Prior};
use feedback_core::outcome::{Addressed, Basis, Grouping, Outcome};
use feedback_core::{FindingId, Name, Prose, ReasonCode, RepoName, RuleId, Severity, Sha};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SignalKind {
    Fixed,
    Dismissed,
    #[serde(alias = "acknowledged")]
    Confirmed,
    Reopened,
    ThreadResolved,
    ThreadUnresolved,
    ThumbsUp,
    ThumbsDown,
    ReactionRemoved,
    Reply,
    Commit,
    Merged,
    Closed,
}

/// What an agent did, or what a host saw. It is never a verdict.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSignal {
    pub kind: SignalKind,
    /// With `dismissed`.
    pub reason_code: Option<ReasonCode>,
    /// With `reply`. Only how it opens is read, and none of it is kept.
    pub text: Option<Prose>,
    /// With `commit`: what changed since the finding was last raised.
    pub changes: Option<Vec<FileChange>>,
    /// The token's name, unless given.
    pub actor: Option<Name>,
    pub observed_sha: Option<Sha>,
    /// Now, unless given. A repeat with the same time adds nothing.
    pub occurred_at: Option<DateTime<Utc>>,
}

impl NewSignal {
    pub fn of(kind: SignalKind) -> Self {
        Self {
            kind,
            reason_code: None,
            text: None,
            changes: None,
            actor: None,
            observed_sha: None,
            occurred_at: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FindingOutcome {
    pub finding_id: FindingId,
    pub repo: RepoName,
    pub rule_id: RuleId,
    pub tool: String,
    pub lens: Option<String>,
    pub severity: Option<Severity>,
    pub outcome: Outcome,
    pub basis: Basis,
    pub confidence: Option<f64>,
    pub reason_code: Option<ReasonCode>,
    pub actor: Option<String>,
    /// The head that was observed when it happened, if any was.
    pub observed_sha: Option<Sha>,
    pub occurred_at: Option<DateTime<Utc>>,
    pub thread_resolved: bool,
    pub raised_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OutcomeFilter {
    pub repo: Option<RepoName>,
    pub finding_id: Option<FindingId>,
    pub rule_id: Option<RuleId>,
    pub tool: Option<Name>,
    pub outcome: Option<Outcome>,
    pub lens: Option<Name>,
    pub severity: Option<Severity>,
    /// Raised at or after.
    pub since: Option<DateTime<Utc>>,
    /// Raised before.
    pub until: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RateFilter {
    /// `repo` unless given.
    pub by: Option<Grouping>,
    pub repo: Option<RepoName>,
    pub tool: Option<Name>,
    /// Raised at or after.
    pub since: Option<DateTime<Utc>>,
    /// Raised before.
    pub until: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AddressedRate {
    pub by: Grouping,
    pub overall: Addressed,
    pub items: Vec<AddressedGroup>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AddressedGroup {
    /// Null for outcomes that have no lens or severity.
    pub key: Option<String>,
    #[serde(flatten)]
    pub counts: Addressed,
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OneRepo {
    pub repo: RepoName,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Priors {
    /// Whether they reach briefings and plans.
    pub enabled: bool,
    pub items: Vec<Prior>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPlan {
    pub repo: RepoName,
    pub hypotheses: Vec<Hypothesis>,
    /// Always in the plan.
    #[serde(default)]
    pub baseline: Vec<Hypothesis>,
}

/// Thumbs on a run's report or message. They are counted apart from any finding's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunReactions {
    pub up: u64,
    pub down: u64,
}

/// Replaces the connection. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSlackConnection {
    pub signing_secret: Name,
    /// The ids of the users whose reactions count.
    pub users: Vec<Name>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SlackConnection {
    pub has_signing_secret: bool,
    pub users: Vec<Name>,
}

/// A message that a reviewer posted in Slack.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SlackMessage {
    pub channel: Name,
    pub ts: Name,
}
