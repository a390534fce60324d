//! The fake GitHub, fed from a real Git repository.

use std::collections::HashMap;
use std::path::Path;

use base64::Engine;
use serde_json::{Value, json};

use super::{COLLEAGUE, TestHost, WEBHOOK_SECRET, WRITER, git};
use crate::github::{FakeGithub, TOKEN, timestamp, user};
use crate::{Client, Reply, Server, hmac_sha256};

pub struct HostedFake {
    fake: FakeGithub,
    repo: String,
    webhook: Option<(Client, String)>,
    pulls: HashMap<String, u64>,
    commits: Vec<String>,
}

impl HostedFake {
    pub fn start() -> Option<Self> {
        let fake = FakeGithub::start();
        fake.state()
            .permissions
            .extend([WRITER, COLLEAGUE].map(|login| (login.to_owned(), "write")));
        Some(Self {
            fake,
            repo: "acme/api".to_owned(),
            webhook: None,
            pulls: HashMap::new(),
            commits: Vec::new(),
        })
    }

    fn deliver(&self, name: &str, number: u64, action: &str, login: &str, mut payload: Value) {
        let Some((client, path)) = &self.webhook else { return };
        payload["pull_request"] = self.fake.state().pulls[&number].fields.clone();
        payload["repository"] = json!({ "id": 1, "full_name": self.repo });
        (payload["action"], payload["sender"]) = (json!(action), user(login));
        let body = payload.to_string();
        let signature = format!("sha256={}", hmac_sha256(WEBHOOK_SECRET, body.as_bytes()));
        let request = client.request("POST", path).header("X-GitHub-Event", name);
        Reply::to(request.header("X-Hub-Signature-256", signature).body(body)).ok();
    }

    fn write_inline(&self, number: u64, login: &str, fields: Value) {
        let comment = self.fake.state().comment(number, "pulls", login, fields);
        self.deliver(
            "pull_request_review_comment",
            number,
            "created",
            login,
            json!({ "comment": comment }),
        );
    }

    /// Gives the fake the commit's tree and blobs, and its comparison with each earlier commit.
    fn copy_commit(&mut self, folder: &Path, head: &str) {
        let mut state = self.fake.state();
        let mut tree = Vec::new();
        for line in git(folder, &format!("ls-tree -rl {head}")).lines() {
            let [mode, _, sha, size, path] = Vec::from_iter(line.split_whitespace())[..] else {
                continue;
            };
            tree.push(
                json!({ "path": path, "mode": mode, "sha": sha, "size": size.parse::<u64>().ok() }),
            );
            let content = std::fs::read(folder.join(path)).expect("a file of the checkout");
            let content = base64::engine::general_purpose::STANDARD.encode(content);
            state.objects.insert(sha.to_owned(), json!({ "content": content }));
        }
        state.objects.insert(head.to_owned(), json!({ "truncated": false, "tree": tree }));
        for earlier in &self.commits {
            let fork = git(folder, &format!("merge-base {earlier} {head}"));
            let status = if fork == *earlier { "ahead" } else { "diverged" };
            let reply = json!({
                "status": status, "merge_base_commit": { "sha": fork }, "files": files(folder, &fork)
            });
            state.comparisons.insert(format!("{earlier}...{head}"), reply);
        }
        self.commits.push(head.to_owned());
    }
}

fn files(folder: &Path, since: &str) -> Vec<Value> {
    let changed = feedback_core::diff::files_in(&git(folder, &format!("diff {since} HEAD")));
    Vec::from_iter(
        changed.iter().map(
            |file| json!({ "filename": file.path, "status": "modified", "patch": file.patch }),
        ),
    )
}

/// The fake's list that holds it, and the event that tells of it.
fn kind_of(comment: &Value) -> (&'static str, &'static str) {
    if comment["path"].is_null() {
        ("issues", "issue_comment")
    } else {
        ("pulls", "pull_request_review_comment")
    }
}

fn id(comment: &Value) -> u64 {
    comment["id"].as_u64().expect("an id")
}

impl TestHost for HostedFake {
    fn option(&self) -> String {
        format!("github={}", self.fake.api_url)
    }

    fn repo(&self) -> String {
        self.repo.clone()
    }

    fn token(&self, may_write: bool) -> String {
        self.fake.state().forbidden =
            if may_write { vec![] } else { vec!["/permission", "/statuses/", "/0/comments"] };
        TOKEN.to_owned()
    }

