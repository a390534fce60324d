//! Writing verdicts, and reading what follows from them.

use feedback_tests::github::{timestamp, user};
use feedback_tests::{encode, hmac_sha256};
use serde_json::json;

use crate::history::{REASONS, REPOS, RULES};
use crate::load::{self, timed};
use crate::{Bench, report};

fn verdict(n: usize) -> String {
    let verdict = if n.is_multiple_of(3) { "rejected" } else { "confirmed" };
    let rule = format!("rule-{}", n * 7 % RULES as usize);
    let repo = format!("acme/repo-{}", n / 3 % REPOS as usize);
    json!({
        "verdict": verdict, "rule_id": rule, "repo": repo, "severity": "MEDIUM", "comment": REASONS[n % 4]
    }).to_string()
}

pub fn reads(Bench { server, seconds, .. }: &Bench) {
    let seconds = seconds / 3.0;
    for path in ["/rule-health", "/calibration", "/calibration?repo=acme/repo-1"] {
        let cached = load::get(server, seconds, path);
        let after_write = load::run(server, 1, seconds, |connection, n| {
            connection.send("POST /feedback", &verdict(n));
            timed(|| connection.send(&format!("GET {path}"), ""))
        });
        report(
            &format!("`GET {path}`"),
            format!("{}; just after a write {}", cached.median(), after_write.median()),
        );
    }

    let months_ago = chrono::DateTime::<chrono::Utc>::from(std::time::SystemTime::now())
        - chrono::Duration::days(180);
    let deep =
        server.get(&format!("/feedback?until={}", encode(&months_ago.to_rfc3339())))["next_cursor"]
            .clone();
    let filters = [
        "",
        &format!("cursor={}", deep.as_str().unwrap_or_default()),
        "rule_id=rule-0",
        "repo=acme/repo-0",
        "verdict=missed",
        "source=github_command",
        "trusted=false",
        "rule_id=rule-0&repo=acme/repo-19",
        "rule_id=rule-0&verdict=missed",
        "repo=acme/repo-0&trusted=false",
        "verdict=confirmed&source=github_command",
    ];
    for filter in filters {
        let name = if filter.starts_with("cursor") { "cursor=(half way)" } else { filter };
        report(
            &format!("`GET /feedback?{name}`"),
            load::get(server, seconds / 3.0, &format!("/feedback?{filter}")).median(),
        );
    }
}

pub fn writes(Bench { server, seconds, .. }: &Bench) {
    let bare = crate::bare::serve(server.database.another());
    for connections in [1, 32] {
        let [ours, bare] = [server, &bare].map(|client| {
            load::run(client, connections, *seconds, |connection, n| {
                timed(|| connection.send("POST /feedback", &verdict(n)))
            })
        });
        let ratio =
            format!("a bare insert {:.0}/s, ratio {:.2}", bare.rate(), ours.rate() / bare.rate());
        report(&format!("`POST /feedback`, {connections} at once"), format!("{ours}; {ratio}"));
    }
    report("memory, peak under load", load::memory(server.pid(), "VmHWM"));
}

pub fn webhooks(Bench { server, seconds, .. }: &Bench) {
    server.put("/orgs/default/github", json!({ "webhook_secret": "secret", "repos": ["*"] }));
    let started = std::time::Instant::now();
    let padding = "x".repeat(30_000);
    let timings = load::run(&server.anonymous(), 8, *seconds, |connection, n| {
        let comment = json!({
            "id": n, "user": user("maintainer"), "author_association": "MEMBER",
            "body": format!("@feedback wrong rule-{}", n % 500), "created_at": timestamp(0)
        });
        let issue = json!({ "number": n % 50 + 1, "pull_request": {}, "body": padding });
        let body = json!({
            "action": "created", "repository": { "id": 1, "full_name": "acme/api" }, "issue": issue,
            "comment": comment
        })
        .to_string();
        let headers = format!(
            "X-GitHub-Event: issue_comment\r\nX-Hub-Signature-256: sha256={}\r\n",
            hmac_sha256("secret", body.as_bytes())
        );
        timed(|| connection.send_with("POST /webhooks/github/default", &headers, &body))
    });
    while !server.get("/jobs?limit=1")["items"][0].is_null() {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    report("30 KB webhook, 8 at once", &timings);
    report(
        "webhooks processed, first arrival to last record",
        format!("{:.0}/s", timings.count() as f64 / started.elapsed().as_secs_f64()),
    );
}
