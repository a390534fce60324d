use feedback_tests::github::{BOTS, FakeGithub, Fault, dismissed_alert, timestamp};
use feedback_tests::*;
use serde_json::json;

use crate::team::*;
use crate::*;

on_both_databases!(
    past_and_live_pull_requests_give_the_same_outcomes,
    dismissed_alerts_count_once_and_can_be_reopened
);

const READ: [&str; 7] =
    ["github", "--repo", "acme/api", "--bot", BOTS[0], "--bot", "Quiet-Reviewer"];

fn outcomes(server: &Server) -> Vec<String> {
    let outcome = |finding: &Value| {
        let outcome =
            &server.get(&format!("/outcomes?finding_id={}", text(&finding["id"])))["items"][0];
        format!(
            "{} {}",
            fields(finding, "pr_number rule_id severity status"),
            fields(outcome, "outcome basis")
        )
    };
    let mut outcomes: Vec<String> = server.items("/findings").iter().map(outcome).collect();
    outcomes.sort();
    outcomes
}

fn past_and_live_pull_requests_give_the_same_outcomes(database: Database) {
    let past = database.another();
    let team = Team::new(database);
    team.patch("/settings", json!({ "github": { "review_bots": BOTS } }));
    for number in 1..=6 {
        let events = team.github.state().play_pull_request(number);
        events.iter().for_each(|event| team.deliver(event));
        team.poll();
    }
    let live = outcomes(&team);
    insta::assert_snapshot!("watched_bots", live.join("\n"));
    assert!(
        (1..=6).all(|number| team.posted(number, "issues", "").is_empty()),
        "no report is published for them"
    );
    assert_eq!(fields(&team.health("rabbit/potential-issue"), "confirmed rejected"), "0 1");

    team.github.backfill(&past, &READ).ok();
    assert_eq!(outcomes(&Server::start(past.clone())), live);
    past.assert_verifies();
}

#[test]
fn one_command_rates_two_bots_over_200_pull_requests_and_a_second_adds_nothing() {
    let github = FakeGithub::start();
    let database = Database::sqlite();
    github.state().permissions.insert("maintainer".to_owned(), "write");
    (1..=200).for_each(|number| drop(github.state().play_pull_request(number)));
    github.state().faults.extend([Fault::RateLimited, Fault::Down]);
    assert!(
        github
            .backfill(&database, &[&READ[..], &["--limit", "30"]].concat())
            .ok()
            .starts_with("30 imported")
    );

    let rates = "quiet-reviewer: 0% addressed, of 200 decided; 0 unknown\nrabbit: 50% addressed, of 200 \
         decided; 0 unknown\n";
    assert_eq!(
        github.backfill(&database, &READ).ok(),
        format!("170 imported, 30 duplicates, 0 skipped, 0 rejected\n{rates}")
    );
    let requests = github.state().exchanges.len();
    let rows = || database.sql("SELECT '' FROM signals").unwrap().len();
    let signals = rows();
    assert_eq!(
        github.backfill(&database, &READ).ok(),
        format!("0 imported, 200 duplicates, 0 skipped, 0 rejected\n{rates}")
    );
    assert_eq!((github.state().exchanges.len(), rows()), (requests + 2, signals));
    assert!(
        github
            .state()
            .exchanges
            .iter()
            .all(|exchange| exchange.method == "GET" || exchange.path.ends_with("graphql"))
    );
}

#[test]
fn a_verdict_on_a_comment_of_unknown_severity_never_calibrates() {
    let team = Team::new(Database::sqlite());
    team.patch(
        "/settings",
        json!({
            "github": { "review_bots": ["helper"] },
            "feedback": { "severity_ceiling": "CRITICAL", "min_samples": 1 }
        }),
    );
    team.github.state().push(1, "a1", &["a.py"]);
    let raised = team.write(1, "helper", json!({ "body": "Minor: rename this.", "path": "a.py" }));
    team.deliver(&raised);
    team.replies(1, "helper", &raised.1["comment"], "@feedback wrong");
    team.replies(1, "maintainer", &raised.1["comment"], "@feedback wrong");
    assert_eq!(
        each(&team.items("/feedback"), "actor rule_id not_calibrated_reason"),
        ["maintainer helper/unknown unknown_severity"]
    );
    assert!(team.get("/calibration")["text"].is_null());
}

