//! Alerts that come before their finding, and our own export coming back.

use feedback_tests::github::dismissed_alert;
use feedback_tests::*;
use serde_json::json;

use crate::team::*;
use crate::*;

on_both_databases!(an_alert_is_linked_when_its_finding_arrives);

fn dismiss(team: &Team, alert: Value) {
    let repository = json!({ "id": 1, "full_name": "acme/api" });
    team.deliver(&(
        "code_scanning_alert",
        json!({ "action": "closed_by_user", "alert": alert, "repository": repository }),
    ));
}

fn an_alert_is_linked_when_its_finding_arrives(database: Database) {
    let team = Team::new(database);
    let mut alert = dismissed_alert(0, Some("false positive"));
    alert["dismissed_comment"] = json!("a constant");
    dismiss(&team, alert.clone());
    let result = team.review(json!({ "tool": "codeql" }), findings("sql", 2));
    assert_eq!(each(list(&result["findings"]), "status"), ["false_positive", "open"]);
    assert_eq!(result["findings"][0]["settled"]["note"], "a constant");
    assert_eq!(team.health("sql")["rejected"], 1);

    (alert["state"], alert["updated_at"]) = (json!("open"), json!(now()));
    dismiss(&team, alert);
    assert_eq!(each(&team.items("/findings"), "status"), ["open", "open"]);
    team.database.assert_verifies();
}

#[test]
fn our_own_export_comes_back_as_the_same_finding_by_every_route() {
    let team = Team::new(Database::sqlite());
    team.patch("/settings", json!({ "github": { "review_bots": ["github-advanced-security"] } }));
    let mut submission = findings("sql", 1);
    submission["findings"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "rule_id": "old", "severity": "CRITICAL", "message": "No file" }));
    let first = team.review(json!({ "tool": "codeql" }), submission);
    let export = team.get(&format!("/runs/{}/sarif", text(&first["run_id"])));
    let run = &export["runs"][0];
    assert!(list(&run["results"]).iter().all(|result| result["locations"].is_array()));
    assert_eq!(run["tool"]["driver"]["rules"][0]["properties"]["security-severity"], "9.5");

    let again = team.review(json!({ "tool": "codeql", "head_sha": "b2" }), export.clone());
    let shown = |result: &Value| each(list(&result["findings"]), "id path message severity");
    assert_eq!(shown(&again), shown(&first));

    let message = &run["results"][0]["message"];
    team.github.state().push(1, "a1", &["src/0.py"]);
    team.deliver(&team.write(
        1,
        "github-advanced-security[bot]",
        json!({ "body": message["text"], "path": "src/0.py" }),
    ));
    let mut moved = dismissed_alert(7, Some("false positive"));
    moved["most_recent_instance"]["message"] = message.clone();
    dismiss(&team, moved);
    assert_eq!(team.items("/findings").len(), 2);
    assert_eq!(team.items("/feedback")[0]["finding_id"], first["findings"][0]["id"]);
}
