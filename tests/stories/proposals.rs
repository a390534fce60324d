use feedback_tests::*;
use proptest::prelude::*;
use serde_json::json;

use crate::*;

on_both_databases!(
    an_edited_proposal_is_applied_and_its_evidence_is_spent,
    a_refresh_updates_in_place_or_withdraws,
    a_changed_rule_makes_apply_a_conflict,
    no_feedback_changes_a_rule_without_a_person,
);

const RULE: &str = "/orgs/default/rules/js%2Fsql%20concat:1";

fn noisy_rule(database: Database) -> (Server, Value) {
    let server = Server::start(database);
    say(&server, "rejected", "js/sql concat:1", 4);
    say(&server.as_role("member", "other"), "confirmed", "js/sql concat:1", 2);
    server.post("/orgs/default/rules", json!({ "rule_id": "js/sql concat:1", "severity": "HIGH" }));
    let proposal = refresh(&server).remove(0);
    (server, proposal)
}

pub fn refresh(server: &Server) -> Vec<Value> {
    server.post("/rule-proposals/refresh", Value::Null);
    server.items("/rule-proposals?status=open")
}

fn an_edited_proposal_is_applied_and_its_evidence_is_spent(database: Database) {
    let (server, proposal) = noisy_rule(database);
    assert_eq!(
        fields(&proposal, "kind changes confirmed rejected people"),
        r#"lower_severity {"severity":"MEDIUM"} 2 4 2"#
    );
    assert_eq!(
        each(list(&proposal["quotes"]), "actor text"),
        ["other reason 1", "other reason 0", "admin reason 3"]
    );

    let apply = format!("/rule-proposals/{}/apply", text(&proposal["id"]));
    server
        .as_role("admin", "acceptor")
        .post(&apply, json!({ "changes": { "severity": "MEDIUM", "requires_review": true } }));
    assert_eq!(fields(&server.get(RULE), "severity requires_review revision"), "MEDIUM true 2");
    assert_eq!(
        each(&server.items("/audit-events?actor=acceptor"), "action"),
        ["rule_proposal.apply", "rule.update"]
    );
    assert_eq!(server.send("POST", &apply, Value::Null).problem(), "409 proposal_not_open");

    assert!(refresh(&server).is_empty());
    say(&server, "rejected", "js/sql concat:1", 5);
    assert_eq!(each(&refresh(&server), "kind samples"), ["disable 5"]);
    act(&server, "rule-proposals", &refresh(&server)[0], "dismiss").ok();
    assert!(refresh(&server).is_empty());
}

fn a_refresh_updates_in_place_or_withdraws(database: Database) {
    let (server, first) = noisy_rule(database);
    say(&server, "rejected", "js/sql concat:1", 1);
    assert_eq!(each(&refresh(&server), "id rejected"), [format!("{} 5", text(&first["id"]))]);

    say(&server, "rejected", "js/sql concat:1", 13);
    assert_ne!(refresh(&server)[0]["id"], first["id"]);
    assert_eq!(
        each(&server.items("/rule-proposals"), "kind status"),
        ["disable open", "lower_severity withdrawn"]
    );

    server.post("/feedback/revoke", json!({ "actor": "admin" }));
    assert!(refresh(&server).is_empty());
}

fn a_changed_rule_makes_apply_a_conflict(database: Database) {
    let (server, proposal) = noisy_rule(database);
    server.patch(RULE, json!({ "severity": "critical", "revision": 1 }));
    assert_eq!(act(&server, "rule-proposals", &proposal, "apply").status, 409);
    assert_eq!(
        server.send("PATCH", RULE, json!({ "enabled": false, "revision": 1 })).problem(),
        "409 stale_revision"
    );
    assert_eq!(
        fields(&server.get("/orgs/default/rules/js/sql%20concat:1"), "severity enabled"),
        "CRITICAL true"
    );
}

fn no_feedback_changes_a_rule_without_a_person(database: Database) {
    let server = Server::start(database);
    let drawn = (0..3u32, 3..12u32, proptest::sample::select(vec!["LOW", "HIGH"]), any::<bool>());
    let next = std::cell::Cell::new(0);
    let check = |(confirmed, rejected, severity, requires_review)| {
        let id = format!("rule-{}", next.replace(next.get() + 1));
        let rule = server.post(
            "/orgs/default/rules",
            json!({ "rule_id": id, "severity": severity, "requires_review": requires_review }),
        );
        say(&server, "confirmed", &id, confirmed);
        say(&server, "rejected", &id, rejected);
        refresh(&server);
        prop_assert_eq!(server.get(&format!("/orgs/default/rules/{id}")), rule);
        Ok(())
    };
    seeded(8).run(&drawn, check).unwrap();
    assert!(refresh(&server).len() > 2);
}

#[test]
fn the_server_refreshes_by_itself() {
    let server = Server::start(Database::sqlite());
    server.post("/orgs/default/rules", json!({ "rule_id": "sql", "severity": "HIGH" }));
    say(&server, "rejected", "sql", 5);
    assert_eq!(
        eventually("a proposal", || server.items("/rule-proposals").pop())["kind"],
        "disable"
    );
}
