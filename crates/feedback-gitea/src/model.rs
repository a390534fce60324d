//! The few fields that we use of Gitea's objects. Webhooks and the API spell them alike.

use feedback_core::outcome::Observed;
use feedback_core::{Digest, RepoName, Sha, Time, host};
use feedback_host::lenient_text;
use serde::Deserialize;

/// The account as which a workflow's token acts.
const ACTIONS_ID: i64 = -2;

#[derive(Clone, PartialEq, Deserialize)]
pub struct User {
    id: i64,
    #[serde(deserialize_with = "lenient_text")]
    pub login: String,
}

/// A deleted account, and the author of a migrated comment, have no id above zero.
pub fn user(user: Option<User>) -> Option<host::User> {
    let User { id, login } = user.filter(|user| user.id > 0 || user.id == ACTIONS_ID)?;
    Some(host::User { id: Some(id), login, is_bot: id == ACTIONS_ID })
}

#[derive(Deserialize)]
pub struct Repository {
    id: i64,
    pub full_name: RepoName,
}

impl From<Repository> for host::Repository {
    fn from(repository: Repository) -> Self {
        Self { id: Some(repository.id), name: repository.full_name }
    }
}

#[derive(Deserialize)]
pub struct PullRequest {
    number: u32,
    head: Option<Branch>,
    base: Option<Branch>,
    updated_at: Option<Time>,
    state: String,
    closed_at: Option<Time>,
    merged: bool,
}

#[derive(Deserialize)]
struct Branch {
    /// Empty if the branch is gone.
    sha: String,
    repo: Option<Repository>,
}

impl From<PullRequest> for host::PullRequest {
    fn from(pull: PullRequest) -> Self {
        let sha = |branch: &Option<Branch>| branch.as_ref()?.sha.parse::<Sha>().ok();
        Self {
            number: pull.number,
            head: sha(&pull.head),
            base: sha(&pull.base),
            updated_at: pull.updated_at,
            closed_at: pull
                .closed_at
                .or(pull.updated_at)
                .filter(|_| pull.merged || pull.state == "closed"),
            is_merged: pull.merged,
            target: pull.base.and_then(|base| base.repo).map(Into::into),
        }
    }
}

/// A comment of any kind, or a review.
#[derive(Deserialize)]
pub struct Comment {
    pub id: i64,
    pub user: Option<User>,
    #[serde(default, deserialize_with = "lenient_text")]
    pub body: String,
    #[serde(alias = "submitted_at")]
    pub created_at: Time,
    updated_at: Option<Time>,
    /// For a review, the head that it was made on. For an inline comment, its line's last change.
    #[serde(default, deserialize_with = "lenient_text")]
    pub commit_id: String,
    #[serde(default)]
    pub state: String,
    #[serde(default)]
    pub comments_count: u32,
    #[serde(default, deserialize_with = "lenient_text")]
    pub path: String,
    /// Its line in the new file, and in the old one. The other is zero.
    #[serde(default)]
    pub position: u32,
    #[serde(default)]
    pub original_position: u32,
    #[serde(default, deserialize_with = "lenient_text")]
    diff_hunk: String,
    pub resolver: Option<User>,
}

impl From<Comment> for host::Comment {
    fn from(comment: Comment) -> Self {
        Self {
            id: comment.id,
            author: user(comment.user),
            body: comment.body,
            created_at: Some(comment.created_at),
            updated_at: comment.updated_at,
            path: comment.path.parse().ok(),
            line: Some(comment.position).filter(|line| *line > 0),
            code: feedback_core::diff::last_line(&comment.diff_hunk),
            ..Self::default()
        }
    }
}

#[derive(Deserialize)]
pub struct Reaction {
    user: Option<User>,
    content: String,
    created_at: Time,
}

impl Reaction {
    /// Gitea gives it no id, so one is made from all that it has.
    pub fn read(self, comment_id: i64) -> Option<host::Reaction> {
        let kind = match self.content.as_str() {
            "+1" => Observed::ThumbsUp,
            "-1" => Observed::ThumbsDown,
            _ => return None,
        };
        let parts = [
            comment_id,
            self.user.as_ref()?.id,
            self.created_at.timestamp(),
            i64::from(self.content == "+1"),
        ];
        let digest = Digest::of("reaction 1", parts.map(i64::to_le_bytes));
        let id = i64::from_le_bytes(*digest.bytes().first_chunk()?) & i64::MAX;
        Some(host::Reaction { id, user: user(self.user)?, kind, at: self.created_at })
    }
}
