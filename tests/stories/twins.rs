//! Two tools that raise one problem.

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::*;
use crate::*;

on_both_databases!(one_problem_gets_one_comment_and_one_step_shares_a_decision);

fn one_problem_gets_one_comment_and_one_step_shares_a_decision(database: Database) {
    let server = Server::start(database);
    let review = |tool: &str, found: &[Value]| {
        server.review(with(on_pr(1, "a1"), json!({ "tool": tool })), json!({ "findings": found }))
    };
    let run_path = |result: &Value, rest: &str| format!("/runs/{}/{rest}", text(&result["run_id"]));
    let bandit = review(
        "bandit",
        &[
            remark(
                "B602",
                "app.py:5",
                "subprocess call with shell=True identified, security issue.",
            ),
            remark("B101", "app.py:9", "Use of assert detected."),
        ],
    );
    let first = &bandit["findings"][0];
    server
        .put(&run_path(&bandit, "publication"), json!({ "inline_ids": { text(&first["id"]): 7 } }));

    let ruff = review(
        "ruff",
        &[
            remark("S602", "app.py:5", "Starting a process with a shell"),
            remark("S607", "app.py:5", "Starting a process with a partial executable path"),
            remark("S602", "app.py:20", "Starting a process with a shell"),
        ],
    );
    let twins = |one: &Value| {
        one.get("twins").map(|all| each(list(all), "tool rule_id")).unwrap_or_default()
    };
    assert_eq!(
        Vec::from_iter(list(&ruff["findings"]).iter().map(twins)),
        [vec!["bandit B602"], vec![], vec![]]
    );
    let inline = server.get(&run_path(&ruff, "publication"))["publication"]["inline"].clone();
    assert_eq!(each(list(&inline), "finding_id"), each(&list(&ruff["findings"])[1..], "id"));
    assert!(
        text(&ruff["report"])
            .contains(&format!("Also raised by bandit as `{}`", text(&first["ref"])))
    );
    let model = review(
        "model",
        &[remark("shell", "app.py:5", "This subprocess call with shell=True is a security issue")],
    );
    assert_eq!(twins(&model["findings"][0]), ["bandit B602", "ruff S602"]);

    triage(
        &server,
        first,
        json!({ "status": "acknowledged", "note": "the name comes from the request" }),
    );
    triage(&server, &bandit["findings"][1], json!({ "status": "acknowledged" }));
    let twin = server.items("/findings?tool=ruff").pop().unwrap();
    assert_eq!(
        fields(&twin, "status") + " " + &fields(&twin["hint"], "status lapse"),
        "open acknowledged other_tool"
    );
    assert_eq!(server.health("S602"), Value::Null, "each tool keeps its own counts");
    let applied = act(&server, "findings", &twin, "apply-hint").ok();
    assert_eq!(fields(&applied, "status hint"), "acknowledged null");
    assert_eq!(applied["feedback"]["comment"], "the name comes from the request");
    assert_eq!(
        each(&server.items("/tool-overlap"), "tool useful unique"),
        ["bandit 2 1", "model 1 0", "ruff 1 0"]
    );
}
