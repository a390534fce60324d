//! Spot checks of hidden findings.

use feedback_core::RuleId;
use feedback_core::stats::Estimate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Finding;

/// This week's sample, and what the last year's verdicts on samples show.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SpotChecks {
    /// The findings that wait for a verdict.
    pub items: Vec<Finding>,
    /// The share of real findings among all that are hidden.
    pub overall: Estimate,
    pub rules: Vec<RuleEstimate>,
    pub precedents: Vec<PrecedentEstimate>,
}

/// Of the findings that a rule's edits mute.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RuleEstimate {
    pub rule_id: RuleId,
    pub tool: String,
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// Of the findings that a precedent explains.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PrecedentEstimate {
    pub precedent_id: String,
    #[serde(flatten)]
    pub estimate: Estimate,
}
