//! Matching the findings of one file, in passes from the strongest evidence to the weakest.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::Range;

use foldhash::HashMap;

use super::entry::Entry;
use super::message::{Rewording, is_specific};
use super::reworded::{self, LINE_TOLERANCE};
use super::spacing::{Support, by_spacing};
use super::{Confidence, Matcher, Pair};
use crate::ReviewerKind;
use crate::diff::{CodeState, Trace};

/// A message with only its volatile parts removed, and then with every number removed.
const WORDINGS: [fn(&Entry<'_>) -> u64; 2] =
    [|entry| entry.wording.stable, |entry| entry.wording.template];

/// The earlier and the present entries that share a key, each in line order.
type Group = (Vec<usize>, Vec<usize>);

pub(super) struct FileMatcher<'a, 'm> {
    matcher: &'m Matcher<'a>,
    old: Vec<Entry<'a>>,
    new: Vec<Entry<'a>>,
    old_taken: Vec<bool>,
    new_taken: Vec<bool>,
    /// The earlier line and the shift of each finding whose message is unique in the file.
    shifts: Vec<(u32, i64)>,
    pairs: Vec<Pair>,
}

impl<'a, 'm> FileMatcher<'a, 'm> {
    pub fn pairs(matcher: &'m Matcher<'a>, old: Vec<Entry<'a>>, new: Vec<Entry<'a>>) -> Vec<Pair> {
        let (old_taken, new_taken) = (vec![false; old.len()], vec![false; new.len()]);
        let mut file =
            Self { matcher, old, new, old_taken, new_taken, shifts: Vec::new(), pairs: Vec::new() };
        let passes: [fn(&mut Self); _] = [
            Self::by_code_in_its_block,
            Self::by_position,
            Self::note_shifts,
            Self::by_fingerprint_and_message,
            Self::by_code,
            Self::by_fingerprint,
            Self::by_edited_position,
            Self::by_message,
            if matcher.kind == ReviewerKind::Model {
                Self::by_meaning
            } else {
                Self::with_another_message
            },
            Self::replaced,
        ];
        for pass in passes {
            if file.pairs.len() < file.old.len().min(file.new.len()) {
                pass(&mut file);
            }
        }
        file.pairs
    }

    /// Before position, because Git can align a moved function's line with an identical one.
    fn by_code_in_its_block(&mut self) {
        let starts: BTreeSet<(&str, u32)> =
            self.new.iter().map(|new| (new.rule, new.line())).collect();
        let key = |entry: &Entry<'_>| {
            Some((entry.finding.code_hash.filter(|_| !entry.has_no_code())?, entry.wording.stable))
        };
        for (old, new) in self.unique(key) {
            let (earlier, present) = (&self.old[old], &self.new[new]);
            let is_misaligned = earlier.traced(CodeState::Unchanged).is_some_and(|trace| {
                starts
                    .range((earlier.rule, trace.start.start)..(earlier.rule, trace.start.end))
                    .next()
                    .is_some()
            });
            let is_in_block = earlier.finding.code_hash.is_some_and(|hash| hash.enclosing != 0);
            if !earlier.stands_apart_from(present) || (is_misaligned && is_in_block) {
                self.take(old, new, Confidence::Same);
            }
        }
    }

    fn by_position(&mut self) {
        let reaches: [fn(&Trace<'_>) -> Range<u32>; 2] =
            [|trace| trace.start.clone(), |trace| trace.lines()];
        for (wording, reach) in
            WORDINGS.into_iter().flat_map(|one| reaches.map(|reach| (one, reach)))
        {
            for (old, new) in
                self.within(wording, |old| old.traced(CodeState::Unchanged).map(reach))
            {
                let (earlier, present) = (&self.old[old], &self.new[new]);
                // With no checkout and no patch, the snippets are the only check on the claim.
                let is_same = earlier.is_mapped()
                    || earlier.code_hash().and(present.code_hash()).is_some()
                    || earlier.has_same_code(present) != Some(false)
                    || earlier.snippets_overlap(present);
                self.take(old, new, if is_same { Confidence::Same } else { self.changed(old) });
            }
        }
    }

    fn note_shifts(&mut self) {
        let unique =
            self.unique(|entry| entry.finding.line.map(|_| (entry.wording.stable, entry.snippet)));
        self.shifts = Vec::from_iter(
            unique.into_iter().map(|(old, new)| (self.old[old].line(), self.shift(old, new))),
        );
        self.shifts.sort_unstable();
    }

    fn by_fingerprint_and_message(&mut self) {
        for (old, new) in self.sharing_a_fingerprint() {
            let (earlier, present) = (&self.old[old], &self.new[new]);
            if earlier.wording.template == present.wording.template
                && earlier.has_same_code(present) != Some(false)
            {
                self.take(old, new, Confidence::Same);
            }
        }
    }

    fn by_code(&mut self) {
        let codes: [fn(&Entry<'_>) -> Option<u64>; 2] =
            [|entry| entry.code_hash(), |entry| entry.snippet];
        for (code, wording) in codes.into_iter().flat_map(|code| WORDINGS.map(|one| (code, one))) {
            for (old, new, support) in self.in_order(|entry| Some((code(entry)?, wording(entry)))) {
                let (earlier, present) = (&self.old[old], &self.new[new]);
                let is_elsewhere = earlier.is_in_another_block(present);
                let confidence = match support {
                    _ if earlier.stands_apart_from(present) => continue,
                    _ if earlier.has_same_code(present) == Some(false) => continue,
                    _ if is_elsewhere && (earlier.is_mapped() || !self.matcher.is_related) => {
                        Confidence::Similar
                    }
                    Support::Spacing | Support::Order => Confidence::Same,
                    Support::None => Confidence::Unsure,
                };
                self.take(old, new, confidence);
            }
        }
    }

    fn by_fingerprint(&mut self) {
        for (old, new) in self.sharing_a_fingerprint() {
            let (earlier, present) = (&self.old[old], &self.new[new]);
            if self.is_free(old, new)
                && Rewording::of(earlier.finding, present.finding) != Rewording::NamesAnother
            {
                let is_same = earlier.has_same_code(present) != Some(false)
                    || earlier.snippets_overlap(present);
                self.take(old, new, if is_same { Confidence::Same } else { self.changed(old) });
            }
        }
    }

    fn by_edited_position(&mut self) {
        let edited = |old: &Entry<'_>| {
            old.traced(CodeState::Changed).filter(|trace| !trace.is_replaced).map(Trace::lines)
        };
        for wording in WORDINGS {
            for (old, new) in self.within(wording, edited) {
                let confidence =
                    if self.old[old].has_no_code() { Confidence::Same } else { self.changed(old) };
                self.take(old, new, confidence);
            }
        }
    }

    fn by_message(&mut self) {
        for wording in WORDINGS {
            for (old, new, support) in self.in_order(|entry| Some(wording(entry))) {
                if let Some(confidence) = self.on_message_alone(old, new, support) {
                    self.take(old, new, confidence);
                }
            }
        }
    }

    fn on_message_alone(&self, old: usize, new: usize, support: Support) -> Option<Confidence> {
        let (earlier, present) = (&self.old[old], &self.new[new]);
        let Matcher { kind, is_related, is_merge, .. } = *self.matcher;
        let sure_if = |holds: bool| Some(if holds { Confidence::Same } else { Confidence::Unsure });
        let is_scanner = kind == ReviewerKind::Scanner;
        let is_exact = earlier.wording == present.wording && support != Support::None;
        if earlier.has_no_code() && earlier.has_same_code(present) != Some(false) {
            return sure_if(is_exact && (is_related || is_scanner) && !earlier.finding.is_secret);
        }
        let standing =
            earlier.traced(CodeState::Unchanged).filter(|_| !earlier.stands_apart_from(present));
        if let Some(trace) = standing.filter(|_| !is_scanner) {
            let near = trace.start.start.saturating_sub(LINE_TOLERANCE)
                ..trace.end.saturating_add(LINE_TOLERANCE);
            if near.contains(&present.line()) {
                return sure_if(is_exact);
            }
        }
        if earlier.is_mapped() || earlier.stands_apart_from(present) {
            return None;
        }
        let shift = self.shift(old, new);
        let around = self.shifts_around(earlier.line());
        let follows_others =
            shift == 0 || around.contains(&Some(shift)) || support == Support::Spacing;
        if earlier.has_same_code(present) == Some(false) {
            return Some(if follows_others { self.changed(old) } else { Confidence::Similar });
        }
        // Its neighbours moved together and it did not, so it may be another line with the same message.
        let left_others =
            around[0].is_some() && around[0] == around[1] && !is_specific(earlier.finding);
        let is_placed = follows_others || !(left_others || earlier.finding.is_secret);
        let is_known = is_related
            || (is_scanner && (earlier.finding.is_untracked || (is_merge && shift == 0)));
        sure_if(is_exact && is_placed && is_known)
    }

    fn by_meaning(&mut self) {
        let free = |taken: &[bool]| Vec::from_iter((0..taken.len()).filter(|at| !taken[*at]));
        let (old, new) = (free(&self.old_taken), free(&self.new_taken));
        let earlier = Vec::from_iter(old.iter().map(|at| &self.old[*at]));
        let present = Vec::from_iter(new.iter().map(|at| &self.new[*at]));
        for (from, to, confidence) in reworded::pairs(&earlier, &present) {
            self.take(old[from], new[to], confidence);
        }
    }

    /// A scanner's rule on the same code, with another message.
    fn with_another_message(&mut self) {
        let position = |old: &Entry<'_>| old.traced(CodeState::Unchanged).map(Trace::lines);
        let mut candidates = self.within(|_| 0, position);
        candidates.extend(self.unique(|entry| entry.code_hash()));
        candidates.extend(self.unique(|entry| entry.snippet));
        let with_code = candidates.len();
        let same_line =
            |old: &Entry<'_>| (!old.is_mapped()).then(|| old.line()..old.line().saturating_add(1));
        candidates.extend(self.within(|_| 0, same_line));
        for (number, (old, new)) in candidates.into_iter().enumerate() {
            let (earlier, present) = (&self.old[old], &self.new[new]);
            if !self.is_free(old, new) || earlier.stands_apart_from(present) {
                continue;
            }
            let is_same_code = (number < with_code && !earlier.has_no_code())
                || (self.matcher.is_related && earlier.has_same_code(present) != Some(false));
            let confidence = match Rewording::of(earlier.finding, present.finding) {
                Rewording::NamesAnother => continue,
                _ if !is_same_code => Confidence::Similar,
                Rewording::Close => Confidence::Same,
                _ if self.matcher.is_upgraded && !earlier.has_no_code() => Confidence::Same,
                Rewording::Substituted | Rewording::Distant => Confidence::Similar,
            };
            self.take(old, new, confidence);
        }
    }

    /// Other code with the same problem stands where the earlier finding's did.
    fn replaced(&mut self) {
        let lines = |old: &Entry<'_>| old.traced(CodeState::Changed).map(Trace::lines);
        for (old, new) in self.within(|entry| entry.wording.template, lines) {
            self.take(old, new, Confidence::Similar);
        }
    }

    /// A secret whose code changed is another secret.
    fn changed(&self, old: usize) -> Confidence {
        if self.old[old].finding.is_secret { Confidence::Similar } else { Confidence::Changed }
    }

    fn is_free(&self, old: usize, new: usize) -> bool {
        !self.old_taken[old] && !self.new_taken[new]
    }

    fn take(&mut self, old: usize, new: usize, confidence: Confidence) {
        if self.is_free(old, new) {
            (self.old_taken[old], self.new_taken[new]) = (true, true);
            self.pairs.push(Pair {
                earlier: self.old[old].index,
                present: self.new[new].index,
                confidence,
            });
        }
    }

    fn shift(&self, old: usize, new: usize) -> i64 {
        i64::from(self.new[new].line()) - i64::from(self.old[old].line())
    }

    /// The shifts of the nearest uniquely worded findings above and below an earlier line.
    fn shifts_around(&self, line: u32) -> [Option<i64>; 2] {
        let above = self.shifts.partition_point(|(other, _)| *other < line).checked_sub(1);
        let below = self.shifts.partition_point(|(other, _)| *other <= line);
        [above, Some(below)].map(|at| Some(self.shifts.get(at?)?.1))
    }

    /// Entries of one rule that share a key, paired or not, in the order of their first earlier one.
    fn groups<K: Hash + Eq, Keys: IntoIterator<Item = K>>(
        &self,
        keys: impl Fn(&Entry<'a>) -> Keys,
    ) -> Vec<Group> {
        let mut numbers: HashMap<(&str, K), usize> = HashMap::default();
        let mut groups: Vec<Group> = Vec::new();
        for (old, entry) in self.old.iter().enumerate() {
            for key in keys(entry) {
                let number = *numbers.entry((entry.rule, key)).or_insert(groups.len());
                groups.resize_with(groups.len().max(number + 1), Group::default);
                groups[number].0.push(old);
            }
        }
        for (new, entry) in self.new.iter().enumerate() {
            let known = keys(entry).into_iter().filter_map(|key| numbers.get(&(entry.rule, key)));
            known.for_each(|number| groups[*number].1.push(new));
        }
        groups
    }

    /// The pairs whose key no other finding of their rule has, on either side.
    fn unique<K: Hash + Eq, Keys: IntoIterator<Item = K>>(
        &self,
        keys: impl Fn(&Entry<'a>) -> Keys,
    ) -> Vec<(usize, usize)> {
        let sole = |(old, new): Group| (old.len() == 1 && new.len() == 1).then(|| (old[0], new[0]));
        self.groups(keys).into_iter().filter_map(sole).collect()
    }

    fn sharing_a_fingerprint(&self) -> Vec<(usize, usize)> {
        let mut pairs = self.unique(|entry| entry.finding.fingerprints.iter().copied());
        pairs.retain(|(old, new)| !self.old[*old].stands_apart_from(&self.new[*new]));
        pairs
    }

    /// For each unpaired earlier entry, the first unpaired present one with its key in its `lines`.
    fn within(
        &self,
        key: impl Fn(&Entry<'_>) -> u64,
        lines: impl Fn(&Entry<'_>) -> Option<Range<u32>>,
    ) -> Vec<(usize, usize)> {
        let free = self.new.iter().enumerate().filter(|(new, _)| !self.new_taken[*new]);
        let mut free = BTreeSet::from_iter(
            free.map(|(new, entry)| (key(entry), entry.rule, entry.line(), new)),
        );
        let partner = |(old, entry): (usize, &Entry<'a>)| {
            let lines = lines(entry).filter(|lines| !lines.is_empty() && !self.old_taken[old])?;
            let at = |line| (key(entry), entry.rule, line, 0);
            let found = *free.range(at(lines.start)..at(lines.end)).next()?;
            free.remove(&found);
            Some((old, found.3))
        };
        self.old.iter().enumerate().filter_map(partner).collect()
    }

    /// Pairs the entries that share a key: one with one, or several by their order and spacing.
    fn in_order<K: Hash + Eq>(
        &self,
        key: impl Fn(&Entry<'a>) -> Option<K>,
    ) -> Vec<(usize, usize, Support)> {
        let mut pairs = Vec::new();
        for (old, new) in self.groups(key) {
            let is_open = old.iter().any(|at| !self.old_taken[*at])
                && new.iter().any(|at| !self.new_taken[*at]);
            if old.len() == 1 && new.len() == 1 {
                pairs.push((old[0], new[0], Support::Order));
            } else if is_open && old.iter().all(|at| !self.old[*at].is_mapped()) {
                // Where there is a diff, it has already told identical lines apart.
                let around = old.iter().flat_map(|at| self.shifts_around(self.old[*at].line()));
                let known = Vec::from_iter(BTreeSet::from_iter(around.flatten()));
                let old_lines = Vec::from_iter(old.iter().map(|at| self.old[*at].line()));
                let new_lines = Vec::from_iter(new.iter().map(|at| self.new[*at].line()));
                let found = by_spacing(&old_lines, &new_lines, &known).into_iter();
                pairs.extend(found.map(|(from, to, support)| (old[from], new[to], support)));
            }
        }
        pairs.retain(|(old, new, _)| self.is_free(*old, *new));
        pairs
    }
}
