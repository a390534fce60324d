//! Proposals and edits within a scope, their cost, and taking them back.

use feedback_tests::*;
use serde_json::json;

use crate::proposals::refresh;
use crate::work_tree::*;
use crate::*;

on_both_databases!(
    a_rule_that_nobody_stored_is_proposed_applied_and_undone,
    a_proposal_covers_the_repositories_that_support_it,
    one_id_in_two_tools_is_two_rules_until_it_is_stored,
    an_edited_proposal_keeps_the_cost_of_what_was_applied,
    a_proposal_that_lost_its_evidence_cannot_be_applied,
    undoing_keeps_later_edits_of_other_fields,
    requiring_review_says_how_many_pull_requests_it_would_have_held,
);

/// Raises `count` findings of `sql` on the default branch.
fn raise(server: &Server, tool: &str, repo: &str, count: u32) -> Vec<Value> {
    let run = json!({ "repo": repo, "tool": tool, "branch": "main" });
    list(&server.review(run, findings("sql", count))["findings"]).to_vec()
}

fn judge(server: &Server, findings: &[Value], status: &str) {
    findings.iter().for_each(|one| drop(triage(server, one, json!({ "status": status }))));
}

fn status_in(server: &Server, tool: &str, repo: &str) -> String {
    fields(&raise(server, tool, repo, 30)[29], "status")
}

fn a_rule_that_nobody_stored_is_proposed_applied_and_undone(database: Database) {
    let server = Server::start(database);
    say(&server, "rejected", "sql", 14);
    let proposal = refresh(&server).remove(0);
    assert_eq!(fields(&proposal, "kind rejected tool repos"), "disable 14 null []");

    act(&server, "rule-proposals", &proposal, "dismiss").ok();
    assert!(refresh(&server).is_empty());
    assert_eq!(act(&server, "rule-proposals", &proposal, "reopen").ok()["status"], "open");
    assert_eq!(
        act(&server, "rule-proposals", &proposal, "undo").problem(),
        "409 proposal_not_open"
    );
    act(&server, "rule-proposals", &proposal, "apply").ok();
    assert_eq!(fields(&server.get("/orgs/default/rules/sql"), "enabled severity"), "false HIGH");
    assert_eq!(status_in(&server, "lint", "acme/api"), "muted");

    assert_eq!(act(&server, "rule-proposals", &proposal, "undo").ok()["status"], "undone");
    assert!(server.items("/orgs/default/rules").is_empty() && refresh(&server).is_empty());
    assert_eq!(status_in(&server, "lint", "acme/api"), "open");
}

