//! What the dashboard asks, through the API.

use chrono::Duration;
use feedback_tests::*;
use serde_json::json;

use crate::work_tree::with;
use crate::*;

on_both_databases!(
    findings_are_found_and_counted_by_any_filter,
    the_log_is_searched_by_person_and_words,
    a_period_and_a_tool_narrow_every_grouping,
    undo_puts_back_the_earlier_decision_and_its_outcome,
    held_pull_requests_wait_for_a_person,
);

fn findings_are_found_and_counted_by_any_filter(database: Database) {
    let server = Server::start(database);
    let at = |path: &str, n| {
        with(
            finding("sql", n),
            json!({ "path": path, "line": 7, "snippet": format!("Zähle_{n}()") }),
        )
    };
    let old = [at("src/a.py", 1), at("src/deep/b.py", 2), at("src/100%.rs", 3)];
    server.review(
        json!({ "branch": "main", "head_sha": "a1", "pr_number": null }),
        json!({ "findings": old }),
    );
    let all = [&old[..], &[at("lib/c.py", 4)]].concat();
    let result = server.review(
        json!({ "pr_number": 7, "head_sha": "b1", "base_sha": "a1" }),
        json!({ "findings": all }),
    );
    for (filter, expected) in [
        ("branch=main", "src/100%.rs src/deep/b.py src/a.py"),
        ("path=src/*.py", "src/a.py"),
        ("path=**/*.py", "lib/c.py src/deep/b.py src/a.py"),
        ("path=%7Blib,src%7D/%3F.py&pr_number=7", "lib/c.py"),
        ("pr_number=7&introduced=true", "lib/c.py"),
        ("q=Z%C3%84HLE_2", "src/deep/b.py"),
        ("q=a.py:7", "src/a.py"),
        ("q=0%25", "src/100%.rs"),
        ("status=muted", ""),
    ] {
        let paths = each(&server.items(&format!("/findings?{filter}&limit=1")), "path");
        assert_eq!(paths.join(" "), expected, "{filter}");
        assert_eq!(
            server.get(&format!("/findings/count?{filter}"))["count"],
            paths.len(),
            "{filter}"
        );
    }
    let own = &result["findings"][3];
    // Few findings pass this filter, and none of the latest.
    for finding in [&result["findings"][0], own] {
        triage(&server, finding, json!({ "status": "false_positive" }));
    }
    server.review(json!({ "repo": "acme/large" }), findings("style", 2100));
    let dismissed = server.items("/findings?status=false_positive&limit=1");
    assert_eq!(each(&dismissed, "path"), ["lib/c.py", "src/a.py"]);
    assert_eq!(server.items("/findings?status=open&limit=200").len(), 2102);
    server.review(json!({ "repo": "acme/larger" }), findings("style", 8000));
    for filter in ["", "q=.py", "path=**/*.py"] {
        let total = server.get(&format!("/findings/count?{filter}"));
        assert_eq!(total, json!({ "count": 10_000, "has_more": true }), "{filter}");
    }
    assert_eq!(server.items("/findings?path=src/1?.py&limit=3").len(), 20);
    assert_eq!(server.get(&format!("/findings/{}", text(&own["ref"])))["id"], own["id"]);
    let elsewhere =
        server.with_token(json!({ "name": "web", "role": "viewer", "repos": ["acme/web"] }));
    assert_eq!(
        elsewhere.send("GET", &format!("/findings/{}", text(&own["ref"])), Value::Null).status,
        404
    );
}

fn the_log_is_searched_by_person_and_words(database: Database) {
    let server = Server::start(database);
    for (name, comment) in [("one", "An Enum"), ("one", "a constant"), ("two", "an enum too")] {
        server.as_role("member", name).post(
            "/feedback",
            json!({ "rule_id": "sql", "verdict": "rejected", "comment": comment }),
        );
    }
    let found = |filter| each(&server.items(&format!("/feedback?{filter}")), "comment");
    assert_eq!(found("actor=one"), ["a constant", "An Enum"]);
    assert_eq!(found("q=enum"), ["an enum too", "An Enum"]);
    assert_eq!(found("q=enum&actor=two&verdict=rejected"), ["an enum too"]);
    say(&server, "confirmed", "sql", 60);
    assert!(Session::of(&server).get("/ui/feedback").text.contains("63 records"));
}

