//! What people said folds findings, within bounds, until it proves wrong.

use feedback_tests::*;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::team::*;
use crate::work_tree::*;
use crate::*;

on_both_databases!(
    five_rejections_fold_a_finding_until_it_is_confirmed,
    a_precedent_that_falls_unfolds_what_it_explained,
    similar_rejections_suggest_one_piece_of_guidance,
);

const REASON: &str = "Table names come from a fixed list";

fn joined_sql(n: u64) -> Value {
    json!({
        "severity": "HIGH", "lens": "security", "path": format!("db/table_{n}.py"), "line": 3,
        "message": "The table name is joined into the SQL query, which allows an injection",
    })
}

fn citing(finding: Value, precedent: &Value) -> Value {
    json!({ "findings": [with(finding, json!({ "explained_by": precedent["id"] }))] })
}

fn reject(server: &Server, number: u64, note: &str) {
    let run = json!({ "branch": number.to_string() });
    let result = server.review(run, json!({ "findings": [joined_sql(number)] }));
    triage(server, &result["findings"][0], json!({ "status": "false_positive", "note": note }));
}

fn briefing(server: &Server) -> Value {
    server.start_run(json!({ "branch": "any" }))["briefing"].clone()
}

fn report(team: &Team, number: u64) -> String {
    team.settle();
    text(&team.posted(number, "issues", "report")[0]["body"]).to_owned()
}

fn five_rejections_fold_a_finding_until_it_is_confirmed(database: Database) {
    let team = Team::new(database);
    for number in 1..=5 {
        assert_eq!(briefing(&team)["precedents"], json!([]));
        team.reviewed(number, "a1", json!({ "findings": [joined_sql(number)] }));
        let comment = &team.posted(number, "pulls", "finding")[0];
        team.replies(number, "maintainer", comment, &format!("@feedback wrong: {REASON}"));
    }
    assert!(text(&team.posted(1, "pulls", "answer")[0]["body"]).contains("`remember:`"));
    let told = briefing(&team);
    let [precedent] = list(&told["precedents"]) else { panic!("one reason is one precedent") };
    for part in [text(&precedent["id"]), REASON, "db/table_5.py", "joined into the SQL"] {
        assert!(text(&told["text"]).contains(part), "{part}");
    }

    let folded = [6, 7]
        .map(|n| team.reviewed(n, "a1", citing(joined_sql(n), precedent))["findings"][0].clone());
    assert_eq!(fields(&folded[0]["explained"], "actor reason"), format!("maintainer {REASON}"));
    assert!(team.posted(6, "pulls", "finding").is_empty());
    for part in ["<details><summary>1 explained", "maintainer", REASON, text(&precedent["id"])] {
        assert!(report(&team, 6).contains(part), "{part}");
    }
    let record = || fields(&team.items("/precedents")[0], "comments_saved overturned withheld");
    assert_eq!((record().as_str(), team.items("/feedback").len()), ("2 0 false", 5));

    team.says(6, "maintainer", &format!("@feedback confirm {}", text(&folded[0]["ref"])));
    let alerts = team.items("/silence-watch");
    assert!(alerts.len() == 1 && alerts[0].to_string().contains("explanation_overturned"));
    assert_eq!(record(), "1 1 true");
    assert_eq!(briefing(&team)["precedents"], json!([]), "nor is a copy of it offered");
    assert!(!report(&team, 7).contains("explained"));
    assert_eq!(team.posted(7, "pulls", "finding").len(), 1);

    let restore = ["precedents", "restore", text(&precedent["id"])];
    Ran::of(&mut team.cli(team.database.folder(), &restore)).ok();
    assert_eq!(briefing(&team)["precedents"], told["precedents"]);
    assert!(report(&team, 7).contains("1 explained") && !report(&team, 6).contains("explained"));
    team.database.assert_verifies();
}

