use feedback_core::outcome::priors::{Hypothesis, Prior, plan};
use feedback_core::outcome::{Observed, Signal, SignalAuthor, Topic, judge};
use feedback_core::*;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::logs::{day, seeded};

fn signal() -> impl Strategy<Value = Signal> {
    let topic = select(vec![
        Topic::Decision,
        Topic::Thread(None),
        Topic::Reaction("1".into()),
        Topic::PullRequest(1),
    ]);
    (
        select(Observed::ALL),
        topic,
        select(SignalAuthor::ALL),
        0..4i64,
        option::of(select(ReasonCode::ALL)),
        option::of(1..3u32),
    )
        .prop_map(|(kind, topic, voice, at, reason_code, pr_number)| Signal {
            reason_code,
            pr_number,
            ..Signal::new(kind, topic, voice, day(at))
        })
}

fn hypothesis() -> impl Strategy<Value = Hypothesis> {
    (option::of(select(vec!["style", "security"])), option::of(select(Severity::ALL))).prop_map(
        |(lens, severity)| Hypothesis {
            lens: lens.and_then(|lens| lens.parse().ok()),
            severity,
            ..Hypothesis::default()
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_order_and_repetition_gives_the_same_outcome(
        (signals, mixed) in (vec(signal(), 0..12), 0..12usize).prop_flat_map(|(signals, repeats)| {
            let repeated: Vec<_> = signals.iter().chain(signals.iter().take(repeats)).cloned().collect();
            (Just(signals), Just(repeated).prop_shuffle())
        }),
    ) {
        prop_assert_eq!(judge(&signals), judge(&mixed));
    }

    #[test]
    fn what_outsiders_add_decides_nothing(signals in vec(signal(), 0..8), noise in vec(signal(), 0..8)) {
        let noise = noise.into_iter().filter(|signal| signal.kind != Observed::Cancelled).map(
            |signal| Signal { voice: SignalAuthor::Outsider, ..signal }
        );
        let mixed: Vec<_> = signals.iter().cloned().chain(noise).collect();
        prop_assert_eq!(judge(&signals).basis, judge(&mixed).basis);
    }

    #[test]
    fn a_plan_keeps_the_baseline_and_everything_above_the_ceiling(
        hypotheses in vec(hypothesis(), 0..10),
        baseline in vec(hypothesis(), 0..4),
        ceiling in select(Severity::ALL),
    ) {
        let mut settings = Settings::default();
settings.priors.enabled = true;
settings.feedback.severity_ceiling = ceiling;
        let suppressed = ["style", "security"].map(|lens| Prior {
            lens: lens.to_owned(), samples: 9, addressed_rate: Some(0.0), suppress: true,
            note: String::new()
        });
        let planned = plan(hypotheses.clone(), baseline.clone(), Some(&suppressed), &settings);
        let must_stay = hypotheses.iter().filter(
            |one| one.lens.is_none() || one.severity.is_none_or(|severity| severity > ceiling)
        );
        prop_assert_eq!(planned.checks.iter().collect::<Vec<_>>(), must_stay.chain(&baseline).collect::<Vec<_>>());
        prop_assert_eq!(planned.checks.len() + planned.dropped.len(), hypotheses.len() + baseline.len());
    }
}
