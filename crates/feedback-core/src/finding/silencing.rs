//! Comments such as `# noqa`. Most scanners just leave a silenced finding out, which looks like a fix.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use crate::patch::{Line, lines};

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let words = "noqa|nosec|nosemgrep|nolint(?:nextline)?|nosonar|nopmd|eslint-disable|biome-ignore\
        |pylint: *disable|type: *ignore|rubocop:disable|shellcheck disable|codeql\\[";
    let pattern = format!(r"(?i-u)(?:#|//|/\*)[ #]*(?:{words})|#\[(?:allow|expect)\(|@Suppress");
    Regex::new(&pattern).expect("a valid pattern")
});

/// What one file's patch does with such comments.
#[derive(Debug, Clone, Default)]
pub(super) struct Silencing {
    /// Lines of the old file that are kept as they were, but for a new comment on or above them.
    lines: BTreeSet<u32>,
    pub removes_a_comment: bool,
}

impl Silencing {
    pub fn of(patch: &str) -> Self {
        let mut silencing = Self::default();
        if !MARKER.is_match(patch) {
            return silencing;
        }
        let mut removed: HashMap<&str, Vec<u32>> = HashMap::new();
        for line in lines(patch) {
            match line {
                Line::Removed { text, .. } if MARKER.is_match(text) => {
                    silencing.removes_a_comment = true;
                }
                Line::Removed { old, text } => removed.entry(text.trim()).or_default().push(old),
                Line::Added { above, text, .. } => {
                    match MARKER.find(text).map(|marker| text[..marker.start()].trim()) {
                        Some("") => silencing.lines.extend([above]),
                        Some(code) => {
                            silencing.lines.extend(removed.remove(code).unwrap_or_default())
                        }
                        None => {}
                    }
                }
            }
        }
        silencing
    }

    pub fn silences(&self, line: u32) -> bool {
        self.lines.contains(&line)
    }
}
