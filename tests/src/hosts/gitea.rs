//! A real Gitea. One server serves the whole test run, with an organisation for each test.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{BOT, COLLEAGUE, OUTSIDER, TestHost, WEBHOOK_SECRET, WRITER, git};
use crate::{Client, Reply, Server, eventually, has_programs};

pub const PASSWORD: &str = "test-password-1";
const ADMIN: &str = "site-admin";
/// The product's account. It owns each organisation, and is no admin of the site.
const ACCOUNT: &str = "review-account";

/// It runs until its keeper's standard input closes, which is when this process ends.
static SITE: LazyLock<(Site, Child)> = LazyLock::new(|| {
    let port = crate::free_port().to_string();
    let mut keeper = Command::new("sh");
    keeper.args(["-c", include_str!("gitea.sh"), "gitea.sh", &port, PASSWORD]);
    let keeper = keeper
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("a shell");
    let site = Site(Client::new(&format!("http://127.0.0.1:{port}"), None));
    eventually("Gitea starts", || {
        site.0.request("GET", "/api/healthz").send().ok()?.error_for_status().ok()
    });
    for login in [ACCOUNT, WRITER, COLLEAGUE, OUTSIDER, BOT] {
        let email = format!("{login}@example.invalid");
        let user = json!({ "username": login, "email": email, "password": PASSWORD, "must_change_password": false });
        site.call(ADMIN, "POST /admin/users", user);
    }
    (site, keeper)
});

struct Site(Client);

impl Site {
    fn send(&self, login: &str, request: &str, body: Value) -> Reply {
        let (method, path) = request.split_once(' ').expect("a method and a path");
        Reply::to(
            self.0
                .request(method, &format!("/api/v1{path}"))
                .basic_auth(login, Some(PASSWORD))
                .json(&body),
        )
    }

    #[track_caller]
    fn call(&self, login: &str, request: &str, body: Value) -> Value {
        self.send(login, request, body).ok()
    }

