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
    /// In the reviewer's order.
    pub findings: &'a [Reported],
    /// The files in which an absence means something.
    pub coverage: Coverage,
    /// The reviewer's name.
    pub tool: &'a str,
    /// A model that leaves a finding out has not shown that it is gone.
    pub kind: ReviewerKind,
    /// Its pull request or branch.
    pub scope: Scope,
    /// There, every finding is introduced.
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
    /// When the run ended.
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
#[doc(hidden)]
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
    /// The run that shows what was not introduced.
    pub base: Option<Base<'a>>,
    /// From the merge base to this head. It shows what is introduced where no base run does.
    pub since_merge_base: Option<&'a Changes>,
    /// A run that started later has already ended, and has the last word.
    pub is_late: bool,
}

/// An earlier run, and how the code has changed since.
#[derive(Debug, Clone, Copy)]
pub struct EarlierRun<'a> {
    /// What it left unresolved.
    pub occurrences: &'a [Occurrence],
    /// From its head to this run's.
    pub changes: &'a Changes,
    /// Whether it reviewed this same head.
    pub is_same_commit: bool,
    /// Whether it had another version of the scanner.
    pub is_other_version: bool,
    /// When the run ended.
    pub at: Time,
}

/// The run that shows which findings a pull request or branch did not introduce.
#[derive(Debug, Clone, Copy)]
pub struct Base<'a> {
    /// What it found.
    pub run: EarlierRun<'a>,
    /// How near it is to the merge base.
    pub kind: BaseKind,
}

/// Where a base run was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BaseKind {
    /// On the commit at which the change left its target.
    MergeBase,
    /// Another commit of the target branch.
    TargetBranch,
    /// The target branch has no run. This one, from anywhere in the repository, only supplies ids.
    Unrelated,
}

/// The organisation's rules and settings.
#[derive(Debug, Clone)]
pub struct Policy<'a> {
    /// Both the reviewer's own and the stored ones.
    pub rules: Ruleset<'a>,
    /// The rules that people stored or overrode, each with the severity that they set. A reviewer's
    /// own rules replace no finding's.
    pub edited: BTreeMap<&'a RuleId, Option<Severity>>,
    /// The organisation's.
    pub settings: &'a Settings,
    /// The least severity at which an introduced finding holds the gate.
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
    /// The latest on each finding.
    pub decisions: HashMap<FindingId, Decision>,
    /// What each finding's outcome rests on, once anything has happened to it.
    pub bases: HashMap<FindingId, Basis>,
}

/// A finding that neither earlier run has.
#[derive(Debug, Clone)]
pub struct Elsewhere {
    /// Where it was last seen.
    pub scope: Scope,
    /// As it was seen there.
    pub occurrence: Occurrence,
}
