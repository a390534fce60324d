//! Comments such as `# noqa`. Most scanners just leave a silenced finding out, which looks like a fix.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::Digest;
use crate::patch::{Line, lines};

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let words = "noqa|nosec|nosemgrep|nolint(?:nextline)?|nosonar|nopmd|eslint-disable|biome-ignore\
        |pylint: *disable|type: *ignore|rubocop:disable|shellcheck disable|codeql\\[";
    let pattern = format!(r"(?i-u)(?:#|//|/\*)[ #]*(?:{words})|#\[(?:allow|expect)\(|@Suppress");
    Regex::new(&pattern).expect("a valid pattern")
});

/// What one file's patch does with such comments. Each is known by the code that it follows, or
/// by its own text if it has a line to itself.
#[derive(Debug, Clone, Default)]
pub(super) struct Silencing {
    /// Lines of the old file whose code is kept, under a comment that is new or says more.
    lines: HashMap<u32, Digest>,
    /// How many more of each comment there are than before.
    gained: HashMap<Digest, i64>,
}

impl Silencing {
    pub fn of(patch: &str) -> Self {
        let mut silencing = Self::default();
        if !MARKER.is_match(patch) {
            return silencing;
        }
        let mut removed: HashMap<&str, Vec<(u32, &str)>> = HashMap::new();
        for line in lines(patch) {
            match line {
                Line::Removed { old, text } => {
                    let text = text.trim();
                    let comment = silencing.count(text, -1);
                    let code = comment.map_or_else(|| uncommented(text), |(code, _)| code);
                    for key in [text, code] {
                        removed.entry(key).or_default().push((old, text));
                    }
                }
                Line::Added { above, text, .. } => match silencing.count(text.trim(), 1) {
                    Some(("", comment)) => silencing.lines.extend([(above, comment)]),
                    Some((code, comment)) => {
                        let same_code = removed.remove(code).into_iter().flatten();
                        let edited = same_code.filter(|(_, before)| *before != text.trim());
                        silencing.lines.extend(edited.map(|(old, _)| (old, comment)));
                    }
                    None => {}
                },
            }
        }
        silencing
    }

    /// Counts the line's comment, if it has one, and gives the code before it.
    fn count<'a>(&mut self, line: &'a str, by: i64) -> Option<(&'a str, Digest)> {
        let code = line[..MARKER.find(line)?.start()].trim_end();
        let comment = Digest::of("silence 1", [if code.is_empty() { line } else { code }]);
        *self.gained.entry(comment).or_default() += by;
        Some((code, comment))
    }

    pub fn comment_on(&self, line: u32) -> Option<Digest> {
        self.lines.get(&line).copied()
    }

    pub fn removes(&self, comment: Digest) -> bool {
        self.gained.get(&comment).is_some_and(|gained| *gained < 0)
    }
}

fn uncommented(line: &str) -> &str {
    let start = [" #", " //", " /*"].iter().filter_map(|opener| line.rfind(opener)).max();
    line[..start.unwrap_or(line.len())].trim_end()
}
