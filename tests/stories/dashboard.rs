use std::collections::{BTreeMap, BTreeSet};

use feedback_tests::*;
use serde_json::json;

use crate::*;

on_both_databases!(
    hostile_text_stays_text_on_every_page,
    a_viewer_changes_nothing_and_another_site_is_refused
);

fn signed_in(server: &Server) -> Option<Browser> {
    let browser = Browser::start()?;
    browser.open(&server.url);
    browser.fill("token", server.token.as_ref()?);
    browser.click("Sign in");
    browser.sees("Overview");
    Some(browser)
}

#[test]
fn a_person_triages_and_applies_an_edited_proposal() {
    let server = Server::start(Database::sqlite());
    let Some(browser) = signed_in(&server) else { return };
    browser.sees("The first run takes three steps");
    assert_eq!(browser.run("return document.cookie"), "", "the session is HttpOnly");
    server.review(json!({}), findings("sql", 5));

    browser.click("Findings");
    browser.sees("problem 4");
    browser.press("jjf");
    browser.sees("1 finding marked false positive");
    assert_eq!(each(&server.items("/feedback"), "path source"), ["src/3.py dashboard_triage"]);
    browser.press("u");
    browser.sees("Undone");
    assert_eq!(server.items("/findings?status=open").len(), 5);

    let in_bulk = |status: &str| {
        browser.click("Triage the selected findings, with a reason and a note");
        browser.click_at("//*[@id='select-all']");
        browser.click_at(&format!("//form[@id='bulk']//option[@value='{status}']"));
        browser.fill("note", "an enum");
        browser.click("Save");
    };
    in_bulk("suppressed");
    browser.sees("With no reason, it counts as unclear");
    in_bulk("false_positive");
    browser.sees("5 findings marked false positive");
    browser.click("Rule health");
    browser.sees("0% (0–43)");

    browser.click("sql");
    browser.click("Store as high");
    browser.sees("The rule is stored");
    browser.click("Proposals");
    browser.click("Refresh now");
    browser.sees("+ enabled: false");
    browser.click("Edit, then apply");
    browser.click_at("//input[@name='enabled']");
    browser.fill("excluded_paths", "tests/**");
    server.patch("/orgs/default/rules/sql", json!({ "title": "Someone else's edit" }));
    browser.click("Apply as edited");
    browser.sees("the rule has changed since revision 1");
    assert_eq!(
        browser.run("return document.querySelector('[name=excluded_paths]').value"),
        "tests/**"
    );
    browser.click("Preview the cost");
    browser.sees("Nothing is saved yet");
    browser.sees("It hides and lowers nothing");
    browser.click("Apply as edited");
    browser.sees("The proposal is applied");
    let overrides = server.items("/rule-overrides");
    assert_eq!(each(&overrides, "repo"), ["acme/api"]);
    assert_eq!(fields(&overrides[0]["changes"], "enabled excluded_paths"), r#"null ["tests/**"]"#);
    browser.click("Applied");
    browser.click("Undo");
    browser.sees("The proposal is undone");
    assert!(server.items("/rule-overrides").is_empty());
}

#[test]
fn an_admin_approves_a_memory_and_keeps_their_text_through_a_conflict() {
    let server = Server::start(Database::sqlite());
    let id = fields(
        &server
            .as_role("analyzer", "agent")
            .post("/memory", json!({ "text": "Money is in cents." })),
        "id",
    );
    let Some(browser) = signed_in(&server) else { return };
    browser.click("Memory");
    browser.click("Approve");
    browser.sees("The context is active");
    assert!(server.start_run(json!({})).to_string().contains("in cents"));

    browser.click("Revision 2");
    browser.fill("text", "My long and careful edit.");
    server.patch(&format!("/memory/{id}"), json!({ "revision": 2, "text": "Their edit." }));
    browser.click("Save");
    browser.sees("the context has changed since revision 2");
    browser.sees("Their edit.");
    browser.click("Save");
    browser.sees("The context is saved");
    assert_eq!(server.items("/memory")[0]["text"], "My long and careful edit.");

    browser.click("Settings");
    browser.fill("feedback.min_samples", "7");
    browser.fill("memory.clusters", "shop: acme/api, acme/web");
    browser.click("Save");
    browser.sees("The settings are saved");
    let settings = server.get("/settings");
    assert_eq!(
        (&settings["feedback"]["min_samples"], &settings["memory"]["clusters"]),
        (&json!(7), &json!({ "shop": ["acme/api", "acme/web"] }))
    );
}

#[test]
fn axe_finds_no_serious_violation_on_any_page_of_the_demo() {
    let Some(axe) =
        node_module("axe-core/axe.min.js").map(|path| std::fs::read_to_string(path).unwrap())
    else {
        return;
    };
    let server = Server::start_with(Database::sqlite(), &["demo"]);
    let Some(browser) = signed_in(&server) else { return };
    let pages = crawl(&Session::of(&server));
    let kinds: BTreeMap<String, &String> = pages.keys().map(|path| (kind_of(path), path)).collect();
    assert!(kinds.len() >= 19, "{kinds:?}");
    for (scheme, path) in kinds.values().flat_map(|path| [("light", path), ("dark", path)]) {
        browser.prefer(scheme);
        browser.open(&format!("{}{path}", server.url));
        let grave = "r.violations.filter(v => ['serious', 'critical'].includes(v.impact)).map(v => v.id + ' \
             ' + v.nodes[0].html)";
        let open_all = "document.querySelectorAll('details').forEach(one => one.open = true)";
        assert_eq!(
            browser.run(&format!(
                "{axe}; {open_all}; return axe.run({{resultTypes: ['violations']}}).then(r => {grave})"
            )),
            json!([]), "{path} in {scheme}"
        );
    }
}

/// A path without its ids or query.
fn kind_of(path: &str) -> String {
    path.split('?')
        .next()
        .unwrap()
        .split('/')
        .map(|part| if part.contains(char::is_numeric) { "ID" } else { part })
        .collect::<Vec<_>>()
        .join("/")
}

fn attributes(page: &str, name: &str) -> Vec<String> {
    page.split(&format!(" {name}=\""))
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap().replace("&amp;", "&"))
        .collect()
}

