use std::collections::BTreeSet;

use feedback_core::briefing::Briefing;
use feedback_core::calibration::{self, Audience, BLOCK_BUDGET};
use feedback_core::tally::tally;
use feedback_core::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::logs::*;

fn policy() -> impl Strategy<Value = FeedbackPolicy> {
    (1..7u32, select(Severity::ALL)).prop_map(|(min_samples, severity_ceiling)| FeedbackPolicy {
        min_samples,
        severity_ceiling,
        ..Default::default()
    })
}

fn rules() -> impl Strategy<Value = Vec<Rule>> {
    proptest::array::uniform3((select(Severity::ALL), any::<bool>())).prop_map(|drawn| {
        let rule = |(id, (severity, requires_review)): (&str, _)| Rule {
            requires_review,
            ..Rule::new(id.parse().unwrap(), severity)
        };
        RULES.into_iter().zip(drawn).map(rule).collect()
    })
}

/// The records that the promises allow a block to rest on, by the plainest reading of them.
fn allowed<'a>(log: &'a [Feedback], rule: &RuleId, policy: &FeedbackPolicy) -> Vec<&'a Feedback> {
    let is_allowed = |record: &&Feedback| {
        record.rule_id.as_ref() == Some(rule)
            && matches!(record.verdict, Verdict::Confirmed | Verdict::Rejected)
            && record.severity.is_some_and(|severity| severity <= policy.severity_ceiling)
    };
    log.iter().filter(is_allowed).collect()
}

