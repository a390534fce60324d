//! Runs: a briefing out, findings in.

use chrono::{DateTime, Utc};
use feedback_core::briefing::Briefing;
use feedback_core::finding::{FileChange, Gate, Reported};
use feedback_core::report::Limitation;
use feedback_core::{Name, Prose, RepoName, RepoPath, Rule, RunStatus, Sha};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use crate::Finding;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    pub repo: RepoName,
    pub head_sha: Sha,
    pub pr_number: Option<u32>,
    pub branch: Option<Name>,
    pub base_sha: Option<Sha>,
    /// With `category`, names the group. Groups never resolve each other's findings.
    pub tool: Option<Name>,
    pub category: Option<Name>,
    pub changed_paths: Option<Vec<RepoPath>>,
    /// The reviewer's own rules. Stored ones overlay them.
    pub rules: Option<Vec<Rule>>,
    /// A control run is briefed with the rules alone, and changes no finding.
    #[serde(default)]
    pub control: bool,
}

impl NewRun {
    pub fn new(repo: RepoName, head_sha: Sha) -> Self {
        Self {
            repo,
            head_sha,
            pr_number: None,
            branch: None,
            base_sha: None,
            tool: None,
            category: None,
            changed_paths: None,
            rules: None,
            control: false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: String,
    pub namespace: String,
    pub repo: RepoName,
    pub head_sha: Sha,
    pub pr_number: Option<u32>,
    pub branch: Option<Name>,
    pub base_sha: Option<Sha>,
    pub tool: String,
    pub category: Option<String>,
    pub control: bool,
    pub status: RunStatus,
    /// The head that a submission's `changes` should start from.
    pub previous_head_sha: Option<Sha>,
    pub calibration_snapshot_id: Option<String>,
    pub limitations: Vec<Limitation>,
    pub created_at: DateTime<Utc>,
    pub submitted_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct StartedRun {
    #[serde(flatten)]
    pub run: Run,
    pub briefing: Briefing,
    /// The settings ask for a control run on this head too.
    pub control_requested: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RunFilter {
    pub repo: Option<RepoName>,
    pub pr_number: Option<u32>,
    pub tool: Option<Name>,
}

/// The native envelope. It holds one of `findings`, `sarif` and `rdjson`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub findings: Option<Vec<Reported>>,
    #[schema(value_type = Option<Object>)]
    pub sarif: Option<Box<RawValue>>,
    #[schema(value_type = Option<Object>)]
    pub rdjson: Option<Box<RawValue>>,
    /// True unless given.
    pub complete: Option<bool>,
    /// The files and folders that the run covered. Everything, unless given.
    pub paths: Option<Vec<RepoPath>>,
    /// Files that the reviewer could not read, whose findings are not taken for fixed.
    pub skipped: Option<Vec<RepoPath>>,
    /// Every file that changed since the previous head. Leave it out if that is not known.
    pub changes: Option<Vec<FileChange>>,
    /// The head that `changes` start from. The `previous_head_sha` that the run began with, unless given.
    pub changes_since: Option<Sha>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SubmitOptions {
    /// For a raw SARIF or rdjson body. True unless given.
    pub complete: Option<bool>,
    /// The checkout's folder on the scanner's machine, to make absolute paths relative.
    pub root: Option<RepoPath>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FailRun {
    pub reason: Option<Prose>,
}

/// What a run found, with people's decisions as they stand now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunResult {
    pub run_id: String,
    /// In the order sent.
    pub findings: Vec<Finding>,
    /// Earlier findings that this run did not raise.
    pub absent: Vec<Finding>,
    pub gate: Gate,
    pub limitations: Vec<Limitation>,
    /// Markdown, for a pull-request comment.
    pub report: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SarifOptions {
    /// Leave settled and muted findings out, for GitHub, which ignores `suppressions`.
    pub omit_settled: Option<bool>,
}
