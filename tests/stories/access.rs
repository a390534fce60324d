use std::collections::BTreeSet;

use feedback_tests::*;
use serde_json::json;

use crate::keyless_ci::on_github;
use crate::people::Company;
use crate::*;

on_both_databases!(
    every_route_holds_against_every_role_and_another_organisation,
    tokens_expire_and_can_be_revoked_or_limited
);

const ROLES: [&str; 6] = ["none", "viewer", "analyzer", "member", "maintainer", "admin"];

/// Each route, and the least role that may call it. A route that is missing here fails the test.
const ROUTES: &str = "
    GET /healthz none
    GET /readyz none
    GET /me viewer
    POST /feedback member
    GET /feedback viewer
    GET /feedback/export.csv viewer
    GET /feedback/export.jsonl viewer
    POST /feedback/revoke admin
    GET /feedback/{id} viewer
    POST /feedback/{id}/revoke member
    POST /feedback/{id}/redact admin
    GET /rule-health viewer
    GET /calibration viewer
    GET /calibration/snapshots/{id} viewer
    GET /calibration/snapshots/{id}/compare/{other} viewer
    GET /orgs/{org_id}/rules viewer
    POST /orgs/{org_id}/rules admin
    GET /orgs/{org_id}/rules/{rule_id} viewer
    PATCH /orgs/{org_id}/rules/{rule_id} admin
    GET /rule-proposals viewer
    GET /rule-proposals/{id} viewer
    POST /rule-proposals/refresh admin
    POST /rule-proposals/{id}/apply maintainer
    POST /rule-proposals/{id}/dismiss maintainer
    POST /rule-proposals/{id}/undo maintainer
    POST /rule-proposals/{id}/reopen maintainer
    POST /rule-edits admin
    POST /rule-edits/preview viewer
    GET /rule-overrides viewer
    DELETE /rule-overrides admin
    GET /tool-rules viewer
    GET /tool-overlap viewer
    GET /spot-checks viewer
    POST /findings/{id}/apply-hint member
    POST /runs analyzer
    GET /runs viewer
    GET /runs/{id} viewer
    POST /runs/{id}/baseline analyzer
    PUT /runs/{id}/findings analyzer
    GET /runs/{id}/findings viewer
    POST /runs/{id}/fail analyzer
    GET /runs/{id}/sarif viewer
    GET /runs/{id}/code-quality viewer
    POST /findings/{id}/split member
    GET /precedents viewer
    POST /precedents/{id}/restore admin
    GET /memory.md viewer
    GET /findings viewer
    GET /findings/count viewer
    POST /findings/triage member
    POST /findings/undo member
    GET /findings/{id}/notes viewer
    GET /attention viewer
    GET /pull-requests viewer
    GET /pull-requests/{number} viewer
    GET /review-value viewer
    GET /notifications admin
    PUT /notifications admin
    DELETE /notifications admin
    POST /notifications/digest admin
    GET /findings/{id} viewer
    PATCH /findings/{id} member
    GET /settings viewer
    PATCH /settings admin
    GET /tokens admin
    POST /tokens admin
    DELETE /tokens/{id} admin
    GET /audit-events admin
    POST /audit-events/{id}/redact admin
    POST /retention/purge admin
    GET /jobs admin
    GET /metrics viewer
    GET /people admin
    PATCH /people/{id} admin
    POST /people/{id}/links admin
    GET /me/tokens viewer
    POST /me/tokens viewer
    DELETE /me/tokens/{id} viewer
    GET /me/sessions viewer
    DELETE /me/sessions viewer
    GET /ci-trusts admin
    POST /ci-trusts admin
    DELETE /ci-trusts/{id} admin
    POST /ci-token none
    GET /silence-watch viewer
    POST /silence-watch/{id}/acknowledge member
    PUT /calibration/exclusions/{rule_id} admin
    DELETE /calibration/exclusions/{rule_id} admin
    POST /what-if viewer
    GET /orgs/{org_id}/github admin
    PUT /orgs/{org_id}/github admin
    PATCH /orgs/{org_id}/github admin
    GET /orgs/{org_id}/github/check admin
    GET /orgs/{org_id}/github/deliveries admin
    POST /orgs/{org_id}/github/poll admin
    POST /orgs/{org_id}/github/app admin
    DELETE /orgs/{org_id}/github admin
    GET /orgs/{org_id}/connections admin
    PUT /orgs/{org_id}/connections/{name} admin
    PATCH /orgs/{org_id}/connections/{name} admin
    GET /orgs/{org_id}/connections/{name}/check admin
    GET /orgs/{org_id}/connections/{name}/deliveries admin
    DELETE /orgs/{org_id}/connections/{name} admin
    POST /orgs/{org_id}/poll admin
    GET /github/register none
    GET /github/registered none
    POST /webhooks/{connection}/{org_id} none
    POST /webhooks/slack/{org_id} none
    GET /runs/{id}/publication viewer
    PUT /runs/{id}/publication analyzer
    POST /findings/{id}/signals analyzer
    GET /findings/{id}/signals viewer
    GET /runs/{id}/reactions viewer
    GET /outcomes viewer
    GET /addressed-rate viewer
    GET /priors viewer
    POST /plans analyzer
    GET /orgs/{org_id}/slack admin
    PUT /orgs/{org_id}/slack admin
    DELETE /orgs/{org_id}/slack admin
    POST /findings/{id}/slack-messages analyzer
    POST /runs/{id}/slack-messages analyzer
    GET /memory viewer
    POST /memory analyzer
    GET /memory/{id} viewer
    PATCH /memory/{id} maintainer
    GET /memory/{id}/revisions viewer
    POST /feedback/{id}/remember admin
    GET /refinement-brief viewer
