//! What people own and may do, and how their access ends.

use feedback_tests::identity::{FakeIssuer, SigningIn};
use feedback_tests::*;
use serde_json::json;

use crate::proposals::refresh;
use crate::*;

on_both_databases!(
    a_record_is_its_authors_whatever_the_names,
    removing_a_person_ends_all_their_access,
    a_maintainer_decides_for_their_own_repositories,
    the_last_admin_stays,
);

/// A server at whose provider `sso` everyone is a member.
pub struct Company {
    pub server: Server,
    pub issuer: FakeIssuer,
}

impl Company {
    pub fn on(database: Database) -> Self {
        let issuer = FakeIssuer::start();
        let server = Server::start_with(
            database,
            &["--oidc", &issuer.option("sso"), "--ci-issuer", &issuer.url],
        );
        server
            .patch("/settings", json!({ "sign_in": { "groups": { "sso": { "dev": "member" } } } }));
        Self { server, issuer }
    }

    pub fn sign_in(&self, subject: &str) -> Session {
        let claims = json!({ "sub": subject, "name": subject, "groups": ["dev"] });
        SigningIn::at(self, "sso", None).vouched("sso", &self.issuer, claims).unwrap()
    }

    pub fn set(&self, person: &Client, patch: Value) -> Reply {
        self.send("PATCH", &format!("/people/{}", text(&person.get("/me")["person_id"])), patch)
    }
}

