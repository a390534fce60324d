//! A repository with many old findings, and pull requests that add a few.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use feedback_tests::{Backend, Database, Server, Session};
use serde_json::{Value, json};

use crate::load::{self, Connection, timed};
use crate::report;

const OLD_FINDINGS: usize = 20_000;
const PULL_REQUESTS: usize = 30;

fn result(path: &str, line: usize, n: usize) -> String {
    let code = format!("cursor.execute(query_{n}, parameters)");
    let region = json!({
        "startLine": line, "startColumn": 5, "endLine": line, "endColumn": 44, "snippet": { "text": code }
    });
    let location = json!({ "artifactLocation": { "uri": path }, "region": region });
    let message = json!({ "text": format!("The query `query_{n}` is built from input that was not checked.") });
    json!({
        "ruleId": format!("rule-{}", n % 90), "level": "warning", "message": message,
        "locations": [{ "physicalLocation": location }]
    })
    .to_string()
}

fn path_of(file: usize) -> String {
    format!("services/team_{}/src/module_{file}.py", file % 37)
}

/// Ten to a file. Those in the file `edited` are three lines further down.
fn old_results(count: usize, edited: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |n| {
        result(&path_of(n / 10), 20 * (n % 10 + 1) + if n / 10 == edited { 3 } else { 0 }, n)
    })
}

