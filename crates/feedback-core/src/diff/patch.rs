//! Reading a unified diff.

use std::collections::BTreeSet;

/// The lines of the new file that a patch adds, on which a host lets us comment.
///
/// ```
/// let added = feedback_core::diff::added_lines("@@ -10,2 +10,3 @@\n keep\n-old\n+new\n+more");
/// assert!(added.contains(&12) && !added.contains(&10));
/// ```
pub fn added_lines(patch: &str) -> BTreeSet<u32> {
    let of_hunk = |hunk: Hunk<'_>| {
        let edits = hunk.edits.into_iter().flat_map(|edit| edit.new);
        edits.map(move |index| hunk.new_start.saturating_add(index as u32))
    };
    hunks(patch).into_iter().flat_map(of_hunk).collect()
}

/// The text of a hunk's last line, which is the one that a host's inline comment is on.
pub fn last_line(hunk: &str) -> Option<String> {
    let line = hunk.lines().rfind(|line| !line.starts_with('\\'))?.get(1..)?;
    (!line.trim().is_empty()).then(|| line.to_owned())
}

/// A diff of several files with each new line's number before it, because models miscount.
pub(crate) fn with_line_numbers(diff: &str) -> String {
    let mut next = None;
    let number = |line: &str| match (line.chars().next(), next) {
        (Some('+' | ' '), Some(number)) => {
            next = Some(u32::saturating_add(number, 1));
            format!("{number:>5} {line}\n")
        }
        (Some('-' | '\\'), Some(_)) => format!("      {line}\n"),
        _ => {
            next = hunk_start(line).map(|(_, new)| new);
            format!("{line}\n")
        }
    };
    diff.lines().map(number).collect()
}

/// Both sides of one hunk, each with its context.
#[derive(Debug, Default)]
pub(super) struct Hunk<'a> {
    pub old_start: u32,
    pub new_start: u32,
    pub old: Vec<&'a str>,
    pub new: Vec<&'a str>,
    pub edits: Vec<Edit>,
}

/// Adjacent lines that were replaced, as indexes into the two sides of a hunk.
#[derive(Debug, Clone)]
pub(super) struct Edit {
    pub old: std::ops::Range<usize>,
    pub new: std::ops::Range<usize>,
}

/// Skips anything before the first hunk.
pub(super) fn hunks(patch: &str) -> Vec<Hunk<'_>> {
    let mut hunks: Vec<Hunk<'_>> = Vec::new();
    for line in patch.lines() {
        if let Some((old_start, new_start)) = hunk_start(line) {
            hunks.push(Hunk { old_start, new_start, ..Hunk::default() });
        } else if let Some(hunk) = hunks.last_mut() {
            hunk.push(line);
        }
    }
    hunks
}

impl<'a> Hunk<'a> {
    fn push(&mut self, line: &'a str) {
        let (old, new) = (self.old.len(), self.new.len());
        match line.split_at_checked(1).unwrap_or((" ", line)) {
            ("\\", _) => return,
            ("-", text) => self.old.push(text),
            ("+", text) => self.new.push(text),
            (_, text) => {
                self.old.push(text);
                return self.new.push(text);
            }
        }
        let adjacent = self.edits.pop_if(|edit| (edit.old.end, edit.new.end) == (old, new));
        let (old, new) = adjacent.map_or((old, new), |edit| (edit.old.start, edit.new.start));
        self.edits.push(Edit { old: old..self.old.len(), new: new..self.new.len() });
    }
}

/// The first old and new line of `@@ -10,2 +10,3 @@`.
fn hunk_start(line: &str) -> Option<(u32, u32)> {
    let (old, rest) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| {
        let (start, length) = range.split_once(',').unwrap_or((range, "1"));
        // An empty range names the line before it.
        start.parse::<u32>().ok()?.checked_add(u32::from(length == "0"))
    };
    first(old).zip(first(rest.split(' ').next()?))
}
