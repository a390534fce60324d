//! Which lenses a repository hardly ever acts on, and a plan that spends less on them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Addressed, Basis, Outcome, SignalAuthor};
use crate::report::Limitation;
use crate::{Name, Prose, Settings, Severity, scanner};

/// How many of a repository's latest outcomes priors are made from.
pub const WINDOW: u64 = 2000;

/// All that priors need of an outcome.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// The finding's lens.
    pub lens: Option<String>,
    /// The finding's severity, if known.
    pub severity: Option<Severity>,
    /// What the outcome rests on.
    pub basis: Basis,
    /// Whose signal decided it.
    pub voice: Option<SignalAuthor>,
}

/// How often one repository acts on the findings of one lens.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Prior {
    /// The lens.
    pub lens: String,
    /// Decided outcomes that count.
    pub samples: u64,
    /// `None` while nothing is decided.
    pub addressed_rate: Option<f64>,
    /// Whether that is rare enough to spend no new effort there.
    pub suppress: bool,
    /// The evidence, as a clause for the briefing.
    pub note: String,
}

/// One prior for each lens, by name.
pub fn priors(samples: &[Sample], settings: &Settings) -> Vec<Prior> {
    let ceiling = settings.feedback.severity_ceiling;
    let policy = &settings.priors;
    let mut lenses: BTreeMap<&str, Addressed> = BTreeMap::new();
    for sample in samples {
        let Some(lens) = &sample.lens else { continue };
        let counted = lenses.entry(lens).or_default();
        // An accepted risk was a real finding, and a reviewer must not talk itself into silence.
        let is_own_dismissal = sample.voice == Some(SignalAuthor::Agent)
            && sample.basis.outcome() == Outcome::Dismissed;
        if ceiling.admits(sample.severity)
            && sample.basis != Basis::AcceptedRisk
            && !is_own_dismissal
        {
            counted.add(sample.basis, 1);
        }
    }
    let prior = |(lens, counted): (&str, Addressed)| {
        let samples = counted.decided();
        let addressed = counted.fixed + counted.acknowledged;
        let is_enough = samples >= policy.min_samples.into();
        let is_low = counted.addressed_rate.is_some_and(|rate| rate < policy.suppress_below);
        let note = match is_enough {
            true => format!("{addressed} of {samples} decided findings were addressed"),
            false => format!(
                "{samples} of the {} decided findings that it takes to judge",
                policy.min_samples
            ),
        };
        let suppress = is_enough && is_low && scanner::scan_identifier(lens).is_none();
        Prior {
            lens: lens.to_owned(),
            samples,
            addressed_rate: counted.addressed_rate,
            suppress,
            note,
        }
    };
    lenses.into_iter().map(prior).collect()
}

/// Something that a reviewer means to check.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Hypothesis {
    /// The caller's own name for it.
    pub id: Option<Name>,
    /// What the reviewer means to check.
    pub text: Option<Prose>,
    /// One with none is always kept.
    pub lens: Option<Name>,
    /// How bad it would be. With none, it counts as above the ceiling and is kept.
    pub severity: Option<Severity>,
}

/// The hypotheses that are worth checking.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Plan {
    /// The hypotheses that were kept, then the baseline.
    pub checks: Vec<Hypothesis>,
    /// Those in suppressed lenses.
    pub dropped: Vec<Hypothesis>,
    /// Why nothing was dropped, if priors could not be read.
    pub limitations: Vec<Limitation>,
}

/// Drops the hypotheses in suppressed lenses. `priors` is `None` if they could not be read.
pub fn plan(
    hypotheses: Vec<Hypothesis>,
    baseline: Vec<Hypothesis>,
    priors: Option<&[Prior]>,
    settings: &Settings,
) -> Plan {
    let is_suppressed = |lens: &Name| {
        priors.into_iter().flatten().any(|prior| prior.suppress && prior.lens == **lens)
    };
    let (dropped, mut checks): (Vec<_>, Vec<_>) = hypotheses.into_iter().partition(|hypothesis| {
        settings.priors.enabled
            && settings.feedback.severity_ceiling.admits(hypothesis.severity)
            && hypothesis.lens.as_ref().is_some_and(is_suppressed)
    });
    checks.extend(baseline);
    Plan { checks, dropped, limitations: priors.is_none().then(unreadable).into_iter().collect() }
}

/// What a run or a plan says when it went on without priors.
pub fn unreadable() -> Limitation {
    Limitation::new(
        "hypothesis_priors_failed",
        "Priors could not be read, so no lens is suppressed.",
    )
}
