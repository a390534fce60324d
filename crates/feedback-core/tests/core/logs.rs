//! Logs to test with. They draw on few rules and findings, so that floors are crossed and subjects repeat.

use feedback_core::calibration::{self, Audience, Calibration};
use feedback_core::text::Nonce;
use feedback_core::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

pub const NONCE: Nonce = Nonce::from_random([0xab; 16]);
pub const RULES: [&str; 3] = ["sql-concat", "java:S2095", "@scope/no any"];

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(20_270_102),
        failure_persistence: None,
        ..Default::default()
    }
}

pub fn day(n: i64) -> Time {
    Time::UNIX_EPOCH + chrono::Duration::days(20_000 + n)
}

/// A trusted verdict on a finding of its own, at `HIGH`.
pub fn said(n: i64, rule: &str, verdict: Verdict, comment: Option<&str>) -> Feedback {
    Feedback {
        rule_id: Some(rule.parse().unwrap()),
        finding_id: Some(format!("finding-{n}").parse().unwrap()),
        severity: Some(Severity::High),
        comment: comment.map(str::to_owned),
        actor: format!("person-{}", n % 2),
        ..Feedback::new(
            format!("record-{n}"),
            verdict,
            Trust::decide(Writer::Member, comment),
            day(n),
        )
    }
}

pub fn record() -> impl Strategy<Value = Feedback> {
    use Verdict::*;
    let verdict = select(vec![
        Rejected,
        Rejected,
        Rejected,
        Confirmed,
        Confirmed,
        Unclear,
        Missed,
        SeverityWrong,
    ]);
    let severity = proptest::option::weighted(0.9, select(Severity::ALL));
    let subject = (
        select(&RULES[..]),
        proptest::option::weighted(0.8, 0..12),
        proptest::option::of(select(vec!["acme/api", "acme/web"])),
    );
    (
        any::<u64>(),
        subject,
        verdict,
        severity,
        proptest::option::weighted(0.7, "[a-z]{1,8}"),
        0..6i64,
    )
        .prop_map(|(id, (rule, finding, repo), verdict, severity, comment, at)| Feedback {
            id: format!("{id:x}"),
            finding_id: finding.map(|n| format!("finding-{n}").parse().unwrap()),
            repo: repo.map(|repo| repo.parse().unwrap()),
            severity,
            ..said(at, rule, verdict, comment.as_deref())
        })
}

pub fn log() -> impl Strategy<Value = Vec<Feedback>> {
    proptest::collection::vec(record(), 0..90)
}

pub fn block(log: &[Feedback], policy: &FeedbackPolicy) -> Calibration {
    calibration::compose(log, &Audience::Organisation, &RuleSeverities::new(), policy)
}