fn a_period_and_a_tool_narrow_every_grouping(database: Database) {
    let server = Server::start(database);
    for (tool, status) in [("lint", "acknowledged"), ("model", "false_positive")] {
        let result = server.review(json!({ "tool": tool }), findings(tool, 2));
        triage(&server, &result["findings"][0], json!({ "status": status }));
    }
    let [before, after] = [-1, 1].map(|days| (now() + Duration::days(days)).format("%FT%TZ"));
    for by in ["repo", "lens", "severity", "week", "rule", "tool"] {
        let rate = |filter: &str| server.get(&format!("/addressed-rate?by={by}{filter}"));
        assert_eq!(rate(&format!("&since={before}&until={after}")), rate(""), "{by}");
        assert_eq!(fields(&rate("&tool=LINT")["overall"], "total addressed_rate"), "2 1.0", "{by}");
        assert_eq!(rate(&format!("&since={after}"))["items"], json!([]), "{by}");
    }
    let [today, tomorrow] =
        [0, 1].map(|days| (now() + Duration::days(days)).format("%FT00:00:00Z"));
    for by in ["week", "tool"] {
        let rate =
            |filter: String| server.get(&format!("/addressed-rate?repo=acme/api&by={by}{filter}"));
        assert_eq!(
            rate(format!("&since=2020-01-01T00:00:00Z&until={tomorrow}")),
            rate(String::new()),
            "{by}"
        );
        assert_eq!(rate(format!("&since={tomorrow}"))["items"], json!([]), "{by}");
        assert_eq!(rate(format!("&since={today}&tool=nobody"))["items"], json!([]), "{by}");
    }
    let value = server.get(&format!("/review-value?since={before}"));
    assert_eq!(each(list(&value["tools"]), "key addressed_rate"), ["lint 1.0", "model 0.0"]);
    assert_eq!(server.items(&format!("/outcomes?until={before}")).len(), 0);
}

fn undo_puts_back_the_earlier_decision_and_its_outcome(database: Database) {
    let server = Server::start(database);
    let result = server.review(json!({}), findings("sql", 2));
    let (colleague, first) = (server.as_role("member", "colleague"), &result["findings"][0]);
    triage(&colleague, first, json!({ "status": "false_positive", "note": "An enum." }));
    let state = || {
        (
            server.items("/findings"),
            each(&server.items("/outcomes?outcome=dismissed"), "finding_id"),
            server.health("sql"),
        )
    };
    let seen = || {
        Vec::from_iter(
            server
                .items("/findings")
                .iter()
                .map(|one| json!({ "id": one["id"], "decided_at": one["decision"]["at"] })),
        )
    };
    let (before, stale) = (state(), seen());
    let real = |findings: &[Value]| json!({ "findings": findings, "triage": { "status": "acknowledged" } });
    server.post("/findings/triage", real(&stale));
    assert_eq!(
        server.send("POST", "/findings/triage", real(&stale)).problem(),
        "409 stale_revision"
    );
    assert_eq!(colleague.send("POST", "/findings/undo", json!({ "findings": seen() })).status, 422);
    server.post("/findings/undo", json!({ "findings": seen() }));
    assert_eq!(state(), before);
    assert!(server.items("/outcomes?outcome=acknowledged").is_empty());
    let restored = seen().pop();
    colleague.post("/findings/undo", json!({ "findings": [restored] }));
    assert_eq!(each(&server.items("/outcomes"), "outcome"), ["unknown"; 2]);
    let edited = json!({ "id": first["id"], "revision": "0".repeat(24) });
    assert!(
        server.send("POST", "/findings/triage", real(&[edited])).text.contains("has changed since")
    );

    triage(&server, first, json!({ "status": "needs_review", "note": "Who owns this?" }));
    assert_eq!(
        each(&server.items(&format!("/findings/{}/notes", text(&first["id"]))), "text"),
        ["Who owns this?"]
    );
}

fn held_pull_requests_wait_for_a_person(database: Database) {
    let server = Server::start(database);
    server.put("/orgs/default/github", json!({ "webhook_secret": "secret", "repos": ["acme/*"] }));
    let grave = json!({ "findings": [with(finding("sql", 1), json!({ "severity": "CRITICAL" }))] });
    let result = server.review(json!({ "pr_number": 7, "tool": "model", "head_sha": "a1" }), grave);
    for number in [7, 8] {
        server.review(json!({ "pr_number": number, "tool": "lint" }), findings("style", 1));
    }
    let held = || each(list(&server.get("/attention")["held"]), "number gate tools");
    assert_eq!(held(), [r#"7 hold ["lint","model"]"#]);
    let pull = server.get("/pull-requests/7?repo=acme/api");
    assert_eq!(pull["url"], "https://github.com/acme/api/pull/7");
    assert_eq!(pull["reviews"][1]["files_url"], "https://github.com/acme/api/blob/a1");
    assert_eq!(pull["reviews"][1]["result"]["findings"][0]["holds_gate"], true);
    triage(&server, &result["findings"][0], json!({ "status": "false_positive" }));
    assert!(held().is_empty());
    assert_eq!(each(&server.items("/pull-requests?limit=1"), "number"), ["8", "7"]);
}

#[test]
fn rule_health_comes_in_pages_if_asked() {
    let server = Server::start(Database::sqlite());
    ["b", "a &", "C"].into_iter().for_each(|rule| drop(say(&server, "rejected", rule, 1)));
    assert_eq!(list(&server.get("/rule-health?limit=2")["items"]).len(), 2);
    assert_eq!(server.items("/rule-health?limit=2"), list(&server.get("/rule-health")["items"]));
}
