//! Starting runs, submitting to them, and reading them back.

use feedback_tests::Ran;
use serde_json::{Value, json};

use crate::history::RULES;
use crate::load::{self, Connection, timed};
use crate::{Bench, report};

fn sarif(results: usize) -> String {
    let result = |n: usize| {
        let region = json!({ "startLine": n % 400 + 1, "snippet": { "text": format!("cursor.execute(query_{n})") } });
        let place = json!({
            "artifactLocation": { "uri": format!("src/module_{}/file_{}.py", n % 37, n % 1009) },
            "region": region
        });
        json!({
            "ruleId": format!("rule-{}", n % 500), "level": "warning",
            "message": { "text": format!("Query {n} is built from input.") },
            "locations": [{ "physicalLocation": place }]
        })
    };
    json!({
        "version": "2.1.0",
        "runs": [
            {
                "tool": { "driver": { "name": "scan" } },
                "results": Value::from_iter((0..results).map(result))
            }
        ]
    })
    .to_string()
}

pub fn submissions(Bench { server, .. }: &Bench) {
    for results in [100, 10_000, 100_000] {
        let body = sarif(results);
        let mut id = String::new();
        let [first, again] = ["a1", "b2"].map(|head| {
            id =
                server
                    .start_run(json!({ "repo": format!("acme/scan-{results}"), "head_sha": head }))
                    ["id"]
                    .as_str()
                    .expect("an id")
                    .to_owned();
            timed(|| Connection::to(server).send(&format!("PUT /runs/{id}/findings"), &body))
        });
        let out = timed(|| Connection::to(server).send(&format!("GET /runs/{id}/sarif"), ""));
        report(
            &format!("{results} SARIF results"),
            format!("first {first:.0?}, next push {again:.0?}, export {out:.0?}"),
        );
    }
    report("memory, peak after those", load::memory(server.pid(), "VmHWM"));
}

pub fn briefings(Bench { server, seconds, .. }: &Bench) {
    for n in 0..RULES {
        server.post("/orgs/default/rules", json!({
            "rule_id": format!("rule-{n}"), "severity": "MEDIUM", "title": "A query is built from input"
        }));
    }
    for n in 0..1000 {
        server.post(
            "/memory",
            json!({
                "text": format!("Convention {n}: validate at the edge."),
                "paths": [format!("src/module_{}/**", n % 100)]
            }),
        );
    }
    let run = |n: usize| {
        json!({
            "repo": "acme/repo-1", "head_sha": "a1", "pr_number": n + 1,
            "changed_paths": ["src/module_1/a.py", "src/module_2/b.py"]
        })
    };
    let timings = load::run(server, 1, seconds / 3.0, |connection, n| {
        timed(|| connection.send("POST /runs", &run(n).to_string()))
    });
    report("`POST /runs`, 500 rules and 1,000 contexts", timings.median());
    for path in ["/memory.md?repo=acme/repo-1", "/silence-watch"] {
        report(&format!("`GET {path}`"), load::get(server, seconds / 10.0, path).median());
    }
    let other_floor = json!({ "settings": { "feedback": { "min_samples": 6 } } }).to_string();
    for (path, body) in [("/rule-proposals/refresh", "{}"), ("/what-if", &other_floor)] {
        let [first, again] =
            [(); 2].map(|()| timed(|| Connection::to(server).send(&format!("POST {path}"), body)));
        report(&format!("`POST {path}`"), format!("first {first:.0?}, again {again:.0?}"));
    }
}

pub fn command_line(Bench { server, .. }: &Bench) {
    let folder = server.database.folder();
    let file = server.database.file("scan.sarif", sarif(100));
    let place = ["--repo", "acme/cli", "--head", "a1", "--tool", "scan"];
    for arguments in [
        vec!["health"],
        [&["start"], &place[..]].concat(),
        [&["submit", &file], &place[..]].concat(),
    ] {
        let mut times =
            [(); 9].map(|()| timed(|| drop(Ran::of(&mut server.cli(folder, &arguments)).ok())));
        times.sort();
        report(&format!("`feedback {}`", arguments[0]), format!("{:.0?}", times[4]));
    }
    let session = [
        json!({
            "id": 0, "method": "initialize",
            "params": {
                "protocolVersion": "2025-06-18", "capabilities": {},
                "clientInfo": { "name": "bench", "version": "1" }
            }
        }),
        json!({ "method": "notifications/initialized" }),
        json!({
            "id": 1, "method": "tools/call",
            "params": { "name": "get_briefing", "arguments": { "repo": "acme/cli", "head_sha": "a1" } }
        }),
    ];
    let lines = session.map(|mut message| {
        message["jsonrpc"] = json!("2.0");
        format!("{message}\n")
    });
    let input = std::fs::File::open(server.database.file("session.jsonl", lines.concat()))
        .expect("our own file");
    let took = timed(|| {
        assert!(
            Ran::of(server.cli(folder, &["mcp"]).stdin(input))
                .ok()
                .contains("calibration_snapshot_id")
        )
    });
    report("`feedback mcp`, from launch to a briefing", format!("{took:.0?}"));
}
