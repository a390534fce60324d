//! The rules and limits of file contexts, the same for a local mirror and for a code host.

use std::collections::BTreeSet;

use super::Context;
use crate::report::Limitation;
use crate::{Globs, RepoName, Sha};

pub const MAX_FILES: usize = 20;
pub const MAX_FILE_BYTES: u64 = 32 << 10;
pub const MAX_TOTAL_BYTES: u64 = 160 << 10;
pub const MAX_TREE_PATHS: usize = 20_000;

words! {
    /// Why a file context is not in a briefing.
    Unavailable {
        OutsideCluster = "context_outside_cluster",
        Unpinned = "context_unpinned",
        SourceUnreadable = "context_source_unavailable",
        TreeTooLarge = "context_tree_too_large",
        Missing = "context_file_missing",
        NotAFile = "context_not_a_regular_file",
        FileTooLarge = "context_file_too_large",
        TooManyFiles = "context_too_many_files",
        OverBudget = "context_over_budget",
        NotText = "context_not_text",
    }
}

impl Unavailable {
    /// `what` names the file or context.
    pub fn about(self, what: &str) -> Limitation {
        let why = match self {
            Self::OutsideCluster => "its repository is not in this one's cluster".to_owned(),
            Self::Unpinned => "no full commit hash was given to read it at".to_owned(),
            Self::SourceUnreadable => {
                "its commit could not be read from a mirror or from its host".to_owned()
            }
            Self::TreeTooLarge => format!("its commit has more than {MAX_TREE_PATHS} paths"),
            Self::Missing => "there is no such file at that commit".to_owned(),
            Self::NotAFile => "it is a link or a submodule".to_owned(),
            Self::FileTooLarge => format!("it is over {} KiB", MAX_FILE_BYTES >> 10),
            Self::TooManyFiles => format!("a briefing holds {MAX_FILES} files"),
            Self::OverBudget => format!("a briefing holds {} KiB of files", MAX_TOTAL_BYTES >> 10),
            Self::NotText => "it is not UTF-8 text without NUL".to_owned(),
        };
        Limitation::new(self.as_str(), format!("{what} was left out: {why}."))
    }
}

/// A full SHA-1 or SHA-256 hash. Nothing shorter or symbolic can be made into one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ObjectId(String);

impl ObjectId {
    pub fn new(hash: &str) -> Option<Self> {
        ([40, 64].contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| Self(hash.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A path in a commit, other than a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeEntry {
    pub path: String,
    pub mode: String,
    pub object: ObjectId,
    pub size: u64,
}

/// A commit's paths.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tree(Vec<TreeEntry>);

impl Tree {
    /// Reads no further than the limit. `is_truncated` is a source's own word that there was more.
    pub fn new(
        entries: impl IntoIterator<Item = TreeEntry>,
        is_truncated: bool,
    ) -> Result<Self, Unavailable> {
        let entries: Vec<TreeEntry> = entries.into_iter().take(MAX_TREE_PATHS + 1).collect();
        if is_truncated || entries.len() > MAX_TREE_PATHS {
            Err(Unavailable::TreeTooLarge)
        } else {
            Ok(Self(entries))
        }
    }

    pub fn file(&self, path: &str) -> Option<&TreeEntry> {
        self.0.iter().find(|entry| entry.path == path)
    }

    /// The file at `path`, or else those that it matches as a pattern.
    pub fn find(&self, path: &str) -> Vec<&TreeEntry> {
        if let Some(exact) = self.file(path) {
            return vec![exact];
        }
        let pattern = Globs::new([path]).unwrap_or_default();
        self.0.iter().filter(|entry| pattern.matches(&entry.path)).collect()
    }
}

/// The review that files are read for.
#[derive(Debug, Clone, Copy)]
pub struct Review<'a> {
    pub repo: &'a RepoName,
    pub cluster: &'a BTreeSet<RepoName>,
    /// A pull request's base, so that its author cannot rewrite the guidance; otherwise the head.
    pub commit: Option<&'a Sha>,
}

impl<'a> Review<'a> {
    /// Where to read a context from.
    pub fn source(&self, context: &'a Context) -> Result<(&'a RepoName, ObjectId), Unavailable> {
        let repo = context.source_repo.as_ref().unwrap_or(self.repo);
        if !self.cluster.contains(repo) {
            return Err(Unavailable::OutsideCluster);
        }
        let commit = if repo == self.repo { self.commit } else { context.source_sha.as_ref() };
        Ok((repo, commit.and_then(|sha| ObjectId::new(sha)).ok_or(Unavailable::Unpinned)?))
    }
}

/// What is left of a briefing's allowance of files.
#[derive(Debug, Default)]
pub struct Budget {
    files: usize,
    bytes: u64,
}

impl Budget {
    /// Whether the file is worth reading.
    pub fn check(&self, entry: &TreeEntry) -> Result<(), Unavailable> {
        if !["100644", "100755"].contains(&entry.mode.as_str()) {
            return Err(Unavailable::NotAFile);
        }
        self.fits(entry.size)
    }

    /// Spends the allowance on a file's content.
    pub fn take<'a>(&mut self, content: &'a [u8]) -> Result<&'a str, Unavailable> {
        self.fits(content.len() as u64)?;
        let text = str::from_utf8(content)
            .ok()
            .filter(|text| !text.contains('\0'))
            .ok_or(Unavailable::NotText)?;
        self.files += 1;
        self.bytes += content.len() as u64;
        Ok(text)
    }

    fn fits(&self, size: u64) -> Result<(), Unavailable> {
        let limits = [
            (size > MAX_FILE_BYTES, Unavailable::FileTooLarge),
            (self.files == MAX_FILES, Unavailable::TooManyFiles),
            (self.bytes + size > MAX_TOTAL_BYTES, Unavailable::OverBudget),
        ];
        limits.into_iter().find(|(is_past, _)| *is_past).map_or(Ok(()), |(_, limit)| Err(limit))
    }
}
