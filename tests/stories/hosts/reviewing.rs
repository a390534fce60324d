//! A pull request from its first report to its merge.

use feedback_tests::hosts::*;
use feedback_tests::*;
use serde_json::json;

use super::*;

on_every_host!(
    a_pull_request_goes_from_a_real_scan_to_its_outcomes,
    whatever_changes_a_findings_standing_is_published,
    redaction_reaches_a_report_on_an_old_head_of_a_closed_pull_request,
    changes_and_files_come_from_the_host,
    a_ci_job_posts_with_its_own_token,
);

const SOURCE: &str = "def run(text, code, name):\n    eval(text)\n    exec(code)\n    eval(name)\n";

fn a_pull_request_goes_from_a_real_scan_to_its_outcomes(mut project: Project) {
    if !has_programs(&["ruff"]) {
        return;
    }
    project.connect();
    project.tree.require_review("S102");
    let scan = |project: &Project, number: u64| {
        let mut ruff = std::process::Command::new("ruff");
        ruff.args(
            "check --isolated --no-cache -e --select S --output-format sarif -o ../ruff.sarif"
                .split(' '),
        );
        Ran::of(ruff.current_dir(&project.tree.folder)).ok();
        let arguments = [
            "submit",
            "../ruff.sarif",
            "--repo",
            &project.host.repo(),
            "--pr",
            &number.to_string(),
        ];
        Ran::of(&mut project.cli(&project.tree.folder, &arguments)).ok();
        project.settle();
    };
    let number = project.open(SOURCE);
    scan(&project, number);
    project.await_status(&project.head(), "pending");
    let inline = project.host.inline_comments(number);
    assert!(inline.len() == 3 && project.report(number).contains("app.py:3"), "{inline:?}");

    let held = inline.iter().find(|comment| text(&comment["body"]).contains("S102")).unwrap();
    project.host.reply(number, OUTSIDER, held, "@feedback wrong: trust me");
    assert_eq!(each(&project.await_records(1), "rule_id trusted"), ["S102 false"]);
    project.settle();
    assert_eq!(project.host.status(&project.head()).unwrap(), "pending");
    project.host.reply(number, WRITER, held, "@feedback wrong: the code is our own");
    project.await_status(&project.head(), "success");
    project.settle();
    assert!(project.report(number).contains("the code is our own"));
    let all = [project.host.conversation(number), project.host.inline_comments(number)].concat();
    assert_eq!(
        all.iter().filter(|one| text(&one["body"]).starts_with("<!-- feedback-answer")).count(),
        1
    );

    project.amend(&SOURCE.replace("eval(text)", "int(text)"));
    scan(&project, number);
    project.await_status(&project.head(), "success");
    project.host.merge(number);
    let expected = ["S102 dismissed", "S307 fixed", "S307 ignored"];
    eventually("the outcomes", || {
        let mut outcomes = each(&project.items("/outcomes"), "rule_id outcome");
        outcomes.sort();
        (outcomes == expected).then_some(())
    });
    assert_eq!(project.get("/orgs/default/connections")["items"][0]["failures"], json!([]));
}

fn whatever_changes_a_findings_standing_is_published(mut project: Project) {
    project.connect();
    project.tree.require_review("eval");
    let mut heads = Vec::new();
    for branch in ["one", "other"] {
        project.tree.git(&format!("switch -qc {branch} main"));
        project.tree.commit("NOTES", branch);
        let number = project.open("eval(text)\n");
        project.scan(number);
        heads.push(project.head());
    }
    let [finding] = &project.items("/findings")[..] else { panic!("both have one finding") };
    let await_both = |state| heads.iter().for_each(|head| project.await_status(head, state));
    await_both("pending");
    project.tree.decide(finding, "false_positive");
    await_both("success");
    act(&project, "feedback", &project.items("/feedback")[0], "revoke").ok();
    await_both("pending");
    for (enabled, state) in [(false, "success"), (true, "pending")] {
        project.patch("/orgs/default/rules/eval", json!({ "enabled": enabled }));
        await_both(state);
    }
    let expires_at = now() + chrono::Duration::seconds(6);
    triage(
        &project,
        finding,
        json!({ "status": "suppressed", "reason_code": "accepted_risk", "expires_at": expires_at }),
    );
    await_both("success");
    eventually("it expires", || (now() > expires_at).then_some(()));
    project.poll();
    await_both("pending");
}

fn redaction_reaches_a_report_on_an_old_head_of_a_closed_pull_request(mut project: Project) {
    project.connect();
    let number = project.open("eval(text)\n");
    let finding = project.scan(number)["findings"][0].clone();
    triage(
        &project,
        &finding,
        json!({ "status": "false_positive", "note": "the password is hunter2" }),
    );
    eventually("the reason shows", || project.report(number).contains("hunter2").then_some(()));
    project.amend("eval(text)\nmore()\n");
    project.host.merge(number);
    project.poll();
    act(&project, "feedback", &project.items("/feedback")[0], "redact").ok();
    project.settle();
    assert!(project.report(number).contains("eval") && !project.report(number).contains("hunter2"));
}

fn changes_and_files_come_from_the_host(mut project: Project) {
    project.connect();
    let number = project.open("eval(one)\nkeep()\neval(two)\nkeep()\neval(three)\n");
    project.scan(number);
    let resolved =
        |project: &Project| each(list(&project.scan(number)["absent"]), "snippet evolution");
    project.tree.commit("app.py", "import os\nint(one)\nkeep()\neval(two)\nkeep()\neval(three)\n");
    project.host.push(&project.tree.folder);
    assert_eq!(resolved(&project), ["eval(one) resolved"]);
    project.amend("import os\nint(one)\nkeep()\neval(two)\nkeep()\nint(three)\n");
    assert!(resolved(&project).contains(&"eval(three) resolved".to_owned()), "after a force-push");

    let repo = project.host.repo();
    project.post("/memory", json!({ "kind": "file", "repo": repo, "source_path": "GUIDE.md" }));
    let run =
        project.start_run(json!({ "repo": repo, "pr_number": number, "head_sha": project.head() }));
    assert!(text(&run["briefing"]["text"]).contains("Money is in cents."), "{run}");
}

fn a_ci_job_posts_with_its_own_token(mut project: Project) {
    let number = project.open("eval(text)\n");
    let scan = project
        .database
        .file("scan.sarif", lint(&[hit("eval", "app.py:1", "Use of eval")]).to_string());
    for _ in 0..2 {
        let mut job = project.cli(&project.tree.folder, &["submit", &scan, "--post"]);
        job.envs(project.host.job_variables(number, &project.head(), project.database.folder()));
        Ran::of(&mut job).ok();
    }
    assert!(
        project.report(number).contains("app.py:1")
            && project.host.inline_comments(number).len() == 1
    );
    project.await_status(&project.head(), "success");
}
