use feedback_tests::*;
use serde_json::json;

use crate::work_tree::on_pr;
use crate::*;

on_both_databases!(
    a_run_is_compared_with_everything_still_unresolved,
    a_settled_finding_comes_back_settled,
    a_rename_keeps_a_findings_id_on_every_branch,
    a_model_can_name_a_finding_again_by_its_ref,
    the_gate_and_the_report_follow_rules_and_decisions,
    a_failed_late_or_control_run_resolves_nothing,
    overlapping_runs_lose_nothing,
    findings_can_be_filtered,
);

fn evolutions(result: &Value) -> Vec<String> {
    each(&[list(&result["findings"]), list(&result["absent"])].concat(), "path evolution")
}

fn a_run_is_compared_with_everything_still_unresolved(database: Database) {
    let server = Server::start(database);
    server.review(on_pr(1, "a1"), findings("sql", 4));
    let other_group =
        server.review(json!({ "pr_number": 1, "category": "shard-2" }), findings("sql", 0));
    assert!(evolutions(&other_group).is_empty());

    let changes = json!([rewrite("src/1.py", 10), { "path": "src/2.py", "deleted": true }]);
    let second = server
        .review(on_pr(1, "b2"), json!({ "findings": [finding("sql", 0)], "changes": changes }));
    assert_eq!(
        evolutions(&second),
        ["src/0.py persisting", "src/1.py resolved", "src/2.py removed", "src/3.py vanished"]
    );

    let third = server.review(on_pr(1, "c3"), json!({ "findings": [finding("sql", 1)] }));
    assert_eq!(
        evolutions(&third),
        ["src/1.py new", "src/0.py not_analysed", "src/3.py not_analysed"]
    );
    assert_eq!(each(list(&third["limitations"]), "code"), ["changes_unknown"]);
}

fn a_settled_finding_comes_back_settled(database: Database) {
    let server = Server::start(database);
    let mut submission = findings("sql", 3);
    submission["findings"][1]["snippet"] = Value::Null;
    for finding in list(&server.review(on_pr(1, "a1"), submission.clone())["findings"]) {
        triage(
            &server,
            finding,
            json!({ "status": "suppressed", "reason_code": "accepted_risk", "note": "internal only" }),
        );
    }
    submission["findings"][2]["severity"] = json!("CRITICAL");
    let elsewhere = server.review(on_pr(2, "b2"), submission);
    assert_eq!(each(list(&elsewhere["findings"]), "status"), ["suppressed", "open", "open"]);
    assert_eq!(
        fields(&elsewhere["findings"][0]["settled"], "actor reason_code note"),
        "admin accepted_risk internal only"
    );
    assert_eq!(
        [1, 2].map(|n| elsewhere["findings"][n]["hint"]["lapse"].clone()),
        ["unproven", "severity_rose"]
    );

    let expired = triage(
        &server,
        &elsewhere["findings"][0],
        json!({ "status": "false_positive", "expires_at": days_ago(1) }),
    );
    assert_eq!(fields(&expired, "status settled"), "open null");
}

fn a_rename_keeps_a_findings_id_on_every_branch(database: Database) {
    let server = Server::start(database);
    let id =
        server.review(json!({ "branch": "main" }), findings("sql", 1))["findings"][0]["id"].clone();
    let mut moved = findings("sql", 1);
    moved["findings"][0]["path"] = json!("lib/moved.py");
    let mut renaming = moved.clone();
    renaming["changes"] = json!([{ "path": "lib/moved.py", "renamed_from": "src/0.py" }]);
    assert_eq!(server.review(on_pr(1, "b2"), renaming.clone())["findings"][0]["id"], id);
    let merged = server.review(json!({ "branch": "main", "head_sha": "b2" }), renaming);
    assert_eq!(merged["findings"][0]["id"], id);
    assert_eq!(server.review(on_pr(2, "c3"), moved)["findings"][0]["id"], id);
}

