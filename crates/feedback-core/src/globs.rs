//! Path patterns.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize, Serializer};

const MAX_PATTERNS: usize = 1000;
const MAX_PATTERN_BYTES: usize = 1024;

/// Patterns in which `*` stays within a folder and `**` crosses folders.
///
/// ```
/// let globs = feedback_core::Globs::new(["tests/**", "*.md"])?;
/// assert!(globs.matches("tests/unit/a.py") && globs.matches("README.md"));
/// assert!(!globs.matches("docs/guide.md"));
/// # Ok::<(), feedback_core::InvalidGlob>(())
/// ```
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs {
    globs: Vec<Glob>,
    // Most patterns are read far more often than they are matched.
    compiled: OnceLock<GlobSet>,
}

/// A pattern that cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
pub enum InvalidGlob {
    /// There are too many patterns.
    #[error("at most {MAX_PATTERNS} patterns are allowed")]
    TooMany,
    /// A pattern is empty, too long, or not on one line.
    #[error("a pattern must be one line of 1 to {MAX_PATTERN_BYTES} bytes, without NUL")]
    Shape,
    /// A pattern has too many braces.
    #[error("a pattern may hold at most 16 sets of braces")]
    TooNested,
    /// A pattern does not parse.
    #[error(transparent)]
    Syntax(#[from] globset::Error),
}

impl Globs {
    /// `*` stays within a folder, and `**` crosses folders.
    pub fn new<P: AsRef<str>>(patterns: impl IntoIterator<Item = P>) -> Result<Self, InvalidGlob> {
        let globs: Vec<Glob> = patterns
            .into_iter()
            .map(|pattern| parse(pattern.as_ref()))
            .collect::<Result<_, _>>()?;
        if globs.len() > MAX_PATTERNS {
            return Err(InvalidGlob::TooMany);
        }
        Ok(Self { globs, compiled: OnceLock::new() })
    }

    /// As they were given.
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.globs.iter().map(Glob::glob)
    }

    /// Whether there is no pattern, so that nothing matches.
    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    /// Whether any pattern matches the whole path.
    pub fn matches(&self, path: &str) -> bool {
        // A set too large to compile matches nothing, so it hides nothing.
        !self.is_empty()
            && self
                .compiled
                .get_or_init(|| GlobSet::new(&self.globs).unwrap_or_default())
                .is_match(path)
    }
}

fn parse(pattern: &str) -> Result<Glob, InvalidGlob> {
    if !(1..=MAX_PATTERN_BYTES).contains(&pattern.len()) || pattern.contains(char::is_control) {
        return Err(InvalidGlob::Shape);
    }
    if pattern.matches('{').count() > 16 {
        return Err(InvalidGlob::TooNested);
    }
    // People write `tests/` for everything in that folder, as in `.gitignore`.
    let everything_below = if pattern.ends_with('/') { "**" } else { "" };
    let pattern = format!("{}{everything_below}", pattern.trim_start_matches("./"));
    Ok(GlobBuilder::new(&pattern).literal_separator(true).build()?)
}

impl TryFrom<Vec<String>> for Globs {
    type Error = InvalidGlob;

    fn try_from(patterns: Vec<String>) -> Result<Self, InvalidGlob> {
        Self::new(patterns)
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.globs == other.globs
    }
}

impl Eq for Globs {}

impl Serialize for Globs {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(self.patterns())
    }
}

#[cfg(feature = "schema")]
impl utoipa::PartialSchema for Globs {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        Vec::<String>::schema()
    }
}

#[cfg(feature = "schema")]
impl utoipa::ToSchema for Globs {}
