use feedback_tests::github::{Fault, timestamp};
use feedback_tests::*;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::team::*;
use crate::*;

on_both_databases!(
    every_real_payload_is_taken_when_signed_and_refused_when_not,
    shuffled_repeated_and_interrupted_deliveries_end_the_same,
    webhooks_are_answered_while_github_is_failing,
    polling_finds_what_was_never_delivered,
);

fn every_real_payload_is_taken_when_signed_and_refused_when_not(database: Database) {
    let Some(folder) = corpus("github") else { return };
    let team = Team::without_credential(database);
    team.patch("/orgs/default/github", json!({ "repos": ["*"] }));
    let mut count = 0;
    for event in folder.read_dir().unwrap().flatten().filter(|entry| entry.path().is_dir()) {
        let name = event.file_name().into_string().unwrap();
        for file in event.path().read_dir().unwrap().flatten() {
            let json = std::fs::read_to_string(file.path()).unwrap();
            for body in [format!("payload={}", encode(&json)), json] {
                assert_eq!(team.post_raw(&name, body.as_bytes(), "another secret").status, 401);
                let delivery = team.post_raw(&name, body.as_bytes(), SECRET).ok();
                assert!(
                    !text(&delivery["detail"]).contains("cannot be read"),
                    "{file:?}: {delivery}"
                );
            }
            count += 1;
        }
    }
    assert_eq!(count, 48);
    assert_eq!(team.anonymous().send("POST", "/webhooks/github/default", json!({})).status, 401);
    assert_eq!(team.post_raw("issue_comment", b"{oops", SECRET).ok()["fate"], "ignored");
    team.settle();
    assert!(
        team.items("/orgs/default/github/deliveries")
            .iter()
            .all(|one| ["processed", "ignored"].contains(&text(&one["fate"])))
    );
    assert!(!team.items("/feedback").is_empty());
}

/// The log, the findings and the outcomes at the end, and how many reports and inline comments stand.
fn after_deliveries(database: Database, seed: u64, written: &str) -> (Vec<String>, [usize; 2]) {
    let mut team = Team::new(database);
    let mut random = StdRng::seed_from_u64(seed);
    team.github.state().faults.extend([Fault::LostReply; 3].into_iter().take(seed as usize));
    let result = team.reviewed(1, "a1", findings("sql", 3));
    let say = |login, n: usize, word: &str| {
        let body = format!("@feedback {word} {}", text(&result["findings"][n]["ref"]));
        (
            team.write(
                1,
                login,
                json!({ "body": body, "created_at": written, "updated_at": written }),
            ),
            body,
        )
    };
    let (changed, body) = say("maintainer", 0, "wrong");
    let (regretted, _) = say("maintainer", 1, "wrong");
    let reworded = edited(&regretted, "maintainer", "never mind");
    let mut events = vec![
        edited(&changed, "maintainer", &body.replace("wrong", "confirm")),
        deleted(&reworded),
        say("maintainer", 2, "accept-risk").0,
        say("outsider", 2, "wrong").0,
        changed,
        regretted,
        reworded,
    ];
    events.extend(events.clone().into_iter().filter(|_| random.random()));
    events.shuffle(&mut random);
    let crash_at = random.random_range(0..events.len());
    for (index, event) in events.iter().enumerate() {
        team.send_event(event);
        if index == crash_at && seed > 0 {
            team = team.restart();
        } else if random.random() && index < crash_at {
            team.settle();
        }
    }
    team.settle();
    team.database.assert_verifies();

    let record = |record: &Value| {
        format!(
            "{} {}",
            fields(record, "comment actor verdict trusted occurred_at"),
            record["revocation"]["kind"]
        )
    };
    let mut state: Vec<String> = team.items("/feedback").iter().map(record).collect();
    state.extend(
        each(&team.items("/findings"), "id status")
            .into_iter()
            .chain(each(&team.items("/outcomes"), "finding_id basis")),
    );
    state.sort();
    (state, [team.posted(1, "issues", "report").len(), team.posted(1, "pulls", "finding").len()])
}

