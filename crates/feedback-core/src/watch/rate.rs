//! Whether a rule fires less since it was calibrated.
//!
//! Each run counts once for a rule, however many findings it has, so that one large pull request
//! moves nothing. The runs before and after are compared by Fisher's exact test, at a fixed list of
//! looks. The 5% chance of a false alarm is divided evenly among the looks and the rules.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Evidence;
use crate::{RuleId, stats};

const FALSE_ALARMS: f64 = 0.05;
/// Runs since calibration at which a rule is tested.
const LOOKS: [u64; 16] =
    [25, 50, 75, 100, 150, 200, 300, 400, 600, 800, 1200, 1600, 2400, 3200, 4800, 6400];

/// In how many runs a rule raised something new.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Rates {
    pub fired: u64,
    pub runs: u64,
}

words! {
    /// What can be said of a rule's rate.
    RateStatus { Dropped = "dropped", NoDrop = "no drop", TooLittleData = "too little data" }
}

/// One complete run on code that its group had not seen.
#[derive(Debug, Clone, Default)]
pub struct Trial<'a> {
    /// The rules with a new finding, and that finding's lens.
    pub fired: BTreeMap<&'a RuleId, Option<&'a str>>,
    /// The rules in the run's block.
    pub calibrated: BTreeSet<&'a RuleId>,
    pub suppressed_lenses: &'a [String],
    /// Rules that a person turned off, whose silence is meant.
    pub disabled: BTreeSet<&'a RuleId>,
}

/// One group's counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RateWatch {
    runs: u64,
    rules: BTreeMap<RuleId, Watched>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Watched {
    fired: u64,
    lens: Option<String>,
    /// The counts when it came under calibration, for as long as it stays there.
    before: Option<Rates>,
    has_alerted: bool,
}

impl RateWatch {
    /// Counts a run of `tool`, and gives the rules whose drop it shows.
    pub fn count(&mut self, tool: &str, trial: &Trial<'_>) -> Vec<(RuleId, Evidence)> {
        for (id, rule) in &mut self.rules {
            let is_steered = trial.calibrated.contains(id)
                || rule.lens.as_ref().is_some_and(|lens| trial.suppressed_lenses.contains(lens));
            if is_steered && !trial.disabled.contains(id) {
                rule.before.get_or_insert(Rates { fired: rule.fired, runs: self.runs });
            } else {
                (rule.before, rule.has_alerted) = (None, false);
            }
        }
        self.runs += 1;
        for (id, lens) in &trial.fired {
            let rule = self.rules.entry((*id).clone()).or_default();
            rule.fired += 1;
            rule.lens = lens.map(str::to_owned);
        }

        let threshold = self.threshold();
        let runs = self.runs;
        let test = |(id, rule): (&RuleId, &mut Watched)| {
            let (before, after) = rule
                .periods(runs)
                .filter(|(_, after)| !rule.has_alerted && LOOKS.contains(&after.runs))?;
            let p_value =
                Some(chance_of_so_few(before, after)).filter(|chance| *chance < threshold)?;
            rule.has_alerted = true;
            Some((
                id.clone(),
                Evidence::RateDrop { tool: tool.to_owned(), before, after, p_value, threshold },
            ))
        };
        self.rules.iter_mut().filter_map(test).collect()
    }

    /// Each rule under calibration: its runs before and since, and what can be said of them.
    pub fn statuses(&self) -> impl Iterator<Item = (&RuleId, Rates, Rates, RateStatus)> {
        self.rules.iter().filter_map(|(id, rule)| {
            let (before, after) = rule.periods(self.runs)?;
            let last_look = LOOKS.into_iter().rfind(|look| *look <= after.runs).unwrap_or(0);
            // Not even complete silence would have been enough to say so.
            let is_too_little =
                chance_of_so_few(before, Rates { fired: 0, runs: last_look }) >= self.threshold();
            let status = match (rule.has_alerted, is_too_little) {
                (true, _) => RateStatus::Dropped,
                (_, true) => RateStatus::TooLittleData,
                _ => RateStatus::NoDrop,
            };
            Some((id, before, after, status))
        })
    }

    fn threshold(&self) -> f64 {
        FALSE_ALARMS / (self.rules.len().max(1) * LOOKS.len()) as f64
    }
}

impl Watched {
    fn periods(&self, runs: u64) -> Option<(Rates, Rates)> {
        self.before.map(|before| {
            (before, Rates { fired: self.fired - before.fired, runs: runs - before.runs })
        })
    }
}

fn chance_of_so_few(before: Rates, after: Rates) -> f64 {
    stats::at_most(after.fired, after.runs, before.fired + after.fired, before.runs + after.runs)
}
