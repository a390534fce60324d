use std::collections::BTreeSet;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use feedback_tests::github::{FakeGithub, TOKEN, timestamp, user};
use feedback_tests::*;
use serde_json::json;

use crate::team::{SECRET, Team};
use crate::*;

on_both_databases!(
    every_acknowledged_write_survives_kills_once,
    a_kill_leaves_no_run_or_bulk_triage_half_done,
    backfill_and_purge_fail_no_live_write
);

fn verdict(comment: &str) -> Value {
    json!({ "verdict": "rejected", "rule_id": "sql", "severity": "HIGH", "comment": comment })
}

/// Whether it was acknowledged.
fn write(client: &Client, words: &str) -> bool {
    client
        .request("POST", "/feedback")
        .json(&verdict(words))
        .send()
        .is_ok_and(|reply| reply.status().is_success())
}

fn deliver(client: &Client, id: u64, words: &str) -> bool {
    let comment = json!({
        "id": id, "user": user("maintainer"), "author_association": "MEMBER", "body": words,
        "created_at": timestamp(0)
    });
    deliver_comment(client, &comment)
}

fn deliver_comment(client: &Client, comment: &Value) -> bool {
    let issue = json!({ "number": 1, "pull_request": {} });
    let body = json!({
        "action": "created", "repository": { "id": 1, "full_name": "acme/api" }, "issue": issue,
        "comment": comment
    })
    .to_string();
    let request = client
        .request("POST", "/webhooks/github/default")
        .header("X-GitHub-Event", "issue_comment");
    let request = request
        .header("X-Hub-Signature-256", format!("sha256={}", hmac_sha256(SECRET, body.as_bytes())));
    request.body(body).send().is_ok_and(|reply| reply.status().is_success())
}

/// `FEEDBACK_KILLS` says how many.
fn every_acknowledged_write_survives_kills_once(database: Database) {
    let kills: u64 = std::env::var("FEEDBACK_KILLS").map_or(4, |number| number.parse().unwrap());
    Server::start(database.clone())
        .put("/orgs/default/github", json!({ "webhook_secret": SECRET, "repos": ["acme/*"] }));
    let mut acknowledged = Vec::new();
    for round in 0..kills {
        let server = Server::start(database.clone());
        let client = &Client::clone(&server);
        assert!(write(client, &format!("warm {round}")));
        let load = |writer: u64| {
            let ids = (0..).map(|n| (round * 8 + writer) * 1_000_000 + n);
            let send = |id: &u64| {
                if writer < 4 {
                    write(client, &format!("write {id}"))
                } else {
                    deliver(client, *id, &format!("write {id}"))
                }
            };
            ids.take_while(send).map(|id| format!("write {id}")).collect::<Vec<_>>()
        };
        scope(|threads| {
            let writers = Vec::from_iter((0..8).map(|writer| threads.spawn(move || load(writer))));
            sleep(Duration::from_millis(60 + round * 37 % 140));
            drop(server);
            acknowledged.extend(writers.into_iter().flat_map(|writer| writer.join().unwrap()));
        });
    }
    let server = Server::start(database);
    server.settle();
    let stored = each(&server.items("/feedback?limit=200"), "comment");
    let distinct: BTreeSet<&String> = stored.iter().collect();
    assert_eq!(distinct.len(), stored.len(), "a write was doubled");
    assert!(
        !acknowledged.is_empty() && acknowledged.iter().all(|words| distinct.contains(words)),
        "a write was lost"
    );
    println!("{} acknowledged writes, {kills} kills", acknowledged.len());
    server.database.assert_verifies();
}

fn a_kill_leaves_no_run_or_bulk_triage_half_done(database: Database) {
    // For each pull request, how many of its steps were acknowledged.
    let mut acknowledged = Vec::new();
    for round in 0..4 {
        let server = Server::start(database.clone());
        let client = Client::clone(&server);
        let send = |method, path: &str, body: Value| {
            client
                .request(method, path)
                .json(&body)
                .send()
                .ok()?
                .error_for_status()
                .ok()?
                .json::<Value>()
                .ok()
        };
        let mut work = || loop {
            acknowledged.push(0);
            let (number, steps) = (acknowledged.len(), acknowledged.last_mut()?);
            let run = send(
                "POST",
                "/runs",
                json!({ "repo": "acme/api", "pr_number": number, "head_sha": "a1" }),
            )?;
            let result = send(
                "PUT",
                &format!("/runs/{}/findings", text(&run["id"])),
                findings(&format!("rule-{number}"), 8),
            )?;
            *steps = 1;
            let seen = Vec::from_iter(
                list(&result["findings"]).iter().map(|one| json!({ "id": one["id"] })),
            );
            send(
                "POST",
                "/findings/triage",
                json!({ "findings": seen, "triage": { "status": "false_positive" } }),
            )?;
            *steps = 2;
        };
        scope(|threads| {
            threads.spawn(|| -> Option<()> { work() });
            sleep(Duration::from_millis(900 + round * 137));
            drop(server);
        });
    }
    let server = Server::start(database);
    for (number, steps) in (1..).zip(acknowledged) {
        let count = |path: &str| server.items(&format!("{path}rule_id=rule-{number}")).len();
        let stored =
            [count("/findings?"), count("/findings?status=false_positive&"), count("/feedback?")];
        assert!(
            [[0, 0, 0], [8, 0, 0], [8, 8, 8]][steps..].contains(&stored),
            "{number}: {stored:?}"
        );
    }
    server.database.assert_verifies();
}

