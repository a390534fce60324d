use feedback_tests::replay::{Hidden, plain, product, replay};
use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(
    a_lost_confirmed_finding_raises_an_alert_and_its_rule_is_taken_out,
    a_control_run_shows_what_calibration_hid_and_changes_nothing,
    a_rule_that_stops_firing_under_calibration_is_flagged,
    a_noisy_folder_is_excluded_and_a_confirmation_there_restores_it,
);

fn a_lost_confirmed_finding_raises_an_alert_and_its_rule_is_taken_out(database: Database) {
    let server = Server::start(database);
    let first = server.review(json!({ "pr_number": 1 }), findings("sql", 6));
    list(&first["findings"])[..5]
        .iter()
        .for_each(|one| drop(triage(&server, one, json!({ "status": "false_positive" }))));
    triage(&server, &first["findings"][5], json!({ "status": "acknowledged" }));
    say(&server, "confirmed", "xss", 5);
    let snapshot =
        || server.start_run(json!({ "pr_number": 9 }))["calibration_snapshot_id"].clone();
    let calibrated = snapshot();
    let watch = |arguments: &[&str]| Ran::of(&mut server.cli(server.database.folder(), arguments));

    server.review(
        json!({ "pr_number": 1, "head_sha": "b2" }),
        json!({ "findings": [], "changes": [], "complete": false }),
    );
    assert_eq!(watch(&["watch"]).code, 0, "a partial run shows nothing");
    for head in ["c3", "d4"] {
        server.review(
            json!({ "pr_number": 1, "head_sha": head }),
            json!({ "findings": [], "changes": [] }),
        );
    }
    let alerts = server.items("/silence-watch");
    assert_eq!(each(&alerts, "kind rule_id"), ["confirmed_vanished sql"]);
    assert_eq!(
        (&alerts[0]["snapshot_id"], &alerts[0]["evidence"]["finding_id"]),
        (&calibrated, &first["findings"][5]["id"])
    );
    assert_eq!(watch(&["watch"]).code, 7);
    assert!(
        server
            .send("GET", "/metrics", Value::Null)
            .text
            .contains("silence_alerts_open{kind=\"confirmed_vanished\"} 1")
    );
    assert!(Session::of(&server).get("/ui/watch").text.contains("is no longer raised"));

    watch(&["watch", "take-out", "sql"]).ok();
    assert!(snapshot().is_string() && snapshot() != calibrated);
    assert_eq!(each(list(&server.get("/calibration")["entries"]), "rule_id"), ["xss"]);
    watch(&["watch", "acknowledge", text(&alerts[0]["id"])]).ok();
    assert_eq!(watch(&["watch"]).code, 0);
    watch(&["watch", "put-back", "sql"]).ok();
    assert_eq!(snapshot(), calibrated);
}

fn a_control_run_shows_what_calibration_hid_and_changes_nothing(database: Database) {
    let server = Server::start(database);
    say(&server, "rejected", "sql", 5);
    assert_eq!(server.start_run(json!({ "pr_number": 2 }))["control_requested"], false);
    server.patch("/settings", json!({ "feedback": { "control_share": 1.0 } }));
    assert_eq!(server.start_run(json!({ "pr_number": 2 }))["control_requested"], true);

    server.review(
        json!({ "pr_number": 1 }),
        json!({ "findings": [finding("sql", 0), finding("xss", 7)] }),
    );
    let outcomes = server.items("/outcomes");
    assert!(
        server.start_run(json!({ "pr_number": 3, "control": true }))["calibration_snapshot_id"]
            .is_null()
    );
    server.review(json!({ "pr_number": 1, "control": true }), findings("sql", 3));
    let watch = server.get("/silence-watch");
    assert_eq!(each(list(&watch["items"]), "kind rule_id"), ["control_only sql"]);
    assert_eq!(
        ["sql", "xss"].map(|rule| fields(&watch["controls"][rule], "control_only calibrated_only")),
        ["2 0", "0 1"]
    );
    assert_eq!(server.items("/outcomes"), outcomes);
}

