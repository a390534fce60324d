//! Reconciling runs: which finding is which, and what became of it.

use feedback_core::finding::Evolution::*;
use feedback_core::finding::*;
use feedback_core::outcome::Observed;
use feedback_core::run::{Before, EarlierRun, Effects, Policy, Stored, Submission, reconcile};
use feedback_core::*;

use crate::logs::day;

pub fn at(path: &str, line: u32, snippet: Option<&str>) -> Reported {
    Reported {
        path: Some(path.parse().unwrap()),
        line: Some(line),
        snippet: snippet.map(|snippet| snippet.parse().unwrap()),
        ..Reported::new("rule".parse().unwrap(), Severity::Medium, "message".parse().unwrap())
    }
}

fn patched(path: &str, patch: &str) -> Changes {
    Changes::whole([FileChange::new(path.parse().unwrap(), Some(patch.to_owned()))])
}

/// Runs that follow each other on one pull request.
#[derive(Clone)]
pub struct PullRequest {
    pub kind: ReviewerKind,
    pub coverage: Coverage,
    pub rules: Vec<Rule>,
    pub stored: Stored,
    pub last: Effects,
    runs: u32,
}

impl PullRequest {
    pub fn opened(kind: ReviewerKind, findings: &[Reported]) -> Self {
        let (stored, last) = Default::default();
        let mut pull =
            Self { kind, coverage: Coverage::Everything, rules: Vec::new(), stored, last, runs: 0 };
        pull.push(findings, &Changes::default());
        pull
    }

    pub fn push(&mut self, findings: &[Reported], changes: &Changes) -> &[Occurrence] {
        let settings = Settings::default();
        let previous = EarlierRun {
            occurrences: &self.last.occurrences,
            changes,
            is_same_commit: false,
            is_other_version: false,
            at: day(0),
        };
        let before = Before { previous: (self.runs > 0).then_some(previous), ..Before::default() };
        let seed = Digest::of("run", [self.runs.to_le_bytes()]);
        let submission = Submission {
            coverage: self.coverage.clone(),
            ..Submission::new(findings, "lint", self.kind, Scope::PullRequest(1), seed, day(0))
        };
        let policy = Policy { rules: Ruleset::overlay(&self.rules, []), ..Policy::new(&settings) };
        self.last = reconcile(&before, &submission, &policy, &self.stored);
        self.runs += 1;
        &self.last.occurrences
    }

    pub fn decide(&mut self, index: usize, status: TriageStatus) {
        let seen = &self.last.occurrences[index];
        let decision = Decision {
            status,
            reason_code: None,
            actor: "someone".to_owned(),
            at: day(0),
            expires_at: Some(day(9)),
            feedback_id: None,
            reviewed: vec![seen.reviewed()],
        };
        self.stored.decisions.insert(seen.id.clone(), decision);
    }

    pub fn standing(&self, index: usize, today: Time) -> Standing<'_> {
        Standing::of(
            &self.last.occurrences[index],
            day(0),
            |id| self.stored.decisions.get(id),
            today,
        )
    }

    /// The lines of the raised findings that are settled.
    pub fn settled_lines(&self) -> Vec<u32> {
        let all = self.last.occurrences.iter().enumerate();
        let settled = all.filter(|(at, one)| {
            one.evolution.is_raised() && self.standing(*at, day(1)).settled().is_some()
        });
        settled.filter_map(|(_, one)| one.line).collect()
    }
}

fn dismissed(findings: &[Reported]) -> PullRequest {
    let mut pull = PullRequest::opened(ReviewerKind::Scanner, findings);
    pull.decide(0, TriageStatus::FalsePositive);
    pull
}

const FIX: &str = "@@ -6 +6 @@\n-eval(x)\n+int(x)";

#[test]
fn with_no_diff_a_finding_is_known_by_its_code() {
    let holds_for = |finding: Reported| {
        let mut pull = dismissed(&[at("a.py", 1, Some("run(first, second)"))]);
        pull.push(&[finding], &Changes::default());
        !pull.settled_lines().is_empty()
    };
    assert!(holds_for(at("a.py", 90, Some("  run(first,\n second)"))));
    assert!(holds_for(Reported {
        fingerprint: "requires login".parse().ok(),
        ..at("a.py", 5, Some("run(first, second)"))
    }));
    assert!(!holds_for(at("a.py", 1, Some("run(first, third)"))));
    assert!(!holds_for(Reported {
        rule_id: "other".parse().unwrap(),
        ..at("a.py", 1, Some("run(first, second)"))
    }));
}

