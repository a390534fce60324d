//! The few fields that we use of GitHub's objects. Webhooks and the REST API spell them alike.

use feedback_core::finding::FileChange;
use feedback_core::outcome::Observed;
use feedback_core::{RepoName, Sha, Time, host};
use feedback_host::lenient_text;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct User {
    /// GraphQL has text here.
    #[serde(default)]
    id: serde_json::Value,
    #[serde(deserialize_with = "lenient_text")]
    pub login: String,
    #[serde(rename = "type", alias = "__typename", default, deserialize_with = "lenient_text")]
    kind: String,
}

/// GitHub shows a deleted account as `ghost`.
pub fn user(user: Option<User>) -> Option<host::User> {
    let User { id, login, kind } = user.filter(|user| user.login != "ghost")?;
    Some(host::User { id: id.as_i64(), is_bot: kind == "Bot" || login.ends_with("[bot]"), login })
}

#[derive(Deserialize)]
pub struct Repository {
    id: Option<i64>,
    pub full_name: Option<RepoName>,
}

impl Repository {
    pub fn read(self) -> Option<host::Repository> {
        Some(host::Repository { id: self.id, name: self.full_name? })
    }
}

/// A comment of any kind.
#[derive(Deserialize)]
pub struct Comment {
    id: i64,
    node_id: Option<String>,
    user: Option<User>,
    author_association: Option<String>,
    #[serde(default, deserialize_with = "lenient_text")]
    body: String,
    #[serde(alias = "submitted_at")]
    created_at: Option<Time>,
    updated_at: Option<Time>,
    path: Option<String>,
    original_line: Option<u32>,
    /// The diff up to the line that it is on.
    #[serde(default, deserialize_with = "lenient_text")]
    diff_hunk: String,
    /// `LEFT` if the line is one that the pull request removes.
    side: Option<String>,
    original_commit_id: Option<Sha>,
    in_reply_to_id: Option<i64>,
    reactions: Option<ReactionCounts>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReactionCounts {
    #[serde(rename = "+1")]
    up: u32,
    #[serde(rename = "-1")]
    down: u32,
}

impl From<Comment> for host::Comment {
    fn from(comment: Comment) -> Self {
        let association = comment.author_association.as_deref();
        Self {
            id: comment.id,
            global_id: comment.node_id,
            author: user(comment.user),
            is_by_member: matches!(association, Some("OWNER" | "MEMBER" | "COLLABORATOR")),
            body: comment.body,
            created_at: comment.created_at,
            updated_at: comment.updated_at,
            path: comment.path.and_then(|path| path.parse().ok()),
            line: comment.original_line.filter(|_| comment.side.as_deref() != Some("LEFT")),
            code: feedback_core::diff::last_line(&comment.diff_hunk),
            commit: comment.original_commit_id,
            root_id: comment.in_reply_to_id,
            has_no_thumbs: comment
                .reactions
                .is_some_and(|counts| counts.up == 0 && counts.down == 0),
        }
    }
}

#[derive(Deserialize)]
pub struct Reaction {
    id: i64,
    user: Option<User>,
    content: String,
    created_at: Time,
}

impl Reaction {
    pub fn read(self) -> Option<host::Reaction> {
        let kind = match self.content.as_str() {
            "+1" => Observed::ThumbsUp,
            "-1" => Observed::ThumbsDown,
            _ => return None,
        };
        Some(host::Reaction { id: self.id, user: user(self.user)?, kind, at: self.created_at })
    }
}

#[derive(Deserialize)]
pub struct PullRequest {
    number: u32,
    head: Option<Commit>,
    base: Option<Commit>,
    updated_at: Option<Time>,
    closed_at: Option<Time>,
    merged_at: Option<Time>,
}

#[derive(Deserialize)]
pub struct Commit {
    pub sha: Sha,
    repo: Option<Repository>,
}

impl From<PullRequest> for host::PullRequest {
    fn from(pull: PullRequest) -> Self {
        let (base, target) = pull.base.map(|base| (base.sha, base.repo)).unzip();
        Self {
            number: pull.number,
            head: pull.head.map(|head| head.sha),
            base,
            updated_at: pull.updated_at,
            closed_at: pull.closed_at.or(pull.merged_at),
            is_merged: pull.merged_at.is_some(),
            target: target.flatten().and_then(Repository::read),
        }
    }
}

#[derive(Deserialize)]
pub struct File {
    filename: String,
    status: String,
    patch: Option<String>,
    previous_filename: Option<String>,
    /// How many lines changed.
    changes: Option<u64>,
}

impl File {
    pub fn change(self) -> Option<FileChange> {
        let renamed_from = self
            .previous_filename
            .filter(|_| self.status == "renamed")
            .and_then(|path| path.parse().ok());
        // A file that was only renamed has no patch.
        let is_same = self.changes == Some(0) && self.status == "renamed";
        let patch = self.patch.or_else(|| is_same.then(String::new));
        let deleted = self.status == "removed";
        Some(FileChange {
            renamed_from,
            deleted,
            ..FileChange::new(self.filename.parse().ok()?, patch)
        })
    }
}
