//! The silence watch, and previews under other settings.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use feedback_core::calibration::{Cut, Entry};
use feedback_core::watch::{AlertKind, Disagreement, Evidence, RateStatus, Rates};
use feedback_core::{RepoName, RuleId};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Health, RuleProposal};

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WatchFilter {
    pub repo: Option<RepoName>,
    /// List the acknowledged alerts, not the open ones.
    pub acknowledged: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SilenceWatch {
    /// Alerts, newest first.
    pub items: Vec<Alert>,
    pub next_cursor: Option<String>,
    /// Each rule whose rate is being watched.
    pub rates: Vec<WatchedRate>,
    /// By rule, how control runs and calibrated runs have differed.
    pub controls: BTreeMap<RuleId, Disagreement>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub id: String,
    pub kind: AlertKind,
    pub rule_id: RuleId,
    pub repo: Option<RepoName>,
    pub summary: String,
    pub evidence: Evidence,
    /// The calibrated run that showed it, and the snapshot that the run was briefed with.
    pub run_id: String,
    pub snapshot_id: Option<String>,
    pub created_at: DateTime<Utc>,
    pub acknowledged_at: Option<DateTime<Utc>>,
    pub acknowledged_by: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WatchedRate {
    pub rule_id: RuleId,
    pub tool: String,
    pub before: Rates,
    pub after: Rates,
    pub status: RateStatus,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WhatIf {
    /// As for `PATCH /settings`.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub settings: serde_json::Map<String, serde_json::Value>,
    pub repo: Option<RepoName>,
}

/// What other settings would give. None of it is stored, so it has no ids.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub health: Health,
    pub proposals: Vec<RuleProposal>,
    pub text: Option<String>,
    pub entries: Vec<Entry>,
    pub cut: Cut,
}
