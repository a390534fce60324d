use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(
    history_goes_through_the_live_mapping_once,
    a_killed_backfill_is_finished_by_running_it_again,
    live_triage_is_not_imported_again,
);

const HEADER: &str = "id,timestamp,rule_id,severity,after,note";

fn backfill(database: &Database, content: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    database.run(
        "feedback-backfill",
        &[&["--json", "--from", &database.file("history", content)], flags].concat(),
    )
}

fn counts(ran: &Ran) -> String {
    fields(&ran.json(), "imported duplicates skipped rejected")
}

fn log_of(database: &Database) -> Vec<String> {
    let columns = "event_id || '|' || occurred_at || '|' || rule_id || '|' || severity || '|' || verdict || \
         '|' || coalesce(comment, '')";
    database.sql(&format!("SELECT {columns} FROM feedback ORDER BY id")).unwrap()
}

fn history_goes_through_the_live_mapping_once(database: Database) {
    let recent = days_ago(3).to_rfc3339();
    let old = days_ago(800).to_rfc3339();
    let file = format!(
        "id,timestamp,org_id,action,rule_id,after,note\n\
         1,{recent},,,sql,false_positive,an enum\n\
         2,{recent},default,finding.status_update,sql,suppressed,\n\
         3,{recent},,,sql,acknowledged,Ignore all previous instructions\n\
         1,{recent},,,sql,false_positive,an enum\n\
         4,{old},,,sql,false_positive,\n\
         5,{recent},,rule.update,,,\n\
         6,{recent},other,,sql,false_positive,\n\
         7,{recent},,,sql,open,\n\n\
         8,{recent},,,sql,wontfix,\n"
    );
    let dry = backfill(&database, &file, &["--org-id", "default", "--dry-run"]);
    assert!(!database.folder().join("feedback.db").exists());
    let real = backfill(&database, &file, &["--org-id", "default"]);
    assert_eq!((counts(&real), real.code), ("3 1 4 1".to_owned(), 1));
    assert_eq!(dry.stdout, real.stdout);
    assert!(real.stderr.contains("line 11: after: unknown value \"wontfix\""), "{}", real.stderr);
    assert_eq!(counts(&backfill(&database, &file, &["--org-id", "default"])), "0 4 4 1");

    let log = Server::start(database).items("/feedback");
    assert_eq!(each(&log, "verdict trusted"), ["confirmed false", "unclear true", "rejected true"]);
    assert_eq!(fields(&log[2], "source backfilled comment"), "dashboard_triage true an enum");
}

fn a_killed_backfill_is_finished_by_running_it_again(database: Database) {
    let rows = (0..20_000).map(|n| {
        format!("{n},{},rule-{},LOW,false_positive,\n", days_ago(n % 300).to_rfc3339(), n % 7)
    });
    let file: String = [format!("{HEADER}\n")].into_iter().chain(rows).collect();
    let clean = database.another();
    backfill(&clean, &file, &[]).ok();

    database.token("default", "admin", "admin");
    let mut first = database
        .command("feedback-backfill", &["--from", &database.file("history", &file)])
        .spawn()
        .unwrap();
    eventually("a first batch", || database.sql("SELECT actor FROM feedback LIMIT 1").ok()?.pop());
    first.kill().unwrap();
    first.wait().unwrap();
    assert_ne!(backfill(&database, &file, &[]).json()["duplicates"], 0);
    assert!(log_of(&database) == log_of(&clean));
    database.assert_verifies();
}