fn a_rule_that_stops_firing_under_calibration_is_flagged(database: Database) {
    let server = Server::start(database);
    let review = |number: u32, rule| {
        server
            .review(json!({ "pr_number": number }), json!({ "findings": [finding(rule, number)] }))
    };
    let statuses = || each(list(&server.get("/silence-watch")["rates"]), "rule_id status");
    (1..=12).for_each(|number| drop(review(number, "sql")));
    say(&server, "rejected", "sql", 5);
    (13..37).for_each(|number| drop(review(number, "xss")));
    assert_eq!(statuses(), ["sql too little data"]);
    review(37, "xss");
    assert_eq!(statuses(), ["sql dropped"]);
    assert_eq!(
        each(&server.items("/silence-watch"), "summary"),
        ["reviewer raised it in 12 of 12 runs before calibration, and in 0 of 25 since."]
    );
    let limited =
        server.with_token(json!({ "name": "ci", "role": "member", "repos": ["acme/api"] }));
    assert!(limited.items("/silence-watch").is_empty(), "a rate spans every repository");
    let alert = server.items("/silence-watch").remove(0);
    assert_eq!(act(&limited, "silence-watch", &alert, "acknowledge").status, 404);
    act(&server, "silence-watch", &alert, "acknowledge").ok();
}

fn a_noisy_folder_is_excluded_and_a_confirmation_there_restores_it(database: Database) {
    let server = Server::start(database);
    server.post("/orgs/default/rules", json!({ "rule_id": "sql", "severity": "HIGH" }));
    for (verdict, folder, count) in
        [("rejected", "app/tests", 20), ("confirmed", "app/auth", 1), ("confirmed", "lib", 3)]
    {
        (0..count).for_each(|n| drop(server.post("/feedback", json!({
            "verdict": verdict, "rule_id": "sql", "severity": "HIGH", "path": format!("{folder}/{n}.py")
        }))));
    }
    let preview =
        server.post("/what-if", json!({ "settings": { "feedback": { "min_samples": 30 } } }));
    assert_eq!(fields(&preview, "proposals text"), "[] null");
    assert_eq!(server.get("/settings")["feedback"]["min_samples"], 5);

    let proposal = || server.post("/rule-proposals/refresh", Value::Null)["items"][0].clone();
    let exclusion = proposal();
    assert_eq!(
        fields(&exclusion, "kind changes"),
        r#"exclude_paths {"excluded_paths":["app/tests/**"]}"#
    );
    assert_eq!(fields(&exclusion["cost"], "confirmed fixed rejected"), "0 0 20");
    assert_eq!(exclusion["cautions"], json!(["one_person", "one_sitting"]));
    let limited =
        server.with_token(json!({ "role": "viewer", "name": "web", "repos": ["acme/web"] }));
    assert!(
        !limited.get("/rule-proposals").to_string().contains("app/tests"),
        "the folders may be another repository's"
    );
    act(&server, "rule-proposals", &exclusion, "apply").ok();

    let in_tests = json!({
        "findings": [{ "rule_id": "sql", "severity": "HIGH", "message": "real", "path": "app/tests/x.py" }]
    });
    let muted = &server.review(json!({}), in_tests)["findings"][0];
    assert_eq!(muted["status"], "muted");
    triage(&server, muted, json!({ "status": "acknowledged" }));
    assert_eq!(fields(&proposal(), "kind changes"), r#"restore {"excluded_paths":[]}"#);
}

#[test]
fn a_large_drop_is_flagged_soon_and_chance_seldom_is() {
    let flagged = (0..20)
        .filter(|seed| simulation::trial(*seed, 0.8, 200).first_rule_after.is_some())
        .count();
    let false_alarms = (20..40)
        .map(|seed| simulation::trial(seed, 0.0, 200))
        .filter(|alarms| alarms.for_any_other || alarms.first_rule_after.is_some());
    assert!(flagged >= 18, "{flagged} of 20");
    assert!(false_alarms.count() <= 1);
}

#[test]
fn proposals_beat_the_plain_rule_whichever_project_is_left_out() {
    let Some(folder) = corpus("findbugs") else { return };
    let projects = [product, plain].map(|method| replay(&folder.join("history.csv"), method));
    for left_out in projects[0].keys() {
        let [ours, plain] = projects.each_ref().map(|all| {
            Hidden::total(all.iter().filter(|(name, _)| *name != left_out).map(|(_, one)| one))
        });
        assert!(ours.noise_hidden >= plain.noise_hidden, "{left_out}: {ours:?} {plain:?}");
        assert!(ours.noise_per_real() >= plain.noise_per_real(), "{left_out}: {ours:?} {plain:?}");
    }
}
