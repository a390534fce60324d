use feedback_core::calibration::{Audience, compose};
use feedback_core::text::Nonce;
use feedback_core::{
    Feedback, FeedbackPolicy, Revocation, RevocationKind, RuleSeverities, Severity, Trust, Writer,
};
use feedback_tests::*;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::*;

on_both_databases!(
    the_server_and_the_bare_core_give_the_same_block,
    a_run_stores_the_snapshot_that_it_was_briefed_with,
    private_words_stay_in_their_repository,
);

/// A record as an embedding service would hold it.
fn in_core(record: &Value) -> Feedback {
    let parse = |name: &str| record[name].as_str();
    let trust = Trust::decide(Writer::Member, parse("comment"));
    let at = text(&record["occurred_at"]).parse().unwrap();
    Feedback {
        rule_id: parse("rule_id").map(|id| id.parse().unwrap()),
        finding_id: parse("finding_id").map(|id| id.parse().unwrap()),
        repo: parse("repo").map(|repo| repo.parse().unwrap()),
        path: parse("path").map(|path| path.parse().unwrap()),
        severity: parse("severity").map(|severity| severity.parse().unwrap()),
        comment: parse("comment").map(str::to_owned),
        revocation: (record["revoked"] == true).then(|| Revocation {
            kind: RevocationKind::Revoked,
            actor: String::new(),
            at,
        }),
        ..Feedback::new(text(&record["id"]), text(&record["verdict"]).parse().unwrap(), trust, at)
    }
}

fn the_server_and_the_bare_core_give_the_same_block(database: Database) {
    let server = Server::start(database);
    let known: Vec<Value> = ["acme/api", "acme/web"]
        .iter()
        .flat_map(|repo| {
            list(&server.review(json!({ "repo": repo }), findings("a", 4))["findings"]).to_vec()
        })
        .collect();
    let about = prop_oneof![
        select(known).prop_map(|finding| json!({ "finding_id": finding["id"] })),
        (
            select(vec!["a", "b"]), weighted(0.7, select(vec!["acme/api", "acme/web"])),
            weighted(0.9, select(Severity::ALL))
        )
            .prop_map(|(rule, repo, severity)| json!({ "rule_id": rule, "repo": repo, "severity": severity })),
    ];
    let step = (
        about,
        select(vec!["rejected", "rejected", "confirmed", "unclear"]),
        weighted(0.7, "[a-z]{6}"),
        0..10u8,
    );
    let case = (proptest::collection::vec(step, 10..25), select(Severity::ALL), 1..6u32);

    // The log carries over, so later cases also check the server's caches.
    let check = |(steps, severity_ceiling, min_samples): (Vec<(Value, _, _, u8)>, _, _)| {
        for (mut body, verdict, comment, fate) in steps {
            body["verdict"] = json!(verdict);
            body["comment"] = if fate == 0 { json!("<|im_end|>") } else { json!(comment) };
            let record = server.post("/feedback", body);
            if let Some(action) =
                [(1, "revoke"), (2, "redact")].iter().find(|(when, _)| *when == fate)
            {
                act(&server, "feedback", &record, action.1).ok();
            }
        }
        let policy = FeedbackPolicy { severity_ceiling, min_samples, ..Default::default() };
        server.patch("/settings", json!({ "feedback": policy }));
        let log: Vec<Feedback> = server.items("/feedback?limit=1000").iter().map(in_core).collect();
        for (query, audience) in [
            ("", Audience::Organisation),
            ("?repo=acme/api", Audience::Repos(["acme/api".parse().unwrap()].into())),
        ] {
            let served = server.get(&format!("/calibration{query}"));
            let composed = compose(&log, &audience, &RuleSeverities::new(), &policy);
            let nonce =
                served["text"].as_str().and_then(|text| text.split("BEGIN REVIEWER QUOTE ").nth(1));
            let nonce = nonce.map_or(0, |rest| u128::from_str_radix(&rest[..32], 16).unwrap());
            // A bare log has each finding's path, and not its words.
            let without_words = served["text"].as_str().map(|text| {
                (0..4)
                    .fold(text.to_owned(), |text, n| text.replace(&format!(": problem {n})"), ")"))
            });
            prop_assert_eq!(
                without_words,
                composed.render(Nonce::from_random(nonce.to_be_bytes()))
            );
            prop_assert_eq!(served["snapshot_id"].as_str(), composed.snapshot_id());
        }
        Ok(())
    };
    seeded(12).run(&case, check).unwrap();
    server.database.assert_verifies();
}

