//! Something that happened on a host, whether a delivery or a poll told of it.

use chrono::Timelike;
use serde::{Deserialize, Serialize};

use super::{Comment, CommentKind, PullRequest, Repository, ScanAlert, User};
use crate::comments::{self, CommentHistory, Version, marker};
use crate::{Digest, HostSettings, RepoName, Sha, Time, Writer};

/// It waits in the job queue in this shape, so a change to it needs a migration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub repository: Repository,
    pub kind: EventKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum EventKind {
    Comment(Box<CommentEvent>),
    /// Some comment changed, and only reading the pull request tells how.
    Activity {
        pr_number: u32,
        edit: Option<KnownEdit>,
    },
    /// It was opened, pushed to, closed or reopened.
    PullRequest(PullRequest),
    Thread {
        pull: PullRequest,
        root_id: i64,
        resolved: bool,
        sender: Option<User>,
        is_by_member: bool,
        at: Option<Time>,
    },
    /// An alert was dismissed or reopened.
    Alert(Box<ScanAlert>),
    Renamed {
        from: RepoName,
    },
}

/// Who gave a comment some text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownEdit {
    pub comment_id: i64,
    pub text: Digest,
    pub by: User,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommentEvent {
    pub pr_number: u32,
    pub head: Option<Sha>,
    pub kind: CommentKind,
    pub comment: Comment,
    pub change: Change,
    /// It is being read as part of a repository's past.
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
    /// It was found in a listing.
    Listed(Editor),
}

/// Who last changed a comment's text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Editor {
    Nobody,
    Unknown,
    User(User),
}

impl Event {
    /// The people whose access decides what it means.
    pub fn people(&self, settings: &HostSettings) -> impl Iterator<Item = &User> {
        let users = match &self.kind {
            EventKind::Comment(on)
                if !matches!(on.change, Change::Deleted { .. })
                    && on.raised_by(settings).is_none() =>
            {
                [on.comment.author.as_ref(), on.edited_by().flatten()]
            }
            EventKind::Thread { sender, .. } => [sender.as_ref(), None],
            _ => [None, None],
        };
        users.into_iter().flatten().filter(|user| !user.is_bot)
    }
}

impl CommentEvent {
    fn is_new(&self) -> bool {
        matches!(self.change, Change::Created | Change::Listed(_))
    }

    /// `Some` if it was edited, with the editor if that is known.
    fn edited_by(&self) -> Option<Option<&User>> {
        match &self.change {
            Change::Edited { by } => Some(by.as_ref()),
            Change::Listed(Editor::User(by)) => Some(Some(by)),
            Change::Listed(Editor::Unknown) => Some(None),
            _ => None,
        }
    }

    /// The watched tool whose finding this comment is, if it is one.
    pub fn raised_by(&self, settings: &HostSettings) -> Option<String> {
        let Comment { body, root_id, .. } = &self.comment;
        let opens_thread = self.kind == CommentKind::Inline && root_id.is_none();
        let is_ours = || marker::is_ours(body) || marker::exported_reference(body).is_some();
        settings
            .watched_tool(self.comment.login())
            .filter(|_| opens_thread && self.is_new() && !is_ours())
    }

    pub fn why_ignored(&self, settings: &HostSettings) -> Option<&'static str> {
        let Comment { author, body, .. } = &self.comment;
        if self.raised_by(settings).is_some() {
            None
        } else if marker::is_ours(body) {
            Some("the comment is one of ours")
        } else if author.as_ref().is_some_and(|author| author.is_bot)
            || settings.watched_tool(self.comment.login()).is_some()
        {
            Some("the comment is a bot's")
        } else {
            (self.is_new() && body.trim().is_empty()).then_some("the comment is empty")
        }
    }

    /// An edit that the author is not known to have made needs its editor to be trusted too.
    pub fn writer(&self, has_write: impl Fn(Option<&User>) -> Option<bool>) -> Writer {
        let author = self.comment.author.as_ref();
        let writer = comments::writer(has_write(author), self.comment.is_by_member);
        match self.edited_by() {
            Some(by) if by.map(|by| &by.login) != author.map(|author| &author.login) => {
                comments::edited_by_another(writer, has_write(by))
            }
            _ => writer,
        }
    }

    /// Whether the history has nothing to learn from it.
    pub fn is_known_to(&self, history: &CommentHistory, received_at: Time) -> bool {
        let version = self.version(received_at);
        let is_news = |current: &Version| match &self.change {
            // An earlier text was put back.
            Change::Listed(_) if current.text != version.text => {
                self.comment.updated_at > Some(current.at)
            }
            // The editor's name came late.
            Change::Listed(Editor::User(_)) => current.actor == User::name_of(None),
            _ => false,
        };
        history.has(&version) && !history.current().is_some_and(is_news)
    }

    /// This text of the comment, as yet with no record.
    pub fn version(&self, received_at: Time) -> Version {
        let is_edit = matches!(self.change, Change::Edited { .. });
        // A review has no time of its own for an edit.
        let at = if is_edit { self.comment.updated_at } else { self.comment.created_at };
        Version {
            at: at.unwrap_or(received_at),
            is_edit,
            text: Version::digest(&self.comment.body),
            is_polled: matches!(self.change, Change::Listed(_)),
            actor: self.edited_by().map_or(self.comment.login(), User::name_of).to_owned(),
            feedback_id: None,
        }
    }
}

/// Hosts give times to the second. Within that second, when we received it is the best guess.
pub fn precise_time(at: Time, received_at: Time) -> Time {
    if at.nanosecond() == 0 {
        received_at.clamp(at, at + chrono::Duration::microseconds(999_999))
    } else {
        at
    }
}