#[test]
fn an_absent_finding_is_fixed_only_if_its_own_code_changed() {
    let covering = |path: &str| Coverage::new(true, Some(&[path.parse().unwrap()]));
    let file = |path: &str, patch: Option<&str>| {
        FileChange::new(path.parse().unwrap(), patch.map(str::to_owned))
    };
    let moved = FileChange { renamed_from: "src/a.py".parse().ok(), ..file("src/b.py", Some("")) };
    let deleted = FileChange { deleted: true, ..file("src/a.py", None) };
    let off = vec![Rule { enabled: false, ..Rule::new("rule".parse().unwrap(), Severity::Low) }];
    let (all, fixed) = (|| Coverage::Everything, || patched("src/a.py", FIX));
    // What becomes of a model's finding, and of a scanner's.
    let cases = [
        (covering("src"), fixed(), vec![], Resolved, Resolved),
        (Coverage::Partial, fixed(), vec![], NotAnalysed, NotAnalysed),
        (covering("src/other.py"), fixed(), vec![], NotAnalysed, NotAnalysed),
        (all(), Changes::whole([deleted]), vec![], Removed, Removed),
        (all(), Changes::default(), off, Removed, Removed),
        (all(), patched("other.py", FIX), vec![], Vanished, Removed),
        (
            all(),
            patched("src/a.py", "@@ -1 +1 @@\n-import a\n+import b"),
            vec![],
            Vanished,
            Removed,
        ),
        (all(), Changes::whole([moved]), vec![], Vanished, Removed),
        (all(), Changes::default(), vec![], NotAnalysed, Removed),
        (all(), Changes::whole([file("src/a.py", None)]), vec![], NotAnalysed, Removed),
    ];
    for (number, (coverage, changes, rules, of_model, of_scanner)) in cases.into_iter().enumerate()
    {
        for (kind, expected) in
            [(ReviewerKind::Model, of_model), (ReviewerKind::Scanner, of_scanner)]
        {
            let mut pull = PullRequest::opened(kind, &[at("src/a.py", 6, Some("eval(x)"))]);
            (pull.coverage, pull.rules) = (coverage.clone(), rules.clone());
            assert_eq!(pull.push(&[], &changes)[0].evolution, expected, "case {number}, {kind}");
            let is_fix =
                pull.last.signals.iter().any(|(_, kind)| *kind == Observed::ResolvedNearChange);
            assert_eq!(is_fix, expected == Resolved, "case {number}, {kind}");
        }
    }
}

#[test]
fn a_change_that_a_partial_run_passed_over_still_counts_later() {
    let mut pull = PullRequest::opened(ReviewerKind::Scanner, &[at("a.py", 6, None)]);
    pull.coverage = Coverage::Partial;
    pull.push(&[], &patched("a.py", FIX));
    pull.coverage = Coverage::Everything;
    assert_eq!(pull.push(&[], &Changes::whole([]))[0].evolution, Resolved);
}

#[test]
fn a_decision_holds_only_while_it_is_about_the_same_thing() {
    let printed = |code| Reported { fingerprint: "abc".parse().ok(), ..at("a.py", 1, Some(code)) };
    let lapse = |now: Reported, today| {
        let mut pull = dismissed(&[printed("run(x)")]);
        pull.push(&[now], &Changes::default());
        pull.standing(0, day(today)).hint.map(|(_, lapse)| lapse)
    };
    assert_eq!(lapse(printed("run(x)"), 1), None);
    assert_eq!(lapse(printed("run(x)"), 9), Some(Lapse::Expired));
    assert_eq!(
        lapse(Reported { severity: Severity::High, ..printed("run(x)") }, 1),
        Some(Lapse::SeverityRose)
    );
    assert_eq!(lapse(printed("run(y)"), 1), Some(Lapse::CodeChanged));
}

#[test]
fn identical_lines_stay_settled_only_while_they_can_be_told_apart() {
    let twins =
        |lines: &[u32]| Vec::from_iter(lines.iter().map(|line| at("a.py", *line, Some("run(x)"))));
    let settled = |lines: &[u32], changes: Changes| {
        let mut pull = dismissed(&twins(&[10, 20]));
        pull.push(&twins(lines), &changes);
        pull.settled_lines()
    };
    assert_eq!(settled(&[20, 10], Changes::default()), [10]);
    assert_eq!(settled(&[13, 23], Changes::default()), [13]);
    assert_eq!(settled(&[5, 11, 21], Changes::default()), [11]);
    assert_eq!(settled(&[15], Changes::default()), [0; 0]);
    assert_eq!(settled(&[1, 11, 21], patched("a.py", "@@ -0,0 +1 @@\n+run(x)")), [11]);
}

