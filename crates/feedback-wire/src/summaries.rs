//! What needs a person, where a pull request stands, and what review has been worth.

use feedback_core::RepoName;
use feedback_core::finding::Gate;
use feedback_core::outcome::Addressed;
use feedback_core::stats::Estimate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AddressedGroup, Run, RunResult, Total};

/// What waits for a person.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Attention {
    /// Those whose gate does not pass, among the 50 open ones that were last active.
    pub held: Vec<PullRequestGate>,
    /// Open and unresolved.
    pub findings: Total,
    /// Those on which someone asked for a review.
    pub reviews_asked: Total,
    pub proposals: Total,
    pub suggestions: Total,
    pub spot_checks: Total,
    pub alerts: Total,
    /// For an admin, the connections that failed in the last day.
    pub broken_connections: Vec<String>,
}

/// A pull request's gate, over the last run of each of its tools.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PullRequestGate {
    pub repo: RepoName,
    pub number: u32,
    pub gate: Gate,
    pub tools: Vec<String>,
    pub reviewed_at: chrono::DateTime<chrono::Utc>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PullRequestReview {
    #[serde(flatten)]
    pub summary: PullRequestGate,
    /// Its page, if a connection covers the repository.
    pub url: Option<String>,
    pub reviews: Vec<ToolReview>,
}

/// One tool's last run on a pull request.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ToolReview {
    pub run: Run,
    /// The first 100 findings that the pull request answers for, those that hold the gate first.
    pub result: RunResult,
    /// Followed by a path, the address of a file at the run's head.
    pub files_url: Option<String>,
}

/// What became of the findings that were raised in a period.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReviewValue {
    pub overall: Addressed,
    pub weeks: Vec<AddressedGroup>,
    pub tools: Vec<AddressedGroup>,
    /// Findings that a precedent explained, and that nobody then confirmed or fixed.
    pub comments_saved: u64,
    /// The share of real ones among hidden findings, from the last year's spot checks of every tool.
    pub hidden: Estimate,
}
