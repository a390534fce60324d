//! Pairs of real model findings on one pull request, and what reconciling makes of each pair.

use std::path::Path;

use feedback_core::finding::{Changes, Reported};
use feedback_core::run::{Before, EarlierRun, Policy, Stored, Submission, reconcile};
use feedback_core::{Digest, Prose, ReviewerKind, RuleId, Scope, Settings, Severity, Time};
use serde::Deserialize;

/// The projects on which the thresholds were chosen.
pub const TUNED_ON: [&str; 2] = ["discourse", "keycloak"];

/// A line of `reworded.jsonl`.
#[derive(Deserialize)]
pub struct Row {
    pub project: String,
    pr: u32,
    issue: Option<String>,
    pub text: String,
}

pub fn rows(folder: &Path) -> Vec<Row> {
    let text = std::fs::read_to_string(folder.join("reworded.jsonl")).expect("a readable file");
    text.lines().map(|line| serde_json::from_str(line).expect("a row")).collect()
}

/// Of the pairs that state one problem, and of those that state two, the share that pass `test`.
pub fn shares(rows: &[&Row], test: impl Fn(&str, &str) -> bool) -> [f64; 2] {
    let (mut passed, mut all) = ([0.0; 2], [0.0; 2]);
    for (at, one) in rows.iter().enumerate().filter(|(_, one)| one.issue.is_some()) {
        let is_beside = |other: &&&Row| {
            (&other.project, other.pr) == (&one.project, one.pr) && other.issue.is_some()
        };
        for other in rows[at + 1..].iter().filter(is_beside) {
            let kind = usize::from(one.issue != other.issue);
            all[kind] += 1.0;
            passed[kind] += f64::from(test(&one.text, &other.text));
        }
    }
    [0, 1].map(|kind| passed[kind] / all[kind])
}

/// A finding with no rule on one line of one file.
pub fn on_line(line: u32, text: &str) -> Reported {
    Reported {
        path: "a.py".parse().ok(),
        line: Some(line),
        ..Reported::new(RuleId::none(), Severity::Medium, Prose::lossy(text))
    }
}

/// Two runs on unchanged code. How many of the second's findings keep an id, and how many get a hint.
pub fn rerun(first: &[Reported], second: &[Reported]) -> [usize; 2] {
    let (settings, stored, at) = (Settings::default(), Stored::default(), Time::UNIX_EPOCH);
    let run = |findings, before, seed| {
        let seed = Digest::of(seed, [""]);
        let submission = Submission::new(
            findings,
            "model",
            ReviewerKind::Model,
            Scope::PullRequest(1),
            seed,
            at,
        );
        reconcile(&before, &submission, &Policy::new(&settings), &stored).occurrences
    };
    let (earlier, changes) = (run(first, Before::default(), "first"), Changes::whole([]));
    let previous = EarlierRun {
        occurrences: &earlier,
        changes: &changes,
        is_same_commit: false,
        is_other_version: false,
        at,
    };
    let later = run(second, Before { previous: Some(previous), ..Before::default() }, "second");
    let kept =
        later.iter().filter(|one| one.evolution == feedback_core::finding::Evolution::Persisting);
    [kept.count(), later.iter().filter(|one| one.resembles.is_some()).count()]
}

/// With both on the same line: the shares of rewordings settled, of rewordings settled or hinted,
/// and of different problems settled.
pub fn on_the_same_line(rows: &[&Row]) -> [f64; 3] {
    let pair = |one: &str, other: &str| rerun(&[on_line(7, one)], &[on_line(7, other)]);
    let [settled, wrongly] = shares(rows, |one, other| pair(one, other)[0] > 0);
    [settled, shares(rows, |one, other| pair(one, other) != [0, 0])[0], wrongly]
}
