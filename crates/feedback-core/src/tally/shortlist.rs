//! The few records of a rule that could be quoted.

use serde::{Deserialize, Serialize};

use crate::{Severity, Subject, Trusted};

pub(crate) const QUOTES_PER_RULE: usize = 3;

/// A reference to a trusted, decisive record that gives a reason. It holds none of the text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Candidate(Micros, Option<EventId>, FeedbackId, Severity, Subject, ReasonHash);

// It is a tuple so that it is stored without the fields' names.
type Micros = i64;
type EventId = String;
type FeedbackId = String;
type ReasonHash = u32;

impl Candidate {
    /// `None` unless the record could be quoted under some ceiling.
    pub fn of(record: Trusted<'_>, subject: &Subject) -> Option<Self> {
        Self::ranked(record, subject, record.severity.filter(|_| record.verdict.is_decisive())?)
    }

    pub(crate) fn ranked(
        record: Trusted<'_>,
        subject: &Subject,
        severity: Severity,
    ) -> Option<Self> {
        let [a, b, c, d, ..] = crate::precedent::digest_of(&record.reason()?).bytes();
        // Ordered by time, then by the event's own id: unlike ours, that owes nothing to arrival.
        let at = record.occurred_at.timestamp_micros();
        Some(Self(
            at,
            record.event_id.clone(),
            record.id.clone(),
            severity,
            subject.clone(),
            u32::from_be_bytes([a, b, c, d]),
        ))
    }

    /// The record that holds the words.
    pub fn feedback_id(&self) -> &str {
        &self.2
    }

    fn severity(&self) -> Severity {
        self.3
    }

    pub(crate) fn subject(&self) -> &Subject {
        &self.4
    }

    pub(crate) fn reason(&self) -> ReasonHash {
        self.5
    }
}

/// The candidates that some ceiling would quote, newest first. At most 24.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortlist(Vec<Candidate>);

impl Shortlist {
    #[doc(hidden)]
    pub fn offer(&mut self, record: Trusted<'_>, subject: &Subject) {
        if let Some(candidate) = Candidate::of(record, subject) {
            self.insert(&candidate);
        }
    }

    #[doc(hidden)]
    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|candidate| self.insert(candidate));
    }

    #[doc(hidden)]
    pub fn insert(&mut self, candidate: &Candidate) {
        let Err(place) = self.0.binary_search_by(|listed| candidate.cmp(listed)) else { return };
        self.0.insert(place, candidate.clone());
        // Whatever some ceiling would quote, the ceiling at its own severity would quote too.
        let mut index = place;
        while let Some(listed) = self.0.get(index) {
            let is_listed = |quoted: &Candidate| std::ptr::eq(quoted, listed);
            if self.quotable(listed.severity()).any(is_listed)
                || self.with_distinct_reasons(listed.severity()).any(is_listed)
            {
                index += 1;
            } else {
                self.0.remove(index);
            }
        }
    }

    /// The newest three at or under `ceiling`, each about a different subject.
    pub fn quotable(&self, ceiling: Severity) -> impl Iterator<Item = &Candidate> {
        self.newest_distinct(ceiling, |one, other| one.subject() == other.subject())
    }

    /// Those, and the newest three with different reasons, newest first. One note on many findings
    /// fills only the former, and many notes on one finding only the latter.
    pub(crate) fn offers(&self, ceiling: Severity) -> Vec<&Candidate> {
        let mut offers =
            Vec::from_iter(self.quotable(ceiling).chain(self.with_distinct_reasons(ceiling)));
        offers.sort_by(|one, other| other.cmp(one));
        offers.dedup();
        offers
    }

    fn with_distinct_reasons(&self, ceiling: Severity) -> impl Iterator<Item = &Candidate> {
        self.newest_distinct(ceiling, |one, other| one.reason() == other.reason())
    }

    fn newest_distinct(
        &self,
        ceiling: Severity,
        is_same: fn(&Candidate, &Candidate) -> bool,
    ) -> impl Iterator<Item = &Candidate> {
        let within = move |candidate: &Candidate| candidate.severity() <= ceiling;
        let is_newest = move |(index, candidate): &(usize, &Candidate)| {
            within(candidate)
                && !self.0[..*index].iter().any(|newer| within(newer) && is_same(newer, candidate))
        };
        self.0.iter().enumerate().filter(is_newest).map(|(_, found)| found).take(QUOTES_PER_RULE)
    }

    /// Drops a record, and says whether it was listed. If so, an older one may belong in its place.
    pub fn remove(&mut self, feedback_id: &str) -> bool {
        self.0.extract_if(.., |candidate| candidate.feedback_id() == feedback_id).count() > 0
    }
}