fn shuffled_repeated_and_interrupted_deliveries_end_the_same(database: Database) {
    let written = timestamp(5);
    let ends: Vec<_> = std::thread::scope(|scope| {
        let database = &database;
        let written = &written;
        [0, 1, 2, 3]
            .map(|seed| scope.spawn(move || after_deliveries(database.another(), seed, written)))
            .map(|run| run.join().unwrap())
            .into()
    });
    assert_eq!((ends[0].0.len(), ends[0].1), (6 + 3 + 3, [1, 3]));
    ends.iter().for_each(|end| assert_eq!(end, &ends[0]));
}

fn webhooks_are_answered_while_github_is_failing(database: Database) {
    let team = Team::new(database);
    team.reviewed(1, "a1", findings("sql", 1));
    team.github.state().faults.extend([Fault::RateLimited].into_iter().chain([Fault::Down; 1000]));
    for login in ["maintainer", "outsider"] {
        assert_eq!(
            team.send_event(&team.write(1, login, json!({ "body": "@feedback wrong" })))["fate"],
            "queued"
        );
    }
    let is_down = |delivery: &Value| {
        delivery["fate"] == "retrying" && text(&delivery["detail"]).contains("502")
    };
    eventually("both are retried", || {
        team.items("/orgs/default/github/deliveries").iter().all(is_down).then_some(())
    });
    assert!(team.items("/feedback").is_empty(), "trust is not guessed");

    team.github.state().faults.clear();
    team.settle();
    assert_eq!(
        [true, false]
            .map(|trusted| each(&team.items(&format!("/feedback?trusted={trusted}")), "actor")),
        [["maintainer"], ["outsider"]]
    );
}

fn polling_finds_what_was_never_delivered(database: Database) {
    let team = Team::new(database);
    team.reviewed(1, "a1", findings("sql", 1));
    team.says(1, "maintainer", "delivered as well");
    let lost = team.write(1, "maintainer", json!({ "body": "@feedback wrong" }));
    team.poll();
    team.deliver(&lost);
    assert_eq!(
        each(&team.items("/feedback?source=github_command"), "verdict trusted"),
        ["rejected true"]
    );
    assert_eq!(team.items("/feedback").len(), 2);

    team.github
        .state()
        .comments(1, "issues")
        .retain(|comment| comment["body"] != "delivered as well");
    team.github
        .state()
        .comments(1, "issues")
        .iter_mut()
        .find(|comment| comment["id"] == lost.1["comment"]["id"])
        .unwrap()["body"] = json!("@feedback confirm");
    team.github
        .state()
        .editors
        .insert(lost.1["comment"]["id"].as_u64().unwrap(), "maintainer".to_owned());
    team.poll();
    let mut live = team.items("/feedback");
    live.retain(|record| record["revoked"] == false);
    assert_eq!(each(&live, "verdict"), ["confirmed"]);
    assert!(team.github.state().exchanges.iter().any(|exchange| exchange.status == 304));
}

#[test]
fn a_cycle_takes_five_pull_requests_and_500_comments_and_the_rest_go_round() {
    let team = Team::new(Database::sqlite());
    for number in 1..=7 {
        team.reviewed(number, "a1", findings("sql", 0));
    }
    for number in (1..=7).chain([7; 620]) {
        team.write(number, "outsider", json!({ "body": "hello" }));
    }
    let heard = || {
        team.poll();
        let log = team.items("/feedback?limit=1000");
        (
            each(&log, "pr_number").into_iter().collect::<std::collections::BTreeSet<_>>().len(),
            log.len(),
        )
    };
    let first = heard();
    assert!(first.0 == 5 && first.1 <= 500, "{first:?}");
    assert_eq!([(); 8].map(|()| heard())[7], (7, 627));
}
