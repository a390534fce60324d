//! What only GitLab has.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use feedback_tests::gitlab::{PROJECT_ID, SERVICE_ACCOUNT};
use feedback_tests::hosts::*;
use feedback_tests::*;
use serde_json::json;

use super::*;

fn connected() -> (Project, FakeGitlab) {
    let gitlab = FakeGitlab::start().unwrap();
    let mut project = Project::on(Box::new(gitlab.clone()));
    project.connect();
    (project, gitlab)
}

fn review(project: &Project, number: u64, findings: Vec<Value>) -> Value {
    let run =
        json!({ "repo": project.host.repo(), "pr_number": number, "head_sha": project.head() });
    let result = project.review(run, json!({ "findings": findings }));
    project.settle();
    result
}

#[test]
fn nothing_that_is_posted_runs_a_quick_action() {
    let (mut project, gitlab) = connected();
    let number = project.open("one()\ntwo()\nthree()\n");
    let hostile = "x\n```\n\r/approve\n/merge";
    let result = review(
        &project,
        number,
        vec![
            with(
                remark("/close", "app.py:1", hostile),
                json!({ "title": hostile, "suggestion": hostile }),
            ),
            with(
                remark("style", "app.py:2", "See !12"),
                json!({ "end_line": 3, "suggestion": "both()" }),
            ),
        ],
    );
    triage(
        &project,
        &result["findings"][0],
        json!({ "status": "false_positive", "note": hostile }),
    );
    project.host.say(number, WRITER, "@feedback wrong /merge: no");
    project.settle();
    let inline = each(&project.host.inline_comments(number), "body");
    assert!(inline[0].contains("/merge") && !inline[0].contains("```suggestion"), "{inline:?}");
    assert!(
        inline[1].contains("```suggestion:-0+1\nboth()") && !inline[1].contains("!12"),
        "{inline:?}"
    );
    assert_eq!(gitlab.state().quick_actions, [""; 0]);
    assert_eq!(
        project.send("PATCH", "/settings", json!({ "github": { "handle": "Merge" } })).status,
        422
    );
}

#[test]
fn an_internal_note_is_never_read() {
    let (mut project, gitlab) = connected();
    let number = project.open("eval(text)\n");
    project.scan(number);
    gitlab.state().add_note(
        number,
        WRITER,
        json!({ "body": "@feedback wrong: embargoed", "internal": true }),
    );
    project.host.say(number, "project_42_bot_3f9a", "@feedback wrong: a bot's word");
    project.poll();
    assert!(project.items("/feedback").is_empty() && !project.database.holds("embargoed"));
}

#[test]
fn a_service_account_is_not_trusted_whatever_its_name() {
    let (mut project, _) = connected();
    let number = project.open("eval(text)\n");
    project.scan(number);
    project.host.say(number, SERVICE_ACCOUNT, "@feedback wrong");
    assert_eq!(each(&project.await_records(1), "trusted"), ["false"]);
}

#[test]
fn a_deleted_command_is_retracted_among_several_pages_of_notes() {
    let (mut project, gitlab) = connected();
    let number = project.open("eval(text)\n");
    project.scan(number);
    let deleted = project.host.say(number, WRITER, "@feedback wrong");
    for n in 0..130 {
        let note = json!({ "body": format!("added {n} commits"), "system": true });
        gitlab.state().add_note(number, OUTSIDER, note);
    }
    project.host.say(number, COLLEAGUE, "@feedback confirm");
    project.await_records(2);
    project.host.delete(number, WRITER, &deleted);
    project.poll();
    let records = each(&project.items("/feedback"), "verdict revoked");
    assert_eq!(records, ["confirmed false", "rejected true"]);
}

