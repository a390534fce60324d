//! A database that the first release wrote goes on as if nothing had happened.

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::*;
use crate::*;

on_both_databases!(
    decisions_from_format_1_hold_on_the_next_run,
    deliveries_that_waited_in_format_1_are_applied
);

/// As the first release listed them.
const FINDINGS: [&str; 6] = [
    "fnd_e851137b97fcd2538677b0f6 F-e85113 false_positive",
    "fnd_a0abe00e2583ef799200d736 F-a0abe0 false_positive",
    "fnd_a83b707c522325d260b3e465 F-a83b70 false_positive",
    "fnd_68c6050e4aaf4494a22f1d9b F-68c605 suppressed",
    "fnd_165132ee92053f0f6be97861 F-165132 false_positive",
    "fnd_a46b85c97e6d6b5e6dc854f2 F-a46b85 acknowledged",
];

/// The file that it scanned.
const SOURCE: &str = "import os\n\n\ndef one(text):\n    return eval(text)\n\n\ndef two(text):\n    return eval(text)\n\n\n\
    def three(line):\n    os.system(\n        line\n    )\n";

fn load_format_1(database: &Database) {
    let dialect = format!("{:?}", database.backend).to_lowercase();
    let dump =
        std::fs::read_to_string(repository().join(format!("fixtures/format-1-runs.{dialect}.sql")))
            .unwrap();
    database.file("feedback.db", "");
    database.sql(&dump).unwrap();
}

fn deliveries_that_waited_in_format_1_are_applied(database: Database) {
    load_format_1(&database);
    let (at, user) = (now(), json!({ "login": "maintainer", "type": "User" }));
    let pull = json!({
        "number": 7, "head": { "sha": "a1" }, "base": null, "updated_at": at, "closed_at": at,
        "merged_at": at
    });
    let comment = json!({
        "id": 5, "user": user, "author_association": "MEMBER", "body": "@feedback confirm F-a83b70",
        "created_at": at, "updated_at": at, "path": null, "original_line": null, "side": null,
        "original_commit_id": null, "in_reply_to_id": null, "reactions": null,
    });
    let change = json!({ "Edited": { "by": user } });
    let waiting = [
        json!({
            "Comment": {
                "pr_number": 7, "head": null, "kind": "conversation", "comment": comment, "change": change
            }
        }),
        json!({
            "Thread": {
                "pull": pull, "root_id": 4, "resolved": true, "sender": user, "association": "", "at": null
            }
        }),
        json!({ "Alert": github::dismissed_alert(3, Some("used in tests")) }),
        json!({ "PullRequest": pull }),
        json!({ "Renamed": { "from": "acme/api" } }),
    ];
    for (number, happening) in waiting.iter().enumerate() {
        let name = if happening["Renamed"].is_null() { "acme/api" } else { "acme/core" };
        let event = json!({ "repository": { "id": 1, "full_name": name }, "happening": happening });
        let task =
            json!({ "Delivery": { "digest": format!("{number:024}"), "at": at, "event": event } });
        database.sql(&format!(
            "INSERT INTO jobs VALUES (1, 'k{number}', 'inbox', '{task}', {number}, 0, 0, false, NULL)"
        )).unwrap();
    }
    let server = Server::start(database);
    server.put("/orgs/default/github", json!({ "repos": ["acme/*"], "webhook_secret": "secret" }));
    server.settle();
    let mut records = each(
        &Vec::from_iter(
            server.items("/feedback").into_iter().filter(|one| one["actor"] == "maintainer"),
        ),
        "repo rule_id verdict reason_code trusted",
    );
    records.sort();
    assert_eq!(
        records,
        ["acme/core race confirmed null true", "acme/core sql rejected not_applicable_here true"]
    );
    let signals = server.items("/findings/fnd_a83b707c522325d260b3e465/signals");
    assert!(each(&signals, "kind").contains(&"merged".to_owned()));
}

fn decisions_from_format_1_hold_on_the_next_run(database: Database) {
    load_format_1(&database);
    let tree = WorkTree::on(database);
    let described = |findings: &[Value]| each(findings, "id ref status");
    let in_order =
        |result: &Value| Vec::from_iter(described(list(&result["findings"])).into_iter().rev());
    assert_eq!(described(&tree.items("/findings")), FINDINGS);
    let runs = tree.items("/runs");
    assert_eq!(each(&runs, "tool"), ["model", "lint", "lint"]);
    assert_eq!(
        in_order(&tree.get(&format!("/runs/{}/findings", text(&runs[1]["id"])))),
        FINDINGS[3..]
    );

    for (shift, flags) in [(2, "--pr 1"), (3, ""), (5, "")] {
        tree.commit("app.py", &("# A note.\n".repeat(shift) + SOURCE));
        let at =
            |rule, line: usize, message| hit(rule, &format!("app.py:{}", line + shift), message);
        let scan = lint(&[
            at("eval", 5, "Use of eval"),
            at("eval", 9, "Use of eval"),
            at("shell", 13, "A shell"),
        ]);
        assert_eq!(in_order(&tree.submit(&scan, flags)), FINDINGS[3..], "shifted by {shift}");
    }
    let remarks = json!([
        remark("race", "b.py:3", "The counter has no lock"),
        with(remark("leak", "b.py:20", "Never closed"), json!({ "fingerprint": "9a1b" })),
        with(remark("sql", "b.py:30", "Joined text"), json!({ "snippet": "query(name)" })),
    ]);
    let review = tree.review(json!({ "pr_number": 7, "head_sha": "b2", "tool": "model" }), remarks);
    assert_eq!(in_order(&review), FINDINGS[..3]);
    assert_eq!((tree.items("/findings").len(), tree.fixes()), (6, 0));
    tree.database.assert_verifies();
}
