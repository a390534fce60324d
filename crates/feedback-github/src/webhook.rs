//! Keeping only what we need of a delivery.

use feedback_core::Time;
use feedback_core::host::{self, Change, CommentEvent, CommentKind, Event, EventKind};
use feedback_core::text::one_line;
use feedback_host::Delivery;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::alerts::Alert;
use crate::model::{Comment, PullRequest, Repository, User, user};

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
    alert: Option<Alert>,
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

pub fn event(name: &str, delivery: &Delivery<'_>) -> Result<Event, String> {
    let translate: fn(Payload, &host::Repository) -> Option<EventKind> = match name {
        "issue_comment" => |payload, _| payload.comment(CommentKind::Conversation),
        "pull_request_review_comment" => |payload, _| payload.comment(CommentKind::Inline),
        "pull_request_review" => |payload, _| payload.comment(CommentKind::Review),
        "pull_request_review_thread" => |payload, _| payload.thread(),
        "pull_request" => |payload, _| payload.pull_request(),
        "code_scanning_alert" => |payload, _| payload.alert(),
        "repository" => Payload::rename,
        _ => return Err("this event is not used".to_owned()),
    };
    let mut payload: Payload = delivery.payload()?;
    let action = one_line(&payload.action, 40);
    let repository = payload.repository.take().and_then(Repository::read);
    let event = repository
        .and_then(|repository| Some(Event { kind: translate(payload, &repository)?, repository }));
    event.ok_or_else(|| {
        format!("the action {action:?} changes nothing that is used, or is not on a pull request")
    })
}

impl Payload {
    fn comment(self, kind: CommentKind) -> Option<EventKind> {
        let comment = host::Comment::from(self.comment.or(self.review)?);
        let by = user(self.sender);
        let change = match self.action.as_str() {
            "created" | "submitted" => Change::Created,
            "edited" if self.changes["body"]["from"].as_str()? != comment.body => {
                Change::Edited { by }
            }
            "deleted" => Change::Deleted { by },
            _ => return None,
        };
        let pull = self.pull_request.map(host::PullRequest::from);
        let on_issue =
            self.issue.filter(|issue| issue.pull_request.is_some()).map(|issue| issue.number);
        let pr_number = pull.as_ref().map(|pull| pull.number).or(on_issue)?;
        let head = pull.and_then(|pull| pull.head);
        Some(EventKind::Comment(Box::new(CommentEvent {
            pr_number,
            head,
            kind,
            comment,
            change,
            backfilled: false,
        })))
    }

    fn thread(self) -> Option<EventKind> {
        let resolved = match self.action.as_str() {
            "resolved" => true,
            "unresolved" => false,
            _ => return None,
        };
        let comments = Vec::from_iter(self.thread?.comments.into_iter().map(host::Comment::from));
        let sender = user(self.sender);
        Some(EventKind::Thread {
            pull: self.pull_request?.into(),
            root_id: comments.first().map(|first| first.root_id.unwrap_or(first.id))?,
            resolved,
            // The payload says so only of those who wrote in the thread.
            is_by_member: comments
                .iter()
                .any(|comment| comment.author == sender && comment.is_by_member),
            sender,
            at: self.updated_at,
        })
    }

    fn pull_request(self) -> Option<EventKind> {
        let pull = host::PullRequest::from(self.pull_request?);
        let closed_at = match self.action.as_str() {
            "closed" => {
                pull.closed_at.or(pull.updated_at).or(Some(std::time::SystemTime::now().into()))
            }
            "opened" | "reopened" | "synchronize" => pull.closed_at.filter(|_| pull.is_merged),
            _ => return None,
        };
        Some(EventKind::PullRequest(host::PullRequest { closed_at, ..pull }))
    }

    fn alert(self) -> Option<EventKind> {
        let is_used =
            ["closed_by_user", "reopened_by_user", "reopened"].contains(&self.action.as_str());
        self.alert.filter(|_| is_used).map(|alert| EventKind::Alert(Box::new(alert.into())))
    }

    fn rename(self, repository: &host::Repository) -> Option<EventKind> {
        let (owner, name) = repository.name.split_once('/')?;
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
        Some(EventKind::Renamed { from: from.parse().ok()? })
    }
}
