//! Writing verdicts, and reading what follows from them.

use feedback_tests::encode;
use serde_json::json;

use crate::history::{REASONS, REPOS, RULES};
use crate::load::{self, timed};
use crate::{Bench, report};

fn verdict(n: usize) -> String {
    let verdict = if n.is_multiple_of(3) { "rejected" } else { "confirmed" };
    let (rule, repo) = (
        format!("rule-{}", n * 7 % RULES as usize),
        format!("acme/repo-{}", n / 3 % REPOS as usize),
    );
    json!({ "verdict": verdict, "rule_id": rule, "repo": repo, "severity": "MEDIUM", "comment": REASONS[n % 4] }).to_string()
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
    for connections in [1, 32] {
        let timings = load::run(server, connections, *seconds, |connection, n| {
            timed(|| connection.send("POST /feedback", &verdict(n)))
        });
        report(&format!("`POST /feedback`, {connections} at once"), timings);
    }
    report("memory, peak under load", load::memory(server.pid(), "VmHWM"));
}
