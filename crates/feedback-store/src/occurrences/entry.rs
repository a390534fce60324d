//! An occurrence as it is stored. Fields are written by position, so any change is a new format.

use feedback_core::code::CodeHash;
use feedback_core::finding::{Certainty, CodeState, Evolution, Extras, Occurrence};
use feedback_core::{Digest, Time};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::codec::{micros, parse, parse_some, time};

/// The part of an occurrence that stays the same from run to run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry<'a> {
    id: &'a str,
    reference: &'a str,
    first_seen_at: i64,
    revision: [u8; 12],
    resembles: Option<&'a str>,
    doubt: Option<&'a str>,
    rule_id: &'a str,
    path: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
    lines: u32,
    message: &'a str,
    snippet: Option<&'a str>,
    lens: Option<&'a str>,
    reported_severity: Option<&'a str>,
    fingerprints: Vec<[u8; 12]>,
    code_hash: Option<(u64, u16, u32)>,
    is_secret: bool,
    is_untracked: bool,
    severity: &'a str,
    muted: Option<&'a str>,
    requires_review: bool,
    extras: Option<StoredExtras<'a>>,
}

/// The title, confidence, suggestion, cited precedent and first wording.
type StoredExtras<'a> =
    (Option<&'a str>, Option<u8>, Option<&'a str>, Option<&'a str>, Option<&'a str>);

fn read_extras(
    (title, confidence, suggestion, explained_by, taken_for): StoredExtras<'_>,
) -> Result<Extras> {
    Ok(Extras {
        title: parse_some(title)?,
        confidence: confidence.map(Certainty::from_percent),
        suggestion: parse_some(suggestion)?,
        explained_by: parse_some(explained_by)?,
        taken_for: parse_some(taken_for)?,
    })
}

/// The part that one run decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct OccurrenceState {
    pub evolution: Evolution,
    pub introduced: bool,
    /// Whether it holds the gate until someone settles it.
    pub is_gated: bool,
    code: CodeState,
    last_seen_at: Option<Time>,
}

impl<'a> Entry<'a> {
    pub fn of(one: &'a Occurrence) -> Self {
        Self {
            id: &one.id,
            reference: &one.reference,
            first_seen_at: micros(one.first_seen_at),
            revision: one.revision.bytes(),
            resembles: one.resembles.as_deref(),
            doubt: one.doubt.map(|lapse| lapse.as_str()),
            rule_id: &one.rule_id,
            path: one.path.as_deref(),
            line: one.line,
            column: one.column,
            lines: one.lines,
            message: &one.message,
            snippet: one.snippet.as_deref(),
            lens: one.lens.as_deref(),
            reported_severity: one.reported_severity.map(|severity| severity.as_str()),
            fingerprints: one.fingerprints.iter().map(|digest| digest.bytes()).collect(),
            code_hash: one.code_hash.map(|hash| (hash.code, hash.tokens, hash.enclosing)),
            is_secret: one.is_secret,
            is_untracked: one.is_untracked,
            severity: one.severity.as_str(),
            muted: one.muted.map(|why| why.as_str()),
            requires_review: one.requires_review,
            extras: one.extras.as_deref().map(
                |Extras { title, confidence, suggestion, explained_by, taken_for }| {
                    (
                        title.as_deref(),
                        confidence.map(Certainty::percent),
                        suggestion.as_deref(),
                        explained_by.as_deref(),
                        taken_for.as_deref(),
                    )
                },
            ),
        }
    }

    /// As a new finding. It shares its path with `neighbour` if they have the same one.
    pub fn read(self, neighbour: Option<&Occurrence>) -> Result<Occurrence> {
        let path = neighbour.map(|one| &one.path).filter(|path| path.as_deref() == self.path);
        Ok(Occurrence {
            id: parse(self.id)?,
            reference: parse(self.reference)?,
            first_seen_at: time(self.first_seen_at),
            revision: Digest::from_bytes(self.revision),
            resembles: parse_some(self.resembles)?,
            doubt: parse_some(self.doubt)?,
            rule_id: parse(self.rule_id)?,
            path: path.cloned().map_or_else(|| parse_some(self.path), Ok)?,
            line: self.line,
            column: self.column,
            lines: self.lines,
            message: parse(self.message)?,
            snippet: parse_some(self.snippet)?,
            lens: parse_some(self.lens)?,
            reported_severity: parse_some(self.reported_severity)?,
            fingerprints: self.fingerprints.into_iter().map(Digest::from_bytes).collect(),
            code_hash: self.code_hash.map(|(code, tokens, enclosing)| CodeHash {
                code,
                tokens,
                enclosing,
            }),
            is_secret: self.is_secret,
            is_untracked: self.is_untracked,
            severity: parse(self.severity)?,
            muted: parse_some(self.muted)?,
            requires_review: self.requires_review,
            extras: self.extras.map(read_extras).transpose()?.map(Into::into),
            introduced: true,
            evolution: Evolution::New,
            code: CodeState::Unchanged,
            last_seen_at: None,
        })
    }
}

/// An [`OccurrenceState`] with its words spelled out, so that no enum's order is part of the format.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredState<'a> {
    evolution: &'a str,
    introduced: bool,
    is_gated: bool,
    code: &'a str,
    last_seen_at: Option<i64>,
}

impl OccurrenceState {
    pub(crate) fn of(one: &Occurrence, is_gated: bool) -> Self {
        let Occurrence { evolution, introduced, code, last_seen_at, .. } = *one;
        Self { evolution, introduced, is_gated, code, last_seen_at }
    }

    pub(crate) fn applied_to(self, one: Occurrence) -> Occurrence {
        let Self { evolution, introduced, code, last_seen_at, is_gated: _ } = self;
        Occurrence { evolution, introduced, code, last_seen_at, ..one }
    }

    pub(crate) fn stored(self) -> StoredState<'static> {
        StoredState {
            evolution: self.evolution.as_str(),
            introduced: self.introduced,
            is_gated: self.is_gated,
            code: self.code.as_str(),
            last_seen_at: self.last_seen_at.map(micros),
        }
    }
}

impl StoredState<'_> {
    pub fn read(self) -> Result<OccurrenceState> {
        Ok(OccurrenceState {
            evolution: parse(self.evolution)?,
            introduced: self.introduced,
            is_gated: self.is_gated,
            code: parse(self.code)?,
            last_seen_at: self.last_seen_at.map(time),
        })
    }
}