";

/// One of everything, by the first part of its path.
fn populate(server: &Company, member: &Client) -> Value {
    let verdict = json!({ "verdict": "rejected", "rule_id": "private-rule", "severity": "HIGH", "repo": "acme/private" });
    let records = [(); 5].map(|()| member.post("/feedback", verdict.clone()));
    server.post("/orgs/default/rules", json!({ "rule_id": "private-rule", "severity": "HIGH" }));
    let place = json!({ "repo": "acme/private", "branch": "main" });
    let result = server.review(place.clone(), findings("private-rule", 1));
    triage(server, &result["findings"][0], json!({ "status": "acknowledged" }));
    server.review(place, findings("private-rule", 0));
    server.review(json!({ "repo": "acme/private", "pr_number": 7 }), findings("private-rule", 0));
    json!({
        "silence-watch": server.items("/silence-watch")[0]["id"],
        "feedback": records[0]["id"],
        "precedents": server.post("/memory", json!({ "text": "private guidance" }))["id"],
        "calibration": server.get("/calibration")["snapshot_id"],
        "rule-proposals": server.post("/rule-proposals/refresh", Value::Null)["items"][0]["id"],
        "memory": server.post("/memory", json!({ "text": "private", "repo": "acme/private" }))["id"],
        "runs": result["run_id"],
        "findings": result["findings"][0]["id"],
        "tokens": server.post("/tokens", json!({ "name": "private", "role": "viewer" }))["id"],
        "people": server.items("/people")[0]["id"],
        "ci-trusts": server.trust("gitlab_ci", "acme/private", 1)["id"],
        "audit-events": server.items("/audit-events")[0]["id"],
    })
}

/// A body that gets a request as far as looking its id up.
fn body(method: &str, template: &str) -> Value {
    match (method, template) {
        ("GET" | "DELETE", _) => Value::Null,
        (_, "/findings/{id}") => json!({ "status": "open" }),
        (_, "/runs/{id}/findings") => findings("private-rule", 1),
        (_, "/findings/{id}/signals") => json!({ "kind": "fixed" }),
        ("PUT", connection)
            if connection.ends_with("/github") || connection.ends_with("{name}") =>
        {
            json!({ "repos": [], "webhook_secret": "secret" })
        }
        (_, "/memory/{id}") => json!({ "revision": 1 }),
        (_, slack) if slack.ends_with("/slack-messages") => json!({ "channel": "C1", "ts": "1.2" }),
        _ => json!({}),
    }
}

