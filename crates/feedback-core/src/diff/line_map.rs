//! Where each line of a file went. A line map holds no code, so it is safe to send for any file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::align::Alignment;
use super::moves::{ChangedLine, moves};
use super::{FileChange, patch};
use crate::RepoPath;
use crate::code::{Line, Syntax};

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
    segments: Vec<Segment>,
    /// The new lines that hold new code.
    added: BTreeSet<u32>,
    /// The new lines that hold only a new comment.
    comments: BTreeSet<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Segment {
    old: u32,
    /// Where line `old` starts now. Each later line of the segment starts one line further on.
    new: u32,
    /// How many new lines hold each old one.
    lines: u32,
    change: LineChange,
    /// The other file that the lines moved to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<RepoPath>,
}

/// Where one old line is now.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Target<'a> {
    pub change: LineChange,
    pub lines: Range<u32>,
    pub path: Option<&'a RepoPath>,
}

impl Segment {
    fn kept(old: u32, new: u32) -> Self {
        Self { old, new, lines: 1, change: LineChange::Kept, path: None }
    }

    fn target(&self, line: u32) -> Target<'_> {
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

/// One file's map, line by line, before moves are known.
#[derive(Default)]
struct Draft {
    by_old_line: BTreeMap<u32, Segment>,
    map: LineMap,
}

/// Replaces each file's patch with its line map, following code that moved within or between them.
pub fn replace_patches(files: &mut [FileChange]) {
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    let mut drafts: BTreeMap<usize, Draft> = BTreeMap::new();
    for (index, file) in files.iter_mut().enumerate() {
        let Some(text) = file.patch.take() else { continue };
        let syntax = Syntax::of(Some(&file.path));
        let hunks = patch::hunks(&text);
        // Text without hunks, such as Git's notice of a binary file, shows nothing about lines.
        if hunks.is_empty() && !(text.is_empty() && file.renamed_from.is_some()) {
            continue;
        }
        let draft = drafts.entry(index).or_default();
        for hunk in hunks {
            let changed = |line: u32, tokens: &Line| ChangedLine {
                file: index,
                line,
                hash: syntax.hash(&tokens.tokens),
                letters: tokens.tokens.iter().map(|token| usize::from(token.letters)).sum(),
            };
            let old_line = |at: usize| hunk.old_start.saturating_add(at as u32);
            let new_line = |at: usize| hunk.new_start.saturating_add(at as u32);
            let aligned = Alignment::of(&hunk, &syntax);
            for (at, (change, new)) in aligned.targets.into_iter().enumerate() {
                let kept = Segment::kept(old_line(at), new_line(new.start));
                draft
                    .by_old_line
                    .insert(kept.old, Segment { change, lines: new.len() as u32, ..kept });
                removed.extend(
                    (change != LineChange::Kept).then(|| changed(old_line(at), &aligned.old[at])),
                );
            }
            for (at, line) in aligned.new.iter().enumerate().filter(|(at, _)| aligned.added[*at]) {
                let map = &mut draft.map;
                if line.is_comment { &mut map.comments } else { &mut map.added }
                    .insert(new_line(at));
                added.push(changed(new_line(at), line));
            }
            let after = Segment::kept(old_line(hunk.old.len()), new_line(hunk.new.len()));
            draft.by_old_line.insert(after.old, after);
        }
    }
    for (from, to) in moves(&removed, &added) {
        let path = (from.file != to.file).then(|| files[to.file].path.clone());
        let moved = Segment { path, ..Segment::kept(from.line, to.line) };
        drafts.entry(from.file).or_default().by_old_line.insert(from.line, moved);
        let target = &mut drafts.entry(to.file).or_default().map;
        target.added.remove(&to.line);
        target.comments.remove(&to.line);
    }
    for (index, Draft { by_old_line, mut map }) in drafts {
        for segment in by_old_line.into_values() {
            if map.target(segment.old) != segment.target(segment.old) {
                map.segments.push(segment);
            }
        }
        files[index].line_map = Some(map);
    }
}
