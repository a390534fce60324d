//! The dashboard's pages, with a finding for every five records.

use feedback_tests::{Server, Session};
use serde_json::json;

use crate::load::{self, Connection, timed};
use crate::{Bench, report};

const REPOS: u64 = 20;
const PULL_REQUESTS: u64 = 200;

const PAGES: &str = "
    /
    /findings
    /findings?status=open
    /findings?status=false_positive
    /findings?severity=CRITICAL
    /findings?tool=tool-1&repo=bench/repo-3
    /findings?branch=main
    /findings?pr_number=7
    /findings?rule_id=check-7
    /findings?path=src/part-3/**
    /findings?q=variable
    /findings?q=nowhere
    /pulls
    /pulls/7?repo=bench/repo-7
    /runs
    /outcomes
    /outcomes?since=
    /outcomes?tool=tool-1&by=rule
    /outcomes/findings
    /outcomes/findings?outcome=dismissed
    /feedback
    /feedback?actor=nobody
    /feedback?q=nowhere
    /rules
    /proposals
    /calibration
    /memory
    /precedents
    /spot-checks
    /watch
    /audit";

fn review(server: &Server, serial: u64, pr_number: Option<u64>, count: u64) {
    let finding = |n: u64| {
        let severity = ["LOW", "MEDIUM", "HIGH"][n as usize % 3];
        json!({
            "rule_id": format!("check-{}", n % 100), "severity": severity, "line": 1 + n % 10 * 20,
            "path": format!("src/part-{}/file-{serial}-{}.py", n / 10 % 40, n / 10),
            "message": format!("The variable value_{n} is assigned and never used"),
            "snippet": format!("value_{n} = compute({serial})"),
        })
    };
    let run = json!({
        "repo": format!("bench/repo-{}", serial % REPOS), "tool": format!("tool-{}", serial % 2),
        "branch": pr_number.map_or("main", |_| "topic"), "pr_number": pr_number, "kind": "scanner",
        "head_sha": format!("{serial:x}{}", pr_number.unwrap_or_default()),
    });
    server.review(run, json!({ "findings": Vec::from_iter((0..count).map(finding)) }));
}

pub fn run(Bench { server, seconds, records }: &Bench) {
    (0..REPOS).for_each(|repo| review(server, repo, None, records / 5 / REPOS));
    (1..=PULL_REQUESTS).for_each(|number| review(server, REPOS + number, Some(number), 5));
    let cookie = format!("Cookie: {}\r\n", Session::of(server).cookie);
    for page in PAGES.split_whitespace() {
        let get = |connection: &mut Connection| {
            connection.send_with(&format!("GET /ui{page}"), &cookie, "")
        };
        let mut first = Connection::to(server);
        get(&mut first);
        let timings =
            load::run(server, 1, seconds / 10.0, |connection, _| timed(|| get(connection)));
        report(
            &format!("`/ui{page}`"),
            format!("{}, {} KB", timings.median(), first.body.len() / 1000),
        );
    }
}
