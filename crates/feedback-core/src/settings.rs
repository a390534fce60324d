//! An organisation's settings.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::finding::{FailOn, Level};
use crate::identity::SignInSettings;
use crate::{Name, RepoName, RuleAliases, RuleId, Severity, Time};

/// People write `/HANDLE`, and GitLab would run these.
const QUICK_ACTIONS: [&str; 9] =
    ["approve", "assign", "close", "draft", "lock", "merge", "ready", "rebase", "reopen"];

/// Everything that an admin can set, with the defaults of a new organisation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Settings {
    /// What is calibrated and proposed.
    pub feedback: FeedbackPolicy,
    /// How reviewers' findings are read.
    pub findings: FindingSettings,
    /// What holds a pull request.
    pub gate: GateSettings,
    /// They hold on every code host, whatever the name says.
    #[serde(rename = "github")]
    pub hosts: HostSettings,
    /// Which repositories may read each other's words.
    pub memory: MemorySettings,
    /// When a lens is suppressed.
    pub priors: PriorsPolicy,
    /// How long things are kept.
    pub retention: Retention,
    /// Who gets in without an admin naming them.
    pub sign_in: SignInSettings,
}

/// How much evidence it takes to calibrate a rule or propose a change to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FeedbackPolicy {
    /// If not, no briefing has a block.
    pub calibration_enabled: bool,
    /// The sample floor, in distinct subjects with a decisive verdict.
    pub min_samples: u32,
    /// Nothing above this is calibrated, or folded away in a report.
    pub severity_ceiling: Severity,
    /// The rejected share from which disabling a rule is proposed.
    pub proposal_disable_threshold: f64,
    /// The rejected share from which lowering it is proposed.
    pub proposal_rejection_threshold: f64,
    /// The confirmed share from which dropping its review is proposed.
    pub proposal_confirm_threshold: f64,
    /// Rules that an admin took out of calibration.
    pub uncalibrated_rules: BTreeSet<RuleId>,
    /// The share of pull requests on which the reviewer is asked for a control run.
    pub control_share: f64,
}

impl Default for FeedbackPolicy {
    fn default() -> Self {
        Self {
            calibration_enabled: true,
            min_samples: 5,
            severity_ceiling: Severity::High,
            proposal_disable_threshold: 0.9,
            proposal_rejection_threshold: 0.6,
            proposal_confirm_threshold: 0.9,
            uncalibrated_rules: BTreeSet::new(),
            control_share: 0.0,
        }
    }
}

impl FeedbackPolicy {
    /// Whether this many subjects are enough. No setting lets none be enough.
    pub fn clears_floor(&self, samples: u64) -> bool {
        samples >= u64::from(self.min_samples.max(1))
    }
}

/// How reviewers' findings are read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FindingSettings {
    /// By tool, the severity that each of its levels stands for.
    pub levels: BTreeMap<Name, BTreeMap<Level, Severity>>,
    /// Rules that were renamed.
    pub rule_aliases: RuleAliases,
}

impl Default for FindingSettings {
    fn default() -> Self {
        // Ruff marks every result `error`, from a long line to a shell injection.
        let ruff = ("ruff".parse().expect("a name"), [(Level::Error, Severity::Medium)].into());
        Self { levels: [ruff].into(), rule_aliases: RuleAliases::default() }
    }
}

impl FindingSettings {
    /// The tool's remapped levels. Of several spellings of its name, an admin's outranks the default.
    pub fn levels_of(&self, tool: &str) -> Option<&BTreeMap<Level, Severity>> {
        self.levels
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(tool))
            .map(|(_, levels)| levels)
    }
}

/// What holds a pull request, beside the rules that require review.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GateSettings {
    /// The least severity at which an introduced finding holds the gate.
    pub fail_on: FailOn,
}

impl Default for GateSettings {
    fn default() -> Self {
        Self { fail_on: FailOn::Critical }
    }
}

/// How the product appears on code hosts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct HostSettings {
    /// The name that commands are addressed to.
    pub handle: String,
    /// Seconds between two polling cycles.
    pub poll_seconds: u32,
    /// The logins of other review bots, whose inline comments are taken as findings.
    pub review_bots: BTreeSet<Name>,
}

impl HostSettings {
    /// The tool that `login` stands for, if it is watched. An App may be listed without its `[bot]`.
    pub fn watched_tool(&self, login: &str) -> Option<String> {
        // Copilot reviews under one login, and comments inline under another.
        let name = |login: &str| login.trim_end_matches("[bot]").to_ascii_lowercase();
        let same = |login: &str| name(login).replace("copilot-pull-request-reviewer", "copilot");
        self.review_bots.iter().find(|bot| same(bot) == same(login)).map(|bot| name(bot))
    }
}

