//! What a run could not do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::RepoPath;
use crate::finding::{CodeState, Occurrence};
use crate::text::{count, one_line};

/// Something that a run could not do, or that its reader should not assume.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Limitation {
    /// A stable name, for programs.
    pub code: String,
    /// A sentence, for people.
    pub detail: String,
}

impl Limitation {
    /// `code` is in snake case.
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        Self { code: code.to_owned(), detail: detail.into() }
    }

    /// For the files that the reviewer could not read, if there are any.
    pub fn of_skipped(files: &[RepoPath]) -> Option<Self> {
        Self::of_files("files_skipped", "The reviewer could not read", files.iter())
    }

    /// For the files that differ from their commit, if there are any.
    pub fn of_uncommitted(files: &[RepoPath]) -> Option<Self> {
        Self::of_files(
            "uncommitted_changes",
            "No fix is recorded until it is committed, in",
            files.iter(),
        )
    }

    /// For the paths that name no file of the repository, if there are any.
    pub fn of_foreign_paths<'a>(paths: impl Iterator<Item = &'a RepoPath>) -> Option<Self> {
        Self::of_files("paths_not_in_checkout", "The checkout does not hold", paths)
    }

    fn of_files<'a>(
        code: &str,
        opening: &str,
        files: impl Iterator<Item = &'a RepoPath>,
    ) -> Option<Self> {
        let files = BTreeSet::from_iter(files.map(RepoPath::as_str));
        let names = one_line(&Vec::from_iter(files.iter().copied().take(100)).join(", "), 250);
        let detail = format!("{opening} {}: {names}", count(files.len(), "file"));
        (!files.is_empty()).then(|| Self::new(code, detail))
    }

    /// For a grave finding that disappeared after people spoke against it. A reviewer that was
    /// talked out of a finding looks like one that saw it fixed.
    pub fn of_grave_loss(lost: &Occurrence) -> Option<Self> {
        let is_grave = lost.severity >= crate::Severity::High
            || lost.lens.as_ref().is_some_and(|lens| lens.eq_ignore_ascii_case("security"));
        let is_explained = lost.code == CodeState::Deleted || lost.muted.is_some();
        let detail = format!(
            "{} of {} is no longer raised after negative feedback, which is no proof of a fix.",
            lost.reference, lost.rule_id
        );
        (is_grave && !is_explained)
            .then(|| Self::new("disappeared_after_negative_feedback", detail))
    }

    /// For the findings that cite something that was not in the briefing, if there are any.
    pub fn of_unknown_precedents<'a>(cited: impl Iterator<Item = &'a str>) -> Option<Self> {
        let cited = Vec::from_iter(cited);
        let ids = one_line(
            &Vec::from_iter(BTreeSet::from_iter(cited.iter().copied().take(20))).join(", "),
            150,
        );
        let detail = format!(
            "{} stayed open, because `explained_by` names no precedent of this run's briefing: {ids}",
            count(cited.len(), "finding")
        );
        (!cited.is_empty()).then(|| Self::new("unknown_precedent", detail))
    }

    /// For the absent findings that no known change explains, if there are any.
    pub fn of_unexplained(occurrences: &[Occurrence]) -> Option<Self> {
        let is_unexplained = |one: &&Occurrence| {
            one.introduced
                && !one.evolution.is_raised()
                && one.code == CodeState::Unknown
                && one.muted.is_none()
        };
        let absent = occurrences.iter().filter(is_unexplained).count();
        let detail = format!(
            "No patch or checkout shows what happened to the code of {}, so no fix is recorded.",
            count(absent, "absent finding")
        );
        (absent > 0).then(|| Self::new("changes_unknown", detail))
    }
}
