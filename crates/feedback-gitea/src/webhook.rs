//! Keeping only what we need of a delivery.
//!
//! An inline reply arrives looking like any other comment, and a review arrives without its
//! comments. So each of those only says that its pull request must be read.

use feedback_core::comments::{Version, marker};
use feedback_core::host::{Event, EventKind, KnownEdit};
use feedback_host::Delivery;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Comment, PullRequest, Repository, User, user};

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    repository: Repository,
    sender: Option<User>,
    pull_request: Option<PullRequest>,
    #[serde(default)]
    issue: Value,
    comment: Option<Comment>,
    #[serde(default)]
    review: Value,
}

const USED: [&str; 5] = [
    "pull_request",
    "issue_comment",
    "pull_request_comment",
    "pull_request_approved",
    "pull_request_rejected",
];

pub fn event(name: &str, delivery: &Delivery<'_>) -> Result<Event, String> {
    if !USED.contains(&name) {
        return Err("this event is not used".to_owned());
    }
    let Payload { action, repository, sender, pull_request, issue, comment, review } =
        delivery.payload()?;
    let pull = pull_request.map(feedback_core::host::PullRequest::from);
    let on_issue = issue["number"].as_u64().filter(|_| issue["pull_request"].is_object());
    let pr_number = pull.as_ref().map(|pull| pull.number).or_else(|| on_issue?.try_into().ok());
    let pr_number = pr_number.ok_or("it is not on a pull request")?;
    let text = comment.as_ref().map(|comment| comment.body.as_str()).or(review["content"].as_str());
    let kind = match pull.filter(|_| name == "pull_request") {
        Some(pull)
            if ["opened", "reopened", "closed", "synchronized"].contains(&action.as_str()) =>
        {
            EventKind::PullRequest(pull)
        }
        Some(_) => return Err("this action changes nothing that is used".to_owned()),
        None if text.is_some_and(marker::is_ours) => {
            return Err("the comment is one of ours".to_owned());
        }
        None => {
            let edited = comment.filter(|_| action == "edited").zip(user(sender));
            let edit = edited.map(|(one, by)| KnownEdit {
                comment_id: one.id,
                text: Version::digest(&one.body),
                by,
            });
            EventKind::Activity { pr_number, edit }
        }
    };
    Ok(Event { repository: repository.into(), kind })
}
