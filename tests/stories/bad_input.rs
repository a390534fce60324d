use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(bad_input_is_refused_by_name_and_stores_nothing);

fn bad_input_is_refused_by_name_and_stores_nothing(database: Database) {
    let server = Server::start(database);
    let submit = format!("PUT /runs/{}/findings", text(&server.start_run(json!({}))["id"]));
    let events = server.items("/audit-events");
    let sarif = |result: Value| {
        json!({ "version": "2.1.0", "runs": [{ "results": [result] }] }).to_string()
    };
    let oversized =
        json!({ "verdict": "rejected", "rule_id": "r", "comment": "x".repeat(1 << 20) })
            .to_string();
    let cases: [(&str, &str, u16, &str); 22] = [
        ("POST /feedback", r#"{"verdict": "#, 400, "malformed JSON"),
        ("POST /feedback", "[]", 422, "object"),
        (
            "POST /feedback",
            r#"{"verdict": "maybe", "rule_id": "r"}"#,
            422,
            "verdict: unknown value \"maybe\"",
        ),
        ("POST /feedback", r#"{"rule_id": "r"}"#, 422, "verdict: missing"),
        ("POST /feedback", r#"{"verdict": "rejected"}"#, 422, "rule_id"),
        (
            "POST /feedback",
            r#"{"verdict": "rejected", "rule_id": "r", "coment": "x"}"#,
            422,
            "coment",
        ),
        (
            "POST /feedback",
            r#"{"verdict": "rejected", "rule_id": "r", "comment": "a\u0000b"}"#,
            422,
            "comment: must not contain a NUL",
        ),
        (
            "POST /feedback",
            r#"{"verdict": "rejected", "rule_id": "a\nb"}"#,
            422,
            "rule_id: must be one line",
        ),
        ("POST /feedback", &oversized, 413, "too large"),
        (
            "POST /runs",
            r#"{"repo": "a\u0000", "head_sha": "a"}"#,
            422,
            "repo: must not contain a NUL",
        ),
        (
            "POST /orgs/default/rules",
            r#"{"rule_id": "r", "severity": "LOW", "excluded_paths": ["a["]}"#,
            422,
            "excluded_paths",
        ),
        ("PATCH /settings", r#"{"feedback": {"min_samples": 0}}"#, 422, "feedback.min_samples"),
        ("PATCH /settings", r#"{"feedback": {"min_sample": 3}}"#, 422, "min_sample"),
        (
            &submit,
            r#"{"findings": [{"rule_id": "r", "severity": "huge", "message": ""}]}"#,
            422,
            "findings[0].severity",
        ),
        (&submit, "{}", 422, "findings"),
        (
            &submit,
            &sarif(json!({ "ruleId": "r\0" })),
            422,
            "results[0].ruleId: must not contain a NUL",
        ),
        (&submit, &sarif(json!({ "locations": 7 })), 422, "results[0].locations"),
        ("GET /feedback?verdict=maybe", "", 422, "verdict"),
        ("GET /feedback?rule_id=%00", "", 422, "NUL"),
        ("GET /feedback?limit=1001", "", 422, "limit"),
        ("GET /findings/%00", "", 404, "finding"),
        ("DELETE /feedback", "", 405, "GET, POST"),
    ];
    for (route, body, status, cause) in cases {
        let (method, path) = route.split_once(' ').unwrap();
        let reply = Reply::to(server.request(method, path).body(body.to_owned()));
        assert!(
            reply.status == status && text(&reply.json()["detail"]).contains(cause),
            "{route}: {reply:?}"
        );
        assert_eq!(reply.headers["content-type"], "application/problem+json");
    }
    assert_eq!(
        ["/feedback", "/findings", "/orgs/default/rules", "/runs"]
            .map(|path| server.items(path).len()),
        [0, 0, 0, 1]
    );
    assert_eq!(server.items("/audit-events"), events);
}

#[test]
fn a_flood_of_empty_results_is_refused_before_it_is_built() {
    let server = Server::start(Database::sqlite());
    let path = format!("/runs/{}/findings", text(&server.start_run(json!({}))["id"]));
    let flood = format!(r#"{{"runs": [{{"results": [{}{{}}]}}]}}"#, "{},".repeat(4_000_000));
    let reply = server.request("PUT", &path).body(flood).send().unwrap();
    assert_eq!(reply.status(), 413);
    assert!(reply.text().unwrap().contains("objects and list entries"));
}
