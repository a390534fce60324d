//! What a pull request introduced, and what holds its gate.

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::*;
use crate::*;

on_both_databases!(only_what_the_base_lacks_is_introduced, a_run_is_read_in_pages);

fn evals(positions: &[&str]) -> Value {
    lint(&Vec::from_iter(positions.iter().map(|at| hit("eval", at, "Use of eval"))))
}

fn introduced(result: &Value) -> Vec<String> {
    let own = list(&result["findings"]).iter().filter(|one| one["introduced"] == true);
    own.map(|one| fields(one, "path")).collect()
}

/// A repository whose `main` has one finding that requires review, on a new branch.
fn branched(tree: WorkTree, scans_main: bool) -> WorkTree {
    tree.require_review("eval");
    tree.commit("legacy.py", "eval(old)\n");
    if scans_main {
        tree.submit(&evals(&["legacy.py:1"]), "");
    }
    tree.git("checkout -qb topic");
    tree
}

fn only_what_the_base_lacks_is_introduced(database: Database) {
    let tree = branched(WorkTree::on(database), true);
    tree.commit_elsewhere();
    let harmless = tree.submit(&evals(&["legacy.py:1"]), "--pr 1 --base main");
    assert_eq!(
        (fields(&harmless["findings"][0], "evolution introduced"), text(&harmless["gate"])),
        ("persisting false".into(), "pass")
    );
    let report = text(&harmless["report"]);
    assert!(report.contains("1 older finding") && !report.contains("legacy.py"), "{report}");
    assert!(report.contains(&format!("({}/ui/runs/{})", tree.url, text(&harmless["run_id"]))));

    tree.commit("feature.py", "eval(new)\n");
    for _ in 0..2 {
        let held = tree.submit(&evals(&["legacy.py:1", "feature.py:1"]), "--pr 1 --base main");
        assert_eq!((introduced(&held), text(&held["gate"])), (vec!["feature.py".into()], "hold"));
        let publication = tree.get(&format!("/runs/{}/publication", text(&held["run_id"])));
        assert_eq!(each(list(&publication["publication"]["inline"]), "path"), ["feature.py"]);
    }
    assert_eq!(each(&tree.items("/findings?pr_number=1"), "path"), ["feature.py"]);
}

#[test]
fn with_no_run_on_the_base_the_diff_or_the_scanner_says_what_is_new() {
    let tree = branched(WorkTree::new(), false);
    tree.commit("feature.py", "eval(new)\n");
    assert_eq!(
        introduced(&tree.submit(&evals(&["legacy.py:1", "feature.py:1"]), "--pr 1")),
        ["feature.py"]
    );

    let state = |at, state| with(hit("eval", at, "Use of eval"), json!({ "baselineState": state }));
    let bare = tree.review(
        json!({ "repo": "acme/bare", "pr_number": 1 }),
        lint(&[state("a.py:1", "unchanged"), state("b.py:1", "new")]),
    );
    assert_eq!(introduced(&bare), ["b.py"]);
}

#[test]
fn what_reached_the_target_branch_since_its_last_run_is_not_introduced() {
    let tree = branched(WorkTree::new(), true);
    tree.commit("feature.py", "eval(new)\n");
    let head = tree.git("rev-parse HEAD");
    tree.git("checkout -q main");
    tree.commit("theirs.py", "eval(other)\n");
    // As CI checks a pull request out: merged into the target's tip.
    tree.git("checkout -q --detach");
    tree.git("merge -q --no-ff --no-edit topic");
    let result = tree.submit(
        &evals(&["feature.py:1", "legacy.py:1", "theirs.py:1"]),
        &format!("--pr 1 --head {head}"),
    );
    assert_eq!(introduced(&result), ["feature.py"]);
}

#[test]
fn merging_counts_only_introduced_findings_as_ignored() {
    let team = team::Team::new(Database::sqlite());
    team.review(json!({ "branch": "main", "head_sha": "00" }), findings("sql", 3));
    team.reviewed(1, "a1", findings("sql", 4));
    let mut closed = team.event("pull_request", 1, "closed", &github::user("author"), json!({}));
    for field in ["closed_at", "merged_at", "updated_at"] {
        closed.1["pull_request"][field] = json!(now());
    }
    team.deliver(&closed);
    assert_eq!(team.items("/outcomes?outcome=ignored").len(), 1);
}

#[test]
fn confirming_does_not_release_the_gate() {
    let tree = WorkTree::new();
    tree.require_review("eval");
    tree.commit("a.py", "eval(text)\n");
    let finding = tree.submit(&evals(&["a.py:1"]), "--pr 1")["findings"][0].clone();
    let gate_after = |decision: Value| {
        triage(&tree, &finding, decision);
        tree.commit_elsewhere();
        fields(&tree.submit(&evals(&["a.py:1"]), "--pr 1"), "gate")
    };
    assert_eq!(gate_after(json!({ "status": "acknowledged" })), "hold");
    assert_eq!(
        gate_after(json!({ "status": "acknowledged", "reason_code": "accepted_risk" })),
        "pass"
    );
    assert_eq!(gate_after(json!({ "status": "open" })), "hold");
    assert_eq!(gate_after(json!({ "status": "false_positive" })), "pass");
}