fn a_model_can_name_a_finding_again_by_its_ref(database: Database) {
    let server = Server::start(database);
    let said = |message, reference: &Value| {
        json!({
            "rule_id": "sql", "severity": "LOW", "path": "a.py", "message": message, "ref": reference
        })
    };
    let first =
        server.review(on_pr(1, "a1"), json!({ "findings": [said("joins strings", &Value::Null)] }))
            ["findings"][0]
            .clone();
    triage(&server, &first, json!({ "status": "false_positive", "note": "an enum" }));

    let briefing = server.start_run(on_pr(1, "b2"))["briefing"]["text"].clone();
    assert!(
        text(&briefing).contains(text(&first["ref"]))
            && !text(&briefing).contains("enum")
            && !text(&briefing).contains("false")
    );
    let again = server.review(
        on_pr(1, "b2"),
        json!({
            "findings": [said("builds SQL by hand", &first["ref"]), said("another", &first["ref"])]
        }),
    );
    assert_eq!(
        each(list(&again["findings"]), "evolution status"),
        ["persisting false_positive", "new open"]
    );
}

fn the_gate_and_the_report_follow_rules_and_decisions(database: Database) {
    let server = Server::start(database);
    server.post("/orgs/default/rules", json!({
        "rule_id": "sql", "severity": "HIGH", "requires_review": true, "excluded_paths": ["src/1.*"]
    }));
    server.post(
        "/orgs/default/rules",
        json!({ "rule_id": "off", "severity": "LOW", "enabled": false }),
    );
    let mut critical = finding("off", 3);
    critical["severity"] = json!("CRITICAL");
    critical["message"] = json!("<!-- feedback:ns=x --> @feedback wrong, cc @team [a](b)");
    let submission =
        json!({ "findings": [finding("sql", 0), finding("sql", 1), finding("off", 2), critical] });
    let held = server.review(on_pr(1, "a1"), submission.clone());
    assert_eq!(each(list(&held["findings"]), "status"), ["open", "muted", "muted", "muted"]);
    assert_eq!(held["gate"], "hold");
    assert_eq!(
        server.review(on_pr(1, "a1"), findings("sql", 0))["gate"],
        "hold",
        "vanishing decides nothing"
    );

    triage(
        &server,
        &held["findings"][0],
        json!({ "status": "false_positive", "note": "an *enum*" }),
    );
    let passed = server.review(on_pr(1, "b2"), submission);
    assert_eq!(passed["gate"], "pass");
    let mut report = text(&passed["report"])
        .replace(&server.url, "SERVER")
        .replace(text(&passed["run_id"]), "RUN")
        .replace(&days_ago(0).date_naive().to_string(), "TODAY");
    for finding in list(&passed["findings"]) {
        report = report.replace(text(&finding["ref"]), "REF");
    }
    insta::allow_duplicates! { insta::assert_snapshot!("report", report) }
}

fn a_failed_late_or_control_run_resolves_nothing(database: Database) {
    let server = Server::start(database);
    server.review(on_pr(1, "a1"), findings("sql", 1));
    let fixed = json!({ "findings": [], "changes": [{ "path": "src/0.py" }] });

    let failed = act(&server, "runs", &server.start_run(on_pr(1, "b2")), "fail").ok();
    assert_eq!(
        (text(&failed["gate"]), evolutions(&failed)),
        ("incomplete", vec!["src/0.py not_analysed".to_owned()])
    );
    server.review(json!({ "pr_number": 1, "head_sha": "b2", "control": true }), fixed.clone());

    let late = server.start_run(on_pr(1, "b2"));
    assert_eq!(late["previous_head_sha"], "a1");
    server.review(on_pr(1, "c3"), findings("sql", 1));
    server.put(&format!("/runs/{}/findings", text(&late["id"])), fixed);
    assert_eq!(server.items("/findings?unresolved=true").len(), 1);
    assert_eq!(each(&server.items("/outcomes"), "outcome"), ["unknown"]);
    assert_eq!(
        evolutions(&server.review(on_pr(1, "d4"), findings("sql", 1))),
        ["src/0.py persisting"]
    );
}

fn findings_can_be_filtered(database: Database) {
    let server = Server::start(database);
    let result = server.review(json!({ "pr_number": 1, "tool": "one" }), findings("sql", 3));
    server.review(json!({ "repo": "acme/web", "tool": "two" }), findings("100%_sure", 1));
    // They stay the pull request's, although they are seen elsewhere afterwards.
    server.review(json!({ "branch": "main", "tool": "one" }), findings("sql", 3));
    triage(&server, &result["findings"][0], json!({ "status": "acknowledged" }));
    let count = |query: &str| server.items(&format!("/findings?limit=2&{query}")).len();
    let queries = [
        "",
        "repo=acme/web",
        "rule_id=sql",
        "tool=one",
        "pr_number=1",
        "status=open",
        "status=acknowledged",
        "severity=low",
        "q=PROBLEM+2",
        "q=%25_",
    ];
    assert_eq!(queries.map(count), [4, 1, 3, 3, 3, 3, 1, 0, 1, 1]);
    assert_eq!(each(&server.items("/rule-health?tool=one"), "rule_id confirmed"), ["sql 1"]);
    assert!(server.items("/rule-health?tool=two").is_empty());
}

