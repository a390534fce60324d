//! Runs: how one is named, and how its findings are reconciled with earlier ones.
//!
//! [`reconcile`] makes every decision about a submission. Its caller loads what came [`Before`],
//! and stores the [`Effects`].

mod absent;
mod effects;
mod history;
mod identify;
mod input;
mod introduced;
mod split;

pub use effects::{Effects, Reconciliation, reconcile};
pub use history::{CheckoutEvidence, Diff, Diffs, Revision};
pub use input::{
    Base, BaseKind, Before, CodeCount, EarlierRun, Elsewhere, Policy, Stored, Submission,
};
pub use split::split;

use crate::{Digest, Name};

words! {
    /// Whether a reviewer gives the same findings for the same code. A scanner does, and a model does not.
    ReviewerKind { Scanner = "scanner", Model = "model" }
}

words! {
    /// How far a run has come.
    RunStatus { Started = "started", Complete = "complete", Partial = "partial", Failed = "failed" }
}

/// A tool and its category. Groups never resolve each other's findings.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group {
    /// The reviewer's name.
    pub tool: String,
    /// One language or shard of its work.
    pub category: Option<String>,
}

impl Group {
    /// The tool of a run that names none.
    pub const DEFAULT_TOOL: &str = "reviewer";

    /// With no tool, it is [`DEFAULT_TOOL`](Self::DEFAULT_TOOL).
    pub fn new(tool: Option<Name>, category: Option<Name>) -> Self {
        Self {
            tool: tool.map_or_else(|| Self::DEFAULT_TOOL.to_owned(), String::from),
            category: category.map(String::from),
        }
    }

    /// Whatever the case of the tools' names.
    pub fn is_same(&self, other: &Self) -> bool {
        self.tool.to_lowercase() == other.tool.to_lowercase() && self.category == other.category
    }

    /// The group for one part of a file that was submitted for this group. The part names its own
    /// `tool` and `category`, and `tools` are those of all the parts.
    pub fn of_part(&self, tool: Option<&Name>, category: Option<&Name>, tools: &[Name]) -> Self {
        let is_among = |name: &str| tools.iter().any(|other| other.eq_ignore_ascii_case(name));
        let own = tool.filter(|own| tools.iter().any(|other| !other.eq_ignore_ascii_case(own)));
        // A name for several tools together still keeps their findings apart from another such run's.
        let is_joint_name =
            own.is_some() && self.tool != Self::DEFAULT_TOOL && !is_among(&self.tool);
        let names = is_joint_name.then_some(self.tool.as_str()).into_iter();
        let category = self.category.as_deref().or(category.map(Name::as_str));
        let joined = Vec::from_iter(names.chain(category)).join("/");
        Self {
            tool: own.map_or_else(|| self.tool.clone(), Name::to_string),
            category: Some(crate::text::head(&joined, Name::LIMIT).to_owned())
                .filter(|name| !name.is_empty()),
        }
    }

    /// The name in a report's markers. It is the run's own, and begins alike for the whole group.
    ///
    /// ```
    /// let group = feedback_core::Group::new(Some("ruff".parse()?), None);
    /// assert!(group.namespace("run_1").starts_with(&group.namespace_prefix()));
    /// assert_eq!(feedback_core::Group::run_in(&group.namespace("run_1")), Some("run_1"));
    /// # Ok::<(), feedback_core::InvalidText>(())
    /// ```
    pub fn namespace(&self, run_id: &str) -> String {
        self.namespace_prefix() + run_id
    }

    #[doc(hidden)]
    pub fn namespace_prefix(&self) -> String {
        let digest =
            Digest::of("group 1", [self.tool.as_str(), self.category.as_deref().unwrap_or("")]);
        format!("{:.12}-", digest.to_string())
    }

    /// The id of the run that a namespace names.
    pub fn run_in(namespace: &str) -> Option<&str> {
        namespace.split_once('-').map(|(_, run_id)| run_id)
    }
}

impl std::fmt::Display for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.category {
            Some(category) => write!(f, "{} / {category}", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}

/// The pull request, or else the branch, within which runs follow each other.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// By its number.
    PullRequest(u32),
    /// `None` is the default branch.
    Branch(Option<Name>),
}

impl Scope {
    /// The pull request, if there is one.
    pub fn new(pr_number: Option<u32>, branch: Option<&Name>) -> Self {
        pr_number.map_or_else(|| Self::Branch(branch.cloned()), Self::PullRequest)
    }

    /// `None` for a branch.
    pub fn pr_number(&self) -> Option<u32> {
        if let Self::PullRequest(number) = self { Some(*number) } else { None }
    }

    /// The scopes that count as the default branch. A run that names no branch is on it, and so is
    /// one on `main` or `master` until the repository's default branch is known.
    pub fn defaults(default_branch: Option<&Name>) -> Vec<Self> {
        let usual = || ["main", "master"].map(|name| name.parse().ok()).to_vec();
        let named = default_branch.map_or_else(usual, |name| vec![Some(name.clone())]);
        named.into_iter().chain([None]).map(Self::Branch).collect()
    }
}

impl std::str::FromStr for Scope {
    type Err = crate::InvalidText;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some(number) = text.strip_prefix("pr:").and_then(|number| number.parse().ok()) {
            return Ok(Self::PullRequest(number));
        }
        let name = text.strip_prefix("branch:").unwrap_or(text);
        Some(name).filter(|name| !name.is_empty()).map(str::parse).transpose().map(Self::Branch)
    }
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::PullRequest(number) => write!(f, "pr:{number}"),
            Self::Branch(name) => write!(f, "branch:{}", name.as_deref().unwrap_or_default()),
        }
    }
}
