//! What a person sees when a form is wrong, stale, repeated or slow.

use feedback_tests::*;
use serde_json::json;

use crate::dashboard::signed_in;
use crate::*;

fn on(page: &str, client: &Client) -> Option<Browser> {
    let browser = signed_in(client)?;
    browser.open(&format!("{}/ui/{page}", client.url));
    Some(browser)
}

fn counting(server: &Server) -> Vec<String> {
    let records = server.items("/feedback").into_iter().filter(|one| one["revoked"] == false);
    each(&Vec::from_iter(records), "path verdict")
}

#[test]
fn every_wrong_value_is_named_beside_its_field_and_nothing_is_lost() {
    let server = Server::start(Database::sqlite());
    let Some(browser) = on("settings", &server) else { return };
    let before = server.get("/settings");
    browser.fill("feedback.min_samples", "0");
    browser.fill("feedback.control_share", ".8");
    browser.fill("memory.clusters", "shop acme/api");
    browser.click("Save");
    assert_eq!(browser.note_on("feedback.min_samples"), "Must be at least 1.");
    assert_eq!(browser.note_on("memory.clusters"), "“shop acme/api” needs a colon after its name.");
    assert_eq!(server.get("/settings"), before);
    browser.fill("feedback.min_samples", "7");
    browser.fill("memory.clusters", "shop: acme/api, acme/web");
    browser.click("Save");
    browser.sees("The settings are saved");
    let settings = server.get("/settings");
    assert_eq!(fields(&settings["feedback"], "min_samples control_share"), "7 0.8");
    assert_eq!(settings["memory"]["clusters"], json!({ "shop": ["acme/api", "acme/web"] }));

    for (page, field, typed, button, reason) in [
        ("tokens", "repos", "acme/api, acme/web", "Create", "is not one repository's name"),
        ("tokens", "repos", "acme/*", "Create", "is not one repository's name"),
        ("findings", "path", "src/**, lib/**", "Filter", "one pattern to a line"),
        ("what-if", "feedback.proposal_disable_threshold", "7", "Preview", "at most 1"),
        ("notifications", "url", "ftp://files", "Save", "https address"),
    ] {
        browser.open(&format!("{}/ui/{page}", server.url));
        browser.run("document.getElementsByName('name').forEach(one => one.value = 'ci')");
        browser.fill(field, typed);
        browser.click(button);
        assert!(browser.note_on(field).contains(reason), "{page}");
        assert_eq!(browser.value_of(field), typed);
    }
}

#[test]
fn two_admins_at_once_overwrite_nothing_unseen() {
    let server = Server::start(Database::sqlite());
    server.review(json!({}), findings("sql", 1));
    let Some(first) = on("settings", &server) else { return };
    let Some(second) = on("settings", &server.as_role("admin", "colleague")) else { return };
    second.fill("feedback.min_samples", "9");
    second.fill("priors.min_samples", "33");
    second.click("Save");
    second.sees("The settings are saved");
    first.fill("feedback.min_samples", "7");
    first.click("Save");
    first.sees("someone has changed this");
    assert_eq!(first.note_on("feedback.min_samples"), "Someone else saved: 9");
    first.click("Save");
    first.sees("The settings are saved");
    let settings = server.get("/settings");
    assert_eq!(["feedback", "priors"].map(|part| &settings[part]["min_samples"]), [7, 33]);

    [&first, &second].iter().for_each(|one| one.open(&format!("{}/ui/findings", server.url)));
    second.click("Real");
    second.sees("marked real");
    first.fill("note", "It is a constant.");
    first.click_at("//button[@name='false_positive']");
    first.sees("Nothing was changed: colleague has decided");
    assert_eq!(counting(&server), ["src/0.py confirmed"]);
    first.click_at("//button[@name='false_positive']");
    first.sees("marked false positive");
    assert_eq!(server.items("/feedback")[0]["comment"], "It is a constant.");
    first.click("Undo");
    first.sees("by colleague");
    assert_eq!(counting(&server), ["src/0.py confirmed"]);
}

