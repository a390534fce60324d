use std::collections::{HashMap, HashSet};

use feedback_core::finding::Evolution::*;
use feedback_core::finding::*;
use feedback_core::*;

use crate::logs::day;

fn at(path: &str, line: u32, snippet: Option<&str>) -> Reported {
    Reported {
        path: Some(path.parse().unwrap()),
        line: Some(line),
        snippet: snippet.map(|snippet| snippet.parse().unwrap()),
        ..Reported::new("rule".parse().unwrap(), Severity::Medium, "message".parse().unwrap())
    }
}

fn edit(path: &str) -> FileChange {
    FileChange { path: path.parse().unwrap(), patch: None, renamed_from: None, deleted: false }
}

fn identify(previous: &[Sighting], reported: &[Reported], changes: &Changes) -> Vec<Sighting> {
    let identifier = Identifier { repo_key: "repo", previous, changes, aliases: &HashMap::new() };
    identifier.identify(reported, |_| None, &HashSet::new()).raised
}

fn alone(reported: Reported) -> Sighting {
    identify(&[], &[reported], &Changes::default()).remove(0)
}

fn dismissal(of: &Sighting) -> Decision {
    let status = TriageStatus::FalsePositive;
    let actor = "someone".to_owned();
    let witness = of.witness("pr:1");
    Decision {
        status,
        reason_code: None,
        actor,
        at: day(0),
        expires_at: Some(day(9)),
        feedback_id: None,
        witness,
    }
}

#[test]
fn identity_ignores_line_and_whitespace_and_placeholder_fingerprints() {
    let first = alone(at("a.py", 1, Some("f(a, b)")));
    assert_eq!(alone(at("a.py", 90, Some("  f(a,\n b)"))).id, first.id);
    assert_eq!(
        alone(Reported {
            fingerprint: "requires login".parse().ok(),
            ..at("a.py", 1, Some("f(a, b)"))
        })
        .id,
        first.id
    );
    assert_ne!(alone(at("a.py", 1, Some("f(a, c)"))).id, first.id);
    assert_ne!(alone(at("b.py", 1, Some("f(a, b)"))).id, first.id);
}

#[test]
fn an_absent_finding_takes_the_first_evolution_that_holds() {
    let before = [alone(at("src/a.py", 1, Some("x")))];
    let covering = |path: &str| Coverage::new(true, Some(&[path.parse().unwrap()]));
    let edited = || Changes::whole([edit("src/a.py")]);
    let moved = FileChange { renamed_from: "src/a.py".parse().ok(), ..edit("src/b.py") };
    let off = [Rule { enabled: false, ..Rule::new("rule".parse().unwrap(), Severity::Low) }];
    let cases = [
        (Coverage::Partial, edited(), &off[..], NotAnalysed),
        (covering("src/other.py"), edited(), &[], NotAnalysed),
        (
            Coverage::Everything,
            Changes::whole([FileChange { deleted: true, ..edit("src/a.py") }]),
            &[],
            Removed,
        ),
        (Coverage::Everything, Changes::default(), &off, Removed),
        (Coverage::Everything, Changes::whole([edit("other.py")]), &[], Vanished),
        (Coverage::Everything, Changes::whole([moved]), &[], Vanished),
        (Coverage::Everything, Changes::default(), &[], NotAnalysed),
        (Coverage::Everything, Changes::truncated([edit("src/a.py")]), &[], NotAnalysed),
        (covering("src"), edited(), &[], Resolved),
    ];
    for (number, (coverage, changes, rules, expected)) in cases.into_iter().enumerate() {
        assert_eq!(
            carry_absent(&before, &[], &coverage, &changes, &Ruleset::overlay(rules, []))[0]
                .evolution,
            expected,
            "case {number}"
        );
    }
}

#[test]
fn a_change_that_a_partial_run_passed_over_still_counts_later() {
    let rules = Ruleset::default();
    let skipped = carry_absent(
        &[alone(at("a.py", 1, None))],
        &[],
        &Coverage::Partial,
        &Changes::whole([edit("a.py")]),
        &rules,
    );
    assert_eq!(
        carry_absent(&skipped, &[], &Coverage::Everything, &Changes::whole([]), &rules)[0]
            .evolution,
        Resolved
    );
}

