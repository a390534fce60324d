use feedback_tests::github::{timestamp, user};
use feedback_tests::*;
use proptest::prelude::*;
use serde_json::json;

use crate::team::*;
use crate::*;

on_both_databases!(
    decisions_by_people_and_agents,
    reruns_show_a_fix_only_when_they_can,
    commits_replies_and_threads,
    merging_and_closing,
    changes_of_state_within_one_second,
    polled_reactions_and_threads,
    slack_reactions,
    rates_priors_and_plans,
    no_signal_changes_health_or_a_snapshot,
);

fn outcome(client: &Client, finding: &Value) -> String {
    fields(
        &client.get(&format!("/outcomes?finding_id={}", text(&finding["id"])))["items"][0],
        "outcome basis confidence observed_sha",
    )
}

fn signal(client: &Client, finding: &Value, body: Value) {
    client.post(&format!("/findings/{}/signals", text(&finding["id"])), body);
}

const UNKNOWN: &str = "unknown undecided null null";

/// Tells the server of the pull request as the fake now has it.
fn announce(team: &Team, action: &str) {
    team.deliver(&team.event("pull_request", 1, action, &user("author"), json!({})));
}

fn push(team: &Team, from: &str, to: &str, status: &str, files: Value) {
    team.github
        .state()
        .comparisons
        .insert(format!("{from}...{to}"), json!({ "status": status, "files": files }));
    team.github.state().push(1, to, &[]);
}

fn edit(n: u32, line: Option<u32>) -> Value {
    let mut file = json!({ "filename": format!("src/{n}.py"), "status": "modified" });
    line.inspect(|line| file["patch"] = json!(format!("@@ -{line} +{line} @@\n-old\n+new")));
    file
}

fn decisions_by_people_and_agents(database: Database) {
    let team = Team::new(database);
    let found = team.reviewed(1, "a1", findings("sql", 1))["findings"][0].clone();
    assert_eq!(outcome(&team, &found), UNKNOWN);
    push(&team, "a1", "b2", "ahead", json!([]));
    announce(&team, "synchronize");

    triage(&team, &found, json!({ "status": "suppressed", "reason_code": "accepted_risk" }));
    assert_eq!(
        outcome(&team, &found),
        "dismissed accepted_risk 1.0 b2",
        "the head that was observed, not the run's"
    );
    let command = team.says(1, "maintainer", "@feedback not-applicable");
    assert_eq!(outcome(&team, &found), "dismissed not_applicable_here 1.0 b2");
    team.deliver(&deleted(&command));
    assert_eq!(outcome(&team, &found), UNKNOWN);

    let agent = team.as_role("analyzer", "agent");
    signal(&agent, &found, json!({ "kind": "thread_resolved" }));
    assert_eq!(outcome(&team, &found), "acknowledged thread_resolved 0.5 b2");
    signal(&agent, &found, json!({ "kind": "fixed", "observed_sha": "c3" }));
    assert_eq!(outcome(&team, &found), "fixed marked_fixed 1.0 c3");
    assert_eq!(fields(&team.items("/findings")[0], "status thread_resolved"), "open true");
    team.reviewed(1, "d4", findings("sql", 1));
    assert!(outcome(&team, &found).starts_with("acknowledged"), "a later run raised it again");
    team.database.assert_verifies();
}

fn reruns_show_a_fix_only_when_they_can(database: Database) {
    let team = Team::new(database);
    let first = team.reviewed(1, "a1", findings("sql", 5));
    let outcomes = || {
        list(&first["findings"]).iter().map(|finding| outcome(&team, finding)).collect::<Vec<_>>()
    };
    triage(&team, &first["findings"][2], json!({ "status": "false_positive" }));
    push(&team, "a1", "b2", "ahead", json!([edit(0, Some(10)), edit(1, Some(11))]));
    let second = team.reviewed(1, "b2", json!({ "findings": [finding("sql", 4)] }));
    assert_eq!(
        outcomes(),
        [
            "fixed resolved_near_change 0.95 b2",
            UNKNOWN,
            "dismissed false_positive 1.0 null",
            UNKNOWN,
            UNKNOWN
        ]
    );
    assert_eq!(each(list(&second["limitations"]), "code"), ["disappeared_after_negative_feedback"]);
    assert!(text(&second["report"]).contains("no proof of a fix"));

    push(&team, "b2", "c3", "diverged", json!([edit(4, Some(10))]));
    team.reviewed(1, "c3", findings("sql", 0));
    push(&team, "c3", "d4", "ahead", json!([edit(3, Some(10))]));
    team.reviewed(1, "d4", json!({ "findings": [finding("sql", 0)], "complete": false }));
    assert_eq!(
        [0, 3, 4].map(|n| outcomes()[n].clone()),
        [UNKNOWN; 3],
        "raised again, missing from a partial run, hidden by a force-push"
    );
}

