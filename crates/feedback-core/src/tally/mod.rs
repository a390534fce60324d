//! Counting, in a form that a store can keep up to date one record at a time.
//!
//! A rule's [`Counts`] are the sum of its subjects' counts, and its [`Shortlist`] is the merge of
//! its records' own. Neither depends on the order in which records arrive.

mod counts;
mod shortlist;

use std::collections::{BTreeMap, HashMap};

pub use counts::{Counts, Judged, VerdictClass};
use serde::{Deserialize, Serialize};
pub(crate) use shortlist::QUOTES_PER_RULE;
pub use shortlist::{Candidate, Shortlist};

use crate::{Feedback, RuleId, Subject};

/// All that health and calibration need to know about one rule's records.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Its verdicts.
    pub counts: Counts,
    /// The records whose words are most worth quoting.
    pub quotes: Shortlist,
}

/// Tallies by rule.
pub type Tallies = BTreeMap<RuleId, Tally>;

impl Tally {
    /// Adds a tally of other subjects.
    pub fn merge(&mut self, other: &Self) {
        self.counts += &other.counts;
        self.quotes.merge(&other.quotes);
    }
}

/// Counts a whole log.
pub fn tally<'a>(log: impl IntoIterator<Item = &'a Feedback>) -> Tallies {
    let mut subjects: HashMap<(&RuleId, Subject), Vec<(VerdictClass, u32)>> = HashMap::new();
    let mut tallies = Tallies::new();
    for record in log {
        let (Some(rule), Some(class)) = (&record.rule_id, VerdictClass::of(record)) else {
            continue;
        };
        let subject = record.subject();
        let tally = tallies.entry(rule.clone()).or_default();
        if let Some(trusted) = record.trusted() {
            tally.quotes.offer(trusted, &subject);
        }
        subjects.entry((rule, subject)).or_default().push((class, 1));
    }
    for ((rule, _), classes) in subjects {
        tallies.entry(rule.clone()).or_default().counts += &Counts::of_subject(classes);
    }
    tallies
}
