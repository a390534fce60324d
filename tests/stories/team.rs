//! A server connected to a fake GitHub, and people who comment there.

use feedback_tests::github::{FakeGithub, TOKEN, user};
use feedback_tests::*;
use serde_json::json;

use crate::*;

pub const SECRET: &str = "webhook-secret";

/// `maintainer` has write access, and everyone else can only read.
pub struct Team {
    pub server: Server,
    pub github: FakeGithub,
}

/// An event's name and payload.
pub type Event = (&'static str, Value);

impl Team {
    pub fn new(database: Database) -> Self {
        let team = Self::without_credential(database);
        team.put(
            "/orgs/default/github",
            json!({ "webhook_secret": SECRET, "repos": ["acme/*"], "token": TOKEN }),
        );
        team.poll();
        team
    }

    pub fn without_credential(database: Database) -> Self {
        let github = FakeGithub::start();
        github.state().permissions.insert("maintainer".to_owned(), "write");
        let server = Server::start_with(database, &["--github-api-url", &github.api_url]);
        // Polls happen when a test asks.
        server.patch("/settings", json!({ "github": { "poll_seconds": 86_400 } }));
        server
            .put("/orgs/default/github", json!({ "webhook_secret": SECRET, "repos": ["acme/*"] }));
        Self { server, github }
    }

    /// Kills the server and starts another.
    pub fn restart(self) -> Self {
        let database = self.database.clone();
        let Self { server, github } = self;
        drop(server);
        Self {
            server: Server::start_with(database, &["--github-api-url", &github.api_url]),
            github,
        }
    }

    /// Pushes to a pull request, and reviews its new head.
    pub fn reviewed(&self, number: u64, head: &str, submission: Value) -> Value {
        let paths: Vec<&str> =
            list(&submission["findings"]).iter().map(|finding| text(&finding["path"])).collect();
        self.github.state().push(number, head, &paths);
        let result = self.review(json!({ "pr_number": number, "head_sha": head }), submission);
        self.settle();
        result
    }

    pub fn post_raw(&self, name: &str, body: &[u8], secret: &str) -> Reply {
        let request = self
            .anonymous()
            .request("POST", "/webhooks/github/default")
            .header("X-GitHub-Event", name);
        Reply::to(
            request
                .header("X-Hub-Signature-256", format!("sha256={}", hmac_sha256(secret, body)))
                .body(body.to_owned()),
        )
    }

    /// Delivers without waiting.
    pub fn send_event(&self, (name, payload): &Event) -> Value {
        self.post_raw(name, payload.to_string().as_bytes(), SECRET).ok()
    }

    pub fn deliver(&self, event: &Event) {
        self.send_event(event);
        self.settle();
    }

    pub fn event(
        &self,
        name: &'static str,
        number: u64,
        action: &str,
        sender: &Value,
        mut fields: Value,
    ) -> Event {
        match name {
            "issue_comment" => fields["issue"] = json!({ "number": number, "pull_request": {} }),
            _ => fields["pull_request"] = self.github.state().pulls[&number].fields.clone(),
        }
        fields["action"] = json!(action);
        fields["sender"] = sender.clone();
        fields["repository"] = json!({ "id": 1, "full_name": "acme/api" });
        (name, fields)
    }

    /// Writes a comment on GitHub, and gives the event that tells of it. With a `path` it is inline.
    pub fn write(&self, number: u64, login: &str, fields: Value) -> Event {
        let (name, kind) = if fields["path"].is_null() {
            ("issue_comment", "issues")
        } else {
            ("pull_request_review_comment", "pulls")
        };
        let comment = self.github.state().comment(number, kind, login, fields);
        self.event(name, number, "created", &user(login), json!({ "comment": comment }))
    }

    pub fn says(&self, number: u64, login: &str, body: &str) -> Event {
        let event = self.write(number, login, json!({ "body": body }));
        self.deliver(&event);
        event
    }

    pub fn replies(&self, number: u64, login: &str, root: &Value, body: &str) -> Event {
        let event = self.write(
            number,
            login,
            json!({ "body": body, "path": root["path"], "in_reply_to_id": root["id"] }),
        );
        self.deliver(&event);
        event
    }

    /// Our comments of a kind whose marker holds `marker`.
    pub fn posted(&self, number: u64, kind: &'static str, marker: &str) -> Vec<Value> {
        let mut comments = self.github.state().comments(number, kind).clone();
        comments.retain(|comment| {
            text(&comment["body"]).starts_with("<!--")
                && text(&comment["body"]).lines().next().unwrap().contains(marker)
        });
        comments
    }

    /// Runs one polling cycle to its end.
    pub fn poll(&self) {
        self.post("/orgs/default/github/poll", Value::Null);
        self.settle_with_poll();
    }
}

impl std::ops::Deref for Team {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

pub fn edited((name, payload): &Event, editor: &str, body: &str) -> Event {
    let mut payload = payload.clone();
    let later =
        text(&payload["comment"]["updated_at"]).parse::<chrono::DateTime<chrono::Utc>>().unwrap()
            + chrono::Duration::seconds(1);
    payload["changes"] = json!({ "body": { "from": payload["comment"]["body"] } });
    payload["action"] = json!("edited");
    payload["sender"] = user(editor);
    payload["comment"]["body"] = json!(body);
    payload["comment"]["updated_at"] = json!(later);
    (name, payload)
}

pub fn deleted((name, payload): &Event) -> Event {
    let mut payload = payload.clone();
    payload["action"] = json!("deleted");
    (name, payload)
}
