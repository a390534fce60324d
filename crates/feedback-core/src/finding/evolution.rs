//! What became of a finding that a run did not raise again.

use std::collections::HashSet;

use super::{Changes, Drift, MuteReason, Sighting};
use crate::{RepoPath, Ruleset};

words! {
    /// How a finding stands against the runs before.
    Evolution {
        New = "new",
        Persisting = "persisting",
        /// Absent, and its file changed.
        Resolved = "resolved",
        /// Absent, and its file was deleted or its rule turned off.
        Removed = "removed",
        /// Absent although its file is the same.
        Vanished = "vanished",
        /// Absent from a run that could not have shown a fix.
        NotAnalysed = "not_analysed",
    }
}

impl Evolution {
    pub fn is_raised(self) -> bool {
        matches!(self, Self::New | Self::Persisting)
    }

    /// Whether it stays in the report and the gate, and is compared with the next run.
    pub fn is_unresolved(self) -> bool {
        !matches!(self, Self::Resolved | Self::Removed)
    }
}

/// What a run looked at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Coverage {
    /// It failed or stopped early, so its silence means nothing.
    Partial,
    /// These files and folders.
    Paths(HashSet<String>),
    Everything,
    /// That, less these files, which the reviewer could not read.
    Except(Box<Self>, HashSet<RepoPath>),
}

impl Coverage {
    pub fn new(complete: bool, paths: Option<&[RepoPath]>) -> Self {
        match paths {
            _ if !complete => Self::Partial,
            Some(paths) if !paths.iter().any(|path| path.as_str() == ".") => Self::Paths(
                paths.iter().map(|path| path.trim_end_matches('/').to_owned()).collect(),
            ),
            _ => Self::Everything,
        }
    }

    pub fn except(self, skipped: Vec<RepoPath>) -> Self {
        match self {
            Self::Partial => self,
            _ => Self::Except(Box::new(self), skipped.into_iter().collect()),
        }
    }

    pub fn includes(&self, path: Option<&RepoPath>) -> bool {
        match self {
            Self::Partial => false,
            Self::Paths(paths) => {
                path.is_some_and(|path| path.ancestors().any(|part| paths.contains(part)))
            }
            Self::Everything => true,
            Self::Except(rest, skipped) => {
                rest.includes(path) && path.is_none_or(|path| !skipped.contains(path))
            }
        }
    }
}

/// Every unresolved finding of `previous` that is not among `raised`, with its evolution.
pub fn carry_absent(
    previous: &[Sighting],
    raised: &[Sighting],
    coverage: &Coverage,
    changes: &Changes,
    rules: &Ruleset<'_>,
) -> Vec<Sighting> {
    let raised: HashSet<_> = raised.iter().map(|sighting| &sighting.id).collect();
    let carry = |before: &Sighting| {
        let path = before.path.as_ref().map(|path| changes.new_path(path).clone());
        let drift = before.drift.then(changes.drift(before.path.as_ref()));
        // No run lists a deleted file among those that it covered.
        let covered = coverage.includes(path.as_ref())
            || (drift == Drift::Deleted && *coverage != Coverage::Partial);
        let turned_off = rules
            .get(&before.rule_id)
            .is_some_and(|rule| MuteReason::of(rule, path.as_ref()).is_some());
        let silenced_by = changes.silencer(before);
        let evolution = match drift {
            _ if !covered => Evolution::NotAnalysed,
            _ if turned_off => Evolution::Removed,
            Drift::Deleted => Evolution::Removed,
            Drift::Unchanged => Evolution::Vanished,
            Drift::Unknown => Evolution::NotAnalysed,
            Drift::Changed if silenced_by.is_some() => Evolution::NotAnalysed,
            Drift::Changed => Evolution::Resolved,
        };
        let muted = match (silenced_by, before.silenced_by) {
            (Some(_), _) => Some(MuteReason::SuppressedByTool),
            (None, Some(_)) => None,
            (None, None) => before.muted,
        };
        Sighting { path, drift, evolution, muted, silenced_by, ..before.clone() }
    };
    previous
        .iter()
        .filter(|before| before.evolution.is_unresolved() && !raised.contains(&before.id))
        .map(carry)
        .collect()
}
