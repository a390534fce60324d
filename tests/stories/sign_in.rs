//! Signing in at providers.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use feedback_tests::github::{APP_KEY, dismissed_alert};
use feedback_tests::hosts::{OUTSIDER, PASSWORD, RealGitea, TestHost, WRITER};
use feedback_tests::identity::{FakeIssuer, RealProvider, SigningIn};
use feedback_tests::*;
use serde_json::json;

use crate::team::Team;
use crate::*;

fn callback(port: u16, provider: &str) -> String {
    format!("http://127.0.0.1:{port}/ui/sign-in/{provider}/callback")
}

/// Runs `feedback login`, and has `sign_in` pass the provider. Gives a way to run further commands.
fn log_in<'a>(
    server: &'a Server,
    browser: &Browser,
    sign_in: impl FnOnce(),
) -> impl Fn(&str) -> Ran + 'a {
    let command = |line: &str| {
        let mut command = server.cli(server.database.folder(), &Vec::from_iter(line.split(' ')));
        command.env_remove("FEEDBACK_TOKEN").env("XDG_CONFIG_HOME", server.database.folder());
        command
    };
    let mut login = command("login").stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let said =
        Vec::from_iter(BufReader::new(login.stderr.as_mut().unwrap()).lines().take(3).flatten());
    browser.open(said[2].trim());
    sign_in();
    browser.sees("Sign a terminal in");
    browser.fill("code", "000000");
    browser.click("Sign the terminal in");
    browser.sees("Is not the one that the terminal shows");
    browser.fill("code", said[0].trim_end_matches(':').rsplit(' ').next().unwrap());
    browser.click("Sign the terminal in");
    assert!(login.wait().unwrap().success());
    move |line| Ran::of(&mut command(line))
}

#[test]
fn a_browser_and_a_terminal_sign_in_at_a_real_provider() {
    let port = free_port();
    let Some((provider, browser)) =
        RealProvider::start(&callback(port, "sso")).zip(Browser::start())
    else {
        return;
    };
    let server = Server::start_on(port, Database::sqlite(), &["--oidc", &provider.option]);
    let result = server.review(json!({}), findings("sql", 3));
    browser.open(&format!("{}/ui/findings", server.url));
    browser.click("Sign in with Sso");
    browser.sees("Who are you?");
    browser.fill("login", "developer");
    browser.click("Continue");
    browser.sees("developer has no access here");

    // The provider refuses to send anyone back to an address that it was not told of.
    browser.open(&format!("http://localhost:{port}/ui/sign-in/sso"));
    browser.sees("invalid_redirect_uri");

    server.patch("/settings", json!({ "sign_in": { "groups": { "sso": { "dev": "member" } } } }));
    let feedback = log_in(&server, &browser, || browser.click("Sign in with Sso"));
    let references = each(list(&result["findings"]), "ref");
    assert_eq!(feedback(&format!("triage {} F-000000 --as real", references[0])).code, 6);
    feedback(&format!(
        "triage {} {} --as false-positive -m constant",
        references[0], references[1]
    ))
    .ok();
    let open = feedback("findings").ok();
    assert!(open.contains(&references[2]) && !open.contains(&references[0]), "{open}");
    let person = &server.items("/people")[0];
    let expected = format!("developer {} constant", text(&person["id"]));
    assert_eq!(
        each(&server.items("/feedback"), "actor person_id comment"),
        [expected.clone(), expected]
    );
    feedback("logout").ok();
    assert_eq!(feedback("findings").code, 5);
    assert!(server.items("/tokens")[0]["revoked_at"].is_string());
}

#[test]
fn a_real_gitea_lets_in_those_who_may_write_there() {
    let Some(gitea) = RealGitea::start() else { return };
    let port = free_port();
    let options =
        ["--code-host", &gitea.option(), "--oidc", &gitea.as_provider(&callback(port, "gitea"))];
    let server = Server::start_on(port, Database::sqlite(), &options);
    server.put(
        "/orgs/default/connections/gitea",
        json!({ "repos": [gitea.repo()], "token": gitea.token(true) }),
    );
    server.patch("/settings", json!({ "sign_in": { "follow_hosts": true } }));
    for repo in [gitea.repo(), "acme/private".to_owned()] {
        server.review(json!({ "repo": repo }), findings("sql", 1));
    }
    let sign_in = |browser: &Browser, login: &str| {
        browser.click("Sign in with Gitea");
        browser.sees("Password");
        browser.fill("user_name", login);
        browser.fill("password", &format!("{PASSWORD}\n"));
        browser.sees("Authorize Application");
        browser.click("Authorize Application");
    };
    let Some(browser) = Browser::start() else { return };
    browser.open(&format!("{}/ui", server.url));
    sign_in(&browser, OUTSIDER);
    browser.sees("outsider has no access here");

    let Some(browser) = Browser::start() else { return };
    let feedback = log_in(&server, &browser, || sign_in(&browser, WRITER));
    assert_eq!(each(list(&feedback("findings --json").json()["items"]), "repo"), [gitea.repo()]);
    assert!(text(&server.items("/people")[1]["accounts"][0]).starts_with("host:gitea:"));
}

