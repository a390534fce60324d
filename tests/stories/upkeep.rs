//! Background work when something in it is broken or slow.

use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(
    a_job_that_keeps_failing_says_why,
    one_organisation_s_error_stops_no_other_s_upkeep
);

fn a_job_that_keeps_failing_says_why(database: Database) {
    let server = Server::start(database);
    for queue in ["inbox", "outbox"] {
        let job = format!("SELECT id, '{queue}', '{queue}', 'damaged', 0, 0, 0, false FROM orgs");
        server.database.sql(&format!(
            "INSERT INTO jobs (org_id, key, queue, payload, run_at, lease, attempts, again) {job}"
        )).unwrap();
    }
    let jobs = eventually("both fail", || {
        Some(server.items("/jobs"))
            .filter(|jobs| jobs.iter().all(|job| job["last_error"].is_string()))
    });
    assert_eq!(
        jobs.iter().filter(|job| text(&job["last_error"]).contains(text(&job["key"]))).count(),
        2
    );
}

fn one_organisation_s_error_stops_no_other_s_upkeep(database: Database) {
    let server = Server::start(database.clone());
    let other = server.admin_of("other");
    server.review(json!({}), findings("sql", 1));
    other.review(json!({}), findings("sql", 1));
    drop(server);
    database.sql("UPDATE runs SET created_at = 0").unwrap();
    database.sql("UPDATE orgs SET settings = 'damaged' WHERE name = 'default'").unwrap();

    let server = Server::start(database);
    let other = Client::new(&server.url, other.token);
    eventually("the other organisation's purge", || other.items("/runs").is_empty().then_some(()));
}
