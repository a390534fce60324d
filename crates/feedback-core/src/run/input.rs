//! What reconciliation is given.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::{ReviewerKind, Scope};
use crate::code::CodeHash;
use crate::diff::Changes;
use crate::finding::{Coverage, Decision, FailOn, Occurrence, Reported};
use crate::outcome::Basis;
use crate::{Digest, FindingId, RepoPath, RuleAliases, RuleId, Ruleset, Settings, Severity, Time};

/// One run's findings, and what it says about itself.
#[derive(Debug, Clone)]
pub struct Submission<'a> {
    pub findings: &'a [Reported],
    pub coverage: Coverage,
    pub tool: &'a str,
    pub kind: ReviewerKind,
    pub scope: Scope,
    pub is_default_branch: bool,
    /// A control run is matched like any other, and changes nothing.
    pub is_control: bool,
    /// The reviewer failed. Whatever the run had raised stays raised, and it resolves nothing.
    pub has_failed: bool,
    /// The work tree had uncommitted changes, so an absence proves nothing.
    pub is_dirty: bool,
    /// The rules that the scanner says were renamed.
    pub renamed_rules: RuleAliases,
    /// What the checkout holds of earlier findings' code, where no diff shows it.
    pub code_counts: &'a [CodeCount],
    /// The ids of the precedents in its briefing.
    pub precedents: &'a BTreeSet<String>,
    /// Unique to this submission. New findings' ids are made from it.
    pub seed: Digest,
    pub at: Time,
}

impl<'a> Submission<'a> {
    /// A complete run on a clean work tree.
    pub fn new(
        findings: &'a [Reported],
        tool: &'a str,
        kind: ReviewerKind,
        scope: Scope,
        seed: Digest,
        at: Time,
    ) -> Self {
        static NONE: BTreeSet<String> = BTreeSet::new();
        Self {
            findings,
            coverage: Coverage::Everything,
            tool,
            kind,
            is_default_branch: Scope::defaults(None).contains(&scope),
            scope,
            is_control: false,
            has_failed: false,
            is_dirty: false,
            renamed_rules: RuleAliases::default(),
            code_counts: &[],
            precedents: &NONE,
            seed,
            at,
        }
    }

    /// The precedent that the finding cites, if the briefing had it.
    pub fn cited_by(&self, finding: &Reported) -> Option<&'a str> {
        self.precedents.get(finding.cited()?).map(String::as_str)
    }
}

/// How many times a file of the checkout holds a piece of code.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct CodeCount {
    pub path: RepoPath,
    #[cfg_attr(feature = "schema", schema(value_type = String))]
    pub code_hash: CodeHash,
    /// Null if the file is gone.
    pub count: Option<u32>,
}

/// The group's earlier runs that a submission is compared with.
#[derive(Debug, Clone, Copy, Default)]
pub struct Before<'a> {
    /// The last run on this pull request or branch.
    pub previous: Option<EarlierRun<'a>>,
    /// What this same run held, if the submission replaces another.
    pub replaced: &'a [Occurrence],
    pub base: Option<Base<'a>>,
    /// From the merge base to this head. It shows what is introduced where no base run does.
    pub since_merge_base: Option<&'a Changes>,
    /// A run that started later has already ended, and has the last word.
    pub is_late: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct EarlierRun<'a> {
    pub occurrences: &'a [Occurrence],
    /// From its head to this run's.
    pub changes: &'a Changes,
    pub is_same_commit: bool,
    /// Whether it had another version of the scanner.
    pub is_other_version: bool,
    pub at: Time,
}

/// The run that shows which findings a pull request or branch did not introduce.
#[derive(Debug, Clone, Copy)]
pub struct Base<'a> {
    pub run: EarlierRun<'a>,
    pub kind: BaseKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BaseKind {
    MergeBase,
    /// Another commit of the target branch.
    TargetBranch,
    /// The target branch has no run. This one, from anywhere in the repository, only supplies ids.
    Unrelated,
}

/// The organisation's rules and settings.
#[derive(Debug, Clone)]
pub struct Policy<'a> {
    pub rules: Ruleset<'a>,
    /// The rules that people stored or overrode, each with the severity that they set. A reviewer's
    /// own rules replace no finding's.
    pub edited: BTreeMap<&'a RuleId, Option<Severity>>,
    pub settings: &'a Settings,
    pub fail_on: FailOn,
}

impl<'a> Policy<'a> {
    /// With no rules.
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            rules: Ruleset::default(),
            edited: BTreeMap::new(),
            settings,
            fail_on: settings.gate.fail_on,
        }
    }

    /// Gives a finding what the rule `id` says now: its severity, muting and need of review.
    pub fn apply_rule(&self, id: &RuleId, finding: &mut Occurrence) {
        let ceiling = self.settings.feedback.severity_ceiling;
        finding.apply_rule(self.rules.get(id), self.edited.get(id).copied().flatten(), ceiling);
    }
}

/// What is known of findings apart from the runs in [`Before`]. A caller may give all that it has,
/// or only what [`Reconciliation`](super::Reconciliation) asks for.
#[derive(Debug, Clone, Default)]
pub struct Stored {
    /// The tool's findings on other pull requests and branches, and its resolved ones.
    pub elsewhere: Vec<Elsewhere>,
    pub decisions: HashMap<FindingId, Decision>,
    /// What each finding's outcome rests on, once anything has happened to it.
    pub bases: HashMap<FindingId, Basis>,
}

#[derive(Debug, Clone)]
pub struct Elsewhere {
    pub scope: Scope,
    pub occurrence: Occurrence,
}
