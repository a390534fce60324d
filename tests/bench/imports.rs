//! Other tools' history, and the outcomes and pages that follow from it.

use std::fmt::Write;

use feedback_tests::Database;
use feedback_tests::github::{BOTS, FakeGithub, dismissed_alert, timestamp};
use serde_json::Value;

use crate::load::{self, timed};
use crate::{Bench, report};

fn import(database: &Database, format: &str, rows: u64, content: &str) {
    let file = database.file("import.csv", content);
    let took = timed(|| {
        drop(database.run("feedback-backfill", &["--format", format, "--from", &file]).ok())
    });
    report(
        &format!("`--format {format}`, {rows} rows"),
        format!("{:.0} rows/s", rows as f64 / took.as_secs_f64()),
    );
}

pub fn outcomes(Bench { server, seconds, records }: &Bench) {
    let mut csv = "finding_id,repo,rule_id,tool,lens,outcome,timestamp\n".to_owned();
    let rows = (*records).min(1_000_000);
    for n in 0..rows {
        let outcome = ["fixed", "dismissed", "ignored"][n as usize % 3];
        let at = timestamp(((rows - n) * 31_000_000 / rows) as i64);
        let _ = writeln!(
            csv,
            "past-{n},acme/repo-{},rule-{},tool-{},lens-{},{outcome},{at}",
            n % 20,
            n % 499,
            n % 3,
            n % 7
        );
    }
    import(&server.database, "outcomes", rows, &csv);
    for path in [
        "/addressed-rate?by=tool",
        "/addressed-rate?by=rule",
        "/addressed-rate?by=week",
        "/priors?repo=acme/repo-1",
        "/outcomes",
    ] {
        report(&format!("`GET {path}`"), load::get(server, seconds / 10.0, path).median());
    }
}

pub fn other_tools(Bench { server, records, .. }: &Bench) {
    let rows = (*records).min(100_000);
    let at = timestamp(3600);
    let dojo = (0..rows).map(|n| format!("{n},True,rule-{},High,src/{n}.py,{at}\n", n % 500));
    let header = "id,false_p,vuln_id_from_tool,severity,file_path,last_status_update\n".to_owned();
    let other = feedback_tests::Server::start(server.database.another());
    import(&other.database, "defectdojo", rows, &(header + &dojo.collect::<String>()));
    let mut export = String::new();
    let took = timed(|| export = other.send("GET", "/feedback/export.csv", Value::Null).text);
    report(
        &format!("`GET /feedback/export.csv`, {rows} rows"),
        format!("{:.0} rows/s", rows as f64 / took.as_secs_f64()),
    );
    import(&server.database.another(), "export", rows, &export);

    let github = FakeGithub::start();
    let pulls = (rows / 500).max(1);
    let alerts = (rows / 20).max(1);
    (1..=pulls).for_each(|number| drop(github.state().play_pull_request(number)));
    github.state().alerts =
        (0..alerts).map(|number| dismissed_alert(number, Some("false positive"))).collect();
    let commands = [
        (vec!["github", "--bot", BOTS[0], "--bot", BOTS[1]], pulls),
        (vec!["code-scanning"], alerts),
    ];
    for (arguments, count) in commands {
        let took = timed(|| {
            drop(
                github
                    .backfill(&other.database, &[&arguments[..], &["--repo", "acme/api"]].concat())
                    .ok(),
            )
        });
        let requests = std::mem::take(&mut github.state().exchanges).len();
        report(
            &format!("`feedback-backfill {}`, {count} from a local fake", arguments[0]),
            format!("{took:.1?}, {requests} requests"),
        );
    }
}