#[test]
fn a_decision_applies_to_the_occurrence_that_the_person_saw() {
    let tree = branched(WorkTree::new(), true);
    tree.decide(&tree.items("/findings")[0], "false_positive");
    let edit = |branch: &str, code: &str, flags| {
        tree.git(&format!("checkout -qB {branch} main"));
        tree.commit("legacy.py", code);
        tree.submit(&evals(&["legacy.py:1"]), flags)
    };
    let runs = [edit("one", "eval(old + a)\n", "--pr 1"), edit("two", "eval(old + b)\n", "--pr 2")];
    let gates = || {
        runs.each_ref().map(|run| {
            fields(&tree.get(&format!("/runs/{}/findings", text(&run["run_id"]))), "gate")
        })
    };
    assert_eq!(gates(), ["hold", "hold"], "dismissed code that is edited needs a new look");
    triage(
        &tree,
        &runs[0]["findings"][0],
        json!({ "status": "false_positive", "run_id": runs[0]["run_id"] }),
    );
    assert_eq!(gates(), ["pass", "hold"]);
    assert_eq!(each(&tree.items("/findings"), "status"), ["false_positive"]);
}

#[test]
fn a_severity_threshold_holds_the_gate() {
    let tree = WorkTree::new();
    tree.commit("a.py", "eval(text)\n");
    let code = |severity: &str, flags: &str| {
        let file = json!([with(
            remark(severity, "a.py:1", "Use of eval"),
            json!({ "severity": severity })
        )]);
        tree.try_submit(&file, &format!("--pr 1 --tool {severity} {flags}")).code
    };
    assert_eq!([code("CRITICAL", "--gate"), code("HIGH", "--gate")], [3, 0]);
    assert_eq!([code("HIGH", "--fail-on high"), code("CRITICAL", "--fail-on never")], [3, 0]);
    tree.patch("/settings", json!({ "gate": { "fail_on": "MEDIUM" } }));
    assert_eq!([code("MEDIUM", "--gate"), code("LOW", "--gate")], [3, 0]);
}

#[test]
fn a_stored_severity_and_a_tool_s_levels_replace_the_reported_one() {
    let server = Server::start(Database::sqlite());
    server.post("/orgs/default/rules", json!({ "rule_id": "lowered", "severity": "LOW" }));
    let severities = |tool| {
        let error = |rule, more| {
            with(with(hit(rule, "a.py:1", "A problem"), json!({ "level": "error" })), more)
        };
        let critical =
            json!({ "message": { "text": "Grave" }, "properties": { "security-severity": "9.8" } });
        let results =
            [error("lowered", json!({})), error("lowered", critical), error("other", json!({}))];
        each(
            list(
                &server.review(
                    json!({ "tool": "checks", "repo": tool }),
                    sarif_of(&[run_of(tool, &results)]),
                )["findings"],
            ),
            "severity",
        )
    };
    assert_eq!(severities("lint"), ["LOW", "CRITICAL", "HIGH"]);
    assert_eq!(severities("ruff"), ["LOW", "CRITICAL", "MEDIUM"]);
    server.patch("/settings", json!({ "findings": { "levels": { "lint": { "error": "LOW" } } } }));
    assert_eq!(severities("lint"), ["LOW", "CRITICAL", "LOW"]);
}

fn a_run_is_read_in_pages(database: Database) {
    let server = Server::start(database);
    server.review(json!({ "branch": "main" }), findings("sql", 200));
    let mut submission = findings("sql", 201);
    submission["findings"][200]["severity"] = json!("CRITICAL");
    let whole = server.review(on_pr(1, "b2"), submission);
    let path = format!("/runs/{}/findings?limit=90", text(&whole["run_id"]));
    let (mut paged, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = server.get(&format!("{path}&cursor={after}"));
        assert_eq!(
            (&page["totals"], text(&page["gate"])),
            (&json!({ "raised": 201, "introduced": 1, "absent": 0 }), "hold")
        );
        paged.extend_from_slice(list(&page["findings"]));
        cursor = page["next_cursor"].as_str().map(str::to_owned);
    }
    assert_eq!(paged, list(&whole["findings"]));
    let dashboard = Session::of(&server).get(&format!("/ui/runs/{}", text(&whole["run_id"]))).text;
    assert!(dashboard.find("problem 200").unwrap() < dashboard.find("problem 0").unwrap());
}