#[test]
fn many_notes_a_renamed_file_and_a_rate_limit_double_and_lose_nothing() {
    let (mut project, gitlab) = connected();
    let kept = String::from_iter((0..40).map(|n| format!("keep({n})\n")));
    project.tree.git("switch -q main");
    project.tree.commit("old.py", &kept);
    project.tree.git("switch -qC change");
    project.tree.git("mv old.py app.py");
    let number = project.open(&format!("{kept}eval(a)\neval(b)\neval(c)\n"));
    for n in 0..130 {
        gitlab.state().add_note(
            number,
            OUTSIDER,
            json!({ "body": format!("added {n} commits"), "system": true }),
        );
    }
    gitlab.state().notes_until_limit = Some(2);
    project.tree.require_review("eval");
    for _ in 0..2 {
        project.scan(number);
    }
    assert_eq!(
        (project.host.conversation(number).len(), project.host.inline_comments(number).len()),
        (1, 3)
    );
    assert_eq!(each(&gitlab.state().statuses, "state"), ["pending"]);
}

#[test]
fn a_merged_results_pipeline_is_recognised_and_gets_the_status() {
    let (mut project, gitlab) = connected();
    let number = project.open("eval(text)\n");
    let head = project.head();
    project.tree.git("switch -q main");
    let target = project.tree.commit_elsewhere();
    project.tree.git("switch -q --detach");
    project.tree.git("merge -q --no-ff --no-edit change");
    let merged = project.head();
    let pipeline = json!({ "id": 9, "project_id": PROJECT_ID, "sha": merged, "ref": "refs/merge-requests/1/merge" });
    gitlab.state().request(number).head_pipeline = pipeline;

    let scan = project
        .database
        .file("scan.sarif", lint(&[hit("eval", "app.py:1", "Use of eval")]).to_string());
    let mut job = project.cli(&project.tree.folder, &["submit", &scan]);
    job.envs(gitlab.job_variables(number, &merged, project.database.folder()));
    job.env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", &head)
        .env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", &target);
    Ran::of(&mut job).ok();
    project.settle();
    let run = fields(&project.items("/runs")[0], "repo pr_number head_sha base_sha");
    assert_eq!(run, format!("acme/platform/api 1 {head} {target}"));
    assert_eq!(
        each(&gitlab.state().statuses, "sha pipeline_id state"),
        [format!("{merged} 9 success")]
    );

    // A push is reviewed before GitLab has made its pipeline.
    project.tree.git("switch -q change");
    project.amend("eval(other)\n");
    let run =
        json!({ "repo": project.host.repo(), "pr_number": number, "head_sha": project.head() });
    project.review(run, json!({ "findings": [remark("style", "app.py:1", "Unclear")] }));
    eventually("the status waits", || {
        project
            .items("/jobs")
            .iter()
            .find(|job| job.to_string().contains("no pipeline yet"))
            .map(drop)
    });
    assert!(each(&project.host.inline_comments(number), "body").concat().contains("Unclear"));
    project.tree.git("switch -q --detach main");
    project.tree.git("merge -q --no-ff --no-edit change");
    let merged = project.head();
    gitlab.state().request(number).head_pipeline = json!({ "id": 10, "project_id": PROJECT_ID, "sha": merged, "ref": "refs/merge-requests/1/merge" });
    project.settle();
    assert_eq!(each(&gitlab.state().statuses, "pipeline_id")[..2], ["9", "10"]);
}

#[test]
fn real_deliveries_need_their_secret_and_never_fail() {
    let Some(folder) = corpus("gitlab") else { return };
    let (project, _) = connected();
    let post = |body: &[u8], headers: &[(&str, String)]| {
        let request =
            project.anonymous().request("POST", "/webhooks/main/default").body(body.to_vec());
        Reply::to(
            headers.iter().fold(request, |request, (name, value)| request.header(*name, value)),
        )
    };
    let names = ["comment-merge-request", "confidential-comment", "merge-request", "push"];
    let mut bodies = names
        .map(|name| std::fs::read(folder.join(format!("{name}-event.json"))).unwrap())
        .to_vec();
    bodies.push(b"not JSON".to_vec());
    let replies = bodies.iter().map(|body| {
        assert_eq!(post(body, &[("X-Gitlab-Token", "wrong".to_owned())]).status, 401);
        fields(&post(body, &[("X-Gitlab-Token", WEBHOOK_SECRET.to_owned())]).ok(), "repo detail")
    });
    assert_eq!(
        Vec::from_iter(replies)[..4],
        [
            "gitlab-org/gitlab-test the repository is not on the allowlist",
            "null it is not on a merge request",
            "gitlabhq/gitlab-test the repository is not on the allowlist",
            "null this event is not used",
        ]
    );

    let secret = format!("whsec_{}", STANDARD.encode("signing key"));
    project.patch(CONNECTION, json!({ "webhook_secret": secret }));
    let signed = |age: i64, body: &[u8]| {
        let at = (now().timestamp() - age).to_string();
        let tag = STANDARD.encode(
            hex::decode(hmac_sha256("signing key", format!("id.{at}.{{}}").as_bytes())).unwrap(),
        );
        let headers = [
            ("webhook-id", "id".to_owned()),
            ("webhook-timestamp", at),
            ("webhook-signature", format!("v1,AAAA v1,{tag}")),
        ];
        post(body, &headers).status
    };
    assert_eq!([signed(0, b"{}"), signed(600, b"{}"), signed(0, b"[]")], [202, 401, 401]);
}

