//! What a run shows about one finding.

use super::{Basis, Observed, Outcome};
use crate::Severity;
use crate::finding::{Changes, Evolution, Sighting};

/// A finding as a run saw it, beside what was known of it.
#[derive(Debug, Clone, Copy)]
pub struct Revisit<'a> {
    pub now: &'a Sighting,
    /// As the run before saw it.
    pub before: Option<&'a Sighting>,
    pub changes: &'a Changes,
    /// Whether the run looked at its file.
    pub is_covered: bool,
    /// Whether another tool, or a later run, has the last word on it here.
    pub is_overruled: bool,
    pub is_on_pull_request: bool,
    /// What its outcome rests on, once anything has happened to it.
    pub basis: Option<Basis>,
}

impl Revisit<'_> {
    /// A raise is news only as an answer to something, and an absence only when it begins.
    pub fn news(&self) -> Option<Observed> {
        let is_answer = |basis: Basis| self.is_on_pull_request || basis.outcome() == Outcome::Fixed;
        match self.now.evolution {
            Evolution::New | Evolution::Persisting => {
                self.basis.is_some_and(is_answer).then_some(Observed::Raised)
            }
            _ if self.is_overruled => None,
            Evolution::Resolved if self.changed_nearby() => Some(Observed::ResolvedNearChange),
            Evolution::Resolved => Some(Observed::Resolved),
            Evolution::Removed | Evolution::Vanished | Evolution::NotAnalysed => {
                (self.was_raised() && self.is_covered).then_some(Observed::Absent)
            }
        }
    }

    /// Whether a grave finding has just disappeared. After negative feedback that must be pointed
    /// out, since a reviewer that was talked out of a finding looks like one that saw it fixed.
    pub fn is_grave_loss(&self, lens: Option<&str>) -> bool {
        let evolution = self.now.evolution;
        let is_gone = !evolution.is_raised() && evolution != Evolution::Removed;
        let was_passed_over = evolution != Evolution::NotAnalysed
            && self.before.is_some_and(|before| before.evolution == Evolution::NotAnalysed);
        let is_grave = self.now.severity >= Severity::High
            || lens.is_some_and(|lens| lens.eq_ignore_ascii_case("security"));
        is_gone && is_grave && self.is_covered && (self.was_raised() || was_passed_over)
    }

    fn was_raised(&self) -> bool {
        self.before.is_none_or(|before| before.evolution.is_raised())
    }

    fn changed_nearby(&self) -> bool {
        let seen = self.before.and_then(|before| Observed::of_changes(before, self.changes));
        seen == Some(Observed::ChangedNearby)
    }
}