    /// Signs in and posts a form, for what the API cannot do.
    fn post_form(&self, login: &str, path: &str, fields: &[(&str, &str)]) {
        let mut cookies = BTreeMap::<String, String>::new();
        let sign_in = [("user_name", login), ("password", PASSWORD)];
        for (path, fields) in
            [("/user/login", &[][..]), ("/user/login", &sign_in), ("/", &[]), (path, fields)]
        {
            let header =
                Vec::from_iter(cookies.iter().map(|(name, value)| format!("{name}={value}")))
                    .join("; ");
            let mut form = form_urlencoded::Serializer::new(String::new());
            form.extend_pairs(fields).extend_pairs(cookies.get_key_value("_csrf"));
            let request = self
                .0
                .request(if fields.is_empty() { "GET" } else { "POST" }, path)
                .header("cookie", header);
            let reply = Reply::to(
                request
                    .header("content-type", "application/x-www-form-urlencoded")
                    .body(form.finish()),
            );
            assert!(reply.status < 400, "{path}: {}", reply.status);
            let set = reply
                .headers
                .get_all("set-cookie")
                .iter()
                .filter_map(|line| line.to_str().ok()?.split(';').next()?.split_once('='));
            cookies.extend(set.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
    }
}

pub struct RealGitea {
    site: &'static Site,
    repo: String,
}

impl RealGitea {
    /// `None`, with a skip, if Gitea is not installed.
    pub fn start() -> Option<Self> {
        let site = has_programs(&["gitea"]).then(|| &SITE.0)?;
        let org = format!("org-{:x}", rand::random::<u32>());
        site.call(ACCOUNT, "POST /orgs", json!({ "username": org }));
        site.call(
            ACCOUNT,
            &format!("POST /orgs/{org}/repos"),
            json!({ "name": "api", "default_branch": "main" }),
        );
        for (login, code) in [(WRITER, "write"), (COLLEAGUE, "write"), (OUTSIDER, "read")] {
            let units = json!({ "repo.code": code, "repo.pulls": code, "repo.issues": code });
            let team =
                json!({ "name": login, "includes_all_repositories": true, "units_map": units });
            let team = site.call(ACCOUNT, &format!("POST /orgs/{org}/teams"), team);
            site.call(ACCOUNT, &format!("PUT /teams/{}/members/{login}", team["id"]), Value::Null);
        }
        Some(Self { site, repo: format!("{org}/api") })
    }

    /// The value of `--oidc` for a new OAuth application.
    pub fn as_provider(&self, callback: &str) -> String {
        let app =
            json!({ "name": self.repo, "redirect_uris": [callback], "confidential_client": true });
        let app = self.site.call(ACCOUNT, "POST /user/applications/oauth2", app);
        let [id, secret] =
            ["client_id", "client_secret"].map(|name| app[name].as_str().expect("text"));
        format!(
            "name=gitea,host=gitea,issuer={},client_id={id},client_secret={secret}",
            self.site.0.url
        )
    }

    #[track_caller]
    fn call(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        self.site.call(login, &format!("{method} /repos/{}{path}", self.repo), body)
    }

    fn list(&self, path: &str) -> Vec<Value> {
        self.call(ACCOUNT, "GET", path, Value::Null).as_array().cloned().unwrap_or_default()
    }
}

impl TestHost for RealGitea {
    fn option(&self) -> String {
        format!("gitea={}", self.site.0.url)
    }

    fn repo(&self) -> String {
        self.repo.clone()
    }

    fn token(&self, may_write: bool) -> String {
        let scopes = match may_write {
            true => &["write:repository", "write:issue", "read:user", "read:organization"][..],
            false => &["read:repository", "read:issue", "read:user"],
        };
        let token = json!({ "name": rand::random::<u64>().to_string(), "scopes": scopes });
        self.site.call(ACCOUNT, &format!("POST /users/{ACCOUNT}/tokens"), token)["sha1"]
            .as_str()
            .expect("a token")
            .to_owned()
    }

    fn job_variables(&self, number: u64, head: &str, folder: &Path) -> Vec<(&'static str, String)> {
        let own = vec![
            ("GITEA_ACTIONS", "true".to_owned()),
            ("GITHUB_API_URL", format!("{}/api/v1", self.site.0.url)),
        ];
        [own, super::actions_job(self, number, head, folder)].concat()
    }

    fn send_webhooks(&mut self, server: &Server, path: &str) {
        let config = json!({
            "url": format!("{}{path}", server.url), "content_type": "json", "secret": WEBHOOK_SECRET
        });
        let hook = json!({ "type": "gitea", "active": true, "events": ["pull_request"], "config": config });
        self.call(ACCOUNT, "POST", "/hooks", hook);
    }

    fn push(&mut self, folder: &Path) {
        let site = self.site.0.url.replace("://", &format!("://{WRITER}:{PASSWORD}@"));
        git(folder, &format!("-c http.proxy= push -qf {site}/{} HEAD", self.repo));
        // Gitea learns of a push a moment later.
        let (branch, head) = (git(folder, "branch --show-current"), git(folder, "rev-parse HEAD"));
        eventually("Gitea has the push", || {
            let known = self.site.send(
                ACCOUNT,
                &format!("GET /repos/{}/branches/{branch}", self.repo),
                Value::Null,
            );
            let is_behind = |pull: &Value| {
                let commits = || self.list(&format!("/pulls/{}/commits", pull["number"]));
                pull["head"]["ref"] == branch
                    && !commits().iter().any(|commit| commit["sha"] == head)
            };
            (known.text.contains(&head) && !self.list("/pulls").iter().any(is_behind)).then_some(())
        });
    }

    fn open(&mut self, folder: &Path) -> u64 {
        self.push(folder);
        let pull = json!({ "head": git(folder, "branch --show-current"), "base": "main", "title": "A change" });
        self.call(WRITER, "POST", "/pulls", pull)["number"].as_u64().expect("a number")
    }

    fn merge(&self, number: u64) {
        let request = format!("POST /repos/{}/pulls/{number}/merge", self.repo);
        eventually("it can be merged", || {
            (self.site.send(WRITER, &request, json!({ "Do": "merge" })).status == 200).then_some(())
        });
    }

    fn rename(&mut self, name: &str) {
        let renamed = self.call(ACCOUNT, "PATCH", "", json!({ "name": name }));
        self.repo = renamed["full_name"].as_str().expect("a name").to_owned();
    }

    fn say(&self, number: u64, login: &str, body: &str) -> Value {
        self.call(login, "POST", &format!("/issues/{number}/comments"), json!({ "body": body }))
    }

    fn say_inline(&self, number: u64, login: &str, path: &str, line: u32, body: &str) {
        let review = json!({ "event": "COMMENT", "comments": [{ "path": path, "new_position": line, "body": body }] });
        self.call(login, "POST", &format!("/pulls/{number}/reviews"), review);
    }

    fn reply(&self, number: u64, login: &str, root: &Value, body: &str) {
        let fields = [
            ("origin", "timeline"),
            ("side", "proposed"),
            ("single_review", "true"),
            ("content", body),
            ("path", root["path"].as_str().expect("a path")),
            ("line", &root["position"].to_string()),
            ("reply", &root["pull_request_review_id"].to_string()),
        ];
        self.site.post_form(
            login,
            &format!("/{}/pulls/{number}/files/reviews/comments", self.repo),
            &fields,
        );
    }

    fn edit(&self, _: u64, login: &str, comment: &Value, body: &str) {
        self.call(
            login,
            "PATCH",
            &format!("/issues/comments/{}", comment["id"]),
            json!({ "body": body }),
        );
    }

    fn delete(&self, _: u64, login: &str, comment: &Value) {
        self.call(login, "DELETE", &format!("/issues/comments/{}", comment["id"]), Value::Null);
    }

    fn react(&self, login: &str, comment: &Value, content: &str) {
        self.call(
            login,
            "POST",
            &format!("/issues/comments/{}/reactions", comment["id"]),
            json!({ "content": content }),
        );
    }

    fn resolve(&self, login: &str, root: &Value) {
        let fields = [
            ("origin", "timeline"),
            ("action", "Resolve"),
            ("comment_id", &root["id"].to_string()),
        ];
        self.site.post_form(login, &format!("/{}/issues/resolve_conversation", self.repo), &fields);
    }

    fn conversation(&self, number: u64) -> Vec<Value> {
        self.list(&format!("/issues/{number}/comments"))
    }

    fn inline_comments(&self, number: u64) -> Vec<Value> {
        let of_review = |review: Value| {
            self.list(&format!("/pulls/{number}/reviews/{}/comments", review["id"]))
        };
        self.list(&format!("/pulls/{number}/reviews")).into_iter().flat_map(of_review).collect()
    }

    fn status(&self, commit: &str) -> Option<String> {
        let statuses = self.list(&format!("/statuses/{commit}"));
        Some(
            statuses.iter().max_by_key(|status| status["id"].as_u64())?["status"]
                .as_str()?
                .to_owned(),
        )
    }
}
