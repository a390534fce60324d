//! What is known of the changes between two heads.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Sighting;
use super::silencing::Silencing;
use crate::{Digest, RepoPath};

/// One file of a diff.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FileChange {
    pub path: RepoPath,
    /// Unified diff hunks. An empty one says that a renamed file's content is the same.
    pub patch: Option<String>,
    pub renamed_from: Option<RepoPath>,
    #[serde(default)]
    pub deleted: bool,
}

words! {
    /// What happened to a file.
    Drift { Unchanged = "unchanged", Changed = "changed", Deleted = "deleted", Unknown = "unknown" }
}

impl Drift {
    /// The drift over two steps, of which this is the earlier.
    pub(super) fn then(self, later: Self) -> Self {
        if later == Self::Unchanged { self } else { later }
    }
}

/// The changes since the previous head. The default is that nothing is known.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    by_old_path: HashMap<RepoPath, FileChange>,
    old_paths: HashMap<RepoPath, RepoPath>,
    silencing: HashMap<RepoPath, Silencing>,
    whole: bool,
}

impl Changes {
    /// Every file that changed. With none, nothing changed.
    pub fn whole(files: impl IntoIterator<Item = FileChange>) -> Self {
        Self { whole: true, ..Self::truncated(files) }
    }

    /// Some of the files that changed: enough to follow a rename or a deletion, not to show a fix.
    pub fn truncated(files: impl IntoIterator<Item = FileChange>) -> Self {
        let mut changes = Self::default();
        for file in files {
            if let Some(old) = &file.renamed_from {
                changes.old_paths.insert(file.path.clone(), old.clone());
                changes.by_old_path.insert(old.clone(), file);
            } else {
                changes.by_old_path.entry(file.path.clone()).or_insert(file);
            }
        }
        for (path, file) in &changes.by_old_path {
            let silencing = file.patch.as_deref().map(Silencing::of);
            changes.silencing.extend(silencing.map(|silencing| (path.clone(), silencing)));
        }
        changes
    }

    /// The same files, no longer taken for the whole story.
    pub fn doubted(self) -> Self {
        Self { whole: false, ..self }
    }

    /// What happened to the file that was at `path`.
    pub fn of(&self, path: &RepoPath) -> Option<&FileChange> {
        self.by_old_path.get(path)
    }

    /// Where the file that was at `path` is now.
    pub fn new_path<'a>(&'a self, path: &'a RepoPath) -> &'a RepoPath {
        self.of(path).map_or(path, |file| &file.path)
    }

    pub(super) fn renamed_from(&self, path: &RepoPath) -> Option<&RepoPath> {
        self.old_paths.get(path)
    }

    /// The comment, if any, that now tells the scanner to pass over the finding.
    pub(crate) fn silencer(&self, seen: &Sighting) -> Option<Digest> {
        let patch = seen.path.as_ref().and_then(|path| self.silencing.get(path));
        match seen.silenced_by {
            Some(comment) => {
                Some(comment).filter(|_| patch.is_none_or(|patch| !patch.removes(comment)))
            }
            None => patch?.comment_on(seen.line.filter(|_| seen.drift == Drift::Unchanged)?),
        }
    }

    pub(crate) fn drift(&self, path: Option<&RepoPath>) -> Drift {
        let file = path.and_then(|path| self.of(path));
        // No diff speaks for a finding that has no path in the repository, unless it is empty.
        let is_located = path.is_some_and(|path| !path.is_absolute());
        match file {
            Some(file) if file.deleted => Drift::Deleted,
            _ if !self.whole => Drift::Unknown,
            Some(file) if file.is_only_moved() => Drift::Unchanged,
            Some(_) => Drift::Changed,
            None if is_located || self.by_old_path.is_empty() => Drift::Unchanged,
            None => Drift::Unknown,
        }
    }
}

impl FileChange {
    /// A rename that shows no edit is not taken for one.
    pub(crate) fn is_only_moved(&self) -> bool {
        self.renamed_from.is_some() && self.patch.as_deref().is_none_or(str::is_empty)
    }
}
