use std::os::unix::fs::PermissionsExt;

use feedback_core::host::CommentKind;
use feedback_core::memory::files::ObjectId;
use feedback_host::{Credential, Order};
use feedback_tests::github::{APP_KEY, Exchange, FakeGithub, TOKEN, conformance};
use feedback_tests::*;
use serde_json::json;

use crate::team::*;
use crate::*;

on_both_databases!(
    an_app_is_registered_from_a_manifest_and_works_with_what_it_has,
    secrets_are_encrypted_under_a_key_outside_the_database
);

fn an_app_is_registered_from_a_manifest_and_works_with_what_it_has(database: Database) {
    let team = Team::without_credential(database);
    let begin = |url: &str| {
        team.post("/orgs/default/github/app", json!({ "public_url": url, "owner": "acme" }))
    };
    let (local, begun) = (begin(&team.url), begin("https://feedback.example"));
    assert!(
        local["manifest"]["hook_attributes"].is_null()
            && local["manifest"]["name"] != begun["manifest"]["name"]
    );
    let (page, state) = text(&begun["action"]).split_once("?state=").unwrap();
    assert!(page.ends_with("/organizations/acme/settings/apps/new"));
    assert_eq!(
        begun["manifest"]["hook_attributes"]["url"],
        "https://feedback.example/webhooks/github/default"
    );
    let visit = |path: &str| team.anonymous().send("GET", path, Value::Null);
    assert!(
        visit(&format!("/github/register?state={state}"))
            .text
            .contains("pull_request_review_thread")
    );

    assert_eq!(visit("/github/registered?code=good-code&state=00").status, 422);
    let back = format!("/github/registered?code=good-code&state={state}");
    assert_eq!(
        visit(&back).headers["location"],
        "https://github.example/apps/acme-review/installations/new"
    );
    assert_eq!(visit(&back).status, 422, "a state works once");

    let mut granted = json!({
        "slug": "acme-review", "events": begun["manifest"]["default_events"],
        "permissions": begun["manifest"]["default_permissions"]
    });
    granted["events"].as_array_mut().unwrap().pop();
    granted["permissions"]["statuses"] = json!("read");
    team.github.state().app = granted;
    team.github.state().forbidden.push("/statuses/");
    assert_eq!(
        each(list(&team.get("/orgs/default/github/check")["missing"]), "add"),
        ["event repository", "permission statuses: write"]
    );

    team.github.state().push(1, "a1", &["src/0.py"]);
    team.review(json!({ "pr_number": 1 }), findings("sql", 1));
    let command = team.write(1, "maintainer", json!({ "body": "@acme-review wrong" }));
    team.post_raw(command.0, command.1.to_string().as_bytes(), "from-github").ok();
    eventually("an answer", || team.posted(1, "issues", "acme-review-answer").pop());
    assert_eq!(
        eventually("a report", || team.posted(1, "issues", "acme-review-report").pop())["user"]["login"],
        "acme-review[bot]"
    );
    eventually("the refusal is shown", || {
        team.items("/jobs")
            .into_iter()
            .find(|job| job["last_error"].to_string().contains("commit status"))
    });
}

fn secrets_are_encrypted_under_a_key_outside_the_database(database: Database) {
    let team = Team::new(database.clone());
    let shown = format!("{}{}", team.get("/orgs/default/github"), team.get("/audit-events"));
    assert!(
        [SECRET, TOKEN].iter().all(|secret| !database.holds(secret) && !shown.contains(secret))
    );
    assert_eq!(
        database.folder().join("feedback.key").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(team.restart().get("/orgs/default/github")["has_token"], true);

    let other_key = Server::start_with(
        database,
        &["--secret-key", &"ab".repeat(32), "--github-api-url", "http://127.0.0.1:1"],
    );
    assert_eq!(
        other_key.send("GET", "/orgs/default/github", Value::Null).problem(),
        "500 wrong_secret_key"
    );
    say(&other_key, "rejected", "sql", 1);
}

#[test]
fn the_client_reads_githubs_own_examples_and_the_check_refuses_inventions() {
    let Some(description) = conformance::DESCRIPTION.as_ref() else {
        return skip("GitHub's description is not installed; run `npm ci --prefix .ci`");
    };
    let fake = FakeGithub::start();
    fake.state().use_examples = true;
    let github = feedback_adapters::open("github", &fake.api_url).unwrap();
    let repo = "acme/api".parse().unwrap();
    let sha = "a".repeat(40);
    let credential = Credential::App { id: 7, private_key: APP_KEY.0.clone() };
    let api = github.repo(&credential, repo);
    let object = ObjectId::new(&sha).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        assert!(api.has_write("someone").await.unwrap());
        assert!(api.pull_request(1).await.unwrap().head.is_some());
        assert!(api.pull_requests(Order::LastUpdated, 1).await.unwrap().items[0].target.is_some());
        assert!(api.pull_request_files(1).await.unwrap()[0].patch.is_some());
        api.changes(&sha.parse().unwrap(), &sha.parse().unwrap()).await.unwrap();
        for kind in CommentKind::ALL {
            assert!(api.comments(*kind, 1, 1).await.unwrap().items[0].created_at.is_some());
        }
        api.reactions(CommentKind::Inline, 1, 1).await.unwrap();
        api.post_reply(1, 1, "text").await.unwrap();
        api.tree(&object).await.unwrap().unwrap();
        assert!(!api.blob(&object).await.unwrap().is_empty());
        assert!(github.identity(&credential).await.unwrap().login.ends_with("[bot]"));
        assert!(github.apps().unwrap().register("code").await.unwrap().oauth_client.is_some());
        assert!(!github.repositories(&credential).await.unwrap().is_empty());
    });

    let status = |request, reply| Exchange {
        method: "POST".to_owned(),
        path: "/repos/a/b/statuses/c".to_owned(),
        query: Vec::new(),
        request,
        status: 201,
        reply,
    };
    let passes = |exchange: Exchange| {
        std::panic::catch_unwind(|| conformance::check(description, &exchange)).is_ok()
    };
    assert!(passes(status(json!({ "state": "success" }), json!({ "id": 1 }))));
    assert!(
        !passes(status(json!({ "state": "hold" }), json!({})))
            && !passes(status(json!({}), json!({})))
    );
    assert!(!passes(status(json!({ "state": "success" }), json!({ "invented": 1 }))));
}