fn commits_replies_and_threads(database: Database) {
    let team = Team::new(database);
    let result = team.reviewed(1, "a1", findings("sql", 5));
    let roots = team.posted(1, "pulls", "finding");
    let of = |n: usize| outcome(&team, &result["findings"][n]);
    let thread = |n: usize, login, action| {
        team.deliver(&team.event(
            "pull_request_review_thread",
            1,
            action,
            &user(login),
            json!({ "thread": { "comments": [roots[n]] }, "updated_at": now() }),
        ));
    };
    thread(1, "author", "resolved");
    assert_eq!(of(1), UNKNOWN, "the author has no write access");
    thread(1, "maintainer", "resolved");
    assert_eq!(of(1), "acknowledged thread_resolved 0.5 a1", "with no new commit it is not fixed");

    team.replies(1, "outsider", &roots[3], "False positive.");
    assert_eq!(of(3), UNKNOWN);
    let reply = team.replies(1, "maintainer", &roots[3], "Won't fix, it is generated.");
    team.replies(1, "maintainer", &roots[4], "Good catch!");
    assert_eq!(
        [of(3), of(4)],
        ["dismissed dismissive_reply 0.7 a1", "acknowledged agreeing_reply 0.5 a1"]
    );
    assert_eq!(fields(&team.health("sql"), "confirmed rejected"), "0 0");
    team.deliver(&deleted(&reply));

    push(
        &team,
        "a1",
        "b2",
        "ahead",
        json!([edit(0, Some(10)), edit(1, None), edit(2, None), edit(3, Some(11))]),
    );
    announce(&team, "synchronize");
    assert_eq!(
        [0, 1, 2, 3].map(of),
        [
            "fixed changed_nearby 0.6 b2",
            "fixed file_changed_and_thread_resolved 0.6 b2",
            UNKNOWN,
            UNKNOWN
        ]
    );
    thread(1, "author", "unresolved");
    assert_eq!(of(1), UNKNOWN);
    team.reviewed(1, "b2", findings("sql", 5));
    assert_eq!(of(0), UNKNOWN);
}

fn merging_and_closing(database: Database) {
    let team = Team::without_credential(database);
    team.reviewed(1, "a1", findings("sql", 3));
    let result = team.reviewed(1, "a1", findings("sql", 2));
    team.deliver(&team.write(1, "maintainer", json!({ "body": "Why?", "path": "src/1.py" })));
    let outcomes = || {
        [&result["findings"][0], &result["findings"][1], &result["absent"][0]]
            .map(|finding| outcome(&team, finding))
    };
    let set = |action, closed: Value, merged: Value, seconds: i64| {
        let mut state = team.github.state();
        let fields = &mut state.pulls.get_mut(&1).unwrap().fields;
        fields["closed_at"] = closed;
        fields["merged_at"] = merged;
        fields["updated_at"] = json!(timestamp(-seconds));
        drop(state);
        announce(&team, action);
    };
    set("closed", json!(timestamp(0)), Value::Null, 0);
    assert_eq!(outcomes(), ["ignored closed_unanswered 0.5 a1", UNKNOWN, UNKNOWN]);
    set("reopened", Value::Null, Value::Null, 1);
    assert_eq!(outcomes()[0], UNKNOWN);
    set("closed", json!(timestamp(-5)), json!(timestamp(-5)), 5);
    assert_eq!(outcomes()[0], "ignored closed_unanswered 0.5 a1");
}

/// Hosts give times to the second, and deliver in any order.
fn changes_of_state_within_one_second(database: Database) {
    let team = Team::without_credential(database);
    let finding = &team.reviewed(1, "a1", findings("sql", 1))["findings"][0];
    let second = json!(timestamp(0));
    let after = |action, is_closed: bool, is_merged: bool| {
        let mut state = team.github.state();
        let fields = &mut state.pulls.get_mut(&1).unwrap().fields;
        fields["closed_at"] = json!(is_closed.then_some(&second));
        fields["merged_at"] = json!(is_merged.then_some(&second));
        fields["updated_at"] = second.clone();
        drop(state);
        announce(&team, action);
        outcome(&team, finding)
    };
    let ignored = "ignored closed_unanswered 0.5 a1";
    assert_eq!(after("closed", true, false), ignored);
    assert_eq!(after("reopened", false, false), UNKNOWN);
    assert_eq!(after("closed", true, true), ignored);
    assert_eq!(after("synchronize", false, false), ignored, "a merge is final");
}

