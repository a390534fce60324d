//! What the fake GitLab holds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

pub const SERVICE_ACCOUNT: &str = "release-helper";
pub const PROJECT_ID: i64 = 42;
/// Of `review-account`, a Developer, with the scope `api`.
pub const MEMBER_TOKEN: &str = "glpat-member";
/// Of an account that is no member, with the scope `read_api`.
pub const OUTSIDE_TOKEN: &str = "glpat-outside";

#[derive(Default)]
pub struct State {
    /// Its present path last.
    pub paths: Vec<String>,
    pub folder: PathBuf,
    pub requests: BTreeMap<u64, MergeRequest>,
    /// In the order in which they were set.
    pub statuses: Vec<Value>,
    /// By note.
    pub emoji: BTreeMap<u64, Vec<Value>>,
    /// After this many more notes it answers 429 once.
    pub notes_until_limit: Option<u32>,
    /// Each line of ours that it ran as a command.
    pub quick_actions: Vec<String>,
    pub last_id: u64,
}

#[derive(Default)]
pub struct MergeRequest {
    pub branch: String,
    pub head: String,
    pub base: String,
    pub updated_at: String,
    pub merged_at: Option<String>,
    pub head_pipeline: Value,
    /// Each with its `discussion`, and its `editor` if it has one. The API shows neither.
    pub notes: Vec<Value>,
}

pub fn user(login: &str) -> Value {
    json!({ "id": login.bytes().map(u64::from).sum::<u64>(), "username": login, "state": "active" })
}

pub fn timestamp() -> String {
    crate::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

impl State {
    pub fn path(&self) -> &str {
        self.paths.last().expect("a path")
    }

    pub fn request(&mut self, number: u64) -> &mut MergeRequest {
        self.requests.get_mut(&number).expect("a merge request")
    }

    /// `fields` may give it a `position`, or the `discussion` that it answers.
    pub fn add_note(&mut self, number: u64, login: &str, fields: Value) -> Value {
        self.last_id += 1;
        let (id, at) = (self.last_id, timestamp());
        let mut note = json!({
            "id": id, "author": user(login), "created_at": at, "updated_at": at, "system": false,
            "internal": false, "discussion": format!("{id:040x}"),
        });
        note.as_object_mut()
            .expect("an object")
            .extend(fields.as_object().cloned().unwrap_or_default());
        let request = self.request(number);
        if let Some(root) =
            request.notes.iter().find(|other| other["discussion"] == note["discussion"])
        {
            note["position"] = root["position"].clone();
        }
        if note["position"].is_object() {
            note["resolved"] = json!(false);
        }
        request.updated_at = at;
        request.notes.push(note.clone());
        note
    }

    /// Whatever is done to a note moves its time.
    pub fn touch_note(&mut self, id: &Value) -> Option<&mut Value> {
        let mut notes = self.requests.values_mut().flat_map(|request| &mut request.notes);
        let note = notes.find(|note| note["id"] == *id)?;
        note["updated_at"] = json!(timestamp());
        Some(note)
    }

    pub fn describe(&self, number: u64, in_full: bool) -> Option<Value> {
        let MergeRequest { branch, head, base, updated_at, merged_at, head_pipeline, .. } =
            self.requests.get(&number)?;
        let mut shown = json!({
            "iid": number, "sha": head, "state": if merged_at.is_some() { "merged" } else { "opened" },
            "updated_at": updated_at, "merged_at": merged_at, "closed_at": null, "source_branch": branch,
            "source_project_id": PROJECT_ID, "target_project_id": PROJECT_ID,
            "references": { "full": format!("{}!{number}", self.path()) },
        });
        if in_full {
            shown["diff_refs"] = json!({ "base_sha": base, "start_sha": base, "head_sha": head });
            shown["head_pipeline"] = head_pipeline.clone();
        }
        Some(shown)
    }
}
