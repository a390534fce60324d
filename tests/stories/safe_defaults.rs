//! What holds with no setting changed.

use feedback_tests::github::TOKEN;
use feedback_tests::*;
use serde_json::json;

use crate::team::Team;
use crate::*;

on_both_databases!(
    redaction_reaches_every_copy_of_the_words,
    the_key_is_rotated_under_a_running_server
);

#[test]
fn metrics_need_a_token_or_their_own_address() {
    let address = format!("127.0.0.1:{}", free_port());
    let server = Server::start_with(Database::sqlite(), &["--metrics-listen", &address]);
    let own = Client::new(&format!("http://{address}"), None);
    assert_eq!(server.anonymous().send("GET", "/metrics", Value::Null).status, 401);
    assert!(own.send("GET", "/metrics", Value::Null).text.contains("feedback_database_up 1"));
    assert_eq!(own.send("GET", "/readyz", Value::Null).status, 404);
}

#[test]
fn failed_and_anonymous_requests_are_limited_and_valid_ones_are_not() {
    let server = Server::start(Database::sqlite());
    let guesser = Client::new(&server.url, Some("rfl_guess".to_owned()));
    for (client, path) in [(&guesser, "/me"), (&server.anonymous(), "/ui/sign-%69n")] {
        assert!((0..20_000).any(|_| client.send("GET", path, Value::Null).status == 429), "{path}");
    }
    server.get("/me");
    server.anonymous().get("/healthz");
    let forwarded =
        server.anonymous().request("GET", "/ui/sign-in").header("X-Forwarded-For", "192.0.2.1");
    assert_eq!(Reply::to(forwarded).status, 200);
}

#[test]
fn reading_an_old_database_leaves_its_format() {
    let old = Database::sqlite();
    std::fs::copy(repository().join("fixtures/format-1.db"), old.folder().join("feedback.db"))
        .unwrap();
    let [backup, copy] = [(); 2].map(|()| Database::sqlite());
    old.run("feedback-api", &["backup", backup.folder().join("feedback.db").to_str().unwrap()])
        .ok();
    old.run("feedback-api", &["copy", "--to", &copy.url]).ok();
    old.assert_verifies();
    assert!(old.run("feedback-api", &["verify", "--repair"]).stderr.contains("older format"));
    let count = |table: &str| {
        [&old, &backup, &copy].map(|one| {
            one.sql(&format!("SELECT CAST(COUNT(*) AS TEXT) FROM {table}")).unwrap().remove(0)
        })
    };
    assert_eq!(count("formats"), ["1", "1", "2"]);
    let records = count("feedback");
    assert!(records[0] != "0" && records.iter().all(|one| *one == records[0]));
}

#[test]
fn no_command_makes_a_database_that_nobody_named() {
    let empty = tempfile::tempdir().unwrap();
    for words in ["token create --role admin --name me", "verify", "backup copy.db", "rotate-key"] {
        let ran = Ran::of(program("feedback-api").current_dir(&empty).args(words.split(' ')));
        assert!(ran.code == 1 && ran.stderr.contains("feedback.db"), "{ran:?}");
    }
    assert_eq!(empty.path().read_dir().unwrap().count(), 0);
}

fn the_key_is_rotated_under_a_running_server(database: Database) {
    let team = Team::new(database.clone());
    let key = |name: &str| std::fs::read_to_string(database.folder().join(name)).unwrap();
    let old = key("feedback.key");
    assert!(database.run("feedback-api", &["rotate-key"]).ok().starts_with("1 connection moved"));
    assert!(
        key("feedback.key.old") == old
            && key("feedback.key").len() == old.len()
            && key("feedback.key") != old
    );
    assert_eq!(team.get("/orgs/default/github/check")["login"], "review-account");
    assert!(!database.holds(TOKEN));

    let given = "ab".repeat(32);
    assert_eq!(
        database
            .run("feedback-api", &["rotate-key", "--secret-key", &format!("{given},{old}")])
            .code,
        1
    );
    database
        .run(
            "feedback-api",
            &["rotate-key", "--secret-key", &format!("{given},{}", key("feedback.key"))],
        )
        .ok();
    let server = Server::start_with(
        database,
        &["--secret-key", &given, "--github-api-url", &team.github.api_url],
    );
    assert_eq!(server.get("/orgs/default/github")["has_token"], true);
}

fn redaction_reaches_every_copy_of_the_words(database: Database) {
    let server = Server::start(database);
    let result = server.review(json!({}), findings("sql", 6));
    let notes = ["the password is hunter2", "the key is 0xdeadbeef"];
    for (found, note) in list(&result["findings"]).chunks(3).zip(notes) {
        for (one, status) in found.iter().zip(["false_positive", "false_positive", "needs_review"])
        {
            triage(&server, one, json!({ "status": status, "note": note }));
        }
    }
    say(&server, "rejected", "sql", 1);
    act(&server, "feedback", server.items("/feedback").last().unwrap(), "redact").ok();
    assert_eq!(notes.map(|note| server.database.holds(note)), [false, true]);
    act(
        &server,
        "audit-events",
        &server.items("/audit-events?action=finding.status_update")[0],
        "redact",
    )
    .ok();
    assert!(!server.database.holds(notes[1]) && server.database.holds("reason 0"));
}