fn a_proposal_covers_the_repositories_that_support_it(database: Database) {
    let server = Server::start(database);
    let scopes = || each(&refresh(&server), "kind tool repos rejected");
    for (repo, expected) in [
        ("acme/a", r#"disable lint ["acme/a"] 6"#),
        ("acme/b", r#"disable lint ["acme/a","acme/b"] 12"#),
        ("acme/c", "disable lint [] 18"),
    ] {
        judge(&server, &raise(&server, "lint", repo, 6), "false_positive");
        assert_eq!(scopes(), [expected]);
    }
    judge(&server, &raise(&server, "lint", "acme/useful", 6), "acknowledged");
    assert_eq!(scopes(), [r#"disable lint ["acme/a","acme/b","acme/c"] 18"#]);
    let seen_from = |repo: &str| {
        let token = server.with_token(json!({ "name": repo, "role": "viewer", "repos": [repo] }));
        each(&token.items("/rule-proposals?status=open"), "repos")
    };
    assert_eq!([seen_from("acme/b"), seen_from("acme/useful")], [vec![r#"["acme/b"]"#], vec![]]);

    act(&server, "rule-proposals", &refresh(&server)[0], "apply").ok();
    let statuses =
        ["acme/a", "acme/useful", "acme/new"].map(|repo| status_in(&server, "lint", repo));
    assert_eq!(statuses, ["muted", "open", "open"]);

    // What is real in one repository restores the rule there alone.
    judge(&server, &raise(&server, "lint", "acme/a", 30)[29..], "acknowledged");
    assert_eq!(each(&refresh(&server), "kind repos"), [r#"restore ["acme/a"]"#]);
}

fn one_id_in_two_tools_is_two_rules_until_it_is_stored(database: Database) {
    let server = Server::start(database);
    judge(&server, &raise(&server, "noisy", "acme/api", 6), "false_positive");
    judge(&server, &raise(&server, "exact", "acme/api", 6), "acknowledged");
    let proposal = refresh(&server).remove(0);
    assert_eq!(fields(&proposal, "kind tool confirmed"), "disable noisy 0");
    act(&server, "rule-proposals", &proposal, "apply").ok();
    assert_eq!(
        ["NOISY", "exact"].map(|tool| status_in(&server, tool, "acme/api")),
        ["muted", "open"]
    );

    act(&server, "rule-proposals", &proposal, "undo").ok();
    server.post("/orgs/default/rules", json!({ "rule_id": "sql", "severity": "HIGH" }));
    assert_eq!(act(&server, "rule-proposals", &proposal, "reopen").ok()["status"], "withdrawn");
    assert!(refresh(&server).is_empty(), "together they are right half of the time");
}

fn an_edited_proposal_keeps_the_cost_of_what_was_applied(database: Database) {
    let server = Server::start(database);
    let at =
        |folder: &str, n| with(finding("sql", n), json!({ "path": format!("{folder}/{n}.py") }));
    let all = Vec::from_iter((0..20).map(|n| at(if n < 12 { "tests" } else { "src" }, n)));
    let result = server.review(json!({ "branch": "main" }), json!({ "findings": all }));
    judge(&server, &list(&result["findings"])[..11], "false_positive");
    judge(&server, &list(&result["findings"])[12..16], "acknowledged");
    let proposal = refresh(&server).remove(0);
    let cost = |value: &Value| fields(value, "confirmed rejected open");
    assert_eq!(fields(&proposal, "kind") + " " + &cost(&proposal["cost"]), "exclude_paths 0 11 1");

    let changes = json!({ "excluded_paths": ["tests/**", "src/**"] });
    let edit = json!({ "rule_id": "sql", "repos": ["acme/api"], "changes": changes });
    assert_eq!(cost(&server.post("/rule-edits/preview", edit)), "4 11 5");
    assert!(server.items("/rule-overrides").is_empty());
    let path = format!("/rule-proposals/{}", text(&proposal["id"]));
    server.post(&format!("{path}/apply"), json!({ "changes": changes }));
    assert_eq!(cost(&server.get(&path)["cost"]), "4 11 5");
}

fn a_proposal_that_lost_its_evidence_cannot_be_applied(database: Database) {
    let server = Server::start(database);
    say(&server, "rejected", "sql", 5);
    let proposal = refresh(&server).remove(0);
    say(&server, "confirmed", "sql", 5);
    assert_eq!(
        act(&server, "rule-proposals", &proposal, "apply").problem(),
        "409 proposal_not_open"
    );
    assert!(server.items("/orgs/default/rules").is_empty());
}

fn undoing_keeps_later_edits_of_other_fields(database: Database) {
    let server = Server::start(database);
    judge(&server, &raise(&server, "lint", "acme/api", 5), "false_positive");
    let proposal = refresh(&server).remove(0);
    act(&server, "rule-proposals", &proposal, "apply").ok();
    let edit = |changes| {
        let edit =
            json!({ "rule_id": "sql", "tool": "Lint", "repos": ["acme/api"], "changes": changes });
        server.post("/rule-edits", edit)
    };
    edit(json!({ "enabled": true, "severity": "LOW" }));
    assert_eq!(act(&server, "rule-proposals", &proposal, "undo").problem(), "409 stale_revision");
    edit(json!({ "enabled": false }));
    act(&server, "rule-proposals", &proposal, "undo").ok();
    assert_eq!(
        each(&server.items("/rule-overrides"), "tool changes"),
        [r#"lint {"severity":"LOW"}"#]
    );
    assert_eq!(fields(&raise(&server, "lint", "acme/api", 6)[5], "severity status"), "LOW open");

    server.send("DELETE", "/rule-overrides?rule_id=sql&tool=lint&repo=acme/api", Value::Null).ok();
    assert_eq!(raise(&server, "lint", "acme/api", 6)[5]["severity"], "HIGH");
}

fn requiring_review_says_how_many_pull_requests_it_would_have_held(database: Database) {
    let server = Server::start(database);
    for number in 1..=7 {
        let found = with(finding("style", number), json!({ "severity": "LOW" }));
        let result = server.review(on_pr(number, "a1"), json!({ "findings": [found] }));
        let status =
            ["false_positive", "acknowledged", "open"][number.saturating_sub(4).min(2) as usize];
        judge(&server, list(&result["findings"]), status);
    }
    let proposal = refresh(&server).remove(0);
    assert_eq!(proposal["kind"], "require_review");
    assert_eq!(fields(&proposal["cost"], "pull_requests_held held confirmed"), "7 3 0");

    // A merged pull request would have been held too, though its finding is now the branch's.
    let merged = with(finding("style", 7), json!({ "severity": "LOW" }));
    server.review(json!({ "branch": "main", "head_sha": "a1" }), json!({ "findings": [merged] }));
    let edit = json!({ "rule_id": "style", "changes": { "requires_review": true } });
    assert_eq!(fields(&server.post("/rule-edits/preview", edit), "pull_requests_held held"), "7 2");
}

#[test]
fn real_noise_leaves_ruffs_output_in_one_repository_alone() {
    if !has_programs(&["ruff"]) {
        return;
    }
    let tree = WorkTree::new();
    let settings = "# Ours.\n[tool.ruff.lint]\nselect = [\"S\"] # security\n";
    tree.commit("pyproject.toml", settings);
    let asserts = |count| String::from_iter((0..count).map(|n| format!("assert check({n})\n")));
    tree.commit("tests/test_a.py", &asserts(8));
    tree.commit("app/auth.py", &asserts(2));
    let scan = |repo: &str| {
        let mut ruff = std::process::Command::new("ruff");
        ruff.args("check --no-cache -e --output-format sarif -o ../ruff.sarif".split(' '));
        Ran::of(ruff.current_dir(&tree.folder)).ok();
        let submit = ["submit", "../ruff.sarif", "--json", "--repo", repo];
        list(&Ran::of(&mut tree.cli(&tree.folder, &submit)).json()["findings"]).to_vec()
    };
    let feedback =
        |line: &str| Ran::of(&mut tree.cli(&tree.folder, &Vec::from_iter(line.split(' ')))).ok();
    for one in scan("acme/api") {
        tree.decide(
            &one,
            if text(&one["path"]).starts_with("app") { "acknowledged" } else { "false_positive" },
        );
    }
    let proposal = refresh(&tree).remove(0);
    assert_eq!(
        fields(&proposal, "rule_id tool repos changes"),
        r#"S101 ruff ["acme/api"] {"excluded_paths":["tests/**"]}"#
    );
    assert!(
        text(&proposal["title"]).contains("assert")
            && text(&proposal["help_uri"]).contains("astral")
    );
    feedback(&format!("proposals apply {}", text(&proposal["id"])));

    assert!(feedback("export config --tool Ruff --repo acme/web --write").contains("unchanged"));
    assert_eq!(each(&scan("acme/web"), "status"), ["open"; 10]);
    feedback("export config --tool Ruff --repo acme/api --write");
    let written = || std::fs::read_to_string(tree.folder.join("pyproject.toml")).unwrap();
    assert!(written().starts_with(settings), "{}", written());
    assert_eq!(each(&scan("acme/api"), "path"), ["app/auth.py"; 2]);
    assert_eq!(tree.fixes(), 0);

    feedback(&format!("proposals undo {}", text(&proposal["id"])));
    feedback("export config --tool ruff --repo acme/api --write");
    assert_eq!(written(), settings);
    let preview = feedback("rules edit S101 --tool ruff --enabled false --preview");
    assert!(preview.contains("2 confirmed, 0 fixed, 8 rejected, 10 open"), "{preview}");
}

#[test]
fn noise_elsewhere_does_not_mute_a_repository_that_has_its_own_version() {
    let server = Server::start(Database::sqlite());
    let changes = json!({ "excluded_paths": ["vendor/**"] });
    server.post(
        "/rule-edits",
        json!({ "rule_id": "sql", "repos": ["acme/pay"], "changes": changes }),
    );
    judge(&server, &raise(&server, "lint", "acme/pay", 6), "acknowledged");
    for repo in ["acme/a", "acme/b", "acme/c"] {
        judge(&server, &raise(&server, "lint", repo, 6), "false_positive");
    }
    assert_eq!(each(&refresh(&server), "kind repos"), [r#"disable ["acme/a","acme/b","acme/c"]"#]);
}

#[test]
fn the_edit_follows_the_severity_where_the_rule_is_noisy() {
    for (severity, expected) in
        [("LOW", vec!["require_review"]), ("MEDIUM", vec!["lower_severity"]), ("CRITICAL", vec![])]
    {
        let server = Server::start(Database::sqlite());
        let all = (0..10).map(|n| with(finding("sql", n), json!({ "severity": severity })));
        let result =
            server.review(json!({ "branch": "main" }), json!({ "findings": Vec::from_iter(all) }));
        judge(&server, &list(&result["findings"])[..7], "false_positive");
        judge(&server, &list(&result["findings"])[7..], "acknowledged");
        raise(&server, "lint", "acme/other", 1);
        assert_eq!(each(&refresh(&server), "kind"), expected, "{severity}");
    }
}