/// Follows links, to a few pages of each kind.
fn crawl(session: &Session) -> BTreeMap<String, String> {
    let (mut pages, mut waiting) =
        (BTreeMap::<String, String>::new(), std::collections::VecDeque::from(["/ui".to_owned()]));
    while let Some(path) = waiting.pop_front() {
        if pages.contains_key(&path)
            || pages.keys().filter(|seen| kind_of(seen) == kind_of(&path)).count() >= 6
        {
            continue;
        }
        let reply = session.get(&path);
        assert!(
            reply.status == 200 && reply.headers.contains_key("content-security-policy"),
            "{path}: {reply:?}"
        );
        let links = attributes(&reply.text, "href")
            .into_iter()
            .filter(|link| !link.contains("/app.") && !link.contains("/export."));
        let here = path.split('?').next().unwrap();
        waiting.extend(
            links
                .map(|link| if link.starts_with('?') { format!("{here}{link}") } else { link })
                .filter(|link| link.starts_with("/ui")),
        );
        pages.insert(path, reply.text);
    }
    pages
}

fn hostile_text_stays_text_on_every_page(database: Database) {
    const HOSTILE: &str = "=1+1\"'><script>alert(1)</script><img src=x onerror=alert(1)>";
    let server = Server::start(database);
    let person = server.as_role("member", HOSTILE);
    server.post(
        "/orgs/default/rules",
        json!({
            "rule_id": HOSTILE, "severity": "LOW", "title": HOSTILE,
            "description": format!("</textarea>{HOSTILE}")
        }),
    );
    server.post("/memory", json!({ "text": HOSTILE, "title": HOSTILE, "repo": HOSTILE }));
    let finding = |n| {
        json!({
            "rule_id": HOSTILE, "severity": "LOW", "message": HOSTILE, "path": HOSTILE,
            "snippet": format!("{HOSTILE}{n}"), "lens": HOSTILE
        })
    };
    let run = json!({ "repo": HOSTILE, "tool": HOSTILE, "branch": HOSTILE });
    for found in list(
        &server.review(run.clone(), json!({ "findings": (0..5).map(finding).collect::<Vec<_>>() }))
            ["findings"],
    ) {
        triage(&person, found, json!({ "status": "false_positive", "note": HOSTILE }));
    }
    server.start_run(run);
    server.post("/rule-proposals/refresh", Value::Null);

    let session = Session::of(&server);
    let pages = crawl(&session);
    assert!(pages.values().filter(|page| page.contains("&lt;script&gt;alert")).count() > 30);
    pages.iter().for_each(|(path, page)| {
        assert!(!page.contains("<script>") && !page.contains("<img"), "{path}")
    });

    let csv = session.get("/ui/feedback/export.csv").text;
    assert_eq!(
        (csv.matches("=1+1").count(), csv.lines().count()),
        (csv.matches("\"'=1+1").count(), 6)
    );
    assert_eq!(csv, server.send("GET", "/feedback/export.csv", Value::Null).text);
    let lines = server.send("GET", "/feedback/export.jsonl", Value::Null).text;
    assert_eq!(
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>(),
        server.items("/feedback")
    );
}

