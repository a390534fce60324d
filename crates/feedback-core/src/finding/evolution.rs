//! How a finding stands against earlier runs, and what a run looked at.

use std::collections::HashSet;

use crate::RepoPath;

words! {
    /// How a finding stands against the runs before.
    Evolution {
        New = "new",
        Persisting = "persisting",
        /// Absent, and its own code changed.
        Resolved = "resolved",
        /// Absent without a fix: its file was deleted, its rule turned off, or a scanner dropped it.
        Removed = "removed",
        /// Absent although its code still stands.
        Vanished = "vanished",
        /// Absent from a run that could not have shown a fix.
        NotAnalysed = "not_analysed",
    }
}

impl Evolution {
    /// Whether the run reported it.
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
    /// Every file was looked at.
    Everything,
    /// That, less these files, which the reviewer could not read.
    Except(Box<Self>, HashSet<RepoPath>),
}

impl Coverage {
    /// With no `paths`, a complete run covers everything.
    pub fn new(complete: bool, paths: Option<&[RepoPath]>) -> Self {
        match paths {
            _ if !complete => Self::Partial,
            Some(paths) if !paths.iter().any(|path| path.as_str() == ".") => Self::Paths(
                paths.iter().map(|path| path.trim_end_matches('/').to_owned()).collect(),
            ),
            _ => Self::Everything,
        }
    }

    /// Leaves out files that could not be read.
    pub fn except(self, skipped: Vec<RepoPath>) -> Self {
        match self {
            _ if self == Self::Partial || skipped.is_empty() => self,
            _ => Self::Except(Box::new(self), skipped.into_iter().collect()),
        }
    }

    /// Whether the run would have raised a finding there.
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
