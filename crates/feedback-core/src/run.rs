//! What a run is compared with, and how it is named.

use crate::{Digest, Name};

words! {
    /// How far a run has come.
    RunStatus { Started = "started", Complete = "complete", Partial = "partial", Failed = "failed" }
}

/// A tool and its category. Groups never resolve each other's findings.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group {
    pub tool: String,
    pub category: Option<String>,
}

impl Group {
    pub fn new(tool: Option<Name>, category: Option<Name>) -> Self {
        Self {
            tool: tool.map_or_else(|| "reviewer".to_owned(), String::from),
            category: category.map(String::from),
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

/// Names the pull request, or else the branch, within which runs are compared.
pub fn place(pr_number: Option<u32>, branch: Option<&str>) -> String {
    pr_number.map_or_else(
        || format!("branch:{}", branch.unwrap_or_default()),
        |number| format!("pr:{number}"),
    )
}
