//! What people and other bots do on a pull request, delivered or polled.

use feedback_tests::hosts::*;
use feedback_tests::*;
use serde_json::json;

use super::*;

on_every_host!(
    a_delivered_edit_supersedes_and_a_deletion_retracts,
    polling_finds_replies_thumbs_and_resolved_threads,
    a_polled_edit_is_trusted_only_if_its_editor_is_known,
    polling_follows_a_rename,
    an_edited_reply_keeps_its_finding_after_the_threads_first_comment_is_deleted,
    a_watched_bots_past_is_imported,
);

fn a_delivered_edit_supersedes_and_a_deletion_retracts(mut project: Project) {
    project.connect();
    let number = project.open("eval(text)\n");
    project.scan(number);
    let comment = project.host.say(number, WRITER, "@feedback wrong");
    project.await_records(1);
    project.host.edit(number, COLLEAGUE, &comment, "@feedback confirm");
    let mut records = each(&project.await_records(2), "verdict trusted revoked");
    records.sort();
    assert_eq!(records, ["confirmed true false", "rejected true true"]);
    let next_second = now() + chrono::Duration::seconds(1);
    eventually("a second passes", || (now() > next_second).then_some(()));
    project.host.edit(number, WRITER, &comment, "@feedback wrong");
    eventually("the first text counts again", || {
        (project.items("/findings")[0]["status"] == "false_positive").then_some(())
    });
    project.host.delete(number, COLLEAGUE, &comment);
    // GitLab delivers no deletion.
    if project.host.option().starts_with("gitlab") {
        project.poll();
    }
    eventually("it is open again", || {
        (project.items("/findings")[0]["status"] == "open").then_some(())
    });
}

fn polling_finds_replies_thumbs_and_resolved_threads(mut project: Project) {
    project.connect_without_webhook();
    let number = project.open("eval(one)\neval(two)\neval(three)\n");
    let findings = project.scan(number)["findings"].clone();
    let inline = project.host.inline_comments(number);
    let comment_on = |at: usize| {
        inline.iter().find(|one| text(&one["body"]).contains(text(&findings[at]["ref"]))).unwrap()
    };
    project.host.reply(number, WRITER, comment_on(0), "@feedback wrong");
    project.host.react(WRITER, comment_on(1), "-1");
    project.host.resolve(WRITER, comment_on(2));
    let signals = || {
        project.poll();
        [0, 1, 2].map(|at| {
            each(
                &project.items(&format!("/findings/{}/signals", text(&findings[at]["id"]))),
                "kind",
            )
        })
    };
    let first = signals();
    assert!(first[0].contains(&"dismissed".to_owned()), "{first:?}");
    assert_eq!(first[1..], [["thumbs_down"], ["thread_resolved"]]);
    assert_eq!(signals(), first);
}

fn a_polled_edit_is_trusted_only_if_its_editor_is_known(mut project: Project) {
    project.connect_without_webhook();
    let number = project.open("eval(text)\n");
    project.scan(number);
    let comment = project.host.say(number, WRITER, "I will look.");
    project.poll();
    project.host.edit(number, COLLEAGUE, &comment, "@feedback wrong");
    project.poll();
    // Gitea does not say who edited.
    let expected =
        if project.host.option().starts_with("gitea") { "unknown_editor" } else { "null" };
    assert_eq!(each(&project.items("/feedback?verdict=rejected"), "untrusted_reason"), [expected]);
}

fn polling_follows_a_rename(mut project: Project) {
    project.connect_without_webhook();
    project.patch(CONNECTION, json!({ "repos": [project.host.repo()] }));
    let number = project.open("eval(text)\n");
    let finding = project.scan(number)["findings"][0].clone();
    project.poll();
    let old_name = project.host.repo();
    project.host.rename("core");
    project.tree.decide(&finding, "false_positive");
    eventually("the old name still publishes", || {
        project.report(number).contains("settled").then_some(())
    });
    project.host.say(number, WRITER, "@feedback reopen");
    project.poll();
    assert_eq!(
        each(&project.items("/findings"), "repo status"),
        [format!("{} open", project.host.repo())]
    );
    let run = project.start_run(json!({ "repo": old_name, "pr_number": number }));
    assert_eq!(run["repo"], project.host.repo(), "a clone still has the old name");
}

fn an_edited_reply_keeps_its_finding_after_the_threads_first_comment_is_deleted(
    mut project: Project,
) {
    project.connect();
    let number = project.open("eval(one)\neval(two)\n");
    project.scan(number);
    let root = project.host.inline_comments(number).remove(0);
    project.host.reply(number, WRITER, &root, "@feedback wrong: a constnt");
    let first = project.await_records(1).remove(0);
    let reply = project
        .host
        .inline_comments(number)
        .into_iter()
        .find(|one| text(&one["body"]).contains("constnt"));
    project.host.delete(number, COLLEAGUE, &root);
    project.host.edit(number, WRITER, &reply.unwrap(), "@feedback wrong: a constant");
    let about = |record: &Value| fields(record, "finding_id verdict trusted");
    assert!(project.await_records(2).iter().all(|record| about(record) == about(&first)));
}

fn a_watched_bots_past_is_imported(mut project: Project) {
    let number = project.open("eval(one)\nkeep()\nkeep()\nkeep()\nkeep()\nkeep()\neval(two)\n");
    project.host.say_inline(number, BOT, "app.py", 1, "**High severity**\n\nInput is evaluated.");
    project.host.say_inline(number, BOT, "app.py", 7, "This name is too short.");
    let mut inline = project.host.inline_comments(number);
    inline.retain(|comment| text(&comment["body"]).contains("short"));
    project.host.reply(number, WRITER, &inline[0], "@feedback wrong");
    project.tree.commit("app.py", "int(one)\nkeep()\nkeep()\nkeep()\nkeep()\nkeep()\neval(two)\n");
    project.host.push(&project.tree.folder);
    project.host.merge(number);

    let import = |may_write| {
        let arguments = [
            "pull-requests",
            "--code-host",
            &project.host.option(),
            "--repo",
            &project.host.repo(),
            "--bot",
            BOT,
        ];
        Ran::of(
            project
                .database
                .command("feedback-backfill", &arguments)
                .env("CODE_HOST_TOKEN", project.host.token(may_write)),
        )
    };
    let in_doubt = import(false);
    assert!(
        in_doubt.code == 1 && in_doubt.stderr.contains("whether maintainer may write"),
        "{in_doubt:?}"
    );
    assert_eq!((project.items("/findings").len(), project.items("/feedback").len()), (2, 0));
    assert!(import(true).ok().contains("helper: 50% addressed, of 2 decided"));
    // The host can still be updating the pull request after its merge.
    eventually("nothing is read twice", || {
        import(true).ok().starts_with("0 imported, 1 duplicates").then_some(())
    });
    assert_eq!(project.items("/feedback").len(), 1);
}