fn submission(results: impl Iterator<Item = String>, changes: Value) -> String {
    let run = format!(
        r#"{{"tool":{{"driver":{{"name":"scan"}}}},"results":[{}]}}"#,
        Vec::from_iter(results).join(",")
    );
    format!(r#"{{"changes":{changes},"sarif":{{"version":"2.1.0","runs":[{run}]}}}}"#)
}

/// The run's id, and how long starting it and submitting to it took.
fn submit(server: &Server, run: Value, body: &str) -> (String, Duration) {
    let mut id = String::new();
    let took = timed(|| {
        id = server.start_run(run)["id"].as_str().expect("an id").to_owned();
        Connection::to(server).send(&format!("PUT /runs/{id}/findings"), body);
    });
    (id, took)
}

fn stored_bytes(database: &Database) -> u64 {
    let query = match database.backend {
        Backend::Sqlite => {
            "SELECT CAST(page_count * page_size AS TEXT) FROM pragma_page_count, pragma_page_size"
        }
        Backend::Postgres => "SELECT pg_database_size(current_database())::text",
    };
    database.sql(query).expect("a size")[0].parse().expect("a number")
}

fn median(mut times: Vec<Duration>) -> String {
    times.sort();
    format!("{:.1?}", times[times.len() / 2])
}

pub fn run(backend: Backend) {
    let fresh = || Server::start(Database::new(backend).expect("a database"));
    println!("\n| {backend:?} | |\n|---|---|");
    pull_requests(&fresh());

    let server = fresh();
    let in_one_file = (0..10_000).map(|n| result("big.py", n + 1, n));
    submit(&server, json!({}), &submission(in_one_file, Value::Null));
    let lines = (0..10_000).map(|n| format!("-cursor.execute(query_{n}, parameters)\n"));
    let lines = lines.chain((0..10_000).map(|n| format!("+run_checked(statement_{n})\n")));
    let patch = format!("@@ -1,10000 +1,10000 @@\n{}", String::from_iter(lines));
    let fixing = submission(std::iter::empty(), json!([{ "path": "big.py", "patch": patch }]));
    let (_, took) = submit(&server, json!({ "head_sha": "b2" }), &fixing);
    assert_eq!(server.items("/outcomes?outcome=fixed&limit=1000").len(), 10_000);
    report("10,000 findings resolved in one file", format!("{took:.2?}"));

    let server = fresh();
    let body = submission(old_results(100_000, usize::MAX), json!([]));
    for (head, what) in [("a1", "first run"), ("b2", "next run")] {
        let (_, took) = submit(&server, json!({ "head_sha": head }), &body);
        let peak = load::memory(server.pid(), "VmHWM");
        report(
            &format!("100,000 results ({} MB), {what}", body.len() / 1_000_000),
            format!("{took:.1?}, peak {peak}"),
        );
    }

    let server = fresh();
    let body = submission(old_results(170_000, usize::MAX), json!([]));
    let statuses = std::thread::scope(|scope| {
        let upload = |n: usize| {
            let run = server.start_run(json!({ "repo": format!("acme/large-{n}") }));
            let request = server
                .request("PUT", &format!("/runs/{}/findings", run["id"].as_str().expect("an id")));
            feedback_tests::Reply::to(request.body(body.clone())).status
        };
        let uploads = Vec::from_iter((0..12).map(|n| scope.spawn(move || upload(n))));
        Vec::from_iter(uploads.into_iter().map(|upload| upload.join().expect("an upload")))
    });
    let stored = statuses.iter().filter(|status| **status == 200).count();
    assert!(statuses.iter().all(|status| [200, 429].contains(status)), "{statuses:?}");
    let peak = load::memory(server.pid(), "VmHWM");
    report(
        &format!("12 submissions of {} MB at once", body.len() / 1_000_000),
        format!("{stored} stored, {} turned away, peak {peak}", 12 - stored),
    );
}

fn pull_requests(server: &Server) {
    let base = submission(old_results(OLD_FINDINGS, usize::MAX), Value::Null);
    let (_, took) = submit(server, json!({ "branch": "main", "head_sha": "00" }), &base);
    report("The default branch's first run, 20,000 findings", format!("{took:.2?}"));
    let pull_request = |number: usize| {
        let path = path_of(number);
        let own = (1..=3).map(|line| result(&path, line, 1_000_000 + 3 * number + line));
        let changes =
            json!([{ "path": path, "patch": "@@ -0,0 +1,3 @@\n+one()\n+two()\n+three()" }]);
        let body = submission(old_results(OLD_FINDINGS, number).chain(own), changes);
        submit(
            server,
            json!({ "pr_number": number, "head_sha": format!("{number}a"), "base_sha": "00" }),
            &body,
        )
    };

    let before = stored_bytes(&server.database);
    let (ids, times): (Vec<String>, _) = (1..=PULL_REQUESTS).map(pull_request).unzip();
    let each = (stored_bytes(&server.database) - before) / PULL_REQUESTS as u64;
    report("Stored for each pull request's run", format!("{:.1} KB", each as f64 / 1000.0));
    report("Time for each run", median(times));

    let is_done = AtomicBool::new(false);
    let longest = std::thread::scope(|scope| {
        let verdicts = scope.spawn(|| {
            let (mut connection, mut longest) = (Connection::to(server), Duration::ZERO);
            while !is_done.load(Ordering::Relaxed) {
                let verdict = r#"{"rule_id":"rule-1","verdict":"confirmed"}"#;
                longest = longest.max(timed(|| connection.send("POST /feedback", verdict)));
                std::thread::sleep(Duration::from_millis(5));
            }
            longest
        });
        (PULL_REQUESTS + 1..=PULL_REQUESTS + 10).map(pull_request).for_each(drop);
        is_done.store(true, Ordering::Relaxed);
        verdicts.join().expect("verdicts")
    });
    report("Longest wait of a verdict meanwhile", format!("{longest:.0?}"));

    assert_eq!(
        server.get(&format!("/runs/{}/findings?limit=1", ids[0]))["totals"]["introduced"],
        3
    );
    let by_api = ids.iter().map(|id| {
        timed(|| {
            Connection::to(server)
                .send(&format!("GET /runs/{id}/findings?limit=100&cursor=10000"), "")
        })
    });
    report("A page of a run, by API", median(by_api.collect()));
    let session = Session::of(server);
    let shown = ids
        .iter()
        .map(|id| timed(|| assert_eq!(session.get(&format!("/ui/runs/{id}")).status, 200)));
    report("A page of a run, in the dashboard", median(shown.collect()));
}
