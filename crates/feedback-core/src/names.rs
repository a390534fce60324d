//! Strings that were checked once, where they came in. A clone shares its text.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Why a string was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidText {
    /// It is blank.
    #[error("must not be empty")]
    Empty,
    /// It has more than this many characters.
    #[error("must be at most {0} characters")]
    TooLong(usize),
    /// It holds a NUL.
    #[error("must not contain a NUL character")]
    Nul,
    /// It holds a line break or another control character.
    #[error("must be one line, without control characters")]
    NotOneLine,
    /// It is no `http` or `https` address.
    #[error("must begin with https:// or http://")]
    NotALink,
}

fn prose(text: &str, limit: usize) -> Result<Arc<str>, InvalidText> {
    if text.contains('\0') {
        Err(InvalidText::Nul)
    } else if text.len() > limit && text.chars().count() > limit {
        Err(InvalidText::TooLong(limit))
    } else {
        Ok(text.into())
    }
}

fn line(text: &str, limit: usize) -> Result<Arc<str>, InvalidText> {
    let text = prose(text.trim(), limit)?;
    if text.is_empty() {
        Err(InvalidText::Empty)
    } else if text.chars().any(|c| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
        Err(InvalidText::NotOneLine)
    } else {
        Ok(text)
    }
}

fn path(text: &str, limit: usize) -> Result<Arc<str>, InvalidText> {
    line(text.trim().replace('\\', "/").trim_start_matches("./"), limit)
}

fn link(text: &str, limit: usize) -> Result<Arc<str>, InvalidText> {
    let text = line(text, limit)?;
    let is_web = text.starts_with("https://") || text.starts_with("http://");
    is_web.then_some(text).ok_or(InvalidText::NotALink)
}

macro_rules! checked {
    ($(#[$meta:meta])* $name:ident, $check:ident, $limit:literal) => {
        $(#[$meta])*
        #[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        #[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
        pub struct $name(Arc<str>);

        impl $name {
            /// The most characters that it may hold.
            pub const LIMIT: usize = $limit;

            /// The text itself.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidText;

            fn try_from(text: String) -> Result<Self, InvalidText> {
                text.parse()
            }
        }

        impl std::str::FromStr for $name {
            type Err = InvalidText;

            fn from_str(text: &str) -> Result<Self, InvalidText> {
                $check(text, $limit).map(Self)
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> String {
                value.0.to_string()
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked! {
    /// A rule's id: any one line of up to 256 characters.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
    RuleId, line, 256
}
checked! {
    /// A finding's id. Imported history may bring ids of its own.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
    FindingId, line, 256
}
checked! {
    /// The short name by which people and models point at a finding, such as `F-3fa9c1`.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
    Reference, line, 256
}
checked! {
    /// One line of up to 256 characters: an actor, tool, lens, branch or title.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
    Name, line, 256
}
checked! {
    /// An `http` or `https` address.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
    Link, link, 2000
}
checked! {
    /// A commit, as its host spells it.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
    Sha, line, 64
}
checked! {
    /// A file's path from the repository's root, with forward slashes.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
    RepoPath, path, 4096
}
checked! {
    /// Free text of up to 65,536 characters, without NUL.
    #[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    Prose, prose, 65_536
}
checked! {
    /// A repository, such as `acme/api`. Letter case does not tell two apart.
    RepoName, line, 256
}

impl RepoName {
    /// The spelling under which names are compared.
    pub fn key(&self) -> String {
        self.0.to_ascii_lowercase()
    }

    fn folded(&self) -> impl Iterator<Item = u8> {
        self.0.bytes().map(|byte| byte.to_ascii_lowercase())
    }
}

impl PartialEq for RepoName {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for RepoName {}

impl Ord for RepoName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.folded().cmp(other.folded())
    }
}

impl PartialOrd for RepoName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for RepoName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl RuleId {
    const FREE_TEXT: &str = "no-rule";

    /// What a finding that names no rule has, until a run files it under its tool and lens.
    pub fn none() -> Self {
        Self(Self::FREE_TEXT.into())
    }

    /// The id under which a tool's findings with no rule are counted.
    pub fn free_text(tool: &str, lens: Option<&str>) -> Self {
        let parts = Vec::from_iter([Self::FREE_TEXT, tool].into_iter().chain(lens));
        Self(crate::text::one_line(&parts.join("/").to_lowercase(), Self::LIMIT - 1).into())
    }

    /// Whether it stands for findings with no rule: a reviewer's, or a watched bot's.
    pub fn is_free_text(&self) -> bool {
        self.0.split('/').next() == Some(Self::FREE_TEXT) || self.0.ends_with("/unknown")
    }
}

impl FindingId {
    pub(crate) fn from_digest(digest: crate::Digest) -> Self {
        Self(format!("fnd_{digest}").into())
    }

    /// Whether it has the form of the ids that this crate gives, rather than another system's.
    pub fn is_ours(&self) -> bool {
        self.0.starts_with("fnd_")
    }
}

impl Reference {
    /// The text in a ref's own spelling, if it has the form of one: `f-3FA9C1` is `F-3fa9c1`.
    pub fn read(text: &str) -> Option<Self> {
        let hex = text.strip_prefix(['F', 'f'])?.strip_prefix('-')?;
        (hex.len() >= 6 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| Self(format!("F-{}", hex.to_ascii_lowercase()).into()))
    }

    /// The ref that a new finding asks for first.
    pub fn shortest(id: &FindingId) -> Self {
        Self::of_length(id, 6)
    }

    /// The ref to try if another finding of the repository has this one.
    pub fn longer(&self, id: &FindingId) -> Self {
        Self::of_length(id, self.len())
    }

    fn of_length(id: &FindingId, digits: usize) -> Self {
        Self(format!("F-{:0<digits$.digits$}", id.trim_start_matches("fnd_")).into())
    }
}

impl Prose {
    /// Any text, cut to length and with each NUL replaced: neither is a reason to refuse a scan.
    pub fn lossy(text: &str) -> Self {
        Self(crate::text::head(text, Self::LIMIT).replace('\0', "\u{FFFD}").into())
    }
}

impl RepoPath {
    /// Whether the scanner gave a path on its own machine, which no diff will ever name.
    pub fn is_absolute(&self) -> bool {
        self.0.starts_with('/') || self.0.get(1..3) == Some(":/")
    }

    /// The path itself, then each folder above it.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self.as_str()), |path| path.rsplit_once('/').map(|(up, _)| up))
    }
}

impl Sha {
    /// The first seven characters, for people.
    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }
}
