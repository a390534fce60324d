//! What a submission says about the commits before it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::CodeCount;
use crate::diff::{Changes, FileChange};
use crate::{RepoPath, Sha};

/// What `feedback submit` reads from its checkout. It holds no code.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[doc(hidden)]
pub struct CheckoutEvidence {
    /// The merge base with the target branch and then its ancestors, the nearest first.
    pub ancestors: Vec<Sha>,
    pub diffs: Vec<Diff>,
    /// Tracked files that differ from their commit. Their absent findings prove nothing.
    pub uncommitted: Vec<RepoPath>,
    /// The files were not the head's, as in the merge commit that CI makes of a pull request.
    pub is_off_head: bool,
    pub code_counts: Vec<CodeCount>,
}

impl CheckoutEvidence {
    /// The most ancestors among which a base run is looked for.
    pub const MAX_ANCESTORS: usize = 500;
}

/// Every file that changed between a commit and the files that were reviewed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[doc(hidden)]
pub struct Diff {
    pub since: Sha,
    pub files: Vec<FileChange>,
}

/// The files that a run reviewed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub struct Revision<'a> {
    pub head: &'a Sha,
    /// They were not exactly the head's, so a diff from the head has other line numbers.
    pub is_off_head: bool,
}

/// The diffs that end at one run, by the commit that each starts from.
#[derive(Debug, Clone, Default)]
pub struct Diffs(HashMap<Sha, Changes>);

impl Diffs {
    #[doc(hidden)]
    pub fn add(&mut self, since: Sha, changes: Changes) {
        self.0.insert(since, changes);
    }

    #[doc(hidden)]
    pub fn since(&self, commit: &Sha) -> Option<&Changes> {
        self.0.get(commit)
    }

    /// What is known to have changed from one run to the next.
    pub fn between(&self, earlier: Revision<'_>, present: Revision<'_>) -> Changes {
        match self.since(earlier.head) {
            _ if earlier == present && !present.is_off_head => Changes::whole([]),
            Some(changes) if earlier.is_off_head => changes.without_lines(),
            Some(changes) => changes.clone(),
            // Another run got in between, so the only diff starts from the wrong commit.
            None if self.0.len() == 1 => {
                self.0.values().map(Changes::without_lines).next().unwrap_or_default()
            }
            None => Changes::default(),
        }
    }

    /// The pull request's own changes. There are none to see once the target branch has merged it.
    pub fn since_merge_base(&self, merge_base: &Sha, head: &Sha) -> Option<&Changes> {
        self.since(merge_base).filter(|changes| merge_base != head && !changes.is_empty())
    }
}
