use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(a_sample_of_muted_findings_measures_how_many_are_real);

fn a_sample_of_muted_findings_measures_how_many_are_real(database: Database) {
    let server = Server::start(database);
    assert_eq!(server.get("/spot-checks")["overall"]["share"], Value::Null);
    server.post(
        "/orgs/default/rules",
        json!({ "rule_id": "sql", "severity": "HIGH", "enabled": false }),
    );
    server.review(json!({ "branch": "main" }), findings("sql", 40));
    server.review(json!({ "repo": "acme/web" }), findings("xss", 40));

    let sample = server.items("/spot-checks");
    assert_eq!(each(&sample, "rule_id status"), ["sql muted"; 10]);
    assert_eq!(server.items("/spot-checks"), sample, "it stands for the week");
    let outsider =
        server.with_token(json!({ "name": "web", "role": "viewer", "repos": ["acme/web"] }));
    assert!(outsider.items("/spot-checks").is_empty());

    // A verdict that someone chose to give is no part of a random sample.
    let ids = each(&sample, "id");
    let mut others = server.items("/findings?rule_id=sql");
    others.retain(|one| !ids.contains(&fields(one, "id")));
    triage(&server, &others[0], json!({ "status": "false_positive" }));
    for (n, one) in sample[..8].iter().enumerate() {
        triage(
            &server,
            one,
            json!({ "status": if n < 2 { "acknowledged" } else { "false_positive" } }),
        );
    }
    let checks = server.get("/spot-checks");
    assert_eq!(list(&checks["items"]).len(), 2);
    assert_eq!(fields(&checks["overall"], "checked real share"), "8 2 0.25");
    assert_eq!(format!("{:.3}", checks["overall"]["interval"]["high"].as_f64().unwrap()), "0.591");
    assert_eq!(each(list(&checks["rules"]), "rule_id checked real"), ["sql 8 2"]);
    assert_eq!(each(&proposals::refresh(&server), "kind"), ["restore"]);
}

#[test]
fn explained_findings_are_checked_by_precedent() {
    let server = Server::start(Database::sqlite());
    say(&server, "rejected", "sql", 5);
    let run = server.start_run(json!({ "pr_number": 1 }));
    let precedent = &run["briefing"]["precedents"][0]["id"];
    let explained = work_tree::with(finding("sql", 1), json!({ "explained_by": precedent }));
    let path = format!("/runs/{}/findings", text(&run["id"]));
    server.put(&path, json!({ "findings": [explained, finding("sql", 2)] }));

    let sample = server.items("/spot-checks");
    assert_eq!(each(&sample, "message"), ["problem 1"]);
    triage(&server, &sample[0], json!({ "status": "acknowledged" }));
    let estimates = each(list(&server.get("/spot-checks")["precedents"]), "precedent_id real");
    assert_eq!(estimates, [format!("{} 1", text(precedent))]);
}
