//! Review memory: guidance that an admin approved, for the repositories and paths that it fits.

pub mod files;
mod learn;
mod markdown;
mod recurring;

pub use learn::guidance_in;
pub(crate) use learn::without_guidance;
pub use markdown::as_markdown;
pub use recurring::{Recurring, Rejection, recurring};
use serde::{Deserialize, Serialize};

use crate::{FindingId, Globs, Name, Prose, RepoName, RepoPath, Sha};

words! {
    /// What a context holds.
    ContextKind {
        /// A sentence of guidance.
        Rule = "rule",
        /// A file in a repository, read at a pinned commit.
        File = "file",
        /// A generated document.
        Knowledge = "knowledge",
        /// A repository's review prompt.
        Prompt = "prompt",
    }
}

words! {
    /// Only an `active` context reaches a briefing, and only an admin makes one so.
    ContextStatus { Active = "active", Inactive = "inactive", Suggested = "suggested", Ignored = "ignored" }
}

words! {
    /// Whether an admin wrote it.
    ContextSource { Manual = "manual", Learned = "learned" }
}

/// One revision of one piece of memory.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Context {
    pub id: String,
    pub revision: u32,
    pub kind: ContextKind,
    pub status: ContextStatus,
    pub source: ContextSource,
    /// Null for all.
    pub repo: Option<RepoName>,
    pub paths: Globs,
    /// Tells one knowledge document from another.
    pub title: Option<Name>,
    pub text: Option<Prose>,
    /// A knowledge document as it was last generated, before people's edits.
    pub generated_text: Option<Prose>,
    pub analysis_summary: Option<Prose>,
    pub source_repo: Option<RepoName>,
    /// A file, or a pattern of files.
    pub source_path: Option<RepoPath>,
    /// The commit to read at, when the source is not the repository under review.
    pub source_sha: Option<Sha>,
    /// The comment that it was learned from, and the finding that the comment answered.
    pub feedback_id: Option<String>,
    pub finding_id: Option<FindingId>,
    /// The records of the similar rejections that it was suggested for.
    #[serde(default)]
    pub evidence: Vec<String>,
}

impl Context {
    pub fn new(id: String, kind: ContextKind) -> Self {
        Self {
            id,
            revision: 1,
            kind,
            status: ContextStatus::Suggested,
            source: ContextSource::Learned,
            repo: None,
            paths: Globs::new(["**"]).unwrap_or_default(),
            title: None,
            text: None,
            generated_text: None,
            analysis_summary: None,
            source_repo: None,
            source_path: None,
            source_sha: None,
            feedback_id: None,
            finding_id: None,
            evidence: Vec::new(),
        }
    }

    /// Whether a briefing takes it. With the changed paths unknown, any of the repository's does.
    pub fn applies_to(&self, repo: &RepoName, changed: Option<&[RepoPath]>) -> bool {
        let is_everywhere =
            || self.paths.is_empty() || self.paths.patterns().any(|pattern| pattern == "**");
        self.status == ContextStatus::Active
            && self.repo.as_ref().is_none_or(|own| own == repo)
            && changed.is_none_or(|changed| {
                is_everywhere() || changed.iter().any(|path| self.paths.matches(path))
            })
    }

    /// Whether activating this retires `other`: a repository has one prompt, and one document of a title.
    pub fn replaces(&self, other: &Self) -> bool {
        let is_same_slot = match self.kind {
            ContextKind::Prompt => true,
            ContextKind::Knowledge => self.title.is_some() && self.title == other.title,
            ContextKind::Rule | ContextKind::File => false,
        };
        is_same_slot
            && self.id != other.id
            && other.status == ContextStatus::Active
            && (self.kind, &self.repo) == (other.kind, &other.repo)
    }

    /// Its text once it has taken the place of `replaced`, which people may have edited.
    pub fn text_in_place_of(&self, replaced: &Self) -> Option<Prose> {
        match &replaced.generated_text {
            Some(generated) if Some(generated) != replaced.text.as_ref() => {
                let merged = regenerate(generated, replaced.words(), self.words());
                merged.try_into().ok().or_else(|| replaced.text.clone())
            }
            _ => self.text.clone(),
        }
    }

    /// Its text, empty if it has none.
    pub fn words(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// The next revision, in which only the status differs.
    pub fn revised(&self, status: ContextStatus) -> Self {
        Self { revision: self.revision + 1, status, ..self.clone() }
    }

    /// Whether it has what its kind needs.
    pub fn check(&self) -> Result<(), Flaw> {
        let flaw = |field, problem: &str| Err(Flaw { field, problem: problem.to_owned() });
        let is_file = self.kind == ContextKind::File;
        if is_file && self.source_path.is_none() {
            flaw("source_path", "a file context needs one")
        } else if is_file && self.text.is_some() {
            flaw("text", "a file context's text is its file's")
        } else if !is_file
            && self.words().trim().is_empty()
            && self.status != ContextStatus::Ignored
        {
            flaw("text", &format!("a {} context needs some", self.kind))
        } else if self.source_sha.as_ref().is_some_and(|sha| files::ObjectId::new(sha).is_none()) {
            flaw("source_sha", "must be a full hash of 40 or 64 digits")
        } else {
            Ok(())
        }
    }
}

/// Why a context cannot be stored.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct Flaw {
    pub field: &'static str,
    problem: String,
}

/// The newly generated document with people's edits to the old one. Where both changed the same
/// lines, people's words stay.
///
/// ```
/// let merged = feedback_core::memory::regenerate("a\nb\nc\nd\n", "a, edited\nb\nc\nd\n", "A\nb\nc\nD\n");
/// assert_eq!(merged, "a, edited\nb\nc\nD\n");
/// ```
pub fn regenerate(generated: &str, edited: &str, regenerated: &str) -> String {
    const MARK: usize = 64;
    let [generated, edited, regenerated] =
        [generated, edited, regenerated].map(|text| format!("{}\n", text.trim_end_matches('\n')));
    let mut options = diffy::MergeOptions::new();
    options.set_conflict_marker_length(MARK).set_conflict_style(diffy::ConflictStyle::Merge);
    options.merge(&generated, &edited, &regenerated).unwrap_or_else(|conflicted| {
        let [opens, turns, closes] = ["<", "=", ">"].map(|sign| sign.repeat(MARK));
        let (mut kept, mut in_conflict, mut is_theirs) = (String::new(), false, false);
        for line in conflicted.split_inclusive('\n') {
            match line {
                _ if line.starts_with(&opens) => in_conflict = true,
                _ if in_conflict && line.trim_end() == turns => is_theirs = true,
                _ if in_conflict && line.starts_with(&closes) => {
                    (in_conflict, is_theirs) = (false, false)
                }
                _ if !is_theirs => kept.push_str(line),
                _ => {}
            }
        }
        kept
    })
}

/// A unified diff's hunks, for a person to read.
pub fn diff(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|text| {
        if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
    });
    diffy::create_patch(&before, &after).to_string().split_inclusive('\n').skip(2).collect()
}
