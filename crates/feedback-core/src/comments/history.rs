//! A comment's versions. Whatever order they arrive in, the same one ends up counting.

use serde::{Deserialize, Serialize};

use crate::{Digest, Revocation, RevocationKind, Time};

/// One text that a comment had.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Version {
    pub at: Time,
    /// Orders an edit after the original that it shares a second with.
    pub is_edit: bool,
    pub text: Digest,
    /// It was read from a listing, whose time for it may not be the one that a delivery gives.
    pub is_polled: bool,
    pub actor: String,
    pub feedback_id: Option<String>,
}

/// All that has been heard of one comment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CommentHistory {
    /// Oldest first.
    versions: Vec<Version>,
    /// Its last text, if that is known, and who deleted it and when.
    deleted: Option<(Option<Digest>, String, Time)>,
}

impl Version {
    #[doc(hidden)]
    pub fn digest(text: &str) -> Digest {
        Digest::of("comment 1", [text])
    }

    /// Its place among decisions, for a comment first `written` then. An edit comes just after the
    /// earlier versions, because fixing a typo must not overrule what others have decided since.
    pub fn decides_at(&self, written: Time) -> Time {
        if !self.is_edit {
            return written;
        }
        let seconds_later = (self.at - written).num_seconds().max(0);
        written + chrono::Duration::microseconds(seconds_later + 1)
    }

    /// Whether it is too late to answer. Only polling comes upon old comments.
    pub fn is_stale(&self, received_at: Time) -> bool {
        self.is_polled && received_at - self.at >= chrono::Duration::days(1)
    }
}

impl CommentHistory {
    #[doc(hidden)]
    pub fn has(&self, version: &Version) -> bool {
        let is_latest_again = self
            .versions
            .last()
            .is_some_and(|last| last.text == version.text && (last.is_polled || version.is_polled));
        is_latest_again
            || self
                .versions
                .iter()
                .any(|known| (known.text, known.at) == (version.text, version.at))
    }

    #[doc(hidden)]
    pub fn add(&mut self, version: Version) {
        let place = self.versions.partition_point(|known| *known < version);
        self.versions.insert(place, version);
    }

    #[doc(hidden)]
    pub fn delete(&mut self, last_text: Option<Digest>, actor: String, at: Time) {
        self.deleted.get_or_insert((last_text, actor, at));
    }

    #[doc(hidden)]
    pub fn is_deleted(&self) -> bool {
        self.deleted.is_some()
    }

    /// The version that counts.
    pub fn current(&self) -> Option<&Version> {
        self.versions.last().filter(|_| !self.is_deleted())
    }

    #[doc(hidden)]
    pub fn feedback_ids(&self) -> impl Iterator<Item = &str> {
        self.versions.iter().filter_map(|version| version.feedback_id.as_deref())
    }

    /// The records that must not count, and why.
    pub fn revocations(&self) -> impl Iterator<Item = (&str, Revocation)> {
        self.versions.iter().enumerate().filter_map(|(index, version)| {
            let (kind, actor, at) = match (self.versions.get(index + 1), &self.deleted) {
                (Some(next), _) => (RevocationKind::Superseded, &next.actor, next.at),
                // A deletion that shows other words proves an edit that has not arrived.
                (None, Some((Some(text), actor, at))) if *text != version.text => {
                    (RevocationKind::Superseded, actor, *at)
                }
                (None, Some((_, actor, at))) => (RevocationKind::Retracted, actor, *at),
                (None, None) => return None,
            };
            Some((version.feedback_id.as_deref()?, Revocation { kind, actor: actor.clone(), at }))
        })
    }
}