fn dismissed_alerts_count_once_and_can_be_reopened(database: Database) {
    let team = Team::new(database);
    let ours = team.review(json!({ "tool": "codeql" }), findings("sql", 2))["findings"].clone();
    triage(&team, &ours[0], json!({ "status": "false_positive" }));
    let reasons =
        [Some("false positive"), Some("used in tests"), Some("won't fix"), Some("mitigated"), None];
    let alerts: Vec<Value> =
        (0..).zip(reasons).map(|(number, reason)| dismissed_alert(number, reason)).collect();
    team.github.state().alerts = alerts.clone();

    let imported = team
        .github
        .backfill(&team.database, &["code-scanning", "--repo", "acme/api", "--json"])
        .json();
    assert_eq!(
        fields(&imported, "imported unlinked"),
        r#"5 ["acme/api#2","acme/api#3","acme/api#4"]"#
    );
    assert_eq!(fields(&team.health("sql"), "rejected unclear"), "2 3");
    let linked = || team.get(&format!("/findings/{}", text(&ours[1]["id"])));
    assert_eq!(
        fields(&linked()["settled"], "status reason_code"),
        "suppressed not_applicable_here"
    );
    let pages = team.database.file(
        "alerts.json",
        format!("\u{FEFF}{}\r\n{:#}", json!(alerts[..2]), json!([alerts[2..]])),
    );
    assert!(
        team.github
            .backfill(&team.database, &["code-scanning", "--from", &pages])
            .ok()
            .starts_with("0 imported, 5 duplicates")
    );

    let event = |action: &str, alert: &Value| {
        (
            "code_scanning_alert",
            json!({ "action": action, "alert": alert, "repository": { "id": 1, "full_name": "acme/api" } }),
        )
    };
    let mut reopened = alerts[1].clone();
    reopened["state"] = json!("open");
    reopened["dismissed_at"] = Value::Null;
    reopened["updated_at"] = json!(timestamp(0));
    for event in [event("reopened_by_user", &reopened), event("closed_by_user", &alerts[1])] {
        team.deliver(&event);
    }
    assert_eq!((&team.health("sql")["rejected"], &linked()["status"]), (&json!(1), &json!("open")));
    team.deliver(&event("closed_by_user", &dismissed_alert(9, Some("false positive"))));
    assert_eq!(team.health("sql")["rejected"], 2);
    team.database.assert_verifies();
}

#[test]
fn an_alert_settles_neither_another_tool_s_finding_nor_a_graver_one() {
    let server = Server::start(Database::sqlite());
    let mut graver = finding("sql", 1);
    graver["severity"] = json!("CRITICAL");
    server.review(json!({ "tool": "model" }), findings("sql", 1));
    server.review(json!({ "tool": "CodeQL" }), json!({ "findings": [graver] }));
    let import = |alerts: &[Value]| {
        server
            .database
            .run(
                "feedback-backfill",
                &[
                    "code-scanning",
                    "--from",
                    &server.database.file("alerts", json!(alerts).to_string()),
                ],
            )
            .ok()
    };
    let mut alerts = [0, 1].map(|number| dismissed_alert(number, Some("false positive")));
    assert_eq!(import(&alerts), "2 imported, 0 duplicates, 0 skipped, 0 rejected\n");
    assert_eq!(each(&server.items("/findings"), "status"), ["open", "open"]);

    alerts[0]["state"] = json!("fixed");
    alerts[0]["dismissed_at"] = Value::Null;
    alerts[0]["updated_at"] = json!(timestamp(0));
    import(&alerts);
    assert_eq!(server.health("sql")["rejected"], 1, "it was reopened before it was fixed");
}
