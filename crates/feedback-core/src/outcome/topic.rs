//! What a signal is news of.

use std::fmt;

use crate::{Group, Scope, Sha};

/// Of the signals on one topic, only the latest stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Topic<'a> {
    /// Every decision, a person's or an agent's.
    Decision,
    /// Whether this pull request is open, merged or closed.
    PullRequest(u32),
    /// What this group's runs raise on one pull request or branch.
    Runs(&'a Group, &'a Scope),
    /// A push of this commit.
    Commit(&'a Sha),
    /// One reaction, by whatever tells it from the others.
    Reaction(String),
    /// One reply, likewise.
    Reply(String),
    /// A thread by its first comment's id, or the only one that a reviewer keeps itself.
    Thread(Option<i64>),
}

impl fmt::Display for Topic<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decision => write!(f, "decision"),
            Self::PullRequest(number) => write!(f, "pull request {number}"),
            Self::Runs(group, scope) => write!(f, "run of {group} on {scope}"),
            Self::Commit(sha) => write!(f, "commit {sha}"),
            Self::Reaction(which) => write!(f, "reaction {which}"),
            Self::Reply(which) => write!(f, "reply {which}"),
            Self::Thread(Some(root)) => write!(f, "thread {root}"),
            Self::Thread(None) => write!(f, "thread"),
        }
    }
}