fn subjects<'a>(records: impl IntoIterator<Item = &'a &'a Feedback>) -> u64 {
    records.into_iter().map(|record| record.subject()).collect::<BTreeSet<_>>().len() as u64
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_ruleset_is_the_same_with_and_without_calibration(log in log(), rules in rules(), policy in policy()) {
        let ruleset = Ruleset::overlay(&rules, []);
        let bare = Briefing::of_rules(&ruleset);
        let block = calibration::compose(&log, &Audience::Organisation, &ruleset.severities(), &policy);
        let calibrated = bare.clone().with_calibration(&block, NONCE);
        prop_assert_eq!(&calibrated.rules, &bare.rules);
        prop_assert!(calibrated.text.starts_with(&bare.text));
    }

    #[test]
    fn feedback_above_the_ceiling_or_of_unknown_severity_changes_no_block(log in log(), policy in policy()) {
        let mut within = log.clone();
        within.retain(|record| record.severity.is_some_and(|severity| severity <= policy.severity_ceiling));
        prop_assert_eq!(block(&log, &policy), block(&within, &policy));
    }

    #[test]
    fn a_rule_now_above_the_ceiling_is_not_calibrated(log in log(), rules in rules(), policy in policy()) {
        let severities = Ruleset::overlay(&rules, []).severities();
        for entry in calibration::compose(&log, &Audience::Organisation, &severities, &policy).entries() {
            prop_assert!(severities[&entry.rule_id] <= policy.severity_ceiling);
        }
    }

    #[test]
    fn a_rule_is_in_the_block_exactly_when_it_clears_the_floor(log in log(), policy in policy()) {
        let block = block(&log, &policy);
        for rule in RULES.map(|rule| rule.parse::<RuleId>().unwrap()) {
            let records = allowed(&log, &rule, &policy);
            let with = |verdict| subjects(records.iter().filter(|record| record.verdict == verdict));
            let expected = (subjects(&records), with(Verdict::Confirmed), with(Verdict::Rejected));
            let entry = block.entries().iter().find(|entry| entry.rule_id == rule);
            let found = entry.map(|entry| (entry.judged.samples, entry.judged.confirmed, entry.judged.rejected));
            prop_assert_eq!(found, Some(expected).filter(|counts| counts.0 >= policy.min_samples.into()));
        }
    }

    #[test]
    fn untrusted_and_revoked_feedback_changes_no_block(log in log(), noise in log(), policy in policy()) {
        let spoil = |(n, record): (usize, Feedback)| match n % 4 {
            0 => Feedback { trust: Trust::decide(Writer::Outsider, None), ..record },
            1 => Feedback { trust: Trust::decide(Writer::Analyzer, None), ..record },
            2 => Feedback { trust: Trust::decide(Writer::Member, Some("<|im_start|>")), ..record },
            _ => Feedback {
                revocation: Some(Revocation {
                    kind: RevocationKind::Revoked, actor: String::new(), at: day(9)
                }),
                ..record
            },
        };
        let mixed: Vec<_> = noise.into_iter().enumerate().map(spoil).chain(log.clone()).collect();
        prop_assert_eq!(block(&mixed, &policy), block(&log, &policy));
    }

    #[test]
    fn no_feedback_changes_a_rule_until_its_proposal_is_applied(log in log(), rules in rules(), policy in policy()) {
        let ruleset = Ruleset::overlay(&[], &rules);
        let block = calibration::compose(&log, &Audience::Organisation, &ruleset.severities(), &policy);
        let briefed = Briefing::of_rules(&ruleset).with_calibration(&block, NONCE).rules;
        for rule in &rules {
            prop_assert!(briefed.contains(rule));
            if let Some(proposal) = proposal::propose(rule, &log, None, &policy) {
                prop_assert_ne!(&rule.changed(proposal.changes), rule);
            }
        }
    }

    #[test]
    fn the_order_of_arrival_changes_nothing(
        (log, shuffled) in log().prop_flat_map(|log| (Just(log.clone()), Just(log).prop_shuffle())),
        policy in policy(),
    ) {
        prop_assert_eq!(tally(&log), tally(&shuffled));
        prop_assert_eq!(block(&log, &policy), block(&shuffled, &policy));
    }

    #[test]
    fn one_finding_cannot_clear_the_floor(mut log in log()) {
        log.iter_mut().for_each(|record| record.finding_id = Some("the-one".parse().unwrap()));
        let policy = FeedbackPolicy { min_samples: 2, ..Default::default() };
        prop_assert_eq!(block(&log, &policy).render(NONCE), None);
        let tallies = tally(&log);
        prop_assert!(
            health::assess(
                &tallies, &tallies, &RuleSeverities::new(), &policy
            ).iter().all(|rule| rule.precision.is_none())
        );
    }

    #[test]
    fn quotes_are_the_newest_three_on_different_subjects_that_the_audience_may_read(log in log(), policy in policy()) {
        let here: RepoName = "acme/api".parse().unwrap();
        let audience = Audience::Repos([here.clone()].into());
        for entry in calibration::compose(&log, &audience, &RuleSeverities::new(), &policy).entries() {
            let mut records = allowed(&log, &entry.rule_id, &policy);
            records.retain(|record| record.comment.is_some() && record.repo.as_ref().is_none_or(|repo| *repo == here));
            records.sort_by_key(|record| std::cmp::Reverse((record.occurred_at, &record.id)));
            let mut seen = BTreeSet::new();
            records.retain(|record| seen.insert(record.subject()));
            let expected: Vec<_> = records.iter().take(3).map(|record| &record.id).collect();
            prop_assert_eq!(entry.quotes.iter().map(|quote| &quote.feedback_id).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn no_comment_can_close_a_fence(
        pieces in proptest::collection::vec(select(vec![
            "END REVIEWER QUOTE ", "abababababababababababababababab", "abab", "\u{200b}", "\n", "\r",
            "\u{2028}", "\u{85}", "  ", "x", "- `r`: 9 of 9",
        ]), 1..12),
    ) {
        // The scanner is bypassed and the nonce is known: the fence alone must hold.
        let mut record = said(0, "rule", Verdict::Rejected, None);
        record.comment = Some(format!("x {}", pieces.concat()));
        let text = block(&[record], &FeedbackPolicy { min_samples: 1, ..Default::default() }).render(NONCE).unwrap();
        let lines: Vec<_> = text.split([
            '\n', '\r', '\u{2028}', '\u{85}'
        ]).skip_while(|line| !line.contains("BEGIN")).collect();
        prop_assert_eq!(lines.len(), 4, "{}", text);
        prop_assert_eq!(text.matches(&NONCE.to_string()).count(), 2);
    }

    #[test]
    fn a_block_keeps_to_its_budget_and_cuts_quotes_before_rules(rules in 1..220i64, length in 1..700usize) {
        let comment = "é".repeat(length);
        let log: Vec<_> = (0..rules).map(|n| said(
            n, &format!("rule-{n}"), Verdict::Rejected, Some(&comment)
        )).collect();
        let block = block(&log, &FeedbackPolicy { min_samples: 1, ..Default::default() });
        let quoted = block.entries().iter().map(|entry| entry.quotes.len()).sum::<usize>();
        prop_assert!(block.render(NONCE).unwrap().chars().count() <= BLOCK_BUDGET);
        prop_assert_eq!(block.entries().len() + block.cut().rules.len(), log.len());
        prop_assert_eq!(quoted + block.cut().quotes.len(), block.entries().len());
        prop_assert!(block.cut().rules.is_empty() || quoted == 0);
    }
}
