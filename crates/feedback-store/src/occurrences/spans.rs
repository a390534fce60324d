//! A run's list of occurrences, as references into shared blocks.

use std::ops::Range;

use feedback_core::Digest;
use foldhash::HashMap;

use super::entry::{OccurrenceState, StoredState};
use crate::codec::{bytes, from_bytes};
use crate::{Error, Result};

/// Neighbouring entries of one block, all moved by the same number of lines and in the same state.
#[derive(Debug, Clone)]
pub(super) struct Span {
    pub block: Digest,
    pub entries: Range<usize>,
    pub shift: i64,
    pub state: OccurrenceState,
}

/// Which occurrences a run has. It can be counted, filtered and paged without reading any of them.
#[derive(Debug, Clone, Default)]
pub struct Spans(pub(super) Vec<Span>);

/// The blocks, the states, and for each span its block, first entry, length, shift and state.
type Stored<'a> = (Vec<[u8; 12]>, Vec<StoredState<'a>>, Vec<(usize, usize, usize, i64, usize)>);

impl Spans {
    pub fn count(&self, wanted: impl Fn(&OccurrenceState) -> bool) -> usize {
        self.0.iter().filter(|span| wanted(&span.state)).map(|span| span.entries.len()).sum()
    }

    pub fn filter(&self, wanted: impl Fn(&OccurrenceState) -> bool) -> Self {
        Self(self.0.iter().filter(|span| wanted(&span.state)).cloned().collect())
    }

    /// A stable sort.
    pub fn sort_by_key<K: Ord>(&mut self, key: impl Fn(&OccurrenceState) -> K) {
        self.0.sort_by_key(|span| key(&span.state));
    }

    pub fn page(&self, mut skip: usize, mut take: usize) -> Self {
        let part = |span: &Span| {
            let skipped = skip.min(span.entries.len());
            let taken = take.min(span.entries.len() - skipped);
            (skip, take) = (skip - skipped, take - taken);
            let start = span.entries.start + skipped;
            (taken > 0).then(|| Span { entries: start..start + taken, ..*span })
        };
        Self(self.0.iter().filter_map(part).collect())
    }

    pub(super) fn push(&mut self, next: Span) {
        match self.0.last_mut() {
            Some(last)
                if (last.block, last.entries.end, last.shift, last.state)
                    == (next.block, next.entries.start, next.shift, next.state) =>
            {
                last.entries.end = next.entries.end;
            }
            _ => self.0.push(next),
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut stored: Stored<'_> = Default::default();
        let (mut blocks, mut states) = (HashMap::default(), HashMap::default());
        for Span { block, entries, shift, state } in &self.0 {
            let block = *blocks.entry(block).or_insert_with(|| {
                stored.0.push(block.bytes());
                stored.0.len() - 1
            });
            let state = *states.entry(state).or_insert_with(|| {
                stored.1.push(state.stored());
                stored.1.len() - 1
            });
            stored.2.push((block, entries.start, entries.len(), *shift, state));
        }
        bytes(&stored)
    }

    pub(super) fn from_bytes(stored: &[u8]) -> Result<Self> {
        let (blocks, states, spans): Stored<'_> = from_bytes(stored)?;
        let states = states.into_iter().map(StoredState::read).collect::<Result<Vec<_>>>()?;
        let span = |(block, start, length, shift, state): (usize, usize, usize, i64, usize)| {
            let block = Digest::from_bytes(*blocks.get(block)?);
            Some(Span {
                block,
                entries: start..start.checked_add(length)?,
                shift,
                state: *states.get(state)?,
            })
        };
        let spans = spans.into_iter().map(span).collect::<Option<_>>();
        spans.map(Self).ok_or_else(|| Error::Corrupt("a run's spans".to_owned()))
    }
}
