//! What changed between two commits, and where that leaves a finding's code.

mod align;
mod line_map;
mod mapping;
mod moves;
mod patch;
mod renames;
mod whole_files;

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use line_map::LineChange;
pub use line_map::LineMap;
pub use mapping::replace_patches;
pub(crate) use patch::with_line_numbers;
pub use patch::{added_lines, last_line};
use serde::{Deserialize, Serialize};
pub use whole_files::{Versions, changes_between, files_in};

use crate::RepoPath;

/// One file of a diff.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FileChange {
    pub path: RepoPath,
    /// Unified diff hunks. Without them, nothing shows which of the file's findings were fixed.
    pub patch: Option<String>,
    pub renamed_from: Option<RepoPath>,
    #[serde(default)]
    pub deleted: bool,
    /// What `feedback submit` sends in place of a patch. It holds no code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schema(value_type = Option<Object>))]
    pub line_map: Option<LineMap>,
}

impl FileChange {
    pub fn new(path: RepoPath, patch: Option<String>) -> Self {
        Self { path, patch, renamed_from: None, deleted: false, line_map: None }
    }

    pub fn between(path: RepoPath, old: &str, new: &str) -> Self {
        Self::new(path, Some(diffy::create_patch(old, new).to_string()))
    }
}

words! {
    /// What happened to a finding's own code.
    CodeState {
        /// It still stands, whatever happened to its layout, its position or the rest of its file.
        Unchanged = "unchanged",
        Changed = "changed",
        /// Its file was deleted.
        Deleted = "deleted",
        Unknown = "unknown",
    }
}

/// The changes since an earlier commit. The default is that nothing is known.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    by_old_path: HashMap<RepoPath, FileChange>,
    old_paths: HashMap<RepoPath, RepoPath>,
    /// Whether a file that is not listed is unchanged.
    is_whole: bool,
}

/// Where some lines of the earlier commit are now.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Trace<'a> {
    pub state: CodeState,
    pub path: Option<&'a RepoPath>,
    /// The lines that hold the first one now. Empty if that is not known.
    pub start: Range<u32>,
    /// The line after the last that holds any of them.
    pub end: u32,
    /// Whether a line map gave this, and not just the file's absence from the diff.
    pub is_mapped: bool,
    /// Whether other code replaced the first line, as opposed to an edit of it.
    pub is_replaced: bool,
}

impl Trace<'_> {
    pub const UNKNOWN: Self = Self {
        state: CodeState::Unknown,
        path: None,
        start: 0..0,
        end: 0,
        is_mapped: false,
        is_replaced: false,
    };

    pub fn lines(&self) -> Range<u32> {
        self.start.start..self.end
    }
}

impl Changes {
    /// Every file that changed. With none, nothing changed.
    pub fn whole(files: impl IntoIterator<Item = FileChange>) -> Self {
        Self { is_whole: true, ..Self::truncated(files) }
    }

    /// Some of the files that changed. Nothing is known of the others.
    pub fn truncated(files: impl IntoIterator<Item = FileChange>) -> Self {
        let mut files = Vec::from_iter(files);
        replace_patches(&mut files);
        let mut changes = Self::default();
        for file in files {
            if let Some(old) = &file.renamed_from {
                changes.old_paths.insert(file.path.clone(), old.clone());
                changes.by_old_path.insert(old.clone(), file);
            } else {
                changes.by_old_path.entry(file.path.clone()).or_insert(file);
            }
        }
        changes
    }

    /// Only the renames and deletions, for a diff that starts from another commit than the one meant.
    pub fn without_lines(&self) -> Self {
        let files =
            self.by_old_path.values().filter(|one| one.deleted || one.renamed_from.is_some());
        Self::truncated(files.map(|file| FileChange { line_map: None, ..file.clone() }))
    }

    /// Adds what `more` knows about files whose lines this does not map.
    pub fn merge(&mut self, more: Self) {
        let mapped = self.by_old_path.iter().filter(|(_, file)| file.line_map.is_some());
        let mapped: HashSet<RepoPath> = mapped.map(|(path, _)| path.clone()).collect();
        self.by_old_path
            .extend(more.by_old_path.into_iter().filter(|(at, _)| !mapped.contains(at)));
        self.old_paths.extend(more.old_paths);
    }

    /// Whether it is known that no file changed.
    pub fn is_empty(&self) -> bool {
        self.is_whole && self.by_old_path.is_empty()
    }

    /// Whether it shows what happened to the lines of the file that was at `path`.
    pub fn explains(&self, path: &RepoPath) -> bool {
        self.trace(Some(path), None).state != CodeState::Unknown
    }

    /// Whether it lists the file that was at `path`.
    pub(crate) fn lists(&self, path: &RepoPath) -> bool {
        self.by_old_path.contains_key(path)
    }

    /// Follows `lines` of the earlier commit, or the whole file if there are none.
    pub(crate) fn trace<'a>(
        &'a self,
        path: Option<&'a RepoPath>,
        lines: Option<Range<u32>>,
    ) -> Trace<'a> {
        let unknown = Trace { path, ..Trace::UNKNOWN };
        let Some(file) = path.and_then(|path| self.by_old_path.get(path)) else {
            // No diff speaks for a finding that has no path in the repository, unless it is empty.
            let is_located = path.is_some_and(|path| !path.is_absolute());
            if !(self.is_empty() || (self.is_whole && is_located)) {
                return unknown;
            }
            let Range { start, end } = lines.unwrap_or_default();
            let start = start..end.min(start.saturating_add(1));
            return Trace { state: CodeState::Unchanged, start, end, ..unknown };
        };
        let lost = if file.deleted { CodeState::Deleted } else { CodeState::Changed };
        let unknown = Trace { path: Some(&file.path), ..unknown };
        let (Some(map), Some(lines)) = (&file.line_map, lines) else {
            let state = match &file.line_map {
                _ if file.deleted => lost,
                Some(map) if map.edits(0..u32::MAX) || map.adds(0..u32::MAX) => lost,
                Some(_) => CodeState::Unchanged,
                None => CodeState::Unknown,
            };
            return Trace { state, ..unknown };
        };
        let (first, last) = (map.target(lines.start), map.target(lines.end.saturating_sub(1)));
        let end = if first.path == last.path { last.lines.end } else { 0 }.max(first.lines.end);
        let is_same = first.change == LineChange::Kept
            && !map.edits(lines)
            && (first.path.is_some() || !(file.deleted || map.adds(first.lines.start..end)));
        Trace {
            state: if is_same { CodeState::Unchanged } else { lost },
            path: first.path.or(unknown.path),
            start: first.lines,
            end,
            is_mapped: true,
            is_replaced: first.change == LineChange::Removed,
        }
    }

    /// Whether the changes wrote any of these lines of the later commit, or changed the file if
    /// there are none. `None` if they do not say.
    pub(crate) fn adds(&self, path: &RepoPath, lines: Option<Range<u32>>) -> Option<bool> {
        let listed = self.by_old_path.get(self.old_paths.get(path).unwrap_or(path));
        let Some(file) = listed else { return self.is_whole.then_some(false) };
        let map = file.line_map.as_ref().filter(|_| file.path == *path)?;
        Some(match lines {
            Some(lines) => map.adds_comment(lines.start) || map.adds(lines),
            None => map.edits(0..u32::MAX) || map.adds(0..u32::MAX),
        })
    }

    /// Whether it is known that the file now at `path` is neither new nor edited.
    pub(crate) fn leaves_alone(&self, path: &RepoPath) -> bool {
        self.is_whole && !self.lists(path) && !self.old_paths.contains_key(path)
    }
}
