//! The block that tells a reviewer what people made of its earlier findings.
//!
//! Five promises hold:
//!
//! 1. The ruleset is the same with and without it: this module never sees a [`Ruleset`](crate::Ruleset).
//! 2. Nothing above the severity ceiling is calibrated, and unknown severity counts as above.
//! 3. A rule under the sample floor adds nothing.
//! 4. Only [`Trusted`](crate::Trusted) feedback is composed.
//! 5. Nothing is applied without a person: the result is text.
//!
//! [`compose`] works from a list of records. A store that keeps tallies calls [`Selection::new`]
//! and [`Selection::with_quotes`], which is all that `compose` does.

mod block;
mod eligibility;
mod selection;

use std::collections::{BTreeSet, HashMap};

pub use block::{Calibration, Cut, Entry, Quote};
pub use eligibility::{Exclusion, why_record_is_left_out};
pub use selection::Selection;

use crate::tally::tally;
use crate::{Feedback, FeedbackPolicy, RepoName, RuleSeverities};

/// The most characters that a block may hold.
pub const BLOCK_BUDGET: usize = 12_000;

/// Who will read the block, and so whose words it may quote. Counts are always organisation-wide.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Audience {
    /// Anyone in the organisation, who may read every record.
    Organisation,
    /// A review in one of these repositories: one, or the members of its cluster.
    Repos(BTreeSet<RepoName>),
}

impl Audience {
    /// Whether the record's words may be quoted to it.
    pub fn may_read(&self, record: &Feedback) -> bool {
        match self {
            Self::Organisation => true,
            Self::Repos(repos) => record.may_be_read_in(repos),
        }
    }
}

/// Composes the block from a whole log.
pub fn compose(
    log: &[Feedback],
    audience: &Audience,
    severities: &RuleSeverities<'_>,
    policy: &FeedbackPolicy,
) -> Calibration {
    let counted = tally(log);
    let quotable = tally(log.iter().filter(|record| audience.may_read(record)));
    let by_id: HashMap<&str, &Feedback> =
        log.iter().map(|record| (record.id.as_str(), record)).collect();
    Selection::new(&counted, severities, policy)
        .with_quotes(&quotable, |id| by_id.get(id)?.trusted())
}
