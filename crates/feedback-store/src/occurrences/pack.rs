//! Turning a run's occurrences into spans, with new blocks only for what no earlier block holds.

use std::time::Duration;

use feedback_core::finding::{FailOn, Occurrence};
use feedback_core::{Digest, FindingId, Time};
use foldhash::{HashMap, HashSet};

use super::entry::{Entry, OccurrenceState};
use super::spans::{Span, Spans};
use super::{Blocks, block, spans_row};
use crate::codec::{bytes, micros};
use crate::{OrgId, RunId};

/// Small enough that a page of a run reads little beside it.
const BLOCK_ENTRIES: usize = 64;

/// How one run is to be packed.
#[derive(Debug, Clone, Copy)]
pub struct Packing {
    pub org: OrgId,
    pub run: RunId,
    pub fail_on: FailOn,
    pub now: Time,
    /// How long later runs may refer to a new block. A block is purged only after that.
    pub reuse_for: Duration,
    /// The default branch rewrites old or scattered blocks early, so that pull requests never must.
    pub is_default_branch: bool,
}

/// A run's occurrences, ready to be stored.
pub struct Packed {
    pub(crate) spans: spans_row::Model,
    pub(crate) blocks: Vec<block::Model>,
    /// The positions of the occurrences that the new blocks hold.
    pub rewritten: Vec<usize>,
}

/// A block, an entry's position in it, and how many lines the occurrence has moved since.
type Source = (Digest, usize, i64);

impl Blocks {
    /// Refers to these blocks wherever it can.
    pub fn pack(&self, occurrences: &[Occurrence], packing: Packing) -> Packed {
        let mut sources = self.sources(occurrences, packing);
        let pieces =
            HashSet::from_iter(sources.iter().flatten().map(|(block, _, shift)| (block, shift)));
        let most_pieces =
            (64 + occurrences.len() / 16) * if packing.is_default_branch { 1 } else { 2 };
        if pieces.len() > most_pieces {
            sources.fill(None);
        }
        let rewritten = Vec::from_iter((0..sources.len()).filter(|at| sources[*at].is_none()));
        let reusable_until = micros(packing.now + packing.reuse_for);
        let mut blocks = Vec::new();
        for positions in rewritten.chunks(BLOCK_ENTRIES) {
            let entries =
                bytes(&Vec::from_iter(positions.iter().map(|at| Entry::of(&occurrences[*at]))));
            let org_id = packing.org.0;
            let fields = [&org_id.to_le_bytes()[..], &reusable_until.to_le_bytes(), &entries];
            let digest = Digest::of("block 1", fields);
            positions
                .iter()
                .enumerate()
                .for_each(|(entry, at)| sources[*at] = Some((digest, entry, 0)));
            blocks.push(block::Model {
                digest: digest.to_string(),
                org_id,
                reusable_until,
                entries,
            });
        }
        let mut spans = Spans::default();
        for (one, (block, entry, shift)) in occurrences.iter().zip(sources.into_iter().flatten()) {
            let state = OccurrenceState::of(one, one.is_gated(packing.fail_on));
            spans.push(Span { block, entries: entry..entry + 1, shift, state });
        }
        Packed {
            spans: spans_row::Model { id: packing.run.0, spans: spans.to_bytes() },
            blocks,
            rewritten,
        }
    }

    fn sources(&self, occurrences: &[Occurrence], packing: Packing) -> Vec<Option<Source>> {
        let margin = if packing.is_default_branch { packing.reuse_for / 3 } else { Duration::ZERO };
        let mut usable = Vec::from_iter(
            self.0.iter().filter(|(_, block)| block.reusable_until >= packing.now + margin),
        );
        // Of two copies of an entry the newer is taken, so that the older block falls out of use.
        usable.sort_by_key(|(digest, block)| (std::cmp::Reverse(block.reusable_until), **digest));
        let mut by_id: HashMap<&FindingId, Vec<(Digest, usize, &Occurrence)>> = HashMap::default();
        for (digest, block) in usable {
            for (at, entry) in block.entries.iter().enumerate() {
                by_id
                    .entry(&entry.id)
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push((*digest, at, entry));
            }
        }
        let line = |one: &Occurrence| i64::from(one.line.unwrap_or(0));
        let source = |one: &Occurrence| {
            let (block, at, entry) =
                by_id.get(&one.id)?.iter().find(|(.., entry)| entry.has_same_content(one))?;
            Some((*block, *at, line(one) - line(entry)))
        };
        occurrences.iter().map(source).collect()
    }
}