    fn job_variables(&self, number: u64, head: &str, folder: &Path) -> Vec<(&'static str, String)> {
        let own = vec![("GITHUB_API_URL", self.fake.api_url.clone())];
        [own, super::actions_job(self, number, head, folder)].concat()
    }

    fn send_webhooks(&mut self, server: &Server, path: &str) {
        self.webhook = Some((server.anonymous(), path.to_owned()));
    }

    fn push(&mut self, folder: &Path) {
        let head = git(folder, "rev-parse HEAD");
        self.copy_commit(folder, &head);
        let Some(&number) = self.pulls.get(&git(folder, "branch --show-current")) else { return };
        let (mut state, base) = (self.fake.state(), git(folder, "rev-parse main"));
        state.push(number, &head, &[]);
        let pull = state.pulls.entry(number).or_default();
        pull.files = files(folder, &base);
        pull.fields["base"] = json!({ "sha": base, "repo": { "id": 1, "full_name": self.repo } });
        drop(state);
        self.deliver("pull_request", number, "synchronize", WRITER, json!({}));
    }

    fn open(&mut self, folder: &Path) -> u64 {
        let number = self.pulls.len() as u64 + 1;
        self.pulls.insert(git(folder, "branch --show-current"), number);
        self.push(folder);
        number
    }

    fn merge(&self, number: u64) {
        for time in ["updated_at", "closed_at", "merged_at"] {
            self.fake.state().pulls.entry(number).or_default().fields[time] = json!(timestamp(0));
        }
        self.deliver("pull_request", number, "closed", WRITER, json!({}));
    }

    fn rename(&mut self, name: &str) {
        let old = std::mem::replace(&mut self.repo, format!("acme/{name}"));
        let mut state = self.fake.state();
        state.renames.insert(old, self.repo.clone());
        state
            .pulls
            .values_mut()
            .for_each(|pull| pull.fields["base"]["repo"]["full_name"] = json!(self.repo));
    }

    fn say(&self, number: u64, login: &str, body: &str) -> Value {
        let comment = self.fake.state().comment(number, "issues", login, json!({ "body": body }));
        self.deliver("issue_comment", number, "created", login, json!({ "comment": comment }));
        comment
    }

    fn say_inline(&self, number: u64, login: &str, path: &str, line: u32, body: &str) {
        let head = self.fake.state().pulls[&number].fields["head"]["sha"].clone();
        self.write_inline(
            number,
            login,
            json!({
                "body": body, "path": path, "original_line": line, "original_commit_id": head
            }),
        );
    }

    fn reply(&self, number: u64, login: &str, root: &Value, body: &str) {
        self.write_inline(
            number,
            login,
            json!({ "body": body, "path": root["path"], "in_reply_to_id": root["id"] }),
        );
    }

    fn edit(&self, number: u64, login: &str, comment: &Value, body: &str) {
        let (kind, event) = kind_of(comment);
        let mut state = self.fake.state();
        state.editors.insert(id(comment), login.to_owned());
        state.touch(number);
        let stored = state
            .comments(number, kind)
            .iter_mut()
            .find(|one| id(one) == id(comment))
            .expect("a comment");
        let changes = json!({ "body": { "from": stored["body"] } });
        (stored["body"], stored["updated_at"]) = (json!(body), json!(timestamp(0)));
        let payload = json!({ "comment": stored, "changes": changes });
        drop(state);
        self.deliver(event, number, "edited", login, payload);
    }

    fn delete(&self, number: u64, login: &str, comment: &Value) {
        let (kind, event) = kind_of(comment);
        let gone = self
            .fake
            .state()
            .comments(number, kind)
            .extract_if(.., |one| id(one) == id(comment))
            .next();
        self.deliver(event, number, "deleted", login, json!({ "comment": gone }));
    }

    fn react(&self, login: &str, comment: &Value, content: &str) {
        self.fake.state().react(comment, login, content);
    }

    fn resolve(&self, login: &str, root: &Value) {
        self.fake.state().resolved.insert(id(root), login.to_owned());
    }

    fn conversation(&self, number: u64) -> Vec<Value> {
        self.fake.state().comments(number, "issues").clone()
    }

    fn inline_comments(&self, number: u64) -> Vec<Value> {
        self.fake.state().comments(number, "pulls").clone()
    }

    fn status(&self, commit: &str) -> Option<String> {
        let state = self.fake.state();
        Some(
            state.statuses.iter().rfind(|status| status["commit"] == commit)?["state"]
                .as_str()?
                .to_owned(),
        )
    }
}
