//! Runs: a briefing out, findings in.

use chrono::{DateTime, Utc};
use feedback_core::briefing::Briefing;
use feedback_core::code::CodeHash;
use feedback_core::finding::{FailOn, FileChange, Gate, Reported};
use feedback_core::report::Limitation;
use feedback_core::run::CheckoutEvidence;
use feedback_core::{
    Digest, Name, Prose, RepoName, RepoPath, ReviewerKind, Rule, RuleAliases, RuleDescription,
    RuleId, RunStatus, Sha,
};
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
    /// The repository's default branch, which is remembered. Until then it is `main` or `master`.
    pub default_branch: Option<Name>,
    /// Unless given, SARIF and rdjson are a scanner's and native findings are a model's.
    pub kind: Option<ReviewerKind>,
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
            default_branch: None,
            kind: None,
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
    /// Null until the run states it or is submitted.
    pub kind: Option<ReviewerKind>,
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
    /// Outranks the run's.
    pub kind: Option<ReviewerKind>,
    /// The least severity that holds this run's gate. The setting `gate.fail_on`, unless given.
    pub fail_on: Option<FailOn>,
    /// With `findings`, what a SARIF file would say of its tool.
    pub tool: Option<Name>,
    pub category: Option<Name>,
    pub tool_version: Option<Name>,
    pub renamed_rules: Option<RuleAliases>,
    /// The title, help link and tags of each rule, by its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<std::collections::BTreeMap<RuleId, RuleDescription>>,
    pub checkout: Option<CheckoutEvidence>,
}

/// Asks what a run will be compared with.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BaselineQuery {
    /// As in the submission's `checkout`.
    pub ancestors: Vec<Sha>,
    /// As the file names them, which can decide the run's group.
    pub tool: Option<Name>,
    pub category: Option<Name>,
    /// Also list the previous run's code.
    pub with_code: bool,
}

/// What a client with a checkout needs, to send the diffs and hashes that follow findings best.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Baseline {
    /// The key for this repository's code hashes.
    #[schema(value_type = String)]
    pub code_key: Digest,
    pub previous_head_sha: Option<Sha>,
    /// The previous run's files were not exactly its head's, so no diff from there has its lines.
    pub is_previous_off_head: bool,
    /// The head of the run that shows what the pull request or branch did not introduce.
    pub base_head_sha: Option<Sha>,
    /// The code of the previous run's introduced findings, to look for where there is no diff.
    #[schema(value_type = Vec<(String, String)>)]
    pub code: Vec<(RepoPath, CodeHash)>,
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
    /// Markdown, for a pull-request comment. A page has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub report: String,
    pub totals: RunTotals,
    /// Where the next page starts, if `limit` was given and there is more.
    pub next_cursor: Option<String>,
    /// The runs that a file's other tools or categories went to. This result covers them too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_run_ids: Vec<String>,
}

/// Over the whole run, whatever the page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RunTotals {
    pub raised: usize,
    /// Those of the raised findings that the base does not have.
    pub introduced: usize,
    pub absent: usize,
}

impl RunResult {
    /// Takes in the result of another run of the same file.
    pub fn merge(&mut self, mut other: Self) {
        self.findings.append(&mut other.findings);
        self.absent.append(&mut other.absent);
        self.gate = self.gate.max(other.gate);
        self.limitations.append(&mut other.limitations);
        self.report = format!("{}\n{}", self.report, other.report);
        self.totals.raised += other.totals.raised;
        self.totals.introduced += other.totals.introduced;
        self.totals.absent += other.totals.absent;
        self.other_run_ids.push(other.run_id);
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SarifOptions {
    /// Leave settled and muted findings out, for GitHub, which ignores `suppressions`.
    pub omit_settled: Option<bool>,
}
