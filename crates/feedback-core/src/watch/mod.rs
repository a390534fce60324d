//! The silence watch: four ways to notice that a real finding has stopped appearing.

mod rate;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use rate::{RateStatus, RateWatch, Rates, Trial};
use serde::{Deserialize, Serialize};

use crate::finding::{Decision, Occurrence};
use crate::{Digest, FindingId, RepoName, RepoPath, RuleId};

words! {
    /// How silence was noticed.
    AlertKind {
        ConfirmedVanished = "confirmed_vanished", ControlOnly = "control_only", RateDrop = "rate_drop",
        ExplanationOverturned = "explanation_overturned"
    }
}

/// What an alert rests on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema), schema(as = AlertEvidence))]
pub enum Evidence {
    /// A finding that a trusted person confirmed is absent from unchanged code, in a complete run.
    ConfirmedVanished { finding_id: FindingId, path: Option<RepoPath>, confirmed_by: String },
    /// On one head, a control run raised findings that the calibrated run did not.
    ControlOnly { control_run_id: String, finding_ids: Vec<FindingId>, so_far: Disagreement },
    /// The rule fires in fewer runs than before it was calibrated, by more than chance allows.
    RateDrop { tool: String, before: Rates, after: Rates, p_value: f64, threshold: f64 },
    /// A finding that a precedent explained was then confirmed or fixed.
    ExplanationOverturned { finding_id: FindingId, precedent_id: String, was_fixed: bool },
}

impl Evidence {
    pub fn kind(&self) -> AlertKind {
        match self {
            Self::ConfirmedVanished { .. } => AlertKind::ConfirmedVanished,
            Self::ControlOnly { .. } => AlertKind::ControlOnly,
            Self::RateDrop { .. } => AlertKind::RateDrop,
            Self::ExplanationOverturned { .. } => AlertKind::ExplanationOverturned,
        }
    }

    /// A sentence for people.
    pub fn summary(&self) -> String {
        match self {
            Self::ConfirmedVanished { confirmed_by, path, .. } => {
                format!(
                    "A finding that {confirmed_by} confirmed is no longer raised, although its code in {} \
                     has not changed.",
                    path.as_deref().unwrap_or("the repository")
                )
            }
            Self::ExplanationOverturned { precedent_id, was_fixed, .. } => format!(
                "A finding that the precedent {precedent_id} explained was then {}. The precedent is \
                 withheld until an admin restores it.",
                if *was_fixed { "fixed" } else { "confirmed" },
            ),
            Self::ControlOnly { finding_ids, so_far, .. } => format!(
                "A control run raised {} that the calibrated run did not. So far that is {} this way and {} the other.",
                crate::text::count(finding_ids.len(), "finding"),
                so_far.control_only,
                so_far.calibrated_only,
            ),
            Self::RateDrop { tool, before, after, .. } => {
                format!(
                    "{tool} raised it in {} of {} runs before calibration, and in {} of {} since.",
                    before.fired, before.runs, after.fired, after.runs
                )
            }
        }
    }

    /// Of a finding that is absent although its code still stands.
    pub(crate) fn of_vanishing(finding: &Occurrence, decision: &Decision) -> Option<Self> {
        decision.confirms().then(|| Self::ConfirmedVanished {
            finding_id: finding.id.clone(),
            path: finding.path.clone(),
            confirmed_by: decision.actor.clone(),
        })
    }
}

/// Findings that only one run of a pair raised. Models vary between runs, so only a lopsided count means much.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Disagreement {
    pub control_only: u64,
    pub calibrated_only: u64,
}

/// By rule, what `one` run raised and the `other` did not. A finding of the same rule in the same
/// file is taken for the same one reworded.
pub fn raised_only_by<'a>(
    one: &'a [Occurrence],
    other: &[Occurrence],
) -> BTreeMap<&'a RuleId, Vec<FindingId>> {
    fn unmatched<'a>(these: &'a [Occurrence], those: &[Occurrence]) -> Vec<&'a Occurrence> {
        let raised: HashSet<&FindingId> =
            those.iter().filter(|one| one.evolution.is_raised()).map(|one| &one.id).collect();
        these.iter().filter(|one| one.evolution.is_raised() && !raised.contains(&one.id)).collect()
    }
    let mut spare: HashMap<(&RuleId, Option<&RepoPath>), usize> = HashMap::new();
    unmatched(other, one)
        .into_iter()
        .for_each(|one| *spare.entry((&one.rule_id, one.path.as_ref())).or_default() += 1);
    let mut only: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for one in unmatched(one, other) {
        match spare.get_mut(&(&one.rule_id, one.path.as_ref())).filter(|left| **left > 0) {
            Some(left) => *left -= 1,
            None => only.entry(&one.rule_id).or_default().push(one.id.clone()),
        }
    }
    only
}

/// Whether a pull request is in the `share` that get a control run. It is on every push, or on none.
pub fn wants_control(repo: &RepoName, pr_number: u32, share: f64) -> bool {
    let [.., high, low] = Digest::of("control 1", [repo.key(), pr_number.to_string()]).bytes();
    f64::from(u16::from_be_bytes([high, low])) < share * 65_536.0
}