fn every_route_holds_against_every_role_and_another_organisation(database: Database) {
    let server = Company::on(database);
    let routes: Vec<Vec<&str>> =
        ROUTES.trim().lines().map(|line| line.split_whitespace().collect()).collect();
    let document = server.anonymous().get("/openapi.json");
    let documented: BTreeSet<String> = (document["paths"].as_object().unwrap().iter())
        .flat_map(|(path, item)| {
            item.as_object().unwrap().iter().map(move |(method, operation)| {
                format!(
                    "{} {path} {}",
                    method.to_uppercase(),
                    operation["security"][0]["token"][0].as_str().unwrap_or("none")
                )
            })
        })
        .collect();
    assert_eq!(documented, routes.iter().map(|route| route.join(" ")).collect());

    server.trust("github_actions", "acme/private", 41);
    let [person, maintainer] =
        ["private", "maintainer"].map(|name| server.sign_in(name).token("member"));
    server.set(&maintainer, json!({ "maintains": ["acme/private"] })).ok();
    let ids = populate(&server, &person);
    let token = |role| server.as_role(role, role);
    let clients = [
        ("none", "nobody", server.anonymous()),
        ("viewer", "a token", token("viewer")),
        ("analyzer", "a token", token("analyzer")),
        ("analyzer", "a CI job", server.job(on_github("push", "refs/heads/main"))),
        ("member", "a token", token("member")),
        ("member", "a person", person),
        ("maintainer", "a person", maintainer),
        ("admin", "a token", token("admin")),
    ];
    let stranger = server.admin_of("other");
    for route in routes {
        let [method, template, least] = route[..] else { panic!("{route:?}") };
        let id = ids[template.split('/').nth(1).unwrap()].as_str().unwrap_or("0");
        let path = template
            .replace("{id}", id)
            .replace("{other}", id)
            .replace("{number}", "7?repo=acme/private")
            .replace("{name}", "github")
            .replace("{connection}", "github")
            .replace("{org_id}", "default")
            .replace("{rule_id}", "private-rule");
        let least = ROLES.iter().position(|role| *role == least).unwrap();

        let foreign = stranger.send(method, &path, body(method, template));
        // An exclusion names a rule of the caller's own, whatever it is called.
        let is_own = template.starts_with("/calibration/exclusions/");
        assert!(
            is_own || !foreign.text.contains("private"),
            "{method} {path} leaks: {}",
            foreign.text
        );
        assert!(
            least == 0 || is_own || !template.contains('{') || foreign.status == 404,
            "{method} {path}: {foreign:?}"
        );
        for (role, who, client) in &clients {
            let rank = ROLES.iter().position(|other| other == role).unwrap();
            let status = client.send(method, &path, body(method, template)).status;
            let is_anothers = template == "/feedback/{id}/revoke"
                && (*role, *who) != ("member", "a person")
                && *role != "admin";
            let expected: &[u16] = match rank {
                _ if template.starts_with("/webhooks/") => &[401],
                1.. if template == "/me/tokens/{id}" => &[404],
                _ if rank >= least && !is_anothers => &[200, 201, 202, 204, 409, 422],
                0 => &[401],
                _ => &[403],
            };
            assert!(expected.contains(&status), "{method} {path} as {who}, {role}: {status}");
        }
    }
    let foreign_finding = json!({ "verdict": "rejected", "finding_id": ids["findings"] });
    assert_eq!(stranger.send("POST", "/feedback", foreign_finding).status, 404);
}

fn tokens_expire_and_can_be_revoked_or_limited(database: Database) {
    let server = Server::start(database);
    let status = |client: &Client, path: &str| client.send("GET", path, Value::Null).status;
    assert_eq!(
        status(
            &server
                .with_token(json!({ "name": "old", "role": "viewer", "expires_at": days_ago(1) })),
            "/me"
        ),
        401
    );

    let limited =
        server.with_token(json!({ "name": "ci", "role": "member", "repos": ["acme/api"] }));
    assert!(!server.database.holds(limited.token.as_ref().unwrap()));
    let hidden = server.review(json!({ "repo": "acme/api-v2" }), findings("sql", 2));
    limited.review(json!({}), findings("sql", 1));
    assert_eq!([limited.items("/findings").len(), limited.items("/runs").len()], [1, 1]);
    assert_eq!(status(&limited, &format!("/findings/{}", text(&hidden["findings"][0]["id"]))), 404);
    assert_eq!(status(&limited, &format!("/runs/{}/findings", text(&hidden["run_id"]))), 404);
    assert_eq!(
        limited.send("POST", "/runs", json!({ "repo": "acme/api-v2", "head_sha": "a1" })).status,
        403
    );
    let for_everyone =
        json!({ "verdict": "rejected", "rule_id": "sql", "comment": "remember: no" });
    assert_eq!(limited.send("POST", "/feedback", for_everyone).status, 422);

    server
        .send(
            "DELETE",
            &format!("/tokens/{}", text(&server.items("/tokens")[0]["id"])),
            Value::Null,
        )
        .ok();
    assert_eq!(status(&limited, "/me"), 401);
}

#[test]
fn the_api_reference_is_served_whole_from_this_server() {
    let server = Server::start(Database::sqlite());
    let page = server.anonymous().send("GET", "/docs/", Value::Null);
    assert!(page.status == 200 && !page.text.contains("https://"), "{page:?}");

    let document = server.get("/openapi.json");
    for reference in document.to_string().split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(
            document["components"]["schemas"][name].is_object(),
            "{name} is referred to, but not defined"
        );
    }
}

#[test]
fn the_openapi_document_spells_values_as_replies_do() {
    let schemas = &Server::start(Database::sqlite()).get("/openapi.json")["components"]["schemas"];
    assert_eq!(schemas["Severity"]["enum"], json!(["LOW", "MEDIUM", "HIGH", "CRITICAL"]));
    assert_eq!(schemas["ReasonCode"]["enum"][0], "false_positive");
    assert!(schemas["Rule"]["additionalProperties"].is_null());
}
