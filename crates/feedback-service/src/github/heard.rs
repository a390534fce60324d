//! What can be told of a comment before the database is asked.

use chrono::Timelike;
use feedback_core::comments::{Version, marker};
use feedback_core::{GithubSettings, Time};
use feedback_github::User;
use feedback_github::webhook::{Change, CommentEvent};

use super::bots;

pub(super) fn why_ignored(on: &CommentEvent, settings: &GithubSettings) -> Option<&'static str> {
    if bots::raised_by(on, settings).is_some() {
        None
    } else if marker::is_ours(&on.comment.body) {
        Some("the comment is one of ours")
    } else if on.comment.user.as_ref().is_some_and(User::is_bot)
        || settings.watched_tool(on.comment.login()).is_some()
    {
        Some("the comment is a bot's")
    } else {
        let is_new = matches!(on.change, Change::Created | Change::Listed);
        (is_new && on.comment.body.trim().is_empty()).then_some("the comment is empty")
    }
}

/// This text of the comment, as yet with no record.
pub(super) fn version(on: &CommentEvent, heard_at: Time) -> Version {
    let comment = &on.comment;
    let created = on.comment.created_at.unwrap_or(heard_at);
    let (at, editor) = match &on.change {
        // A review has no time of its own for an edit.
        Change::Edited { by } => (
            comment.updated_at.unwrap_or(heard_at),
            Some(by.as_ref().map_or(User::GHOST, |by| &by.login)),
        ),
        _ => (created, None),
    };
    let text = Version::digest(&comment.body);
    let actor = editor.unwrap_or(comment.login()).to_owned();
    Version {
        at,
        is_edit: editor.is_some(),
        text,
        is_polled: on.change == Change::Listed,
        actor,
        feedback_id: None,
    }
}

/// GitHub tells time to the second. Within that second, when we heard is the best guess.
pub(super) fn precisely(at: Time, heard_at: Time) -> Time {
    if at.nanosecond() == 0 {
        heard_at.clamp(at, at + chrono::Duration::microseconds(999_999))
    } else {
        at
    }
}