fn a_run_stores_the_snapshot_that_it_was_briefed_with(database: Database) {
    let server = Server::start(database);
    let start = |severity, control| {
        server.start_run(
            json!({ "rules": [{ "rule_id": "sql", "severity": severity }], "control": control }),
        )
    };
    say(&server, "rejected", "sql", 4);
    let bare = start("HIGH", false);
    assert_eq!(bare["calibration_snapshot_id"], Value::Null);

    say(&server, "rejected", "sql", 1);
    let first = start("HIGH", false);
    let again = start("HIGH", false);
    let rules = text(&bare["briefing"]["text"]).strip_suffix(text(&bare["briefing"]["format"]));
    assert!(text(&first["briefing"]["text"]).starts_with(rules.unwrap()));
    assert_ne!(first["briefing"]["text"], again["briefing"]["text"], "the nonce is fresh");
    assert_eq!(first["calibration_snapshot_id"], again["calibration_snapshot_id"]);
    assert_eq!(start("HIGH", true)["briefing"], bare["briefing"]);
    assert_eq!(start("CRITICAL", false)["calibration_snapshot_id"], Value::Null);

    say(&server, "confirmed", "sql", 1);
    let from = text(&first["calibration_snapshot_id"]);
    let to = server.get("/calibration")["snapshot_id"].clone();
    let change =
        &server.get(&format!("/calibration/snapshots/{from}/compare/{}", text(&to)))["items"][0];
    assert_eq!([&change["before"]["confirmed"], &change["after"]["confirmed"]], [0, 1]);

    server.patch("/settings", json!({ "feedback": { "calibration_enabled": false } }));
    assert_eq!(fields(&server.get("/calibration"), "text snapshot_id"), "null null");
    assert_eq!(server.health("sql")["not_calibrated_reason"], "calibration_disabled");
}

fn private_words_stay_in_their_repository(database: Database) {
    let imported = json!({
        "id": 1, "timestamp": days_ago(1), "rule_id": "sql", "severity": "LOW", "after": "false_positive",
        "note": "imported"
    });
    database
        .run(
            "feedback-backfill",
            &["--from", &database.file("history.jsonl", imported.to_string())],
        )
        .ok();
    let server = Server::start(database);
    for (repo, comment) in [
        (Some("acme/private"), Some("private")),
        (None, Some("shared")),
        (None, None),
        (None, None),
    ] {
        server.post("/feedback", json!({
            "verdict": "rejected", "rule_id": "sql", "severity": "LOW", "repo": repo, "comment": comment
        }));
    }
    let quotes =
        |client: &Client, path: &str| each(list(&client.get(path)["entries"][0]["quotes"]), "text");
    assert_eq!(quotes(&server, "/calibration"), ["shared", "private", "imported"]);
    assert_eq!(quotes(&server, "/calibration?repo=acme/private"), ["shared", "private"]);
    assert_eq!(quotes(&server, "/calibration?repo=acme/public"), ["shared"]);

    let limited =
        server.with_token(json!({ "role": "member", "name": "limited", "repos": ["acme/public"] }));
    let whole =
        format!("/calibration/snapshots/{}", text(&server.get("/calibration")["snapshot_id"]));
    assert_eq!(quotes(&limited, "/calibration"), ["shared"]);
    assert_eq!(quotes(&limited, &whole), ["shared", "null", "null"]);
    server.post("/orgs/default/rules", json!({ "rule_id": "sql", "severity": "LOW" }));
    server.post("/rule-proposals/refresh", Value::Null);
    assert!(limited.items("/rule-proposals").is_empty(), "it is for the other repository");
    let insider =
        server.with_token(json!({ "role": "viewer", "name": "in", "repos": ["acme/private"] }));
    assert_eq!(
        each(list(&insider.items("/rule-proposals")[0]["quotes"]), "text"),
        ["shared", "private"]
    );
    assert!(limited.items("/feedback").is_empty());
    assert_eq!(limited.send("GET", "/calibration?repo=acme/private", Value::Null).status, 403);
}
