//! What the fake GitHub holds.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::Engine;
use serde_json::{Value, json};

/// A personal token, of the user `review-account`.
pub const TOKEN: &str = "ghp_test";

pub const QUOTA: u64 = 5000;

/// The App's private key as GitHub gives it, in PKCS#1, and its public key.
pub static APP_KEY: LazyLock<(String, Vec<u8>)> = LazyLock::new(|| {
    const PKCS8_HEADER_BYTES: usize = 26;
    let pair = KeyPair::generate(KeySize::Rsa2048).expect("a key");
    let der = base64::engine::general_purpose::STANDARD
        .encode(&pair.as_der().expect("a key").as_ref()[PKCS8_HEADER_BYTES..]);
    (
        format!("-----BEGIN RSA PRIVATE KEY-----\n{der}\n-----END RSA PRIVATE KEY-----\n"),
        pair.public_key().as_ref().to_vec(),
    )
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Down,
    RateLimited,
    /// The next review is refused as "submitted too quickly".
    TooQuick,
    /// The next write is made, but its reply is lost.
    LostReply,
}

#[derive(Debug, Clone)]
pub struct Exchange {
    pub method: String,
    pub path: String,
    pub query: Vec<String>,
    pub request: Value,
    pub status: u16,
    pub reply: Value,
}

#[derive(Default)]
pub struct State {
    /// Anyone else has `read`.
    pub permissions: HashMap<String, &'static str>,
    pub pulls: BTreeMap<u64, Pull>,
    /// By `FROM...TO`.
    pub comparisons: HashMap<String, Value>,
    /// By comment.
    pub reactions: HashMap<u64, Vec<Value>>,
    /// Who resolved the thread of each root comment.
    pub resolved: HashMap<u64, String>,
    pub statuses: Vec<Value>,
    /// Trees and blobs, by hash.
    pub objects: HashMap<String, Value>,
    pub alerts: Vec<Value>,
    pub app: Value,
    /// Paths that contain any of these are refused for want of a permission.
    pub forbidden: Vec<&'static str>,
    /// Each is spent on one request.
    pub faults: VecDeque<Fault>,
    /// Answer with the examples in GitHub's description.
    pub use_examples: bool,
    pub exchanges: Vec<Exchange>,
    /// Paths that contain any of these get 404, as for a token that cannot see the repository.
    pub hidden: Vec<&'static str>,
    /// Who last edited each comment.
    pub editors: HashMap<u64, String>,
    /// Each former name's present one.
    pub renames: HashMap<String, String>,
    /// Of [`QUOTA`]. A 304 spends none.
    pub calls_spent: u64,
    /// Raising it makes every ETag lapse, as a new token does.
    pub token_number: u32,
    pub is_graphql_limited: bool,
    last_id: u64,
}

#[derive(Default)]
pub struct Pull {
    pub fields: Value,
    pub files: Vec<Value>,
    /// By the last part of their list's path: `issues`, `pulls` or `reviews`.
    pub comments: BTreeMap<&'static str, Vec<Value>>,
}

pub fn user(login: &str) -> Value {
    json!({
        "login": login, "id": login.bytes().map(u64::from).sum::<u64>(),
        "type": if login.ends_with("[bot]") { "Bot" } else { "User" }
    })
}

/// To the second, as GitHub tells it.
pub fn timestamp(seconds_ago: i64) -> String {
    (crate::now() - chrono::Duration::seconds(seconds_ago))
        .to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

impl State {
    /// Beyond 32 bits, as GitHub's are.
    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        (1 << 32) + self.last_id
    }

    /// Opens a pull request or pushes to it. Every line of each of `files` is new.
    pub fn push(&mut self, number: u64, head: &str, files: &[&str]) -> Value {
        let pull = self.pulls.entry(number).or_default();
        let patch = format!("@@ -0,0 +1,40 @@{}", "\n+line".repeat(40));
        pull.files = files
            .iter()
            .map(|file| json!({ "filename": file, "status": "added", "patch": patch }))
            .collect();
        pull.fields = json!({
            "number": number, "head": { "sha": head },
            "base": { "sha": "b".repeat(40), "repo": { "id": 1, "full_name": "acme/api" } },
            "updated_at": timestamp(0), "closed_at": null, "merged_at": null,
        });
        pull.fields.clone()
    }

    /// Adds a comment of a `kind` that `Pull::comments` names. `fields` holds at least its body.
    pub fn comment(
        &mut self,
        number: u64,
        kind: &'static str,
        login: &str,
        fields: Value,
    ) -> Value {
        let id = self.new_id();
        let mut comment = json!({
            "id": id, "node_id": id.to_string(), "user": user(login), "author_association": "MEMBER"
        });
        for time in
            if kind == "reviews" { &["submitted_at"][..] } else { &["created_at", "updated_at"] }
        {
            comment[time] = json!(timestamp(0));
        }
        fields
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| comment[name] = value.clone());
        self.comments(number, kind).push(comment.clone());
        self.touch(number);
        comment
    }

    pub fn touch(&mut self, number: u64) {
        if let Some(at) =
            self.pulls.get_mut(&number).and_then(|pull| pull.fields.get_mut("updated_at"))
        {
            *at = json!(timestamp(0));
        }
    }

    pub fn comments(&mut self, number: u64, kind: &'static str) -> &mut Vec<Value> {
        self.pulls.entry(number).or_default().comments.entry(kind).or_default()
    }

    pub fn react(&mut self, comment: &Value, login: &str, content: &str) {
        let reaction = json!({
            "id": self.new_id(), "user": user(login), "content": content, "created_at": timestamp(0)
        });
        self.reactions.entry(comment["id"].as_u64().expect("an id")).or_default().push(reaction);
    }
}