fn backfill_and_purge_fail_no_live_write(database: Database) {
    let server = Server::start(database);
    let is_done = AtomicBool::new(false);
    let rows =
        (0..10_000).map(|n| format!("{n},{},old,false_positive\n", days_ago(400).to_rfc3339()));
    let file = server
        .database
        .file("old.csv", format!("id,timestamp,rule_id,after\n{}", rows.collect::<String>()));
    let written = scope(|threads| {
        let live = threads.spawn(|| {
            (0..)
                .take_while(|n| *n == 0 || !is_done.load(Ordering::Relaxed))
                .inspect(|_| assert!(write(&server, "live")))
                .count()
        });
        let imported = server.database.run("feedback-backfill", &["--from", &file]);
        server.patch("/settings", json!({ "retention": { "feedback_days": 30 } }));
        let purged = server.send("POST", "/retention/purge", Value::Null);
        is_done.store(true, Ordering::Relaxed);
        assert!(imported.ok().starts_with("10000 imported") && purged.status == 200);
        live.join().unwrap()
    });
    assert_eq!(
        (&server.health("sql")["rejected"], server.health("old")),
        (&json!(written), Value::Null)
    );
    server.database.assert_verifies();
}

#[test]
fn three_servers_share_one_database_and_one_may_die() {
    let Some(database) = Database::new(Backend::Postgres) else { return };
    let github = FakeGithub::start();
    github.state().permissions.insert("maintainer".to_owned(), "write");
    let start = || Server::start_with(database.clone(), &["--github-api-url", &github.api_url]);
    let [first, second, doomed] = scope(|threads| {
        [(); 3].map(|()| threads.spawn(start)).map(|thread| thread.join().unwrap())
    });
    let team = Team { server: first, github };
    team.put(
        "/orgs/default/github",
        json!({ "webhook_secret": SECRET, "repos": ["acme/*"], "token": TOKEN }),
    );
    for (count, (writer, reader)) in
        (1..).zip([(&team.server, &second), (&second, &doomed), (&doomed, &team.server)])
    {
        writer.post("/feedback", verdict("seen at once"));
        assert_eq!(reader.health("sql")["rejected"], count);
    }

    // A session, and its end, hold on every server.
    let (session, elsewhere) = (Session::of(&second), |path| team.request("GET", path));
    let is_signed_in =
        || Reply::to(elsewhere("/ui").header("Cookie", &session.cookie)).status == 200;
    assert!(is_signed_in());
    session.post("/ui/sign-out", &session.csrf(), &[]);
    assert!(!is_signed_in());

    let found = team.reviewed(1, "a1", findings("xss", 12));
    let command = |finding: &Value| {
        team.write(
            1,
            "maintainer",
            json!({ "body": format!("@feedback wrong {}", text(&finding["ref"])) }),
        )
    };
    for (_, payload) in list(&found["findings"]).iter().map(command) {
        assert!(
            [&doomed, &second].iter().all(|server| deliver_comment(server, &payload["comment"]))
        );
    }
    drop(doomed);
    team.settle();
    assert_eq!(second.health("xss")["rejected"], 12);
    assert_eq!(second.items("/feedback?rule_id=xss").len(), 12);
    let posted = team.posted(1, "issues", "");
    let markers: BTreeSet<_> =
        posted.iter().map(|comment| text(&comment["body"]).lines().next()).collect();
    assert_eq!(
        (posted.len(), markers.len()),
        (13, 13),
        "one report, and one answer to each command"
    );
    database.assert_verifies();
}

#[test]
fn a_database_that_goes_away_is_waited_for() {
    let Some(database) = Database::new(Backend::Postgres) else { return };
    let proxy = Proxy::to(database);
    let server = Server::start(proxy.database.clone());
    server.post("/feedback", verdict("before"));
    let session = Session::of(&server);
    proxy.cut();
    for (method, path, body) in [
        ("POST", "/feedback", verdict("during")),
        ("POST", "/runs", json!({ "repo": "acme/api", "head_sha": "a1" })),
        ("GET", "/attention", Value::Null),
        ("GET", "/readyz", Value::Null),
    ] {
        let reply = server.send(method, path, body);
        assert_eq!(
            (reply.status, reply.headers.contains_key("retry-after")),
            (503, true),
            "{path}"
        );
    }
    server.get("/healthz");
    assert_eq!(session.get("/ui").status, 503);
    proxy.mend();
    eventually("it recovers", || write(&server, "after").then_some(()));
    eventually("nobody was signed out", || (session.get("/ui").status == 200).then_some(()));
    assert_eq!(each(&server.items("/feedback"), "comment"), ["after", "before"]);
    server.database.assert_verifies();
}

#[test]
fn a_disk_that_takes_no_more_refuses_writes_and_loses_none() {
    if !has_programs(&["prlimit"]) {
        return;
    }
    let database = Database::sqlite();
    let mut command = Command::new("sh");
    command
        .args(["-c", "trap '' XFSZ; exec \"$0\" --listen 127.0.0.1:0 --log off"])
        .arg(bin_folder().join("feedback-api"));
    let server = Server::spawn(database.clone(), command.current_dir(database.folder()));
    let limit = |bytes: &str| {
        Ran::of(Command::new("prlimit").args([
            "--pid",
            &server.pid().to_string(),
            &format!("--fsize={bytes}:"),
        ]))
        .ok()
    };
    limit("1000000");
    let (written, refusal) = (0..)
        .map(|n| (n, server.send("POST", "/feedback", verdict("words"))))
        .find(|(_, reply)| reply.status != 201)
        .unwrap();
    assert_eq!(refusal.problem(), "503 unavailable");
    assert_eq!(server.health("sql")["rejected"], written);
    limit("unlimited");
    server.post("/feedback", verdict("room again"));
    assert_eq!(server.health("sql")["rejected"], written + 1);
    assert_eq!(database.sql("PRAGMA integrity_check").unwrap(), ["ok"]);
    database.assert_verifies();
}
