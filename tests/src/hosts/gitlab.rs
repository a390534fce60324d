//! The fake GitLab, as one of the hosts.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use actix_web::{App, HttpServer, web};
use serde_json::{Value, json};

use super::{TestHost, WEBHOOK_SECRET, git};
use crate::gitlab::{
    MEMBER_TOKEN, MergeRequest, OUTSIDE_TOKEN, PROJECT_ID, State, handle, timestamp, user,
};
use crate::{Client, Reply, Server};

/// Clones are the same host.
#[derive(Clone)]
pub struct FakeGitlab {
    url: String,
    state: Arc<Mutex<State>>,
    hook: Option<Client>,
}

impl FakeGitlab {
    pub fn start() -> Option<Self> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let state = Arc::new(Mutex::new(State {
            paths: vec!["acme/platform/api".to_owned()],
            ..State::default()
        }));
        let data = web::Data::from(state.clone());
        std::thread::spawn(move || {
            let app = move || App::new().app_data(data.clone()).default_service(web::to(handle));
            let serve = async {
                HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run().await
            };
            actix_web::rt::System::new().block_on(serve)
        });
        Some(Self { url, state, hook: None })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn deliver(&self, kind: &str, number: u64, object: Value) {
        let Some(hook) = &self.hook else { return };
        let project = json!({ "id": PROJECT_ID, "path_with_namespace": self.repo() });
        let payload = json!({
            "object_kind": kind, "project": project, "object_attributes": object, "merge_request": { "iid": number }
        });
        // A failure would pause the hook.
        Reply::to(hook.request("POST", "").header("X-Gitlab-Token", WEBHOOK_SECRET).json(&payload))
            .ok();
    }

    fn deliver_change(&self, number: u64, action: &str, oldrev: Option<String>) {
        self.state().request(number).updated_at = timestamp();
        let object =
            json!({ "iid": number, "action": action, "oldrev": oldrev, "updated_at": timestamp() });
        self.deliver("merge_request", number, object);
    }

    fn deliver_note(&self, number: u64, note: &Value) {
        self.deliver(
            "note",
            number,
            json!({ "id": note["id"], "note": note["body"], "updated_at": note["updated_at"] }),
        );
    }

    fn write(&self, number: u64, login: &str, fields: Value) -> Value {
        let note = self.state().add_note(number, login, fields);
        self.deliver_note(number, &note);
        note
    }

    fn notes(&self, number: u64, inline: bool) -> Vec<Value> {
        let mut notes = self.state().request(number).notes.clone();
        notes.retain(|note| note["position"].is_object() == inline && note["system"] == false);
        notes
    }
}

impl TestHost for FakeGitlab {
    fn option(&self) -> String {
        format!("gitlab={}", self.url)
    }

    fn repo(&self) -> String {
        self.state().path().to_owned()
    }

    fn token(&self, may_write: bool) -> String {
        if may_write { MEMBER_TOKEN } else { OUTSIDE_TOKEN }.to_owned()
    }

    fn job_variables(&self, number: u64, head: &str, _: &Path) -> Vec<(&'static str, String)> {
        vec![
            ("GITLAB_CI", "true".to_owned()),
            ("CI_API_V4_URL", format!("{}/api/v4", self.url)),
            ("GITLAB_TOKEN", self.token(true)),
            ("CI_PROJECT_PATH", "someone/fork".to_owned()),
            ("CI_MERGE_REQUEST_PROJECT_PATH", self.repo()),
            ("CI_MERGE_REQUEST_IID", number.to_string()),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", String::new()),
            ("CI_COMMIT_SHA", head.to_owned()),
        ]
    }

    fn send_webhooks(&mut self, server: &Server, path: &str) {
        self.hook = Some(Client::new(&format!("{}{path}", server.url), None));
    }

    fn push(&mut self, folder: &Path) {
        let (branch, head) = (git(folder, "branch --show-current"), git(folder, "rev-parse HEAD"));
        self.state().folder = folder.to_owned();
        let number = self
            .state()
            .requests
            .iter()
            .find(|(_, one)| one.branch == branch)
            .map(|(number, _)| *number);
        if let Some(number) = number {
            let old = std::mem::replace(&mut self.state().request(number).head, head);
            self.state().add_note(
                number,
                super::WRITER,
                json!({ "body": "added 1 commit", "system": true }),
            );
            self.deliver_change(number, "update", Some(old));
        }
    }

    fn open(&mut self, folder: &Path) -> u64 {
        self.push(folder);
        let request = MergeRequest {
            branch: git(folder, "branch --show-current"),
            head: git(folder, "rev-parse HEAD"),
            base: git(folder, "merge-base main HEAD"),
            ..MergeRequest::default()
        };
        let number = self.state().requests.len() as u64 + 1;
        self.state().requests.insert(number, request);
        self.deliver_change(number, "open", None);
        number
    }

    fn merge(&self, number: u64) {
        self.state().request(number).merged_at = Some(timestamp());
        self.deliver_change(number, "merge", None);
    }

    fn rename(&mut self, name: &str) {
        self.state().paths.push(format!("acme/platform/{name}"));
    }

    fn say(&self, number: u64, login: &str, body: &str) -> Value {
        self.write(number, login, json!({ "body": body }))
    }

    fn say_inline(&self, number: u64, login: &str, path: &str, line: u32, body: &str) {
        let position = json!({ "new_path": path, "new_line": line, "head_sha": self.state().request(number).head });
        self.write(number, login, json!({ "body": body, "position": position }));
    }

    fn reply(&self, number: u64, login: &str, root: &Value, body: &str) {
        self.write(number, login, json!({ "body": body, "discussion": root["discussion"] }));
    }

    fn edit(&self, number: u64, login: &str, comment: &Value, body: &str) {
        let mut state = self.state();
        state.request(number).updated_at = timestamp();
        let note = state.touch_note(&comment["id"]).expect("a note");
        (note["body"], note["editor"]) = (json!(body), user(login));
        let note = note.clone();
        drop(state);
        self.deliver_note(number, &note);
    }

    /// GitLab delivers nothing for this.
    fn delete(&self, number: u64, _: &str, comment: &Value) {
        self.state().request(number).notes.retain(|note| note["id"] != comment["id"]);
    }

    fn react(&self, login: &str, comment: &Value, content: &str) {
        let name = if content == "+1" { "thumbsup" } else { "thumbsdown" };
        let mut state = self.state();
        state.last_id += 1;
        let emoji = json!({ "id": state.last_id, "name": name, "user": user(login), "created_at": timestamp() });
        state.touch_note(&comment["id"]);
        state.emoji.entry(comment["id"].as_u64().expect("an id")).or_default().push(emoji);
    }

    fn resolve(&self, login: &str, root: &Value) {
        let mut state = self.state();
        let note = state.touch_note(&root["id"]).expect("a note");
        (note["resolved"], note["resolved_by"]) = (json!(true), user(login));
    }

    fn conversation(&self, number: u64) -> Vec<Value> {
        self.notes(number, false)
    }

    fn inline_comments(&self, number: u64) -> Vec<Value> {
        self.notes(number, true)
    }

    fn status(&self, commit: &str) -> Option<String> {
        Some(
            self.state().statuses.iter().rfind(|one| one["sha"] == commit)?["state"]
                .as_str()?
                .to_owned(),
        )
    }
}
