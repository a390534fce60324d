//! What was said and done about one finding.

use crate::tally::{Candidate, Judged};
use crate::{RepoName, RepoPath, Time};

#[derive(Debug, Default)]
pub(super) struct SubjectVerdicts {
    pub judged: Judged,
    pub is_fixed: bool,
    pub is_muted: bool,
    pub tool: Option<String>,
    pub repo: Option<RepoName>,
    pub path: Option<RepoPath>,
    /// When it was first and last judged.
    pub span: Option<(Time, Time)>,
    /// When it was last confirmed or fixed.
    pub found_real_at: Option<Time>,
    pub actors: Vec<u32>,
    pub quote: Option<Box<Candidate>>,
}

pub(super) fn sum(subjects: &[&SubjectVerdicts]) -> Judged {
    let mut judged = Judged::default();
    subjects.iter().for_each(|one| judged += one.judged);
    judged
}
