//! What any code host has, in the few fields that we use. Adapters translate to these types.

mod event;

pub use event::{Change, CommentEvent, Editor, Event, EventKind, KnownEdit, precise_time};
use serde::{Deserialize, Serialize};

use crate::identity::Account;
use crate::outcome::Observed;
use crate::{
    Prose, ReasonCode, Reference, RepoName, RepoPath, RuleId, Severity, Sha, Time, Verdict,
};

/// An account. Where one is optional, `None` is a deleted or unknown account.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct User {
    /// Unlike the login, it never passes to someone else.
    #[serde(default)]
    pub id: Option<i64>,
    pub login: String,
    pub is_bot: bool,
}

impl User {
    pub fn account_on(&self, host: &str) -> Option<Account> {
        self.id.map(|id| Account::on_host(host, id))
    }

    /// The name to record for an account that may be unknown.
    pub fn name_of(user: Option<&Self>) -> &str {
        user.map_or("ghost", |user| &user.login)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    /// The host's own id, which a rename does not change.
    pub id: Option<i64>,
    pub name: RepoName,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u32,
    pub head: Option<Sha>,
    pub base: Option<Sha>,
    pub updated_at: Option<Time>,
    pub closed_at: Option<Time>,
    pub is_merged: bool,
    /// The repository that it is to be merged into, under its present name.
    pub target: Option<Repository>,
}

words! {
    /// The kinds of comment on a pull request. Each may have ids of its own.
    CommentKind { Inline = "inline", Conversation = "comment", Review = "review" }
}

impl CommentKind {
    /// Names a comment among those of every host and kind.
    pub fn key(self, host: &str, id: i64) -> String {
        format!("{host}:{self}:{id}")
    }

    /// The id in a key of this kind.
    pub fn id_in(self, key: &str) -> Option<i64> {
        key.split_once(':')?.1.strip_prefix(self.as_str())?.strip_prefix(':')?.parse().ok()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comment {
    pub id: i64,
    /// Another id, if the host needs one to say who edited it.
    pub global_id: Option<String>,
    pub author: Option<User>,
    /// The host calls its author a member. That counts only where no credential can check access.
    pub is_by_member: bool,
    pub body: String,
    /// `None` for a draft.
    pub created_at: Option<Time>,
    pub updated_at: Option<Time>,
    pub path: Option<RepoPath>,
    /// In the file as it was at `commit`. `None` on a removed line.
    pub line: Option<u32>,
    /// The text of the line that it is on.
    pub code: Option<String>,
    pub commit: Option<Sha>,
    /// The first comment of its thread, if it is a reply.
    pub root_id: Option<i64>,
    /// The host says that it has no thumbs, which saves asking.
    pub has_no_thumbs: bool,
}

impl Comment {
    pub fn login(&self) -> &str {
        User::name_of(self.author.as_ref())
    }
}

/// A thumb up or down.
#[derive(Debug, Clone, PartialEq)]
pub struct Reaction {
    pub id: i64,
    pub user: User,
    pub kind: Observed,
    pub at: Time,
}

/// A thread of inline comments.
#[derive(Debug, Clone, PartialEq)]
pub struct Thread {
    pub root_id: i64,
    pub is_resolved: bool,
    pub resolved_by: Option<User>,
}

/// A finding that the host tracks itself, as GitHub's code scanning does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScanAlert {
    pub number: u64,
    pub updated_at: Option<Time>,
    pub dismissal: Option<Dismissal>,
    pub tool: Option<String>,
    pub severity: Option<Severity>,
    #[serde(flatten)]
    pub subject: AlertSubject,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dismissal {
    pub at: Time,
    pub by: Option<User>,
    pub verdict: Verdict,
    pub reason_code: Option<ReasonCode>,
    pub comment: Option<Prose>,
}

/// What tells which finding an alert is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AlertSubject {
    pub rule_id: Option<RuleId>,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    /// Of the finding that it was made from, if it came from our own export.
    pub reference: Option<Reference>,
}