fn polled_reactions_and_threads(database: Database) {
    let team = Team::new(database);
    let result = team.reviewed(1, "a1", findings("sql", 3));
    let roots = team.posted(1, "pulls", "finding");
    let of = |n: usize| outcome(&team, &result["findings"][n]);
    let report = team.posted(1, "issues", "report").remove(0);
    for (comment, login, content) in [
        (&roots[0], "maintainer", "-1"),
        (&roots[1], "outsider", "-1"),
        (&roots[1], "other[bot]", "+1"),
        (&report, "maintainer", "+1"),
    ] {
        team.github.state().react(comment, login, content);
    }
    team.github.state().resolved.insert(roots[2]["id"].as_u64().unwrap(), "maintainer".to_owned());
    team.poll();
    team.poll();
    assert_eq!(
        [0, 1, 2].map(of),
        ["dismissed thumbs_down 0.7 a1", UNKNOWN, "acknowledged thread_resolved 0.5 a1"]
    );
    assert_eq!(
        each(
            &team.items(&format!("/findings/{}/signals", text(&result["findings"][1]["id"]))),
            "kind voice actor"
        ),
        ["thumbs_down outsider outsider"]
    );
    assert_eq!(
        fields(&team.get(&format!("/runs/{}/reactions", text(&result["run_id"]))), "up down"),
        "1 0"
    );

    team.github.state().reactions.clear();
    team.github.state().resolved.clear();
    team.github.state().react(&roots[1], "maintainer", "+1");
    team.poll();
    assert_eq!([0, 1, 2].map(of), [UNKNOWN, "acknowledged thumbs_up 0.5 a1", UNKNOWN]);
}

fn slack_reactions(database: Database) {
    let team = Team::without_credential(database);
    team.put("/orgs/default/slack", json!({ "signing_secret": "signing", "users": ["U1"] }));
    let result = team.reviewed(1, "a1", findings("sql", 1));
    announce(&team, "opened");
    let found = &result["findings"][0];
    let run = text(&result["run_id"]);
    team.post(
        &format!("/findings/{}/slack-messages", text(&found["id"])),
        json!({ "channel": "C1", "ts": "1.10" }),
    );
    team.post(&format!("/runs/{run}/slack-messages"), json!({ "channel": "C1", "ts": "1.20" }));
    let send = |body: Value, age: i64| {
        let body = body.to_string();
        let sent = now().timestamp() - age;
        let request = team
            .anonymous()
            .request("POST", "/webhooks/slack/default")
            .header("X-Slack-Request-Timestamp", sent);
        Reply::to(
            request
                .header(
                    "X-Slack-Signature",
                    format!(
                        "v0={}",
                        hmac_sha256("signing", format!("v0:{sent}:{body}").as_bytes())
                    ),
                )
                .body(body),
        )
    };
    let react = |kind: &str, user: &str, reaction: &str, ts: &str, step: u32| {
        let event = json!({
            "type": kind, "user": user, "reaction": reaction, "item": { "channel": "C1", "ts": ts },
            "event_ts": format!("{}.00000{step}", days_ago(0).timestamp())
        });
        send(json!({ "type": "event_callback", "event": event }), 0).ok();
        outcome(&team, found)
    };
    assert_eq!(
        send(json!({ "type": "url_verification", "challenge": "echo" }), 0).ok()["challenge"],
        "echo"
    );
    assert_eq!(send(json!({}), 400).status, 401);
    assert_eq!(react("reaction_added", "U2", "-1", "1.10", 1), UNKNOWN);
    assert_eq!(react("reaction_added", "U1", "+1", "1.20", 2), UNKNOWN);
    assert_eq!(team.get(&format!("/runs/{run}/reactions"))["up"], 1);
    assert_eq!(
        react("reaction_added", "U1", "-1::skin-tone-3", "1.10", 3),
        "dismissed thumbs_down 0.7 a1"
    );
    assert_eq!(react("reaction_removed", "U1", "-1", "1.10", 4), UNKNOWN);
    assert_eq!(react("reaction_added", "U1", "-1::skin-tone-3", "1.10", 3), UNKNOWN, "a retry");
}

#[test]
fn slacks_published_signature_is_accepted() {
    let Some(folder) = corpus("slack") else { return };
    let vector: Value =
        serde_json::from_slice(&std::fs::read(folder.join("signature-vector.json")).unwrap())
            .unwrap();
    let [secret, sent, body, signature] =
        ["signing_secret", "timestamp", "body", "signature"].map(|name| text(&vector[name]));
    assert!(feedback_slack::is_signed(
        secret,
        sent,
        body.as_bytes(),
        signature,
        chrono::DateTime::from_timestamp(sent.parse().unwrap(), 0).unwrap()
    ));
}