#[test]
fn a_limited_token_learns_nothing_of_another_repository() {
    let server = Server::start(Database::sqlite());
    let clusters = json!({ "both": ["acme/api", "acme/secret"] });
    server.patch("/settings", json!({ "memory": { "clusters": clusters } }));
    let at = |folder: &str, n| {
        work_tree::with(
            finding("sql", n),
            json!({ "path": format!("{folder}/{n}.py"), "message": "a secret query" }),
        )
    };
    let all =
        Vec::from_iter((0..12).map(|n| at(if n < 8 { "secret-tests" } else { "secret-app" }, n)));
    let result = server.review(json!({ "repo": "acme/secret" }), json!({ "findings": all }));
    for (n, one) in list(&result["findings"]).iter().enumerate() {
        let status = if n < 8 { "false_positive" } else { "acknowledged" };
        triage(
            &server,
            one,
            json!({ "status": status, "note": format!("remember: secret fact {n}") }),
        );
    }
    act(&server, "rule-proposals", &proposals::refresh(&server)[0], "apply").ok();
    let mut paths = Vec::new();
    for repo in [None, Some("acme/api")] {
        let file = json!({ "kind": "file", "repo": repo, "source_repo": "acme/secret",
                           "source_path": "secret.md", "source_sha": "a".repeat(40) });
        let id = fields(&server.post("/memory", file), "id");
        paths.extend([
            format!("/memory/{id}"),
            format!("/memory/{id}/revisions"),
            format!("/ui/memory/{id}"),
        ]);
    }
    let run = fields(&server.review(json!({}), findings("sql", 1)), "run_id");
    let snapshot = fields(&server.get("/calibration"), "snapshot_id");
    paths.extend([
        format!("/runs/{run}"),
        format!("/runs/{run}/findings"),
        format!("/runs/{run}/publication"),
        format!("/calibration/snapshots/{snapshot}"),
    ]);
    let document = server.get("/openapi.json");
    let plain = document["paths"].as_object().unwrap().keys().filter(|path| !path.contains('{'));
    paths.extend(plain.flat_map(|path| [path.clone(), format!("{path}?repo=acme/api")]));
    paths.extend(["/orgs/default/rules", "/tool-rules?tool=reviewer"].map(String::from));
    let pages = "findings rules proposals?status=applied calibration memory precedents outcomes runs feedback \
                 settings watch spot-checks  pulls start outcomes/findings rules/one?id=sql";
    paths.extend(pages.split(' ').map(|page| format!("/ui/{page}")));

    let limited =
        server.with_token(json!({ "name": "api", "role": "member", "repos": ["acme/api"] }));
    let session = Session::of(&limited);
    let read = |path: &String| {
        if path.starts_with("/ui") {
            session.get(path)
        } else {
            limited.send("GET", path, Value::Null)
        }
    };
    let mut seen = Vec::from_iter(paths.iter().map(|path| (path.as_str(), read(path).text)));
    seen.push(("a briefing", limited.start_run(json!({})).to_string()));
    seen.push(("what-if", limited.post("/what-if", json!({ "settings": {} })).to_string()));
    seen.retain(|(_, shown)| shown.contains("secret"));
    assert!(
        seen.is_empty(),
        "{:#?}",
        Vec::from_iter(seen.iter().map(|(path, shown)| {
            let at = shown.find("secret").unwrap();
            format!("{path}: {}", &shown[at.saturating_sub(80)..(at + 40).min(shown.len())])
        }))
    );
}

#[test]
fn a_token_neither_sees_nor_ends_its_owners_wider_ones() {
    let server = Server::start(Database::sqlite());
    let own = |request: Value| server.post("/me/tokens", request);
    let wide = own(json!({ "name": "wide", "role": "member" }));
    let narrow = own(json!({ "name": "narrow", "role": "member", "repos": ["acme/api"] }));
    let narrow = Client::new(&server.url, Some(text(&narrow["token"]).to_owned()));
    let _open = Session::of(&server);
    assert_eq!(each(&narrow.items("/me/tokens"), "repos"), [r#"["acme/api"]"#]);
    let path = format!("/me/tokens/{}", text(&wide["id"]));
    assert_eq!(narrow.send("DELETE", &path, Value::Null).status, 404);
    narrow.send("DELETE", "/me/sessions", Value::Null);
    assert_eq!(server.items("/me/sessions").len(), 1);
}
