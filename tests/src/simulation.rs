//! A noisy reviewer of 200 rules, all of which come under calibration after 500 runs.

use feedback_core::RuleId;
use feedback_core::watch::{RateWatch, Trial};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const RULES: usize = 200;
const RUNS_BEFORE: u64 = 500;

/// What the watch said in one trial.
#[derive(Debug, Default)]
pub struct Alarms {
    /// Runs since calibration, when the first rule was flagged.
    pub first_rule_after: Option<u64>,
    pub for_any_other: bool,
}

/// The first rule fires in one run in five, and then `drop` less. The others keep rates of 1% to
/// 40%. Each run's size scales every rule's chance by 0.25 to 1.75, so rules are not independent.
pub fn trial(seed: u64, drop: f64, runs_after: u64) -> Alarms {
    let mut random = StdRng::seed_from_u64(seed);
    let ids: Vec<RuleId> = (0..RULES).map(|n| format!("{n:03}").parse().expect("an id")).collect();
    let mut rates: Vec<f64> = ids.iter().map(|_| random.random_range(0.01..0.4)).collect();
    rates[0] = 0.2;
    let mut watch = RateWatch::default();
    let mut alarms = Alarms::default();
    let mut run = Trial::default();
    for number in 0..RUNS_BEFORE + runs_after {
        if number == RUNS_BEFORE {
            rates[0] = 0.2 * (1.0 - drop);
            run.calibrated = ids.iter().collect();
        }
        let size = random.random_range(0.25..1.75);
        run.fired = ids
            .iter()
            .zip(&rates)
            .filter(|(_, rate)| random.random_bool(*rate * size))
            .map(|(id, _)| (id, None))
            .collect();
        for (id, _) in watch.count("reviewer", &run) {
            if id == ids[0] {
                alarms.first_rule_after.get_or_insert(number + 1 - RUNS_BEFORE);
            } else {
                alarms.for_any_other = true;
            }
        }
    }
    alarms
}
