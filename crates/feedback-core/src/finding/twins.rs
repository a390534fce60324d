//! Twins: findings of one rule in one file that have the same anchor.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{Marks, Reported, Sighting};
use crate::{Digest, FindingId};

/// Twins are told apart by their detail or, failing that, by all of them standing where they stood.
pub(super) fn mark_twins(twins: &[usize], reported: &[Reported], marks: &mut [Marks]) {
    if twins.len() < 2 {
        return;
    }
    let mut lines: HashMap<Digest, Vec<[u8; 4]>> = HashMap::new();
    for index in twins {
        lines
            .entry(marks[*index].detail)
            .or_default()
            .push(reported[*index].line.unwrap_or(0).to_le_bytes());
    }
    let layouts: HashMap<Digest, Digest> = (lines.into_iter())
        .map(|(detail, lines)| {
            (detail, if lines.len() == 1 { detail } else { Digest::of("twins 1", lines) })
        })
        .collect();
    twins.iter().for_each(|index| marks[*index].among_twins = Some(layouts[&marks[*index].detail]));
}

/// Which finding has which id. No id is given twice.
pub(super) struct Claims {
    pub ids: Vec<Option<FindingId>>,
    taken: HashSet<FindingId>,
}

impl Claims {
    pub fn new(findings: usize) -> Self {
        Self { ids: vec![None; findings], taken: HashSet::new() }
    }

    pub fn take(&mut self, index: usize, id: &FindingId) -> bool {
        let free = self.ids[index].is_none() && self.taken.insert(id.clone());
        if free {
            self.ids[index] = Some(id.clone());
        }
        free
    }

    /// Pairs twins with their earlier selves: alike ones first, and otherwise in order.
    pub fn pair(
        &mut self,
        twins: &[usize],
        mut earlier: Vec<&Sighting>,
        reported: &[Reported],
        marks: &[Marks],
    ) {
        earlier.sort_by_key(|seen| seen.line);
        // With as many as before, order says more than a line that another twin has moved onto.
        let by_line = twins.len() != earlier.len();
        for (use_detail, use_line) in [(true, by_line), (true, false), (false, false)] {
            let key = |marks: &Marks, line| {
                (use_detail.then_some(marks.detail), use_line.then_some(line))
            };
            let mut waiting: HashMap<_, VecDeque<&FindingId>> = HashMap::new();
            for seen in earlier.iter().filter(|seen| !self.taken.contains(&seen.id)) {
                waiting.entry(key(&seen.marks, seen.line)).or_default().push_back(&seen.id);
            }
            if waiting.is_empty() {
                return;
            }
            for index in twins.iter().copied() {
                if self.ids[index].is_none()
                    && let Some(id) = waiting
                        .get_mut(&key(&marks[index], reported[index].line))
                        .and_then(VecDeque::pop_front)
                {
                    self.take(index, id);
                }
            }
        }
    }
}
