//! A comment, with where and when it was received.

use feedback_core::Time;
use feedback_core::host::CommentEvent;
use feedback_store::Repo;

use crate::config::Config;

pub(super) struct Commented<'a> {
    pub config: &'a Config,
    pub host: &'a str,
    pub repo: &'a Repo,
    pub on: &'a CommentEvent,
    pub received_at: Time,
}

impl Commented<'_> {
    /// Names the comment among all others.
    pub fn key(&self) -> String {
        self.on.kind.key(self.host, self.on.comment.id)
    }
}
