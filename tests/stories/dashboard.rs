use std::collections::{BTreeMap, BTreeSet};

use feedback_tests::*;
use serde_json::json;

use crate::work_tree::with;
use crate::*;

on_both_databases!(
    hostile_text_stays_text_on_every_page,
    a_viewer_changes_nothing_and_another_site_is_refused
);

pub fn signed_in(client: &Client) -> Option<Browser> {
    let browser = Browser::start()?;
    browser.open(&client.url);
    browser.fill("token", client.token.as_ref()?);
    browser.click("Sign in");
    browser.sees("What needs me?");
    Some(browser)
}

#[test]
fn a_new_admin_is_led_from_an_empty_server_to_each_answer() {
    let server = Server::start(Database::sqlite());
    let Some(browser) = signed_in(&server) else { return };
    assert_eq!(browser.run("return document.cookie"), "", "the session is HttpOnly");
    let steps = || {
        browser.open(&format!("{}/ui/start", server.url));
        browser.run(
            "return [...document.querySelectorAll('h2 .badge')].map(one => one.innerText).join()",
        )
    };
    assert_eq!(steps(), "To do,To do,To do,To do,To do");
    browser.click("Create a token");
    browser.fill("name", "ci");
    browser.click("Create");
    browser.sees("Copy it now");
    let token = browser.run("return document.querySelector('.notice code').innerText");
    let reviewer = Client::new(&server.url, token.as_str().map(str::to_owned));
    let grave = with(
        finding("sql", 1),
        json!({ "severity": "CRITICAL", "message": "**Bad** `query`\n\n<b>Why</b>" }),
    );
    reviewer.review(json!({ "pr_number": 7 }), json!({ "findings": [grave, finding("style", 2)] }));
    assert_eq!(steps(), "Done,Done,To do,Done,To do");

    browser.click("What needs me?");
    browser.click("acme/api #7");
    browser.sees("reviewer holds the gate for 1 finding.");
    browser.click_at("//button[@name='real']");
    browser.sees("1 finding marked real.");
    browser.sees("Holds the gate");
    browser.run("document.getElementsByName('expires_at')[0].value = '2099-01-31'");
    browser.click_at("//button[@name='accept_risk']");
    browser.sees("Accepted risk until 2099-01-31");
    browser.sees("The gate passes.");
    browser.click_at("//a[@class='title']");
    browser.sees("<b>Why</b>");
    assert_eq!(browser.run("return document.querySelector('.markdown strong').innerText"), "Bad");

    browser.click("Is it worth it?");
    browser.click_at("//a[contains(@href, 'outcome=unknown')]");
    browser.sees("1 finding");
    browser.sees("style");
    browser.click("What has it learned?");
    browser.sees("1 of 5 judged");
}

#[test]
fn a_proposal_is_narrowed_through_a_conflict_and_undone() {
    let server = Server::start(Database::sqlite());
    server.review(json!({}), findings("sql", 5));
    let Some(browser) = signed_in(&server) else { return };
    browser.click("Findings");
    browser.click_at("//*[@class='select-all']");
    browser.fill("note", "an enum");
    browser.click_at("//button[@value='false_positive']");
    browser.sees("5 findings marked false positive");
    browser.click("What has it learned?");
    browser.sees("0% (0–43)");

    browser.click("sql");
    browser.click("Store as high");
    browser.sees("The rule is stored");
    browser.open(&format!("{}/ui/proposals", server.url));
    browser.click("Refresh now");
    browser.sees("withdrawn.");
    browser.sees("+ enabled: false");
    browser.click("Edit, then apply");
    browser.fill("excluded_paths", "tests/**");
    browser.click("Apply as edited");
    assert!(browser.note_on("enabled").contains("mutes the rule in every path"));
    browser.click_at("//input[@name='enabled']");
    server.patch("/orgs/default/rules/sql", json!({ "title": "Someone else's edit" }));
    browser.click("Apply as edited");
    browser.sees("the rule has changed since revision 1");
    assert_eq!(
        ["excluded_paths", "title"].map(|name| browser.value_of(name)),
        ["tests/**", "Someone else's edit"]
    );
    browser.click("Preview the cost");
    browser.sees("It hides and lowers nothing. Nothing is saved yet");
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
fn no_page_of_the_demo_scrolls_sideways_on_a_phone() {
    let server = Server::start_with(Database::sqlite(), &["demo"]);
    let Some(browser) = signed_in(&server) else { return };
    browser.become_a_phone();
    let pages = crawl(&Session::of(&server));
    for path in BTreeMap::from_iter(pages.keys().map(|path| (kind_of(path), path))).values() {
        browser.open(&format!("{}{path}", server.url));
        let is_cut = "[document.documentElement, ...document.querySelectorAll('.table')].some(one => one.scrollWidth > one.clientWidth)";
        assert_eq!(browser.run(&format!("return {is_cut}")), false, "{path}");
    }
    for shown in ["Explained by a precedent", "Explanation overturned"] {
        assert!(pages.values().any(|page| page.contains(shown)), "{shown}");
    }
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
            .filter(|link| !link.contains("/app.css") && !link.contains("/export."));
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
    for action in actions.iter().map(String::as_str).chain(["/ui/what-if"]) {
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
