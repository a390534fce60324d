//! What an edit to a rule would have done to the findings that are known.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::finding::{FailOn, MuteReason};
use crate::tally::Judged;
use crate::{LayeredRule, RepoName, RepoPath, Rule, RuleChanges, RuleScope, Severity};

/// The findings that an edit would have hidden, lowered or held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Cost {
    /// Hidden or lowered, as are `fixed`, `rejected` and `open`.
    pub confirmed: u64,
    /// Findings that were fixed.
    pub fixed: u64,
    /// Findings that were rejected.
    pub rejected: u64,
    /// Still in the code, with no verdict.
    pub open: u64,
    /// Unsettled findings of pull requests that would begin to hold the gate.
    pub held: u64,
    /// The pull requests, past ones too, that it would have held.
    pub pull_requests_held: u64,
}

/// Where a finding was raised, as far as that is known.
#[derive(Debug, Clone, Copy, Default)]
pub struct Location<'a> {
    /// The tool that raised the finding.
    pub tool: Option<&'a str>,
    /// The finding's repository.
    pub repo: Option<&'a RepoName>,
    /// The finding's file.
    pub path: Option<&'a RepoPath>,
    /// The pull request that it was on.
    pub pr_number: Option<u32>,
    /// The finding's severity, if known.
    pub severity: Option<Severity>,
}

/// A rule in one place, and the severity that a person set for it there.
type Version = (Rule, Option<Severity>);

/// Adds up the cost of one edit.
#[derive(Debug)]
#[doc(hidden)]
pub struct Costing {
    before: LayeredRule,
    after: LayeredRule,
    scope: RuleScope,
    fail_on: FailOn,
    ceiling: Severity,
    versions: HashMap<(Option<String>, Option<RepoName>), [Version; 2]>,
    pull_requests: HashSet<(RepoName, u32)>,
    cost: Cost,
}

impl Costing {
    pub fn new(
        rule: &LayeredRule,
        scope: &RuleScope,
        edit: &RuleChanges,
        fail_on: FailOn,
        ceiling: Severity,
    ) -> Self {
        Self {
            before: rule.clone(),
            after: rule.edited(scope, edit),
            scope: scope.clone(),
            fail_on,
            ceiling,
            versions: HashMap::new(),
            pull_requests: HashSet::new(),
            cost: Cost::default(),
        }
    }

    /// Whether it does the same to every verdict of the tool, so that their sum can stand for them.
    pub fn is_uniform(&self) -> bool {
        let [old, new] = [&self.before, &self.after].map(|rule| {
            let is_local = rule.overrides.iter().any(|one| one.repo.is_some());
            (rule.at(self.scope.tool.as_deref(), None), is_local)
        });
        [&old, &new].iter().all(|(rule, is_local)| rule.excluded_paths.is_empty() && !is_local)
            && (self.scope.tool.is_some() || self.before.overrides.is_empty())
            && (new.0.enabled, new.0.requires_review) <= (old.0.enabled, old.0.requires_review)
            && new.0.severity <= old.0.severity
    }

    #[doc(hidden)]
    pub fn add_verdicts(&mut self, location: Location<'_>, judged: Judged) {
        if self.effect(location).0 {
            self.cost.confirmed += judged.confirmed;
            self.cost.rejected += judged.rejected;
        }
    }

    #[doc(hidden)]
    pub fn add_fix(&mut self, location: Location<'_>) {
        self.cost.fixed += u64::from(self.effect(location).0);
    }

    /// `is_open` if it is unresolved with no verdict, and `is_unsettled` if it may hold a gate.
    pub fn add_finding(&mut self, location: Location<'_>, is_open: bool, is_unsettled: bool) {
        let (is_quieter, is_held) = self.effect(location);
        self.cost.open += u64::from(is_quieter && is_open);
        self.cost.held += u64::from(is_held && is_unsettled);
    }

    #[doc(hidden)]
    pub fn total(self) -> Cost {
        Cost { pull_requests_held: self.pull_requests.len() as u64, ..self.cost }
    }

    /// Whether the finding is hidden or lowered, and whether it begins to hold its pull request.
    fn effect(&mut self, location: Location<'_>) -> (bool, bool) {
        let tool = location.tool.or(self.scope.tool.as_deref());
        let repo = location.repo;
        let versions = self.versions.entry((tool.map(str::to_owned), repo.cloned()));
        let versions = versions.or_insert_with(|| {
            [&self.before, &self.after]
                .map(|rule| (rule.at(tool, repo), rule.set_severity(tool, repo)))
        });
        let seen = location.severity.unwrap_or(versions[0].0.severity);
        // What a reviewer reports above the ceiling stands, whatever its rule says.
        let is_settable =
            seen <= self.ceiling || (location.severity.is_none() && self.before.is_stored);
        // `None`, for a muted finding, is below every severity.
        let [(old, was_gated), (new, is_gated)] = versions.each_ref().map(|(rule, set)| {
            let level = set.filter(|_| is_settable).unwrap_or(seen);
            let shown = MuteReason::of(rule, location.path).is_none().then_some(level);
            (shown, shown.is_some_and(|level| rule.requires_review || self.fail_on.includes(level)))
        });
        let held = repo.zip(location.pr_number).filter(|_| is_gated && !was_gated);
        self.pull_requests.extend(held.map(|(repo, number)| (repo.clone(), number)));
        (new < old, held.is_some())
    }
}
