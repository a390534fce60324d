//! What users do with the product, from the outside.

mod access;
mod architecture;
mod backfill;
mod bad_input;
mod calibration;
mod cli;
mod client;
mod code_scanning;
mod comments;
mod corpus;
mod dashboard;
mod dashboard_forms;
mod deliveries;
mod documents;
mod embedding;
mod exchange;
mod faults;
mod file_contexts;
mod fixes;
mod free_text;
mod github_app;
mod github_limits;
mod hosts;
mod installing;
mod keyless_ci;
mod log;
mod memory;
mod migration;
mod notifications;
mod operations;
mod other_bots;
mod outcomes;
mod people;
mod precedents;
mod proposals;
mod publishing;
mod pull_requests;
mod review;
mod rule_edits;
mod runs;
mod safe_defaults;
mod scans;
mod sign_in;
mod silence;
mod spot_checks;
mod summaries;
mod team;
mod tracking;
mod twins;
mod upkeep;
mod work_tree;

use feedback_tests::Client;
use serde_json::{Value, json};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// Some fields of an object, on one line.
fn fields(value: &Value, names: &str) -> String {
    let show = |name| value[name].as_str().map_or_else(|| value[name].to_string(), str::to_owned);
    names.split(' ').map(show).collect::<Vec<_>>().join(" ")
}

/// The same fields of each object.
fn each(values: &[Value], names: &str) -> Vec<String> {
    values.iter().map(|value| fields(value, names)).collect()
}

/// The `n`th finding of a rule, in a file of its own.
fn finding(rule: &str, n: u32) -> Value {
    json!({
        "rule_id": rule, "severity": "HIGH", "message": format!("problem {n}"),
        "path": format!("src/{n}.py"), "line": 10, "snippet": format!("query({n})"),
    })
}

/// A change that rewrites the line of `path`.
fn rewrite(path: &str, line: u32) -> Value {
    json!({ "path": path, "patch": format!("@@ -{line} +{line} @@\n-query(text)\n+safe()") })
}

fn findings(rule: &str, count: u32) -> Value {
    json!({ "findings": (0..count).map(|n| finding(rule, n)).collect::<Vec<_>>() })
}

/// `count` verdicts on a rule, each a subject of its own.
fn say(client: &Client, verdict: &str, rule: &str, count: u32) -> Vec<Value> {
    let say = |n| {
        client.post("/feedback", json!({
            "verdict": verdict, "rule_id": rule, "severity": "high", "comment": format!("reason {n}")
        }))
    };
    (0..count).map(say).collect()
}

fn triage(client: &Client, finding: &Value, body: Value) -> Value {
    client.patch(&format!("/findings/{}", text(&finding["id"])), body)
}

/// Posts to `/COLLECTION/ID/ACTION`.
fn act(client: &Client, collection: &str, item: &Value, action: &str) -> feedback_tests::Reply {
    client.send("POST", &format!("/{collection}/{}/{action}", text(&item["id"])), Value::Null)
}

fn days_ago(days: i64) -> chrono::DateTime<chrono::Utc> {
    feedback_tests::now().date_naive().and_hms_opt(9, 30, 0).unwrap().and_utc()
        - chrono::Duration::days(days)
}

fn seeded(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(20_270_102),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    })
}
