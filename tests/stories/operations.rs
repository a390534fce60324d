use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(the_first_format_opens_whole_and_survives_a_backup, a_newer_format_is_refused);

const LISTS: [&str; 9] = [
    "/feedback",
    "/findings",
    "/runs",
    "/outcomes",
    "/memory",
    "/rule-proposals",
    "/orgs/default/rules",
    "/rule-health",
    "/silence-watch",
];

/// Everything that a reader can see of it. Neither a token nor the passing of time changes this.
fn contents(server: &Server) -> (Vec<Vec<Value>>, Value) {
    server.post("/rule-proposals/refresh", Value::Null);
    (
        LISTS.map(|list| server.items(list)).to_vec(),
        server.get("/calibration")["snapshot_id"].clone(),
    )
}

fn the_first_format_opens_whole_and_survives_a_backup(database: Database) {
    let fixture = Database::sqlite();
    std::fs::copy(repository().join("fixtures/format-1.db"), fixture.folder().join("feedback.db"))
        .unwrap();
    let opened_at = now();
    let (lists, snapshot_id) = contents(&Server::start(fixture.clone()));
    let summary = LISTS.iter().zip(&lists).map(|(name, items)| {
        // Opening it may add proposals.
        let is_old = |item: &&Value| {
            item["created_at"]
                .as_str()
                .is_none_or(|at| opened_at > at.parse::<feedback_core::Time>().unwrap())
        };
        let items = Vec::from_iter(items.iter().filter(is_old));
        let ids = items
            .iter()
            .map(|item| fields(item, "id finding_id rule_id verdict comment basis rejected"));
        format!("{name}: {} {}\n", items.len(), feedback_core::Digest::of("fixture", ids))
    });
    insta::assert_snapshot!("format_1", format!("{}{snapshot_id}", summary.collect::<String>()));

    fixture.run("feedback-api", &["copy", "--to", &database.url]).ok();
    for table in fixture
        .sql("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        .unwrap()
    {
        let rows = |database: &Database| {
            database.sql(&format!("SELECT CAST(COUNT(*) AS TEXT) FROM {table}"))
        };
        assert_eq!(rows(&database), rows(&fixture), "{table}");
    }
    let moved = Server::start(database);
    assert!(contents(&moved) == (lists, snapshot_id), "a copy has the same ids and snapshots");
    assert!(
        fixture
            .run("feedback-api", &["copy", "--to", &moved.database.url])
            .stderr
            .contains("not empty")
    );
    say(&moved, "rejected", "after the move", 1);
    moved.database.assert_verifies();

    let restored = Database::sqlite();
    moved
        .database
        .run("feedback-api", &["backup", restored.folder().join("feedback.db").to_str().unwrap()])
        .ok();
    assert!(
        contents(&Server::start(restored.clone())) == contents(&moved),
        "a backup holds everything"
    );
    restored.assert_verifies();
}

fn a_newer_format_is_refused(database: Database) {
    database.token("default", "admin", "admin");
    database.sql("INSERT INTO formats VALUES (3)").unwrap();
    let refusal = database.run("feedback-api", &["--listen", "127.0.0.1:0"]);
    assert!(
        refusal.code == 1
            && refusal.stderr.contains("has format 3, and this release reads up to format 2"),
        "{refusal:?}"
    );
}

#[test]
fn a_token_past_its_rate_is_told_to_wait_and_others_are_not() {
    let server = Server::start_with(Database::sqlite(), &["--rate-limit", "2"]);
    let other = server.as_role("viewer", "other");
    let refusal = (0..1000)
        .map(|_| server.send("GET", "/me", Value::Null))
        .find(|reply| reply.status != 200)
        .unwrap();
    assert_eq!(
        (refusal.problem(), refusal.headers.contains_key("retry-after")),
        ("429 rate_limited".to_owned(), true)
    );
    other.get("/me");
}

#[test]
fn logs_and_metrics_hold_no_secret_or_comment_and_a_stop_is_clean() {
    let database = Database::sqlite();
    let log = database.folder().join("log");
    let mut command = database.command(
        "feedback-api",
        &["--listen", "127.0.0.1:0", "--log", "debug", "--log-format", "json"],
    );
    let server =
        Server::spawn(database.clone(), command.stderr(std::fs::File::create(&log).unwrap()));
    let body = json!({ "verdict": "rejected", "rule_id": "sql", "comment": "private words" });
    let reply = Reply::to(
        server.request("POST", "/feedback").header("X-Request-Id", "trace-7").json(&body),
    );
    assert_eq!(reply.headers["x-request-id"], "trace-7");
    let metrics = server.send("GET", "/metrics", Value::Null).text;
    let token = server.token.clone().unwrap();
    assert!(
        metrics.contains(r#"feedback_http_requests_total{route="POST /feedback",status="201"} 1"#),
        "{metrics}"
    );

    assert!(server.stop().success());
    let log = std::fs::read_to_string(log).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["span"]["id"] == "trace-7" && line["status"] == 201));
    assert!(
        ![&log, &metrics]
            .iter()
            .any(|text| text.contains("private words") || text.contains(&token))
    );
    database.assert_verifies();
}

/// Its retention is a century, so that no test of it sees a purge.
#[test]
fn the_second_format_opens_whole_on_both_databases() {
    let fixture = Database::sqlite();
    std::fs::copy(repository().join("fixtures/format-2.db"), fixture.folder().join("feedback.db"))
        .unwrap();
    let copy = Database::new(Backend::Postgres)
        .inspect(|copy| drop(fixture.run("feedback-api", &["copy", "--to", &copy.url]).ok()));
    for database in copy.into_iter().chain([fixture]) {
        database.assert_verifies();
        let server = Server::start(database);
        let lists = LISTS
            .iter()
            .chain(&["/precedents", "/rule-overrides"])
            .filter(|list| **list != "/rule-proposals");
        let summary = lists.map(|name| {
            let items = server.items(name);
            let ids = items.iter().map(|item| {
                fields(
                    item,
                    "id ref finding_id rule_id status verdict comment basis withheld changes",
                )
            });
            format!("{name}: {} {}\n", items.len(), feedback_core::Digest::of("fixture", ids))
        });
        insta::allow_duplicates! { insta::assert_snapshot!("format_2", summary.collect::<String>()) }
    }
}
