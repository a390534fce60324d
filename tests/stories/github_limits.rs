//! GitHub's quotas and throttling, and its ways of not answering.

use feedback_tests::github::{BOTS, FakeGithub, Fault, QUOTA, timestamp};
use feedback_tests::*;
use serde_json::json;

use crate::team::*;
use crate::*;

fn last_failure(team: &Team) -> String {
    team.get("/orgs/default/github")["failures"].to_string()
}

#[test]
fn an_hour_of_polling_fifty_repositories_takes_under_a_thousand_calls() {
    let team = Team::new(Database::sqlite());
    let repo = |number: u64| json!({ "id": number % 50, "full_name": format!("acme/repo-{}", number % 50) });
    for number in 1..=200 {
        let mut github = team.github.state();
        github.push(number, "a1", &["src/0.py"]);
        github.pulls.get_mut(&number).unwrap().fields["base"]["repo"] = repo(number);
        drop(github);
        team.review(
            json!({ "repo": repo(number)["full_name"], "pr_number": number }),
            findings("sql", 1),
        );
    }
    team.settle();
    team.github
        .state()
        .pulls
        .values_mut()
        .for_each(|pull| pull.fields["updated_at"] = json!(timestamp(600)));
    // The worst hour: every pull request is unread, and no ETag holds.
    team.github.state().token_number += 1;
    team.github.state().calls_spent = 0;
    for _ in 0..60 {
        team.poll();
        team.github.state().exchanges.clear();
    }
    let spent = team.github.state().calls_spent;
    println!("{spent} calls");
    assert!((800..1000).contains(&spent), "{spent}");
}

#[test]
fn polling_leaves_the_last_of_the_quota_for_publishing() {
    let team = Team::new(Database::sqlite());
    team.github.state().calls_spent = QUOTA - 100;
    team.reviewed(1, "a1", findings("sql", 1));
    let before = team.github.state().calls_spent;
    team.poll();
    assert_eq!(team.github.state().calls_spent, before);
    assert!(last_failure(&team).contains("limiting our rate"));
    team.reviewed(2, "a1", findings("sql", 1));
    assert_eq!(team.posted(2, "pulls", "finding").len(), 1);
}

#[test]
fn a_throttled_review_is_sent_again_as_one_review() {
    let team = Team::new(Database::sqlite());
    team.github.state().faults.push_back(Fault::TooQuick);
    team.reviewed(1, "a1", findings("sql", 35));
    assert_eq!(["pulls", "reviews"].map(|kind| team.posted(1, kind, "finding").len()), [30, 1]);
}

#[test]
fn graphqls_limit_is_a_limit_and_holds_up_no_publishing() {
    let team = Team::new(Database::sqlite());
    team.reviewed(1, "a1", findings("sql", 1));
    team.github.state().is_graphql_limited = true;
    team.poll();
    assert!(last_failure(&team).contains("limiting our rate"));
    team.reviewed(2, "a1", findings("sql", 1));
    assert_eq!(team.posted(2, "issues", "report").len(), 1);
}

#[test]
fn a_404_about_permission_is_retried_and_never_stored() {
    let team = Team::new(Database::sqlite());
    team.reviewed(1, "a1", findings("sql", 1));
    team.github.state().hidden.push("/permission");
    team.send_event(&team.write(1, "maintainer", json!({ "body": "@feedback wrong" })));
    eventually("it is retried", || {
        (team.items("/orgs/default/github/deliveries")[0]["fate"] == "retrying").then_some(())
    });
    team.github.state().hidden.clear();
    team.settle();
    assert_eq!(each(&team.items("/feedback"), "trusted"), ["true"]);
}

#[test]
fn another_apps_token_finds_its_own_report_again() {
    let team = Team::without_credential(Database::sqlite());
    team.patch("/orgs/default/github", json!({ "token": "ghs_7_installation" }));
    for head in ["a1", "b2"] {
        team.reviewed(1, head, findings("sql", 1));
    }
    let reports = team.posted(1, "issues", "report");
    assert_eq!((reports.len(), text(&reports[0]["user"]["login"])), (1, "acme-review[bot]"));
}

#[test]
fn an_import_goes_on_past_a_pull_request_that_fails_and_names_it() {
    let (github, database) = (FakeGithub::start(), Database::sqlite());
    (1..=3).for_each(|number| drop(github.state().play_pull_request(number)));
    github.state().hidden.push("/pulls/2/");
    let ran = github.backfill(&database, &["github", "--repo", "acme/api", "--bot", BOTS[0]]);
    assert!(ran.stdout.starts_with("2 imported, 0 duplicates, 0 skipped, 1 rejected"), "{ran:?}");
    assert!(ran.code == 1 && ran.stderr.contains("pull request 2 "), "{ran:?}");
}