#[test]
fn keys_on_a_slow_network_act_once_on_what_is_in_view() {
    let server = Server::start(Database::sqlite());
    server.review(json!({}), findings("sql", 30));
    let Some(browser) = on("findings?status=open", &server) else { return };
    browser.sees("30 findings");
    browser.delay_requests(400);
    browser.press(&"j".repeat(25));
    let place = || browser.run("return [scrollY, document.activeElement.innerText]");
    let before = place();
    assert_ne!(before[0], 0);
    browser.press("ff");
    browser.sees("1 finding marked false positive");
    browser.press("f");
    assert_eq!(place(), before);

    browser.press("jxjxjc");
    browser.sees("2 findings marked real");
    assert_eq!(
        counting(&server),
        ["src/3.py confirmed", "src/4.py confirmed", "src/5.py rejected"]
    );
    browser.press("u");
    browser.sees("Undone: 2 findings");
    browser.press("njn");
    eventually("both", || (counting(&server).len() == 3).then_some(()));

    // An Undo outlasts the page, and a repeated form makes one token.
    browser.open(&format!("{}/ui/findings?status=false_positive", server.url));
    browser.press("ju");
    browser.sees("Undone: 1 finding");
    let session = Session::of(&server);
    let form = format!("{}&once=1&name=ci&role=analyzer", session.csrf());
    let replies = [(); 2].map(|()| session.post("/ui/tokens", &form, &[]).text);
    assert_eq!((&replies[0], server.items("/tokens").len()), (&replies[1], 2));
}

#[test]
fn what_is_approved_is_what_was_typed_even_after_the_session_ends() {
    let server = Server::start(Database::sqlite());
    let suggested = server
        .as_role("analyzer", "agent")
        .post("/memory", json!({ "text": "Money is in cents." }));
    let path = format!("memory/{}", text(&suggested["id"]));
    let Some(browser) = on(&path, &server) else { return };
    browser.fill("text", "");
    browser.click("Save");
    assert_eq!(browser.note_on("text"), "Is needed.");

    browser.fill("text", "My long and careful edit.");
    server.send("DELETE", "/me/sessions", Value::Null);
    browser.click("Save and approve");
    browser.sees("Your session has ended");
    let token = server.token.as_ref().unwrap();
    browser.run(&format!(
        "return fetch('/ui/sign-in', {{method: 'POST', body: 'token={token}'}}).then(() => null)"
    ));
    server.patch(&format!("/{path}"), json!({ "revision": 1, "text": "Their edit." }));
    browser.click("Save and approve");
    browser.sees("an earlier session");
    assert_eq!(browser.note_on("text"), "Someone else saved: Their edit.");
    browser.click("Save and approve");
    browser.sees("The context is saved, and is active");
    assert_eq!(server.items("/memory")[0]["text"], "My long and careful edit.");
}

#[test]
fn an_accepted_risk_is_not_given_up_unasked_and_a_past_date_is_refused() {
    let server = Server::start(Database::sqlite());
    server.review(json!({}), findings("sql", 1));
    let Some(browser) = on("findings", &server) else { return };
    browser.run("document.getElementsByName('expires_at')[0].value = '2020-01-31'");
    browser.click("Accept the risk");
    assert_eq!(browser.note_on("expires_at"), "Is in the past.");
    browser.run("document.getElementsByName('expires_at')[0].value = ''");
    browser.click("Accept the risk");
    browser.sees("marked accepted risk.");
    let second_click = "document.getElementsByName('reopen')[0]
        .dispatchEvent(new MouseEvent('click', {detail: 2, bubbles: true, cancelable: true}))";
    assert_eq!(browser.run(&format!("return {second_click}")), false, "it is cancelled");
    browser.click("Real");
    browser.accept_dialog();
    browser.sees("marked real.");
}