#[test]
fn a_decision_holds_only_while_it_is_about_the_same_thing() {
    let lapse = |then: &Sighting, now: &Sighting, place, today| {
        Standing::of(now, place, day(1), Some(&dismissal(then)), day(today))
            .hint
            .map(|(_, lapse)| lapse)
    };
    let with_code = alone(at("a.py", 1, Some("x")));
    let wording_only = alone(at("a.py", 1, None));
    assert_eq!(lapse(&with_code, &with_code, "pr:2", 1), None);
    assert_eq!(lapse(&wording_only, &wording_only, "pr:1", 1), None);
    assert_eq!(lapse(&wording_only, &wording_only, "pr:2", 1), Some(Lapse::Unproven));
    assert_eq!(lapse(&with_code, &with_code, "pr:1", 9), Some(Lapse::Expired));
    assert_eq!(
        lapse(&with_code, &Sighting { severity: Severity::High, ..with_code.clone() }, "pr:1", 1),
        Some(Lapse::SeverityRose)
    );

    let printed =
        |code| alone(Reported { fingerprint: "abc".parse().ok(), ..at("a.py", 1, Some(code)) });
    assert_eq!(lapse(&printed("x"), &printed("y"), "pr:1", 1), Some(Lapse::CodeChanged));
}

#[test]
fn twins_stay_distinct_and_settled_only_while_they_can_be_told_apart() {
    let twins =
        |lines: &[u32]| lines.iter().map(|line| at("a.py", *line, Some("x"))).collect::<Vec<_>>();
    let first = identify(&[], &twins(&[10, 20]), &Changes::default());
    assert_ne!(first[0].id, first[1].id);

    let decision = dismissal(&first[0]);
    let settled = |lines: &[u32]| {
        let next = identify(&first, &twins(lines), &Changes::default());
        next.iter().any(|seen| {
            seen.id == first[0].id
                && Standing::of(seen, "pr:1", day(1), Some(&decision), day(1)).settled().is_some()
        })
    };
    assert!(settled(&[20, 10]));
    assert!(!settled(&[10]));
    assert!(!settled(&[5, 11, 21]));
}

#[test]
fn a_comment_that_silences_the_scanner_is_no_fix() {
    let after = |before: Sighting, patch: &str| {
        let changes =
            Changes::whole([FileChange { patch: Some(patch.to_owned()), ..edit("a.py") }]);
        carry_absent(&[before], &[], &Coverage::Everything, &changes, &Ruleset::default()).remove(0)
    };
    let raised = || alone(at("a.py", 6, None));
    let cases = [
        ("@@ -6 +6 @@\n-eval(x)\n+eval(x)  # noqa: S307", NotAnalysed),
        ("@@ -6 +6 @@\n-exec(x)\n+exec(x) //NOLINT", NotAnalysed),
        ("@@ -6 +6 @@\n-eval(x)  # noqa: E501\n+eval(x)  # noqa: E501,S307", NotAnalysed),
        ("@@ -6 +6 @@\n-eval(x)  # legacy\n+eval(x)  # nosec", NotAnalysed),
        ("@@ -5,0 +6 @@\n+  // eslint-disable-next-line no-eval", NotAnalysed),
        ("@@ -5,2 +5,3 @@\n keep\n+#[allow(unused)]\n let x;", NotAnalysed),
        ("@@ -6 +6 @@\n-eval(x)\n+int(x)  # noqa: E501", Resolved),
        ("@@ -6 +6 @@\n-eval(x)  # noqa: E501\n+int(x)  # noqa: E501", Resolved),
        ("@@ -6,2 +6,2 @@\n-eval(x)\n-other\n+int(x)\n+other  # nosec", Resolved),
    ];
    for (patch, expected) in cases {
        assert_eq!(after(raised(), patch).evolution, expected, "{patch}");
    }
    let silenced = after(raised(), cases[0].0);
    let fix = "@@ -6 +6 @@\n-eval(x)  # noqa: S307\n+int(x)";
    let later = [
        ("@@ -1 +1 @@\n-a\n+b", NotAnalysed),
        ("@@ -1 +1 @@\n-import os  # noqa: F401\n+import sys", NotAnalysed),
        ("@@ -6 +6 @@\n-eval(x)  # noqa: S307\n+    eval(x)  # noqa: S307", NotAnalysed),
        (fix, Resolved),
    ];
    for (patch, expected) in later {
        assert_eq!(after(silenced.clone(), patch).evolution, expected, "{patch}");
    }
    let fixed = Changes::whole([FileChange { patch: Some(fix.to_owned()), ..edit("a.py") }]);
    let rules = Ruleset::default();
    let passed_over = carry_absent(&[silenced], &[], &Coverage::Partial, &fixed, &rules);
    let seen = carry_absent(&passed_over, &[], &Coverage::Everything, &Changes::whole([]), &rules);
    assert_eq!((seen[0].evolution, seen[0].muted), (Resolved, None));
}
