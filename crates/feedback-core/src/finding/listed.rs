//! Which of a finding's occurrences lists show.

use super::Occurrence;
use crate::{Scope, Time};

/// An occurrence, and where and when a run saw it.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Listed<'a> {
    pub occurrence: &'a Occurrence,
    pub scope: &'a Scope,
    pub seen_at: Time,
}

impl Listed<'_> {
    /// The default branch speaks for each finding that it has, so an unmerged fix clears nothing.
    /// Any other finding shows where it was last introduced, or where it is still seen if that was
    /// before `stale`.
    pub fn replaces(&self, shown: &Listed<'_>, default_scopes: &[Scope], stale: Time) -> bool {
        let is_open_on_default =
            default_scopes.contains(shown.scope) && shown.occurrence.evolution.is_unresolved();
        let is_news = self.occurrence.introduced || shown.seen_at < stale;
        default_scopes.contains(self.scope)
            || self.scope == shown.scope
            || (self.occurrence.evolution.is_raised() && is_news && !is_open_on_default)
    }
}
