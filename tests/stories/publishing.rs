use feedback_tests::*;
use serde_json::json;

use crate::team::*;
use crate::*;

on_both_databases!(
    each_group_keeps_one_report_and_each_finding_one_comment,
    a_decision_releases_the_commit_status
);

fn each_group_keeps_one_report_and_each_finding_one_comment(database: Database) {
    let team = Team::new(database);
    team.github.state().push(1, "a1", &["src/0.py"]);
    let late = team.start_run(json!({ "pr_number": 1, "head_sha": "a1" }));
    // Our report must be found on the second page, and past a forgery.
    let forged = format!("<!-- feedback-report:{} --> mine", text(&late["namespace"]));
    for body in [forged.as_str()].into_iter().chain(["filler"; 120]) {
        team.write(1, "outsider", json!({ "body": body }));
    }
    let mut submission = findings("sql", 2);
    submission["findings"][0]["message"] =
        json!("<!-- feedback-report:x -->\n/feedback wrong @feedback wrong @acme/everyone");
    team.review(json!({ "pr_number": 1, "head_sha": "a1" }), submission.clone());
    team.settle();
    assert_eq!(
        each(&team.posted(1, "pulls", "finding"), "path"),
        ["src/0.py"],
        "the other file is not in the diff"
    );

    let second = team.reviewed(1, "b2", submission.clone());
    team.put(&format!("/runs/{}/findings", text(&late["id"])), findings("late", 1));
    team.settle();
    assert_eq!(
        each(&team.posted(1, "issues", "report"), "body"),
        [forged.as_str(), text(&second["report"])]
    );
    for comment in
        [team.posted(1, "pulls", "finding").remove(0), team.posted(1, "issues", "report").remove(1)]
    {
        let body = text(&comment["body"]);
        assert!(!body.contains("<!-- feedback-report:x") && !body.contains("@acme"), "{body}");
        assert_eq!(
            feedback_core::comments::Command::first(
                &feedback_core::text::Visible::of(body),
                "feedback"
            ),
            None
        );
    }

    team.github.state().comments(1, "issues").clear();
    team.github.state().comments(1, "pulls").remove(0);
    team.reviewed(1, "c3", submission);
    team.review(
        json!({ "pr_number": 1, "head_sha": "c3", "category": "shard-2" }),
        findings("sql", 0),
    );
    team.review(
        json!({ "pr_number": 1, "head_sha": "c3", "tool": "control", "control": true }),
        findings("control", 1),
    );
    team.settle();
    assert_eq!(
        [team.posted(1, "issues", "report").len(), team.posted(1, "pulls", "finding").len()],
        [2, 1]
    );
}

fn a_decision_releases_the_commit_status(database: Database) {
    let team = Team::new(database);
    team.post(
        "/orgs/default/rules",
        json!({ "rule_id": "sql", "severity": "HIGH", "requires_review": true }),
    );
    team.reviewed(1, "a1", findings("sql", 1));
    let status = || fields(team.github.state().statuses.last().unwrap(), "context state");
    assert_eq!(status(), "feedback / reviewer pending");

    let root = team.posted(1, "pulls", "finding").remove(0);
    team.replies(1, "maintainer", &root, "@feedback confirm that it is so");
    team.replies(1, "maintainer", &root, "@feedback accept-risk: internal");
    assert_eq!(status(), "feedback / reviewer success");
    let answers = team.posted(1, "pulls", "answer");
    assert!(
        text(&answers[0]["body"]).contains("WORD TARGET: reason")
            && text(&answers[1]["body"]).contains("1 of 5"),
        "{answers:?}"
    );
    assert_eq!(answers[1]["in_reply_to_id"], root["id"]);

    act(&team, "runs", &team.start_run(json!({ "pr_number": 1, "head_sha": "a1" })), "fail").ok();
    team.settle();
    assert_eq!(status(), "feedback / reviewer error");
}

#[test]
fn a_pull_request_from_before_the_connection_is_left_alone() {
    let team = Team::without_credential(Database::sqlite());
    let finding = team.reviewed(1, "a1", findings("sql", 2))["findings"][0].clone();
    team.patch("/orgs/default/github", json!({ "token": github::TOKEN }));
    triage(&team, &finding, json!({ "status": "false_positive" }));
    team.settle();
    assert!(team.posted(1, "issues", "report").is_empty());
}

#[test]
fn reopening_a_pull_request_brings_its_status_up_to_date() {
    let team = Team::new(Database::sqlite());
    let submission = json!({ "findings": [finding("sql", 0)], "fail_on": "LOW" });
    let finding = team.reviewed(1, "a1", submission)["findings"][0].clone();
    let after = |status: &str, action: &str, closed_at: Value| {
        triage(&team, &finding, json!({ "status": status }));
        team.settle();
        team.github.state().pulls.get_mut(&1).unwrap().fields["closed_at"] = closed_at;
        team.deliver(&team.event(
            "pull_request",
            1,
            action,
            &github::user("maintainer"),
            json!({}),
        ));
        fields(team.github.state().statuses.last().unwrap(), "state")
    };
    assert_eq!(after("false_positive", "closed", json!(now())), "success");
    assert_eq!(after("open", "reopened", Value::Null), "pending");
}
