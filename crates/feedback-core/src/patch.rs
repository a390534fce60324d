//! Which lines a unified diff touches.

use std::collections::BTreeSet;

/// The changed lines of one file.
///
/// ```
/// let patch = feedback_core::patch::Patch::parse("@@ -10,2 +10,3 @@\n keep\n-old\n+new\n+more");
/// assert!(patch.adds(12) && !patch.adds(10));
/// assert!(patch.changes_within(16, 5) && !patch.changes_within(17, 5));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Patch {
    /// In the old file: lines removed, and the line above each insertion.
    touched: BTreeSet<u32>,
    /// In the new file.
    added: BTreeSet<u32>,
}

impl Patch {
    pub fn parse(text: &str) -> Self {
        let mut patch = Self::default();
        for line in lines(text) {
            match line {
                Line::Added { new, above, .. } => {
                    patch.added.insert(new);
                    patch.touched.insert(above.saturating_sub(1));
                }
                Line::Removed { old, .. } => {
                    patch.touched.insert(old);
                }
            }
        }
        patch
    }

    /// Whether this line of the new file is added or changed.
    pub fn adds(&self, line: u32) -> bool {
        self.added.contains(&line)
    }

    /// Whether anything changes within `distance` of this line of the old file.
    pub fn changes_within(&self, line: u32, distance: u32) -> bool {
        self.touched
            .range(line.saturating_sub(distance)..=line.saturating_add(distance))
            .next()
            .is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.touched.is_empty()
    }
}

/// A changed line, numbered in the old file or the new.
pub(crate) enum Line<'a> {
    /// It comes just `above` that line of the old file.
    Added {
        new: u32,
        above: u32,
        text: &'a str,
    },
    Removed {
        old: u32,
        text: &'a str,
    },
}

/// Reads hunks, and passes over anything before the first.
pub(crate) fn lines(patch: &str) -> impl Iterator<Item = Line<'_>> {
    let step = |number: &mut u32| std::mem::replace(number, number.saturating_add(1));
    let mut at = None;
    patch.lines().filter_map(move |line| {
        if let Some(start) = hunk_start(line) {
            at = Some(start);
            return None;
        }
        let (old, new) = at.as_mut()?;
        match line.split_at_checked(1) {
            Some(("+", text)) => Some(Line::Added { new: step(new), above: *old, text }),
            Some(("-", text)) => Some(Line::Removed { old: step(old), text }),
            Some(("\\", _)) => None,
            _ => {
                step(old);
                step(new);
                None
            }
        }
    })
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