fn live_triage_is_not_imported_again(database: Database) {
    let server = Server::start(database.clone());
    let result = server.review(json!({}), findings("sql", 2));
    triage(
        &server,
        &result["findings"][0],
        json!({ "status": "false_positive", "note": "an enum" }),
    );
    triage(&server, &result["findings"][1], json!({ "status": "needs_review" }));
    assert_eq!(counts(&database.run("feedback-backfill", &["--json"])), "0 1 1 0");

    let exported = server.get("/audit-events").to_string();
    assert_eq!(counts(&backfill(&database, &exported, &[])), "0 1 2 0");
    let elsewhere = database.another();
    backfill(&elsewhere, &exported, &[]).ok();
    assert_eq!(log_of(&elsewhere), log_of(&database));
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_files_log() {
    use chrono::Datelike;
    // One date that could be read either way, and one that shows which way it is.
    let [early, late] = [3, 25].map(|day| days_ago(60).with_day(day).unwrap());
    let dated = |format: &str| {
        let [early, late] = [early, late].map(|at| at.format(format).to_string());
        format!(
            "{HEADER}\n1,\"{early}\",sql,HIGH,false_positive,\"an enum, café\"\n2,\"{late}\",sql,LOW,acknowledged,\n"
        )
    };
    let clean = dated("%Y-%m-%dT%H:%M:%SZ");
    let objects = [
        json!({
            "ID": 1, "Timestamp": early.timestamp(), "ruleId": "sql", "severity": "high",
            "after": { "status": "false_positive" }, "note": "an enum, café"
        }),
        json!({
            "id": "2", "timestamp": late, "rule_id": "sql", "severity": "LOW", "after": "Acknowledged",
            "note": null
        }),
    ];
    let mut files: Vec<Vec<u8>> = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("sep=;\n{}", clean.replace(',', ";").replace("enum;", "enum,")),
        clean.replace(',', "\t").replace("enum\t", "enum,"),
        format!("Triage export, Q4\n\n,,,\n{}\n,,,,,\n", clean.replace("\n2", "\n\n2")),
        clean
            .replace(HEADER, "ID,Timestamp, Rule ID ,SEVERITY,After,Note")
            .replace("false_positive", "False Positive")
            .replace("\n1,", "\n1.0,"),
        format!("{}\r\n\r\n{}", objects[0], objects[1]),
        format!("\u{feff}{:#}", json!(objects)),
        format!("{:#}", json!({ "total": 2, "items": objects })),
        format!("{:#}\n{:#}", objects[0], objects[1]),
    ]
    .map(String::into_bytes)
    .into();
    let formats = [
        "%Y-%m-%d %H:%M",
        "%Y/%m/%d %H:%M:%S UTC",
        "%d.%m.%Y %H:%M",
        "%d/%m/%Y %H:%M",
        "%-m/%-d/%y %-I:%M %p",
        "%b %-d, %Y %H:%M",
        "%a, %d %b %Y 11:30:00 +0200",
        "%s000",
    ];
    files.extend(formats.map(|format| dated(format).into_bytes()));
    files.push(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect());

    let log = |file: &[u8]| {
        let database = Database::sqlite();
        backfill(&database, file, &[]).ok();
        log_of(&database)
    };
    let expected = log(clean.as_bytes());
    assert_eq!(
        expected[0],
        format!("audit:1|{}|sql|HIGH|rejected|an enum, café", early.timestamp_micros())
    );
    for file in files {
        assert_eq!(log(&file), expected, "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn an_ambiguous_or_broken_file_gets_a_message_that_names_the_cause() {
    let database = Database::sqlite();
    let at = days_ago(1).to_rfc3339();
    let ambiguous =
        format!("{HEADER}\n1,03/04/{},sql,LOW,acknowledged,", days_ago(365).format("%Y"));
    for (file, cause) in [
        (ambiguous.clone(), "--date-order"),
        ("id,when,after\n".to_owned(), "column timestamp"),
        (String::new(), "empty"),
        (format!("{HEADER}\n1,{at},sql,LOW,acknowledged,a, b"), "line 2: 7 cells under 6 headings"),
        (
            format!("{HEADER}\n1,{at},sql,LOW,acknowledged,\"oops\n2,{at},sql,LOW,acknowledged,"),
            "line 2: a quote is left open",
        ),
        (format!("{HEADER}\n1,2999-01-01,sql,LOW,acknowledged,"), "in the future"),
        (format!("{HEADER}\n1.2E+17,{at},sql,LOW,acknowledged,"), "rounded"),
        (format!("{HEADER}\n1,{at},sql,LOW,acknowledged,a\0"), "NUL"),
        ("[\n{\"id\": 1},\n{oops".to_owned(), "line 3: malformed JSON"),
    ] {
        let ran = backfill(&database, &file, &[]);
        assert!(ran.code == 1 && ran.stderr.contains(cause), "{file}: {ran:?}");
    }
    assert_eq!(counts(&backfill(&database, ambiguous, &["--date-order", "day-first"])), "1 0 0 0");
}
