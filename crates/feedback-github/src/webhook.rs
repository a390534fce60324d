//! Deliveries: checking their signature, and keeping only what we need of them.

use aws_lc_rs::hmac;
use feedback_core::{RepoName, Sha, Time};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Alert, Comment, CommentKind, PullRequest, Repository, User};

/// Checks `X-Hub-Signature-256` in constant time.
///
/// ```
/// let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
/// assert!(feedback_github::webhook::is_signed("It's a Secret to Everybody", b"Hello, World!", signature));
/// assert!(!feedback_github::webhook::is_signed("another secret", b"Hello, World!", signature));
/// ```
pub fn is_signed(secret: &str, body: &[u8], signature: &str) -> bool {
    let tag = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    tag.is_some_and(|tag| {
        hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body, &tag).is_ok()
    })
}

/// Something that happened in a repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub repository: Repository,
    pub happening: Happening,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Happening {
    Comment(Box<CommentEvent>),
    /// It was opened, pushed to, closed or reopened.
    PullRequest(PullRequest),
    Thread {
        pull: PullRequest,
        root_id: i64,
        resolved: bool,
        sender: Option<User>,
        /// The sender's, if they also wrote in the thread.
        association: String,
        at: Option<Time>,
    },
    /// A code scanning alert was dismissed or reopened.
    Alert(Box<Alert>),
    /// It was renamed or transferred.
    Renamed {
        from: RepoName,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommentEvent {
    pub pr_number: u32,
    pub head: Option<Sha>,
    pub kind: CommentKind,
    pub comment: Comment,
    pub change: Change,
    /// It is being read as part of a repository's past.
    #[serde(default)]
    pub backfilled: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Created,
    Edited {
        by: Option<User>,
    },
    Deleted {
        by: Option<User>,
    },
    /// It was found in a listing, with no word of how it came to be so.
    Listed,
}

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    repository: Option<Repository>,
    sender: Option<User>,
    issue: Option<Issue>,
    pull_request: Option<PullRequest>,
    comment: Option<Comment>,
    review: Option<Comment>,
    thread: Option<Thread>,
    alert: Option<Box<Alert>>,
    updated_at: Option<Time>,
    #[serde(default)]
    changes: serde_json::Value,
}

#[derive(Deserialize)]
struct Issue {
    number: u32,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Thread {
    comments: Vec<Comment>,
}

impl Event {
    /// Reads a JSON or form body. `Err` says why it is of no use, which is never the sender's error.
    pub fn parse(name: &str, body: &[u8]) -> Result<Self, String> {
        let translate: fn(Payload) -> Option<Happening> = match name {
            "issue_comment" => |payload| payload.comment(CommentKind::Conversation),
            "pull_request_review_comment" => |payload| payload.comment(CommentKind::Inline),
            "pull_request_review" => |payload| payload.comment(CommentKind::Review),
            "pull_request_review_thread" => Payload::thread,
            "pull_request" => Payload::pull_request,
            "repository" => Payload::rename,
            "code_scanning_alert" => Payload::alert,
            _ => return Err("this event is not used".to_owned()),
        };
        let form =
            body.starts_with(b"payload=").then(|| form_urlencoded::parse(body).next()).flatten();
        let json = form.as_ref().map_or(body, |(_, json)| json.as_bytes());
        // Only the place is told: the parser's own message could quote a comment.
        let payload: Payload = serde_json::from_slice(json).map_err(|error| {
            format!(
                "the payload cannot be read at line {}, column {}",
                error.line(),
                error.column()
            )
        })?;
        let repository = payload.repository.clone();
        let action = feedback_core::text::one_line(&payload.action, 40);
        let event = repository
            .zip(translate(payload))
            .map(|(repository, happening)| Self { repository, happening });
        event.ok_or_else(|| {
            format!(
                "the action {action:?} changes nothing that is used, or is not on a pull request"
            )
        })
    }
}

impl Payload {
    fn comment(self, kind: CommentKind) -> Option<Happening> {
        let comment = self.comment.or(self.review)?;
        let change = match self.action.as_str() {
            "created" | "submitted" => Change::Created,
            "edited" if self.changes["body"]["from"].as_str()? != comment.body => {
                Change::Edited { by: self.sender }
            }
            "deleted" => Change::Deleted { by: self.sender },
            _ => return None,
        };
        let on_issue =
            || self.issue.filter(|issue| issue.pull_request.is_some()).map(|issue| issue.number);
        let pr_number = self.pull_request.as_ref().map(|pull| pull.number).or_else(on_issue)?;
        let head = self.pull_request.and_then(|pull| pull.head).map(|head| head.sha);
        Some(Happening::Comment(Box::new(CommentEvent {
            pr_number,
            head,
            kind,
            comment,
            change,
            backfilled: false,
        })))
    }

    fn thread(self) -> Option<Happening> {
        let resolved = match self.action.as_str() {
            "resolved" => true,
            "unresolved" => false,
            _ => return None,
        };
        let comments = self.thread?.comments;
        let own = comments.iter().find(|comment| {
            self.sender.as_ref().is_some_and(|sender| sender.login == comment.login())
        });
        let association = own.map(|comment| comment.author_association.clone()).unwrap_or_default();
        let root_id = comments.first().map(|first| first.in_reply_to_id.unwrap_or(first.id))?;
        Some(Happening::Thread {
            pull: self.pull_request?,
            root_id,
            resolved,
            sender: self.sender,
            association,
            at: self.updated_at,
        })
    }

    fn pull_request(self) -> Option<Happening> {
        let mut pull = self.pull_request?;
        match self.action.as_str() {
            "closed" => {
                pull.closed_at = pull
                    .closed_at
                    .or(pull.merged_at)
                    .or(pull.updated_at)
                    .or(Some(std::time::SystemTime::now().into()))
            }
            "opened" | "reopened" | "synchronize" => pull.closed_at = None,
            _ => return None,
        }
        Some(Happening::PullRequest(pull))
    }

    fn alert(self) -> Option<Happening> {
        let is_used =
            ["closed_by_user", "reopened_by_user", "reopened"].contains(&self.action.as_str());
        self.alert.filter(|_| is_used).map(Happening::Alert)
    }

    fn rename(self) -> Option<Happening> {
        let (owner, name) = self.repository.as_ref()?.full_name.split_once('/')?;
        let former_owner = &self.changes["owner"]["from"];
        let from = match self.action.as_str() {
            "renamed" => {
                format!("{owner}/{}", self.changes["repository"]["name"]["from"].as_str()?)
            }
            "transferred" => format!(
                "{}/{name}",
                former_owner["organization"]["login"]
                    .as_str()
                    .or(former_owner["user"]["login"].as_str())?
            ),
            _ => return None,
        };
        Some(Happening::Renamed { from: from.parse().ok()? })
    }
}
