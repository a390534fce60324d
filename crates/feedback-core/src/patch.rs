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
    /// Reads hunks, and passes over anything before the first.
    pub fn parse(text: &str) -> Self {
        let mut patch = Self::default();
        let mut at = None;
        for line in text.lines() {
            if let Some(start) = hunk_start(line) {
                at = Some(start);
            } else if let Some((old, new)) = &mut at {
                match line.bytes().next() {
                    Some(b'+') => {
                        patch.added.insert(*new);
                        patch.touched.insert(old.saturating_sub(1));
                        *new = new.saturating_add(1);
                    }
                    Some(b'-') => {
                        patch.touched.insert(*old);
                        *old = old.saturating_add(1);
                    }
                    Some(b'\\') => {}
                    _ => (*old, *new) = (old.saturating_add(1), new.saturating_add(1)),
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
