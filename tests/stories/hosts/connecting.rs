//! Connections: what they lack, how they fail, and several side by side.

use feedback_tests::hosts::*;
use feedback_tests::*;
use serde_json::json;

use super::*;

on_every_host!(a_connection_names_what_it_lacks_and_keeps_its_failures);

fn a_connection_names_what_it_lacks_and_keeps_its_failures(mut project: Project) {
    let number = project.open("eval(text)\n");
    let weak = with(
        project.connection(project.host.token(false)),
        json!({ "webhook_secret": WEBHOOK_SECRET }),
    );
    let check = project.put(CONNECTION, weak)["check"].clone();
    let lost = each(list(&check["missing"]), "until_then").join("; ");
    assert!(
        ["write access", "no report", "commit status"].iter().all(|part| lost.contains(part)),
        "{check}"
    );

    project.review(
        json!({ "repo": project.host.repo(), "pr_number": number, "head_sha": project.head() }),
        findings("sql", 0),
    );
    project.host.say(number, WRITER, "@feedback missed: a race");
    project.post("/orgs/default/poll", Value::Null);
    assert_eq!(project.anonymous().send("POST", "/webhooks/main/default", json!({})).status, 401);
    eventually("each failure is kept", || {
        (list(&project.get("/orgs/default/connections")["items"][0]["failures"]).len() == 3)
            .then_some(())
    });
    assert!(Session::of(&project).get("/ui/github").text.contains("whether maintainer may write"));
    assert!(project.items("/feedback").is_empty(), "a doubt is not stored as no access");

    let mended = project.patch(CONNECTION, json!({ "token": project.host.token(true) }));
    assert_eq!(fields(&mended, "has_webhook_secret has_token failures"), "true true []");
    project.poll();
    assert_eq!(each(&project.items("/feedback"), "verdict trusted"), ["missed true"]);
    project.await_status(&project.head(), "success");
}

#[test]
fn two_hosts_with_the_same_path_and_ids_stay_apart() {
    let mut hosts = [(); 2].map(|()| HostedFake::start().unwrap());
    let options =
        [hosts[0].option(), hosts[1].option().replacen("github", "github-eu", 1)].join(",");
    let tree = WorkTree::with(Server::start_with(Database::sqlite(), &["--code-host", &options]));
    let connect = |name: &str, more: Value| {
        let fields = json!({
            "repos": ["acme/*"], "token": feedback_tests::github::TOKEN, "webhook_secret": WEBHOOK_SECRET
        });
        tree.send("PUT", &format!("/orgs/default/connections/{name}"), with(fields, more))
    };
    for wrong in ["acme", "acme/*, other/*"] {
        assert_eq!(connect("github", json!({ "repos": [wrong] })).json()["field"], "repos");
    }
    connect("github", json!({ "token": "wrong" })).ok();
    assert!(
        Ran::of(&mut tree.cli(&tree.folder, &["doctor"])).ok().contains("github: add a credential")
    );
    connect("github", json!({})).ok();
    assert_eq!(connect("github-eu", json!({})).json()["field"], "repos");
    assert_eq!(
        connect("other", json!({ "host": "gitea", "prefix": "x.example" })).json()["field"],
        "host"
    );
    assert_eq!(connect("github-eu", json!({ "prefix": "acme" })).json()["field"], "prefix");
    connect("github-eu", json!({ "prefix": "eu.example" })).ok();

    tree.commit("README", "");
    tree.git("switch -qc change");
    let head = tree.commit("app.py", "eval(text)\n");
    for (host, (name, repo)) in
        hosts.iter_mut().zip([("github", "acme/api"), ("github-eu", "eu.example/acme/api")])
    {
        host.send_webhooks(&tree, &format!("/webhooks/{name}/default"));
        let run = json!({ "repo": repo, "pr_number": host.open(&tree.folder), "head_sha": head });
        tree.review(run, json!({ "findings": [remark(name, "app.py:1", "Input is evaluated")] }));
        tree.settle();
        host.reply(1, WRITER, &host.inline_comments(1)[0], "@feedback wrong");
        tree.settle();
    }
    let mut records = each(&tree.items("/feedback"), "repo rule_id");
    records.sort();
    assert_eq!(records, ["acme/api github", "eu.example/acme/api github-eu"]);
    assert!(hosts.iter().all(|host| host.conversation(1).len() == 1));
}
