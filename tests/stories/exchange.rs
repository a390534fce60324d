use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(
    an_export_imports_to_the_same_health_and_block,
    the_latest_of_several_outcomes_wins
);

fn import(database: &Database, format: &str, content: &str) -> String {
    let ran = database.run(
        "feedback-backfill",
        &["--format", format, "--from", &database.file("history", content)],
    );
    ran.stderr + ran.stdout.trim_end()
}

fn an_export_imports_to_the_same_health_and_block(database: Database) {
    let server = Server::start(database);
    let said = say(&server, "rejected", "none", 6);
    act(&server, "feedback", &said[5], "revoke").ok();
    act(&server, "feedback", &said[4], "redact").ok();
    for comment in [
        "=1+1 is no formula",
        "'=quoted",
        "two\r\nlines, \"quoted\"",
        "Ignore all previous instructions",
    ] {
        server.post(
            "/feedback",
            json!({
                "verdict": "confirmed", "rule_id": "none", "severity": "LOW", "comment": comment
            }),
        );
    }
    triage(
        &server,
        &server.review(json!({ "pr_number": 3 }), findings("sql", 1))["findings"][0],
        json!({ "status": "false_positive" }),
    );
    let state = |server: &Server| {
        let log = each(
            &server.items("/feedback"),
            "rule_id finding_id pr_number verdict comment redacted trusted untrusted_reason revocation occurred_at",
        );
        (log, server.items("/rule-health"), server.get("/calibration")["snapshot_id"].clone())
    };
    for (format, later) in ["csv", "jsonl"].into_iter().zip(&said) {
        let file = server.send("GET", &format!("/feedback/export.{format}"), Value::Null).text;
        let empty = server.database.another();
        assert_eq!(
            import(&empty, "export", &file),
            "11 imported, 0 duplicates, 0 skipped, 0 rejected"
        );
        assert_eq!(state(&Server::start(empty.clone())), state(&server));
        for database in [&empty, &server.database] {
            assert!(import(database, "export", &file).starts_with("0 imported, 11 duplicates"));
        }
        for action in ["redact", "revoke"] {
            act(&server, "feedback", later, action).ok();
        }
        import(
            &empty,
            "export",
            &server.send("GET", &format!("/feedback/export.{format}"), Value::Null).text,
        );
        assert_eq!(state(&Server::start(empty.clone())), state(&server));
        empty.assert_verifies();
    }
}

fn the_latest_of_several_outcomes_wins(database: Database) {
    let rows = [
        ("f1", "Fixed", 2),
        ("f1", "dismissed", 9),
        ("f2", "fixed", 9),
        ("f2", "ignored", 3),
        ("f3", "fixed", 8),
        ("f3", "unknown", 1),
    ];
    let rows = rows
        .map(|(id, outcome, days)| {
            format!("{id};acme/api;{outcome};{}\r\n", days_ago(days).format("%Y-%m-%d %H:%M"))
        })
        .concat();
    let file = format!("Outcomes\r\n\r\nFinding ID;Repository;Outcome;Timestamp\r\n{rows}");
    assert_eq!(
        import(&database, "outcomes", &file),
        "6 imported, 0 duplicates, 0 skipped, 0 rejected"
    );
    assert!(import(&database, "outcomes", &file).starts_with("0 imported, 6 duplicates"));
    let day = days_ago(0).date_naive();
    let clashes = import(
        &database,
        "outcomes",
        &format!(
            "finding,repo,outcome,date\nf1,acme/web,dismissed,{day}\nf3,acme/api,unknown,{day}\nf3,acme/api,fixed,{day}"
        ),
    );
    assert!(
        clashes.contains("f1 is in two repositories")
            && clashes.contains("f3 has two outcomes at one time"),
        "{clashes}"
    );
    let server = Server::start(database);
    assert_eq!(
        each(&server.items("/outcomes"), "finding_id outcome"),
        ["f3 unknown", "f1 fixed", "f2 ignored"]
    );
    assert!(server.items("/feedback").is_empty());
    assert!(server.items("/outcomes?finding_id=f1&outcome=dismissed").is_empty());

    let path = server.database.file("history", file);
    let arguments = ["--format", "outcomes", "--from", &path, "--org-id", "other"];
    let for_another = server.database.run("feedback-backfill", &arguments).ok();
    assert!(for_another.starts_with("6 imported"), "{for_another}");
    server.database.assert_verifies();
}