impl std::ops::Deref for Company {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

fn status(client: &Client) -> u16 {
    client.send("GET", "/me", Value::Null).status
}

fn a_record_is_its_authors_whatever_the_names(database: Database) {
    let imported = json!({ "id": 1, "timestamp": days_ago(1), "rule_id": "sql", "actor": "old-name", "after": "false_positive" });
    database
        .run(
            "feedback-backfill",
            &["--from", &database.file("history.jsonl", imported.to_string())],
        )
        .ok();
    let company = Company::on(database);
    let imported = company.items("/feedback").remove(0);
    let admins = say(&company, "rejected", "other", 1).remove(0);
    let session = company.sign_in("admin");
    let [laptop, desktop] = [(); 2].map(|()| session.token("member"));
    for namesake in [&company.as_role("member", "admin"), &laptop] {
        assert_eq!(act(namesake, "feedback", &admins, "revoke").status, 403);
    }
    let shared = company.as_role("member", "handed-out");
    let records = [say(&laptop, "rejected", "sql", 3), say(&shared, "rejected", "sql", 3)];
    assert_eq!(refresh(&company)[0]["people"], 3);
    assert_eq!(act(&desktop, "feedback", &imported, "revoke").status, 403);

    let id = text(&laptop.get("/me")["person_id"]).to_owned();
    for link in
        [json!({ "actor": "old-name" }), json!({ "token_id": company.items("/tokens")[0]["id"] })]
    {
        company.post(&format!("/people/{id}/links"), link);
    }
    let proposal = refresh(&company).remove(0);
    assert!(proposal["people"] == 1 && list(&proposal["cautions"]).contains(&json!("one_person")));
    for record in [&imported, &records[0][0], &records[1][0]] {
        act(&desktop, "feedback", record, "revoke").ok();
    }
    let done = each(&company.items(&format!("/audit-events?person_id={id}")), "action");
    assert_eq!(
        done.join(" "),
        "feedback.revoke feedback.revoke feedback.revoke token.create token.create person.sign_in"
    );

    // A second sign-in is linked by signing in with it.
    let second = SigningIn::at(&company, "sso", Some(&session));
    second.vouched("sso", &company.issuer, json!({ "sub": "second", "groups": ["dev"] })).unwrap();
    assert_eq!(company.sign_in("second").token("viewer").get("/me")["person_id"], id.as_str());
    company.sign_in("colleague");
    let taken = SigningIn::at(&company, "sso", Some(&session)).vouched(
        "sso",
        &company.issuer,
        json!({ "sub": "colleague" }),
    );
    assert_eq!(taken.err().map(|reply| reply.status), Some(409));
}

fn removing_a_person_ends_all_their_access(database: Database) {
    let company = Company::on(database);
    let [session, second, third] = [(); 3].map(|()| company.sign_in("developer"));
    let token = session.token("member");
    assert_eq!(
        token.send("POST", "/me/tokens", json!({ "name": "more", "role": "admin" })).status,
        422
    );
    let bearer = session.cookie.split('=').nth(1).map(str::to_owned);
    assert_eq!(status(&Client::new(&company.url, bearer)), 401, "a cookie is no token");

    third.post("/ui/sign-out", &third.csrf(), &[]);
    assert_eq!([&session, &second, &third].map(|one| one.get("/ui").status), [200, 200, 303]);
    session.post("/ui/account/end-others", &session.csrf(), &[]);
    assert_eq!([&session, &second].map(|one| one.get("/ui").status), [200, 303]);

    // What is made with a token can do no more than it, and ends with it.
    let weak = session.token("viewer");
    let opened = Session::of(&weak);
    let child = opened.token("viewer");
    assert_eq!(opened.get(&format!("/ui/sign-in/sso?csrf={}", opened.csrf())).status, 403);
    weak.send("DELETE", "/me/tokens/current", Value::Null).ok();
    assert_eq!([status(&child), opened.get("/ui").status, status(&token)], [401, 303, 200]);

    let path = format!("/people/{}", text(&token.get("/me")["person_id"]));
    company.patch(&path, json!({ "repos": ["acme/api"] }));
    assert_eq!(token.get("/me")["repos"], json!(["acme/api"]));
    company.patch(&path, json!({ "removed": true }));
    assert_eq!([status(&token), session.get("/ui").status], [401, 303]);
    let again = json!({ "sub": "developer", "groups": ["dev"] });
    assert!(SigningIn::at(&company, "sso", None).vouched("sso", &company.issuer, again).is_err());
    company.patch(&path, json!({ "removed": false }));
    assert_eq!([status(&token), company.sign_in("developer").get("/ui").status], [401, 200]);
}

fn a_maintainer_decides_for_their_own_repositories(database: Database) {
    let company = Company::on(database);
    let maintainer = company.sign_in("maintainer").token("member");
    company.set(&maintainer, json!({ "maintains": ["acme/api"] })).ok();
    let places = [Some("acme/api"), Some("acme/web"), None];
    for (number, repo) in places.into_iter().enumerate() {
        let verdict =
            json!({ "verdict": "rejected", "rule_id": format!("rule-{number}"), "repo": repo });
        (0..5).for_each(|_| drop(company.post("/feedback", verdict.clone())));
    }
    let mut proposals = refresh(&company);
    proposals.sort_by_key(|one| fields(one, "rule_id"));
    let statuses = Vec::from_iter(
        proposals.iter().map(|one| act(&maintainer, "rule-proposals", one, "apply").status),
    );
    assert_eq!(statuses, [200, 403, 403]);

    let paths = places.map(|repo| {
        let suggestion = company.post(
            "/memory",
            json!({ "repo": repo, "text": "Money is in cents.", "status": "suggested" }),
        );
        format!("/memory/{}", text(&suggestion["id"]))
    });
    let patch = |path: &String, patch: Value| maintainer.send("PATCH", path, patch).status;
    assert_eq!(patch(&paths[0], json!({ "revision": 1, "repo": null })), 403);
    assert_eq!(
        paths.each_ref().map(|path| patch(path, json!({ "revision": 1, "status": "active" }))),
        [200, 403, 403]
    );
    let as_agent =
        maintainer.request("POST", &format!("/rule-proposals/{}/undo", text(&proposals[0]["id"])));
    assert_eq!(Reply::to(as_agent.header("Feedback-Act-As", "analyzer")).status, 403);
}

fn the_last_admin_stays(database: Database) {
    let company = Company::on(database);
    let first = format!("/tokens/{}", text(&company.items("/tokens")[0]["id"]));
    company
        .post("/tokens", json!({ "name": "passing", "role": "admin", "expires_at": days_ago(-2) }));
    assert_eq!(company.send("DELETE", &first, Value::Null).problem(), "409 last_admin");

    let session = company.sign_in("lead");
    company.patch("/settings", json!({ "sign_in": { "groups": { "sso": { "dev": "admin" } } } }));
    let lead = session.token("admin");
    lead.send("DELETE", &first, Value::Null).ok();
    let own = format!("/people/{}", text(&lead.get("/me")["person_id"]));
    assert_eq!(lead.send("PATCH", &own, json!({ "removed": true })).problem(), "409 last_admin");
    assert_eq!(
        lead.send("PATCH", "/settings", json!({ "sign_in": null })).problem(),
        "409 last_admin"
    );
    assert_eq!(lead.get("/me")["role"], "admin");
}
