//! The few fields that we use of GitHub's objects. Webhooks and the REST API spell them alike.

use feedback_core::{RepoName, Sha, Time};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct User {
    #[serde(deserialize_with = "text")]
    pub login: String,
    #[serde(rename = "type", default, deserialize_with = "text")]
    pub kind: String,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.ends_with("[bot]")
    }

    /// What GitHub shows in place of a deleted account.
    pub const GHOST: &str = "ghost";
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    pub id: Option<i64>,
    pub full_name: RepoName,
}

/// The three kinds of comment on a pull request. Each has ids of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommentKind {
    Conversation,
    Inline,
    Review,
}

impl CommentKind {
    pub const ALL: [Self; 3] = [Self::Inline, Self::Conversation, Self::Review];

    /// Names a comment among those of every kind.
    pub fn key(self, id: i64) -> String {
        format!("{}{id}", self.key_prefix())
    }

    pub fn key_prefix(self) -> &'static str {
        match self {
            Self::Conversation => "github:comment:",
            Self::Inline => "github:inline:",
            Self::Review => "github:review:",
        }
    }
}

/// A comment of any kind.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: i64,
    pub user: Option<User>,
    #[serde(default, deserialize_with = "text")]
    pub author_association: String,
    #[serde(default, deserialize_with = "text")]
    pub body: String,
    /// Absent from a review that is still pending.
    #[serde(alias = "submitted_at")]
    pub created_at: Option<Time>,
    pub updated_at: Option<Time>,
    pub path: Option<String>,
    pub original_line: Option<u32>,
    /// The diff up to the line that it is on.
    pub diff_hunk: Option<String>,
    /// `LEFT` if the line is one that the pull request removes.
    pub side: Option<String>,
    pub original_commit_id: Option<Sha>,
    /// The root of its thread.
    pub in_reply_to_id: Option<i64>,
    pub reactions: Option<ReactionCounts>,
}

impl Comment {
    pub fn login(&self) -> &str {
        self.user.as_ref().map_or(User::GHOST, |user| &user.login)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReactionCounts {
    #[serde(rename = "+1")]
    pub up: u32,
    #[serde(rename = "-1")]
    pub down: u32,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Reaction {
    pub id: i64,
    pub user: Option<User>,
    pub content: String,
    pub created_at: Time,
}

/// A thread of inline comments.
#[derive(Debug, Clone, PartialEq)]
pub struct Thread {
    pub root_id: i64,
    pub is_resolved: bool,
    pub resolved_by: Option<User>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u32,
    pub head: Option<Commit>,
    pub base: Option<Commit>,
    pub updated_at: Option<Time>,
    pub closed_at: Option<Time>,
    pub merged_at: Option<Time>,
}

impl PullRequest {
    pub fn head_sha(&self) -> Option<&Sha> {
        self.head.as_ref().map(|head| &head.sha)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub sha: Sha,
}

/// Null is empty. A sender cannot be asked to correct a NUL, so it is replaced.
fn text<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let text = Option::<String>::deserialize(input)?.unwrap_or_default();
    Ok(if text.contains('\0') { text.replace('\0', "\u{FFFD}") } else { text })
}
