//! How each rule is doing.

use serde::{Deserialize, Serialize};

use crate::calibration::{Exclusion, Selection};
use crate::stats::Interval;
use crate::tally::{Counts, Tallies};
use crate::{FeedbackPolicy, RuleId, RuleSeverities, Severity};

/// One rule's counts, and what follows from them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RuleHealth {
    /// The rule that it is about.
    pub rule_id: RuleId,
    /// The stored rule's severity; null for a rule that is not stored.
    pub severity: Option<Severity>,
    /// Subjects that someone confirmed.
    pub confirmed: u64,
    /// Subjects that someone rejected.
    pub rejected: u64,
    /// Subjects whose severity someone disputed.
    pub severity_wrong: u64,
    /// Subjects on which someone said that it missed a problem.
    pub missed: u64,
    /// Subjects with a comment that states no verdict.
    pub unclear: u64,
    /// Records that count for nothing, because of their writer or their words.
    pub untrusted: u64,
    /// Distinct subjects with a decisive verdict.
    pub samples: u64,
    /// Confirmed over confirmed plus rejected; null under the sample floor.
    pub precision: Option<f64>,
    /// The 95% Wilson interval of the precision.
    pub precision_interval: Option<Interval>,
    /// Whether the calibration block has a line for it.
    pub calibrated: bool,
    /// Why not.
    pub not_calibrated_reason: Option<Exclusion>,
}

/// The health of every rule that is stored or has feedback, by id.
///
/// `shown` gives the counts, and may be one repository's or tool's. Whether a rule is calibrated
/// always follows from the `organisation`'s.
pub fn assess(
    shown: &Tallies,
    organisation: &Tallies,
    stored: &RuleSeverities<'_>,
    policy: &FeedbackPolicy,
) -> Vec<RuleHealth> {
    let selection = Selection::new(organisation, stored, policy);
    let none = Counts::default();
    let with_feedback =
        shown.iter().filter(|(_, tally)| !tally.counts.is_empty()).map(|(id, _)| id);
    let ids: std::collections::BTreeSet<&RuleId> =
        with_feedback.chain(stored.keys().copied()).collect();
    let assess = |id: &RuleId| {
        let counts = shown.get(id).map_or(&none, |tally| &tally.counts);
        let enough = Some(counts.judged).filter(|judged| policy.clears_floor(judged.samples));
        let exclusion = selection.exclusion(id);
        RuleHealth {
            rule_id: id.clone(),
            severity: stored.get(id).copied(),
            confirmed: counts.judged.confirmed,
            rejected: counts.judged.rejected,
            severity_wrong: counts.severity_wrong,
            missed: counts.missed,
            unclear: counts.unclear,
            untrusted: counts.untrusted,
            samples: counts.judged.samples,
            precision: enough.and_then(|judged| judged.confirmed_share()),
            precision_interval: enough.and_then(|judged| judged.interval()),
            calibrated: exclusion.is_none(),
            not_calibrated_reason: exclusion,
        }
    };
    ids.into_iter().map(assess).collect()
}
