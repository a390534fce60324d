//! The little statistics that the decisions rest on.

use serde::{Deserialize, Serialize};

/// A 95% confidence interval for a share.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Interval {
    /// From 0 to 1.
    pub low: f64,
    /// From `low` to 1.
    pub high: f64,
}

/// The share of real findings, from a random sample.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Estimate {
    /// How many of the sample have a verdict.
    pub checked: u64,
    /// How many of those were confirmed.
    pub real: u64,
    /// `None` while none is checked.
    pub share: Option<f64>,
    /// The share's 95% Wilson interval.
    pub interval: Option<Interval>,
}

/// From whether each checked finding was real.
impl FromIterator<bool> for Estimate {
    fn from_iter<I: IntoIterator<Item = bool>>(answers: I) -> Self {
        let count = |(checked, real), is_real| (checked + 1, real + u64::from(is_real));
        let (checked, real) = answers.into_iter().fold((0, 0), count);
        Self { checked, real, share: share(real, checked), interval: wilson(real, checked) }
    }
}

/// `part / whole`, unless there is no whole.
pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// Wilson's score interval, which stays honest for small counts and for shares near 0 or 1.
///
/// ```
/// let interval = feedback_core::stats::wilson(1, 6).expect("six trials");
/// assert_eq!(format!("{:.3} {:.3}", interval.low, interval.high), "0.030 0.564");
/// ```
pub fn wilson(successes: u64, trials: u64) -> Option<Interval> {
    const Z: f64 = 1.959_963_984_540_054;
    let p = share(successes, trials)?;
    let n = trials as f64;
    let centre = p + Z * Z / (2.0 * n);
    let spread = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
    let scale = 1.0 + Z * Z / n;
    Some(Interval {
        low: if successes == 0 { 0.0 } else { (centre - spread) / scale },
        high: if successes == trials { 1.0 } else { (centre + spread) / scale },
    })
}

/// The chance that `draws` from `total` things, of which `marked` are, bring at most `found` marked
/// ones: Fisher's exact test, one-sided.
///
/// ```
/// assert_eq!(format!("{:.5}", feedback_core::stats::at_most(1, 12, 10, 24)), "0.00138");
/// ```
pub fn at_most(found: u64, draws: u64, marked: u64, total: u64) -> f64 {
    let ln_choose = |n: u64, k: u64| {
        (0..k.min(n - k)).map(|i| ((n - i) as f64 / (i + 1) as f64).ln()).sum::<f64>()
    };
    let fewest = (draws + marked).saturating_sub(total);
    let mut ln_chance = ln_choose(marked, fewest) + ln_choose(total - marked, draws - fewest)
        - ln_choose(total, draws);
    let mut sum = 0.0;
    for k in fewest..=found {
        sum += ln_chance.exp();
        ln_chance += ((marked - k) as f64 * (draws - k) as f64
            / ((k + 1) as f64 * (total + k + 1 - marked - draws) as f64))
            .ln();
    }
    sum.min(1.0)
}