#[test]
fn ruffs_code_quality_report_is_read_and_written_back_without_what_is_settled() {
    if !has_programs(&["ruff"]) {
        return;
    }
    let tree = WorkTree::new();
    tree.commit("app.py", "eval(one)\nexec(two)\n");
    let mut ruff = std::process::Command::new("ruff");
    ruff.args("check --isolated --no-cache -e --select S --output-format gitlab".split(' '));
    let result = tree.submit(
        &Ran::of(ruff.current_dir(&tree.folder).env_remove("CI_PROJECT_DIR")).json(),
        "--tool ruff",
    );
    assert_eq!(
        each(list(&result["findings"]), "severity path line"),
        ["MEDIUM app.py 1", "MEDIUM app.py 2"]
    );
    tree.decide(&result["findings"][0], "false_positive");
    let report =
        Ran::of(&mut tree.cli(&tree.folder, &["export", "code-quality", text(&result["run_id"])]))
            .json();
    let open = &result["findings"][1];
    let expected = json!([{
        "description": open["message"], "check_name": open["rule_id"], "fingerprint": open["id"], "severity": "major",
        "location": { "path": "app.py", "lines": { "begin": 2 } },
    }]);
    assert_eq!(report, expected);
}

#[test]
fn a_code_quality_report_may_name_no_check_and_a_clean_one_is_still_a_scanners() {
    let tree = WorkTree::new();
    tree.commit("app.js", "let = ;\n");
    let unnamed = json!({ "description": "Parsing error", "location": { "path": "app.js", "lines": { "begin": 1 } } });
    for violation in [with(unnamed.clone(), json!({ "check_name": "" })), unnamed] {
        let result = tree.submit(&json!([violation]), "--tool eslint");
        assert_eq!(each(list(&result["findings"]), "path message"), ["app.js Parsing error"]);
    }
    tree.submit(&json!([]), "--tool eslint --pr 1");
    assert_eq!(each(&tree.items("/runs"), "kind"), ["scanner"; 3]);
}

#[test]
fn a_sast_report_names_its_tool_and_says_if_it_failed() {
    let server = Server::start(Database::sqlite());
    let report = |status: &str| {
        let identifiers = [
            json!({ "type": "semgrep_id", "name": "B608", "value": "bandit.B608" }),
            json!({ "value": "89" }),
        ];
        let found = json!({
            "id": "1", "name": "SQL injection", "severity": "Critical", "identifiers": identifiers,
            "location": { "file": "db.py", "start_line": 7 },
        });
        let scan = json!({ "scanner": { "name": "Semgrep", "version": "1.2" }, "type": "sast", "status": status });
        // Its `version` comes first, as SARIF's does.
        format!(r#"{{"version": "15.2.1", "vulnerabilities": [{found}], "scan": {scan}}}"#)
    };
    let submit = |status| {
        let path = format!(
            "/runs/{}/findings",
            text(&server.start_run(json!({ "branch": "main" }))["id"])
        );
        Reply::to(server.request("PUT", &path).body(report(status))).ok()
    };
    let found = each(list(&submit("success")["findings"]), "rule_id severity lens path line");
    assert_eq!(found, ["bandit.B608 CRITICAL security db.py 7"]);
    assert_eq!(submit("failure")["gate"], "incomplete");
}