fn a_viewer_changes_nothing_and_another_site_is_refused(database: Database) {
    let server = Server::start(database);
    server.post("/orgs/default/rules", json!({ "rule_id": "sql", "severity": "HIGH" }));
    server.put("/orgs/default/github", json!({ "webhook_secret": "secret", "repos": [] }));
    server.post("/memory", json!({ "text": "guidance" }));
    server.review(json!({}), findings("sql", 1));
    say(&server, "rejected", "sql", 5);
    server.post("/rule-proposals/refresh", Value::Null);
    let viewer = server.as_role("viewer", "viewer");
    let admin = Session::of(&server);
    let watcher = Session::of(&viewer);
    let forms = |session| {
        let pages = crawl(session);
        let all = pages.values().flat_map(|page| attributes(page, "action"));
        // Anyone manages their own tokens.
        all.filter(|action| !action.starts_with("/ui/account/")).collect::<BTreeSet<_>>()
    };
    assert_eq!(
        forms(&watcher),
        ["/ui/settings", "/ui/sign-out"].map(String::from).into(),
        "and the settings are disabled"
    );

    let actions = forms(&admin);
    let events = server.items("/audit-events");
    assert!(actions.len() > 20);
    for action in actions.iter().map(String::as_str).chain(["/ui/feedback/undo"]) {
        assert!(
            action == "/ui/sign-out" || watcher.post(action, &watcher.csrf(), &[]).status == 403,
            "{action}"
        );
        assert_eq!(admin.post(action, &watcher.csrf(), &[]).status, 403, "{action}");
        for elsewhere in [("Origin", "https://elsewhere.example"), ("Sec-Fetch-Site", "cross-site")]
        {
            assert_eq!(admin.post(action, &admin.csrf(), &[elsewhere]).status, 403, "{action}");
        }
    }
    assert_eq!(server.items("/audit-events"), events);
    assert_eq!(
        admin.post("/ui/proposals/refresh", &admin.csrf(), &[("Origin", &server.url)]).status,
        303
    );
    assert_eq!(watcher.get("/ui/audit").status, 403);

    server
        .send(
            "DELETE",
            &format!("/tokens/{}", text(&server.items("/tokens")[0]["id"])),
            Value::Null,
        )
        .ok();
    assert_eq!(watcher.get("/ui").headers["location"], "/ui/sign-in");
}
