//! Where each line of a file went. A line map holds no code, so it is safe to send for any file.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::RepoPath;

words! {
    /// What happened to a line's code.
    LineChange {
        /// It is the same, apart from layout.
        Kept = "kept",
        /// The line held only a comment, which changed or was removed.
        CommentEdited = "comment_edited",
        /// At least half of its words remain.
        Edited = "edited",
        Removed = "removed",
    }
}

/// What a patch does to one file's lines, ignoring layout.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LineMap {
    /// Each reaches from its `old` line to the next segment's. Lines before the first stay put.
    pub(super) segments: Vec<Segment>,
    /// The new lines that hold new code.
    pub(super) added: BTreeSet<u32>,
    /// The new lines that hold only a new comment.
    pub(super) comments: BTreeSet<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Segment {
    pub old: u32,
    /// Where line `old` starts now. Each later line of the segment starts one line further on.
    pub new: u32,
    /// How many new lines hold each old one.
    pub lines: u32,
    pub change: LineChange,
    /// The other file that the lines moved to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<RepoPath>,
}

/// Where one old line is now.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Target<'a> {
    pub change: LineChange,
    pub lines: Range<u32>,
    pub path: Option<&'a RepoPath>,
}

impl Segment {
    pub fn kept(old: u32, new: u32) -> Self {
        Self { old, new, lines: 1, change: LineChange::Kept, path: None }
    }

    pub fn target(&self, line: u32) -> Target<'_> {
        let start = self.new.saturating_add(line.saturating_sub(self.old));
        let lines = start..start.saturating_add(self.lines);
        Target { change: self.change, lines, path: self.path.as_ref() }
    }
}

impl LineMap {
    pub(super) fn target(&self, line: u32) -> Target<'_> {
        match self.segments.partition_point(|segment| segment.old <= line).checked_sub(1) {
            Some(index) => self.segments[index].target(line),
            None => {
                Target { change: LineChange::Kept, lines: line..line.saturating_add(1), path: None }
            }
        }
    }

    /// Whether any of these old lines had code that is no longer the same.
    pub(super) fn edits(&self, old: Range<u32>) -> bool {
        let first = self.segments.partition_point(|segment| segment.old <= old.start);
        let segments = self.segments[first.saturating_sub(1)..].iter();
        segments.take_while(|one| one.old < old.end).any(|one| one.change >= LineChange::Edited)
    }

    /// Whether any of these new lines holds new code.
    pub(super) fn adds(&self, new: Range<u32>) -> bool {
        !new.is_empty() && self.added.range(new).next().is_some()
    }

    pub(super) fn adds_comment(&self, line: u32) -> bool {
        self.comments.contains(&line)
    }
}