fn a_precedent_that_falls_unfolds_what_it_explained(database: Database) {
    let team = Team::new(database);
    (1..=7).for_each(|number| reject(&team, number, &format!("{REASON} of {number}")));
    let quotes = list(&briefing(&team)["precedents"]).to_vec();
    let guidance = team.post("/memory", json!({ "text": REASON }));
    let falls = [
        (&quotes[0], "POST", "/feedback/ID/revoke", Value::Null),
        (&quotes[1], "POST", "/feedback/ID/redact", Value::Null),
        (&guidance, "PATCH", "/memory/ID", json!({ "revision": 1, "status": "inactive" })),
    ];
    for (number, (precedent, method, path, body)) in (10..).zip(falls) {
        let result = team.reviewed(number, "a1", citing(joined_sql(number), precedent));
        assert!(report(&team, number).contains(REASON), "{path}");
        team.send(method, &path.replace("ID", text(&precedent["id"])), body).ok();
        assert!(!report(&team, number).contains(REASON), "{path}");
        assert_eq!(team.posted(number, "pulls", "finding").len(), 1, "{path}");
        let now = team.get(&format!("/runs/{}/findings", text(&result["run_id"])));
        assert_eq!(now["findings"][0]["explained"], Value::Null, "{path}");
    }
}

#[test]
fn only_a_briefed_precedent_explains_below_the_ceiling_and_the_gate_ignores_it() {
    use feedback_core::Severity;
    let server = Server::start(Database::sqlite());
    let add = |body: Value| server.post("/memory", body)["id"].clone();
    let briefed = add(json!({ "text": REASON }));
    let ids = vec![
        briefed.clone(),
        briefed.clone(),
        add(json!({ "text": "Elsewhere", "repo": "acme/web" })),
        add(json!({ "text": "Unapproved", "status": "suggested" })),
        say(&server, "rejected", "under the floor", 1)[0]["id"].clone(),
        json!("made up"),
    ];
    let any = || select(Severity::ALL);
    let number = std::cell::Cell::new(0);
    let check = |(id, severity, ceiling, fail_on): (Value, Severity, Severity, Severity)| {
        server.patch("/settings", json!({ "feedback": { "severity_ceiling": ceiling } }));
        let [cited, plain] = [id.clone(), Value::Null].map(|id| {
            number.set(number.get() + 1);
            let finding = with(joined_sql(0), json!({ "severity": severity, "explained_by": id }));
            server.review(
                on_pr(number.get(), "a1"),
                json!({ "findings": [finding], "fail_on": fail_on }),
            )
        });
        let is_explained = !cited["findings"][0]["explained"].is_null();
        prop_assert_eq!(is_explained, id == briefed && severity <= ceiling);
        prop_assert_eq!(
            cited["limitations"].to_string().contains("unknown_precedent"),
            id != briefed
        );
        prop_assert_eq!(&cited["gate"], &plain["gate"]);
        prop_assert_eq!(cited["gate"] == "pass", severity < fail_on);
        prop_assert_eq!(statuses(&cited), ["open"]);
        Ok(())
    };
    seeded(48).run(&(select(ids), any(), any(), any()), check).unwrap();

    let run = server.start_run(json!({}));
    let later = server.post("/memory", json!({ "text": "Approved after the run began" }));
    let result =
        server.put(&format!("/runs/{}/findings", text(&run["id"])), citing(joined_sql(1), &later));
    assert_eq!(result["findings"][0]["explained"], Value::Null);
}