impl Default for HostSettings {
    fn default() -> Self {
        Self { handle: "feedback".to_owned(), poll_seconds: 60, review_bots: BTreeSet::new() }
    }
}

/// Which repositories may read each other's words and files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct MemorySettings {
    /// Each cluster's repositories, by the cluster's name.
    pub clusters: BTreeMap<Name, Vec<RepoName>>,
}

impl MemorySettings {
    /// The repository, and every other that shares a cluster with it.
    pub fn cluster_of(&self, repo: &RepoName) -> BTreeSet<RepoName> {
        self.clusters
            .values()
            .filter(|members| members.contains(repo))
            .flatten()
            .chain([repo])
            .cloned()
            .collect()
    }
}

/// When a lens is suppressed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PriorsPolicy {
    /// Whether priors reach briefings and plans. They can be read either way.
    pub enabled: bool,
    /// How many decided outcomes a lens needs.
    pub min_samples: u32,
    /// The addressed rate must be strictly under this.
    pub suppress_below: f64,
}

impl Default for PriorsPolicy {
    fn default() -> Self {
        Self { enabled: false, min_samples: 5, suppress_below: 0.2 }
    }
}

/// How long data is kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Retention {
    /// Days from when a verdict was given.
    pub feedback_days: u32,
    /// Days from when a finding was last seen.
    pub finding_days: u32,
}

impl Default for Retention {
    fn default() -> Self {
        Self { feedback_days: 730, finding_days: 180 }
    }
}

impl Retention {
    /// Feedback from before this instant is past retention.
    pub fn feedback_horizon(&self, now: Time) -> Time {
        now - chrono::Duration::days(self.feedback_days.into())
    }

    /// Findings last seen before this instant are past retention.
    /// Half of the time for which findings are kept, and no more than 90 days.
    pub fn refresh_period(&self) -> std::time::Duration {
        std::time::Duration::from_secs(u64::from(self.finding_days.min(180)) * 12 * 3600)
    }

    #[doc(hidden)]
    pub fn finding_horizon(&self, now: Time) -> Time {
        now - chrono::Duration::days(self.finding_days.into())
    }
}

/// A setting outside its range.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be {range}")]
pub struct InvalidSetting {
    /// Such as `feedback.min_samples`.
    pub name: &'static str,
    /// What it must be, in words.
    pub range: &'static str,
}

impl Settings {
    /// Gives the first setting that is out of range.
    pub fn validate(&self) -> Result<(), InvalidSetting> {
        let Self { feedback, hosts, memory, priors, retention, .. } = self;
        let is_slug = |text: &str| {
            (1..=64).contains(&text.len())
                && text.split('-').all(|part| {
                    !part.is_empty()
                        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
                })
        };
        let share = |name, value: f64| (name, value > 0.0 && value <= 1.0, "above 0 and at most 1");
        let days = |name, value| (name, (1..=36_500).contains(&value), "from 1 to 36500");
        let checks = [
            ("feedback.min_samples", feedback.min_samples >= 1, "at least 1"),
            share("feedback.proposal_disable_threshold", feedback.proposal_disable_threshold),
            share("feedback.proposal_rejection_threshold", feedback.proposal_rejection_threshold),
            share("feedback.proposal_confirm_threshold", feedback.proposal_confirm_threshold),
            (
                "github.handle",
                is_slug(&hosts.handle),
                "up to 64 letters and digits, with single hyphens between",
            ),
            (
                "github.handle",
                !QUICK_ACTIONS.contains(&hosts.handle.to_lowercase().as_str()),
                "a word that GitLab does not run as a command",
            ),
            ("priors.min_samples", priors.min_samples >= 1, "at least 1"),
            share("priors.suppress_below", priors.suppress_below),
            (
                "feedback.control_share",
                (0.0..=1.0).contains(&feedback.control_share),
                "from 0 to 1",
            ),
            ("github.poll_seconds", hosts.poll_seconds >= 1, "at least 1"),
            (
                "memory.clusters",
                memory.clusters.keys().all(|name| !name.contains(':')),
                "named without a colon",
            ),
            days("retention.feedback_days", retention.feedback_days),
            days("retention.finding_days", retention.finding_days),
        ];
        match checks.into_iter().find(|(_, holds, _)| !holds) {
            Some((name, _, range)) => Err(InvalidSetting { name, range }),
            None => Ok(()),
        }
    }
}
