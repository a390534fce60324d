//! A rule that differs by tool or repository.

use serde::{Deserialize, Serialize};

use crate::{RepoName, Rule, RuleChanges, RuleId, Severity};

/// Where an edit holds. The default is everywhere.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct RuleScope {
    /// Every tool, unless given.
    pub tool: Option<String>,
    /// Every repository, if empty.
    pub repos: Vec<RepoName>,
}

impl RuleScope {
    /// Whether it covers every tool and repository.
    pub fn is_everywhere(&self) -> bool {
        *self == Self::default()
    }

    /// Each of its repositories, or `None` for all of them.
    pub fn places(&self) -> Vec<Option<&RepoName>> {
        if self.repos.is_empty() { vec![None] } else { self.repos.iter().map(Some).collect() }
    }

    /// What names no tool or no repository may be about any.
    pub fn may_cover(&self, tool: Option<&str>, repo: Option<&RepoName>) -> bool {
        self.tool.as_deref().zip(tool).is_none_or(|(ours, theirs)| is_same_tool(ours, theirs))
            && repo.is_none_or(|repo| self.repos.is_empty() || self.repos.contains(repo))
    }
}

pub(crate) fn is_same_tool(one: &str, other: &str) -> bool {
    one == other || one.to_lowercase() == other.to_lowercase()
}

/// The fields of a rule that differ for one tool, one repository, or both.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RuleOverride {
    /// The rule that it is about.
    pub rule_id: RuleId,
    /// `None` for every tool.
    pub tool: Option<String>,
    /// `None` for every repository.
    pub repo: Option<RepoName>,
    /// What differs there.
    pub changes: RuleChanges,
}

impl RuleOverride {
    /// Whether it is the one for exactly this tool and repository.
    pub fn is_for(&self, tool: Option<&str>, repo: Option<&RepoName>) -> bool {
        self.tool.is_some() == tool.is_some()
            && self.repo.as_ref() == repo
            && self.applies(tool, repo)
    }

    fn applies(&self, tool: Option<&str>, repo: Option<&RepoName>) -> bool {
        self.tool.as_deref().is_none_or(|ours| tool.is_some_and(|tool| is_same_tool(ours, tool)))
            && self.repo.as_ref().is_none_or(|ours| repo == Some(ours))
    }

    /// What one rule's overrides add up to in a place. A repository's outranks a tool's.
    pub fn combined(all: &[Self], tool: Option<&str>, repo: Option<&RepoName>) -> RuleChanges {
        let mut fitting = Vec::from_iter(all.iter().filter(|one| one.applies(tool, repo)));
        fitting.sort_by_key(|one| (one.repo.is_some(), one.tool.is_some()));
        fitting.into_iter().fold(RuleChanges::default(), |sum, one| sum.then(&one.changes))
    }
}

/// A rule with all its overrides.
#[derive(Debug, Clone, PartialEq)]
pub struct LayeredRule {
    /// As stored, or else as it was seen.
    pub base: Rule,
    /// If not, `base` only has the defaults.
    pub is_stored: bool,
    /// What differs for some tools or repositories.
    pub overrides: Vec<RuleOverride>,
}

impl LayeredRule {
    /// With no overrides.
    pub fn stored(base: Rule) -> Self {
        Self { base, is_stored: true, overrides: Vec::new() }
    }

    /// The rule as it stands for this tool in this repository.
    pub fn at(&self, tool: Option<&str>, repo: Option<&RepoName>) -> Rule {
        self.base.changed(RuleOverride::combined(&self.overrides, tool, repo))
    }

    /// The severity that a person set there, which replaces the reported one.
    pub fn set_severity(&self, tool: Option<&str>, repo: Option<&RepoName>) -> Option<Severity> {
        let stored = self.is_stored.then_some(self.base.severity);
        RuleOverride::combined(&self.overrides, tool, repo).severity.or(stored)
    }

    /// The changes of the override for exactly this place.
    pub fn layer(&self, tool: Option<&str>, repo: Option<&RepoName>) -> RuleChanges {
        let found = self.overrides.iter().find(|one| one.is_for(tool, repo));
        found.map(|one| one.changes.clone()).unwrap_or_default()
    }

    /// An edit for everywhere stores the rule. Any other is an override.
    pub fn edited(&self, scope: &RuleScope, changes: &RuleChanges) -> Self {
        let mut edited = self.clone();
        if scope.is_everywhere() {
            return Self { base: self.base.changed(changes.clone()), is_stored: true, ..edited };
        }
        let tool = scope.tool.as_deref();
        for repo in scope.places() {
            edited.overrides.retain(|one| !one.is_for(tool, repo));
            edited.overrides.push(RuleOverride {
                rule_id: self.base.rule_id.clone(),
                tool: scope.tool.clone(),
                repo: repo.cloned(),
                changes: self.layer(tool, repo).then(changes),
            });
        }
        edited
    }

    /// Whether it mutes anything anywhere.
    pub fn hides_findings(&self) -> bool {
        let hides = |rule: &Rule| !rule.enabled || !rule.excluded_paths.is_empty();
        hides(&self.base)
            || self.overrides.iter().any(|one| hides(&self.base.changed(one.changes.clone())))
    }

    /// Storing a rule makes it one rule for every tool that raises its id.
    pub(crate) fn joins_tools(&self) -> bool {
        self.is_stored && self.overrides.iter().all(|one| one.tool.is_none())
    }
}
