//! What a run could not do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::RepoPath;
use crate::finding::{Drift, Evolution, Sighting};
use crate::text::{count, one_line};

/// Something that a run could not do, or that its reader should not assume.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Limitation {
    pub code: String,
    pub detail: String,
}

impl Limitation {
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        Self { code: code.to_owned(), detail: detail.into() }
    }

    /// For the files that the reviewer could not read, if there are any.
    pub fn of_skipped(files: &[RepoPath]) -> Option<Self> {
        let files = BTreeSet::from_iter(files.iter().map(RepoPath::as_str));
        let names = one_line(&Vec::from_iter(files.iter().copied()).join(", "), 300);
        let detail = format!("The reviewer could not read {}: {names}", count(files.len(), "file"));
        (!files.is_empty()).then(|| Self::new("files_skipped", detail))
    }

    /// For the absent findings that no known change explains, if there are any.
    pub fn of_unexplained(sightings: &[Sighting]) -> Option<Self> {
        let is_unexplained = |one: &&Sighting| {
            (one.evolution, one.drift) == (Evolution::NotAnalysed, Drift::Unknown)
        };
        let absent = sightings.iter().filter(is_unexplained).count();
        let detail = format!(
            "Some changes are not known, as after a force-push, so {} cannot be called fixed \
             until the file changes again or a person decides.",
            count(absent, "absent finding")
        );
        (absent > 0).then(|| Self::new("changes_unknown", detail))
    }
}