#[test]
fn a_fix_overturns_a_precedent_and_a_merge_ignores_nothing_that_was_explained() {
    let team = Team::new(Database::sqlite());
    let guidance = team.post("/memory", json!({ "text": REASON }));
    let submission =
        |n| citing(with(joined_sql(n), json!({ "snippet": "query(text)" })), &guidance);
    team.reviewed(1, "a1", submission(1));
    let merged = json!({ "closed_at": now(), "merged_at": now() });
    let pull = with(team.github.state().pulls[&1].fields.clone(), merged);
    team.github.state().pulls.get_mut(&1).unwrap().fields = pull;
    team.deliver(&team.event("pull_request", 1, "closed", &github::user("maintainer"), json!({})));
    assert!(team.items("/outcomes?outcome=ignored").is_empty());

    team.reviewed(2, "a1", submission(2));
    team.reviewed(2, "b2", json!({ "findings": [], "changes": [rewrite("db/table_2.py", 3)] }));
    assert_eq!(fields(&team.items("/precedents")[0], "overturned withheld"), "1 true");
    assert!(!text(&briefing(&team)["text"]).contains(REASON));
    assert!(!Reply::to(team.request("GET", "/memory.md?repo=acme/api")).text.contains(REASON));
}

#[test]
fn a_remember_paragraph_is_briefed_only_while_it_is_approved() {
    let server = Server::start(Database::sqlite());
    (1..=5).for_each(|number| reject(&server, number, "Not here.\n\nremember: money is in cents"));
    let times = || text(&briefing(&server)["text"]).matches("in cents").count();
    let mut notes = server.items("/memory");
    notes.retain(|one| text(&one["text"]).contains("in cents"));
    assert_eq!((notes.len(), times()), (1, 0));
    for (revision, status, expected) in [(1, "active", 1), (2, "inactive", 0)] {
        let path = format!("/memory/{}", text(&notes[0]["id"]));
        server.patch(&path, json!({ "revision": revision, "status": status }));
        assert_eq!(times(), expected, "{status}");
    }
}

fn similar_rejections_suggest_one_piece_of_guidance(database: Database) {
    let server = Server::start(database);
    for (number, suggestions) in [(1, 0), (2, 0), (3, 1), (4, 1)] {
        let run = json!({ "pr_number": number, "tool": format!("tool {number}") });
        let result = server.review(run, json!({ "findings": [joined_sql(number)] }));
        triage(
            &server,
            &result["findings"][0],
            json!({ "status": "false_positive", "note": REASON }),
        );
        server.settle();
        assert_eq!(server.items("/memory").len(), suggestions, "after {number}");
    }
    let suggestion = server.items("/memory").remove(0);
    assert_eq!(fields(&suggestion, "status paths"), r#"suggested ["db/**"]"#);
    assert!(text(&suggestion["text"]).contains(REASON) && list(&suggestion["evidence"]).len() >= 3);
    server.post(&format!("/feedback/{}/redact", text(&suggestion["evidence"][0])), Value::Null);
    assert!(!Value::from(server.items("/memory")).to_string().contains(REASON));
}

#[test]
fn a_briefing_holds_its_own_tools_rules_and_findings_with_no_rule_get_no_proposal() {
    let server = Server::start(Database::sqlite());
    (1..=8).for_each(|number| reject(&server, number, REASON));
    let free = "no-rule/reviewer/security";
    assert_eq!(server.health(free)["rejected"], 8);
    server.send("POST", "/orgs/default/rules", json!({ "rule_id": free, "severity": "HIGH" }));
    assert_eq!(server.post("/rule-proposals/refresh", Value::Null)["items"], json!([]));

    for finding in list(&server.review(json!({ "tool": "lint" }), findings("E501", 5))["findings"])
    {
        triage(&server, finding, json!({ "status": "false_positive" }));
    }
    server.review(json!({ "tool": "model", "pr_number": 9 }), findings("own-rule", 1));
    let told = |tool| server.start_run(json!({ "tool": tool, "pr_number": 9 }))["briefing"].clone();
    let model = told("model");
    assert!(text(&told("lint")["text"]).contains("E501") && !text(&model["text"]).contains("E501"));
    assert!(
        text(&model["format"]).contains("`own-rule`")
            && text(&model["text"]).contains("src/0.py:10")
    );
}