#[test]
fn evenly_spaced_identical_lines_keep_their_order() {
    let twins = |lines: [u32; 6]| lines.map(|line| at("a.py", line, Some("run(x)")));
    let mut pull = dismissed(&twins([10, 14, 18, 22, 26, 30]));
    pull.push(&twins([10, 14, 22, 26, 30, 34]), &Changes::default());
    assert_eq!(pull.settled_lines(), [10]);
}

#[test]
fn code_that_is_moved_or_renamed_and_also_wrapped_is_not_fixed() {
    let plain = |n: u32| format!("result_{n} = compute_the_total(first_{n}, second_{n})\n");
    let wrapped =
        |n: u32| format!("result_{n} = compute_the_total(\n    first_{n},\n    second_{n},\n)\n");
    let old = String::from_iter((1..=20).map(plain));
    let moved = String::from_iter((2..=20).map(plain)) + &wrapped(1);
    let whole = |sign: char, text: &str| {
        String::from_iter(text.lines().map(|line| format!("{sign}{line}\n")))
    };
    let deleted = FileChange {
        deleted: true,
        ..FileChange::new(
            "a.py".parse().unwrap(),
            Some(format!("@@ -1,20 +0,0 @@\n{}", whole('-', &old))),
        )
    };
    let added =
        format!("@@ -0,0 +1,80 @@\n{}", whole('+', &String::from_iter((1..=20).map(wrapped))));
    let cases = [
        (vec![FileChange::between("a.py".parse().unwrap(), &old, &moved)], at("a.py", 21, None)),
        (vec![deleted, FileChange::new("b.py".parse().unwrap(), Some(added))], at("b.py", 2, None)),
    ];
    for (files, now) in cases {
        let mut pull = dismissed(&[at("a.py", 1, None)]);
        assert_eq!(pull.push(std::slice::from_ref(&now), &Changes::whole(files)).len(), 1);
        assert_eq!(pull.settled_lines(), Vec::from_iter(now.line));
    }
}

#[test]
fn a_confirmed_finding_stays_when_a_comment_silences_the_scanner() {
    let confirmed = || {
        let mut pull = PullRequest::opened(ReviewerKind::Scanner, &[at("a.py", 6, None)]);
        pull.decide(0, TriageStatus::Acknowledged);
        pull
    };
    let cases = [
        ("@@ -6 +6 @@\n-eval(x)\n+eval(x)  # noqa: S307", Vanished),
        ("@@ -6 +6 @@\n-eval(x)  # noqa: E501\n+eval(x)  # noqa: E501,S307", Vanished),
        ("@@ -6 +6 @@\n-eval(x)  # legacy\n+eval(x)  # nosec", Vanished),
        ("@@ -5,0 +6 @@\n+  # pylint: disable-next=eval-used", Vanished),
        ("@@ -0,0 +1 @@\n+# ruff: noqa", Vanished),
        ("@@ -5,2 +5,3 @@\n keep\n+@suppress(unused)\n eval(x)", Vanished),
        ("@@ -6 +6 @@\n-eval(x)\n+int(x)  # noqa: E501", Resolved),
        ("@@ -6 +6 @@\n-eval(x)  # noqa: E501\n+int(x)  # noqa: E501", Resolved),
        ("@@ -6,2 +6,2 @@\n-eval(x)\n-other\n+int(x)\n+other  # nosec", Resolved),
    ];
    for (patch, expected) in cases {
        let mut pull = confirmed();
        assert_eq!(pull.push(&[], &patched("a.py", patch))[0].evolution, expected, "{patch}");
        assert_eq!(pull.last.alerts.len(), usize::from(expected == Vanished), "{patch}");
    }
    let later = [
        ("@@ -1 +1 @@\n-import os  # noqa: F401\n+import sys", Vanished),
        ("@@ -6 +6 @@\n-eval(x)  # noqa: S307\n+    eval(x)  # noqa: S307", Vanished),
        ("@@ -6 +6 @@\n-eval(x)  # noqa: S307\n+int(x)", Resolved),
    ];
    for (patch, expected) in later {
        let mut pull = confirmed();
        pull.push(&[], &patched("a.py", cases[0].0));
        assert_eq!(pull.push(&[], &patched("a.py", patch))[0].evolution, expected, "{patch}");
    }
}