#[test]
fn only_the_right_token_from_the_right_provider_signs_in() {
    let [issuer, other] = [(); 2].map(|()| FakeIssuer::start());
    let server = Server::start_with(
        Database::sqlite(),
        &["--oidc", &issuer.option("one"), "--oidc", &other.option("two")],
    );
    server.patch("/settings", json!({ "sign_in": { "groups": { "one": { "dev": "admin" } } } }));
    let good = json!({ "groups": ["dev"], "email": "same@example.invalid", "email_verified": true, "name": "same" });
    let attempt = SigningIn::at(&server, "one", None);
    assert_eq!(attempt.asked["code_challenge_method"], "S256");
    for wrong in [
        json!({ "iss": other.url }),
        json!({ "iss": null }),
        json!({ "aud": "another-client" }),
        json!({ "aud": null }),
        json!({ "aud": ["feedback", "another-client"], "azp": "another-client" }),
        json!({ "nonce": "another" }),
        json!({ "nonce": null }),
        json!({ "exp": now().timestamp() - 120 }),
        json!({ "nbf": now().timestamp() + 120 }),
        json!({ "sub": null }),
    ] {
        let outcome = attempt.vouched("one", &issuer, work_tree::with(good.clone(), wrong.clone()));
        assert_eq!(outcome.err().map(|reply| reply.status), Some(401), "{wrong}");
    }
    let (state, token) = (
        &attempt.asked["state"],
        issuer.sign(work_tree::with(good.clone(), json!({ "nonce": attempt.asked["nonce"] }))),
    );
    let (signed, _) = token.rsplit_once('.').unwrap();
    let forged = format!("{signed}.{}", issuer.sign(json!({})).rsplit('.').next().unwrap());
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", signed.split('.').nth(1).unwrap());
    for (provider, state, code) in [
        ("one", state.as_str(), &forged),
        ("one", state, &unsigned),
        ("one", "0", &token),
        ("two", state, &token),
    ] {
        assert_eq!(
            attempt.come_back(provider, state, code).err().map(|reply| reply.status),
            Some(401)
        );
    }
    assert!(
        SigningIn::at(&server, "one", None).come_back("one", state, &token).is_err(),
        "another browser began it"
    );
    assert!(server.items("/people").is_empty());

    assert_eq!(attempt.come_back("one", state, &token).unwrap().get("/ui/people").status, 200);
    let namesake = SigningIn::at(&server, "two", None).vouched("two", &other, good);
    assert_eq!(namesake.err().map(|reply| reply.status), Some(403));
    assert_eq!(each(&server.items("/people"), "name effective_role"), ["same admin", "same null"]);
}

#[test]
fn signing_in_through_the_github_app_makes_ones_comments_ones_own() {
    let team = Team::new(Database::sqlite());
    team.reviewed(1, "a1", findings("sql", 1));
    team.deliver(&team.write(
        1,
        "maintainer",
        json!({ "body": "@feedback wrong: it is a constant" }),
    ));
    let app = json!({ "id": 7, "private_key": APP_KEY.0, "client_id": "client", "client_secret": "secret" });
    team.github.state().app = json!({ "slug": "acme-review", "events": [], "permissions": {} });
    team.patch("/orgs/default/github", json!({ "app": app }));
    team.patch("/settings", json!({ "sign_in": { "follow_hosts": true } }));
    team.github.state().permissions.insert("maintainer".to_owned(), "admin");

    let attempt = SigningIn::at(&team, "github", None);
    assert!(attempt.come_back("github", &attempt.asked["state"], "wrong").is_err());
    let own =
        attempt.come_back("github", &attempt.asked["state"], "maintainer").unwrap().token("member");
    let me = own.get("/me");
    assert_eq!(
        fields(&me, "name role repos maintains"),
        r#"maintainer member ["acme/api"] ["acme/api"]"#
    );
    let comment = own.items("/feedback").remove(0);
    assert_eq!(comment["person_id"], me["person_id"]);
    act(&own, "feedback", &comment, "revoke").ok();

    team.patch(&format!("/people/{}", text(&me["person_id"])), json!({ "removed": true }));
    team.deliver(&team.write(
        1,
        "maintainer",
        json!({ "body": "@feedback wrong: still a constant" }),
    ));
    assert_eq!(team.items("/feedback")[0]["trusted"], false);

    // Nor do their polled comments, their thumbs or their dismissed alerts count.
    let finding = &team.reviewed(2, "b1", findings("xss", 1))["findings"][0];
    let root = team.posted(2, "pulls", "finding").remove(0);
    team.github.state().react(&root, "maintainer", "-1");
    team.write(2, "maintainer", json!({ "body": "@feedback wrong: it is escaped" }));
    team.poll();
    assert_eq!(fields(&team.items("/feedback")[0], "rule_id trusted"), "xss false");
    let outcomes = team.items("/outcomes");
    let outcome = outcomes.iter().find(|one| one["finding_id"] == finding["id"]).unwrap();
    assert_eq!(outcome["outcome"], "unknown");
    team.github.state().alerts = vec![dismissed_alert(7, Some("false positive"))];
    team.github.backfill(&team.database, &["code-scanning", "--repo", "acme/api"]).ok();
    assert_eq!(each(&team.items("/feedback?source=code_scanning"), "trusted"), ["false"]);
}