fn rates_priors_and_plans(database: Database) {
    let server = Server::start(database);
    let agent = server.as_role("analyzer", "agent");
    // Each letter is a finding: fixed, dismissed, accepted as a risk, dismissed by the agent, or unknown.
    for (lens, fates) in [("noisy", "dddddu"), ("a-fifth", "fdddd"), ("four", "ddddrau")] {
        let mut submission = findings(lens, fates.len() as u32);
        submission["findings"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|finding| finding["lens"] = json!(lens));
        for (found, fate) in list(&server.review(json!({ "tool": lens }), submission)["findings"])
            .iter()
            .zip(fates.chars())
        {
            match fate {
                'f' => signal(&agent, found, json!({ "kind": "fixed" })),
                'a' => signal(&agent, found, json!({ "kind": "dismissed" })),
                'd' => drop(triage(&server, found, json!({ "status": "false_positive" }))),
                'r' => drop(triage(
                    &server,
                    found,
                    json!({ "status": "suppressed", "reason_code": "accepted_risk" }),
                )),
                _ => {}
            }
        }
    }
    for by in ["lens", "rule", "tool"] {
        assert_eq!(
            each(&server.items(&format!("/addressed-rate?by={by}")), "key total addressed_rate"),
            ["a-fifth 5 0.2", "four 7 0.0", "noisy 6 0.0"]
        );
    }
    for (by, key) in [
        ("repo", "acme/api".to_owned()),
        ("severity", "HIGH".to_owned()),
        ("week", now().format("%G-W%V").to_string()),
    ] {
        assert_eq!(
            each(
                &server.items(&format!("/addressed-rate?by={by}&repo=acme/api")),
                "key addressed_rate"
            ),
            [format!("{key} 0.0625")]
        );
    }
    assert_eq!(
        each(&server.items("/priors?repo=acme/api"), "lens samples suppress"),
        ["a-fifth 5 false", "four 4 false", "noisy 5 true"]
    );

    let hypotheses =
        [("low", "noisy", "LOW"), ("grave", "noisy", "CRITICAL"), ("other", "four", "LOW")]
            .map(|(id, lens, severity)| json!({ "id": id, "lens": lens, "severity": severity }));
    let plan = || {
        agent.post(
            "/plans",
            json!({
                "repo": "acme/api", "hypotheses": hypotheses,
                "baseline": [{ "id": "base", "lens": "noisy", "severity": "LOW" }]
            }),
        )
    };
    let briefing = || fields(&server.start_run(json!({}))["briefing"], "text");
    assert!(
        list(&plan()["dropped"]).is_empty() && !briefing().contains("SUPPRESS"),
        "priors are off by default"
    );
    server.patch("/settings", json!({ "priors": { "enabled": true } }));
    assert_eq!(
        [&plan()["checks"], &plan()["dropped"]].map(|part| each(list(part), "id").join(" ")),
        ["grave other base", "low"]
    );
    assert!(briefing().contains("SUPPRESS lens \"noisy\""));

    server.database.sql("UPDATE outcomes SET basis = 'damaged'").unwrap();
    assert_eq!(list(&plan()["checks"]).len(), 4);
    assert_eq!(
        [plan(), server.start_run(json!({}))].map(|reply| fields(&reply["limitations"][0], "code")),
        ["hypothesis_priors_failed"; 2]
    );
}

fn no_signal_changes_health_or_a_snapshot(database: Database) {
    let server = Server::start(database);
    let result = server.review(json!({ "pr_number": 1 }), findings("sql", 6));
    list(&result["findings"])[1..].iter().for_each(|found| {
        drop(triage(&server, found, json!({ "status": "false_positive", "note": "no" })))
    });
    let stated = || {
        (
            server.get("/rule-health"),
            server.get("/calibration")["snapshot_id"].clone(),
            each(&server.items("/findings"), "status"),
        )
    };
    let before = stated();
    let kinds = vec![
        "fixed",
        "dismissed",
        "confirmed",
        "reopened",
        "thread_resolved",
        "thumbs_up",
        "thumbs_down",
        "reaction_removed",
        "reply",
        "merged",
    ];
    let check = |(kind, n): (&str, usize)| {
        signal(&server, &result["findings"][n], json!({ "kind": kind, "text": "false positive" }));
        prop_assert_eq!(stated(), before.clone());
        Ok(())
    };
    seeded(40).run(&(proptest::sample::select(kinds), 0..6usize), check).unwrap();
    assert!(before.1.is_string());
    server.database.assert_verifies();
}