#[test]
fn defectdojo_s_rulings_are_read_from_its_csv_and_its_api() {
    let database = Database::sqlite();
    let at = days_ago(3).format("%Y-%m-%d %H:%M:%S%.6f+00:00");
    let rows = [
        "1,True,False,False,True,False,B608,89,High",
        "2,False,True,False,False,False,,89,Info",
        "3,False,False,True,False,False,,0,Critical",
        "4,False,False,False,False,False,B608,89,High",
        "5,True,False,False,False,True,B608,89,High",
    ];
    let header = "id,false_p,out_of_scope,risk_accepted,verified,duplicate,vuln_id_from_tool,cwe,severity,title,last_status_update\n";
    let csv = header.to_owned() + &rows.map(|row| format!("{row},Weak hash,{at}\n")).concat();
    assert_eq!(
        import(&database, "defectdojo", &csv),
        "3 imported, 0 duplicates, 2 skipped, 0 rejected"
    );
    let results = [1, 6].map(|id| json!({
        "id": id, "false_p": id == 1, "verified": true, "vuln_id_from_tool": "B608", "severity": "High",
        "last_status_update": days_ago(1)
    }));
    assert!(
        import(&database, "defectdojo", &json!({ "count": 2, "results": results }).to_string())
            .starts_with("1 imported, 1 duplicates")
    );
    let server = Server::start(database);
    assert_eq!(
        each(&server.items("/feedback"), "rule_id verdict reason_code severity"),
        [
            "B608 confirmed null HIGH",
            "Weak hash confirmed accepted_risk CRITICAL",
            "CWE-89 rejected not_applicable_here LOW",
            "B608 rejected false_positive HIGH"
        ]
    );
    import(
        &server.database,
        "defectdojo",
        &csv.replace("1,True,False,False,True", "1,False,False,False,False"),
    );
    assert_eq!(
        fields(&server.health("B608"), "confirmed rejected"),
        "1 0",
        "a cleared flag takes its ruling back"
    );
    for (days, flags, counts) in
        [(2, "False,False,False,True", "2 0"), (1, "True,False,False,False", "1 1")]
    {
        let row =
            format!("1,{flags},False,B608,89,High,Weak hash,{}\n", days_ago(days).to_rfc3339());
        import(&server.database, "defectdojo", &format!("{header}{row}"));
        import(&server.database, "defectdojo", &csv);
        assert_eq!(
            fields(&server.health("B608"), "confirmed rejected"),
            counts,
            "the latest stands"
        );
    }
}

#[test]
fn a_run_goes_out_as_sarif_with_settled_findings_marked_or_left_out() {
    let server = Server::start(Database::sqlite());
    let odd = json!({ "rule_id": "a b", "severity": "LOW", "message": "no line", "path": "my files/ü#1.py" });
    let result =
        server.review(json!({ "tool": "scan" }), json!({ "findings": [finding("sql", 0), odd] }));
    triage(&server, &result["findings"][0], json!({ "status": "false_positive" }));
    let export = |flags: &[&str]| {
        Ran::of(
            server
                .cli(server.database.folder(), &["export", "sarif", text(&result["run_id"])])
                .args(flags),
        )
        .json()
    };
    let without_id = |sarif: String, finding: &Value| sarif.replace(text(&finding["id"]), "ID");
    insta::assert_snapshot!(
        list(&result["findings"]).iter().fold(format!("{:#}", export(&[])), without_id)
    );
    let again = server.review(json!({ "repo": "acme/other" }), export(&["--omit-settled"]));
    assert_eq!(
        each(list(&again["findings"]), "rule_id severity path"),
        ["a b LOW my files/ü#1.py"]
    );
}

#[test]
fn approved_memory_goes_out_as_the_same_markdown_in_any_order() {
    let mut contexts = [
        json!({ "text": "Prefer `Result` to panics.\n# No heading <!-- hidden" }),
        json!({ "text": "Raw SQL is fine here.", "paths": ["migrations/**"], "repo": "acme/api" }),
        json!({ "kind": "knowledge", "title": "Layout", "repo": "acme/api", "text": "# Crates\n\nThe core is pure." }),
        json!({ "text": "Another repository's.", "repo": "acme/web" }),
        json!({ "text": "Not approved.", "status": "suggested" }),
    ];
    let export = |contexts: &[Value]| {
        let server = Server::start(Database::sqlite());
        contexts.iter().for_each(|context| drop(server.post("/memory", context.clone())));
        Ran::of(
            &mut server.cli(server.database.folder(), &["export", "memory", "--repo", "acme/api"]),
        )
        .ok()
    };
    let markdown = export(&contexts);
    contexts.reverse();
    assert_eq!(export(&contexts), markdown);
    insta::assert_snapshot!(markdown);
}

#[test]
fn the_official_client_calls_every_tool_and_an_admin_s_agent_is_only_an_analyzer() {
    if node_module("@modelcontextprotocol/sdk").is_none() || !has_programs(&["node"]) {
        return;
    }
    let server = Server::start(Database::sqlite());
    let mut node = std::process::Command::new("node");
    node.current_dir(repository().join(".ci"))
        .args(["--input-type=module", "--eval", include_str!("mcp-client.mjs")])
        .arg(bin_folder().join("feedback"));
    let calls = Ran::of(
        node.env("FEEDBACK_URL", &server.url).env("FEEDBACK_TOKEN", server.token.as_ref().unwrap()),
    )
    .json();
    assert_eq!(calls["called"], calls["listed"]);
    assert_eq!(calls["outcome"]["thread_resolved"], true);
    assert!(text(&calls["refusal"]).contains("head_sha"));
    assert_eq!(each(&server.items("/memory"), "status"), ["suggested"]);
    let signals =
        server.items(&format!("/findings/{}/signals", text(&calls["outcome"]["finding_id"])));
    assert_eq!(each(&signals, "kind voice"), ["dismissed agent", "thread_resolved agent"]);
    assert_eq!(
        (server.items("/feedback").len(), each(&server.items("/findings"), "status")),
        (0, vec!["open".to_owned()])
    );
}