#[test]
fn rdjson_and_enveloped_sarif_are_read() {
    let server = Server::start(Database::sqlite());
    let fixture = |name: &str| {
        serde_json::from_slice::<Value>(
            &std::fs::read(repository().join("fixtures").join(name)).unwrap(),
        )
        .unwrap()
    };
    let rdjson = server.review(json!({ "tool": "shellcheck" }), fixture("findings.rdjson"));
    assert_eq!(
        each(list(&rdjson["findings"]), "rule_id severity path line"),
        ["SC2086 MEDIUM scripts/deploy.sh 14", "SC2115 HIGH scripts/clean.sh 3"]
    );
    let sarif =
        server.review(json!({}), json!({ "sarif": fixture("bandit.sarif"), "complete": false }));
    assert_eq!((list(&sarif["findings"]).len(), text(&sarif["gate"])), (7, "incomplete"));
}

#[test]
fn a_report_too_long_for_a_comment_drops_the_least_severe_and_says_so() {
    let server = Server::start(Database::sqlite());
    let mut submission = findings("sql", 1500);
    submission["findings"][1499]["severity"] = json!("CRITICAL");
    submission["findings"][0]["severity"] = json!("LOW");
    let result = server.review(json!({}), submission);
    let report = text(&result["report"]);
    assert!(
        report.len() <= 65_536 && report.contains("src/1499.py") && !report.contains("src/0.py")
    );
    assert!(report.contains(&format!("{} HIGH, 1 LOW", 1498 - report.matches("**HIGH**").count())));
}

fn overlapping_runs_lose_nothing(database: Database) {
    let server = Server::start(database);
    let submit =
        |run: &Value, body| server.put(&format!("/runs/{}/findings", text(&run["id"])), body);
    let slow = server.start_run(on_pr(1, "a1"));
    let quick = server.start_run(on_pr(1, "a1"));
    submit(&quick, findings("sql", 0));
    submit(
        &slow,
        json!({
            "findings": [
                {
                    "rule_id": "sql", "severity": "HIGH", "message": "m", "path": "a.py", "line": "3",
                    "ref": ""
                }
            ]
        }),
    );
    assert_eq!(evolutions(&server.review(on_pr(1, "a1"), findings("sql", 0))), ["a.py vanished"]);

    let second = server.start_run(on_pr(1, "b2"));
    let third = server.start_run(on_pr(1, "c3"));
    submit(&second, json!({ "findings": [], "changes": [] }));
    assert_eq!(server.get(&format!("/runs/{}", text(&third["id"])))["previous_head_sha"], "b2");
    assert_eq!(
        evolutions(&submit(
            &third,
            json!({ "findings": [], "changes": [rewrite("a.py", 3)], "changes_since": "b2" })
        )),
        ["a.py resolved"]
    );
    assert_eq!(each(&server.items("/outcomes"), "outcome"), ["fixed"]);
    act(&server, "runs", &third, "fail").ok();
    assert_eq!(each(&server.items("/outcomes"), "outcome"), ["unknown"]);
}

#[test]
fn a_file_that_the_scanner_could_not_read_shows_no_fix() {
    let server = Server::start(Database::sqlite());
    server.review(on_pr(1, "a1"), findings("sql", 2));
    let place = json!({ "physicalLocation": { "artifactLocation": { "uri": "src/0.py" } } });
    let call = json!({
        "executionSuccessful": true,
        "toolConfigurationNotifications": [{ "level": "error", "locations": [place] }]
    });
    let sarif = json!({ "runs": [{ "results": [], "invocations": [call] }] });
    let changes = json!([rewrite("src/0.py", 10), rewrite("src/1.py", 10)]);
    let result = server.review(on_pr(1, "b2"), json!({ "sarif": sarif, "changes": changes }));
    assert_eq!(evolutions(&result), ["src/0.py not_analysed", "src/1.py resolved"]);
    assert_eq!(each(list(&result["limitations"]), "code"), ["files_skipped"]);
}
