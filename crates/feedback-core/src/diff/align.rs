//! Finding where each line of a hunk went, by comparing tokens and not text.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use super::LineChange;
use super::patch::{Edit, Hunk};
use crate::code::{Line, Syntax};

/// Git can mistake a line of reformatted code for context, which splits one edit into several.
/// This many are tried together.
const MAX_JOINED_EDITS: usize = 12;

/// The two sides of a hunk, and what links them.
pub(super) struct Alignment {
    pub old: Vec<Line>,
    pub new: Vec<Line>,
    /// For each old line, what happened to it and which new lines hold it now.
    pub targets: Vec<(LineChange, Range<usize>)>,
    /// For each new line, whether it holds code that the old side lacks.
    pub added: Vec<bool>,
}

impl Alignment {
    pub fn of(hunk: &Hunk<'_>, syntax: &Syntax) -> Self {
        let read = |texts: &[&str]| texts.iter().map(|text| syntax.line(text)).collect();
        let mut all = Self {
            old: read(&hunk.old),
            new: read(&hunk.new),
            targets: vec![(LineChange::Removed, 0..0); hunk.old.len()],
            added: vec![false; hunk.new.len()],
        };
        all.by_edits(&hunk.edits);
        // Git can pair a line with an identical one nearby, and so show a reformat as a removal.
        let lost = all.lost_lines();
        if lost > 0 {
            let by_edits = (all.targets.clone(), all.added.clone());
            all.added.fill(false);
            all.by_lines(&Edit { old: 0..all.old.len(), new: 0..all.new.len() }, true);
            if all.lost_lines() >= lost {
                (all.targets, all.added) = by_edits;
            }
        }
        all
    }

    fn lost_lines(&self) -> usize {
        self.targets
            .iter()
            .filter(|(change, _)| matches!(change, LineChange::Edited | LineChange::Removed))
            .count()
    }

    fn by_edits(&mut self, edits: &[Edit]) {
        let (mut rest, mut done) = (edits, (0, 0));
        while let Some(first) = rest.first() {
            self.keep(done.0..first.old.start, done.1);
            let joined = |last: &Edit| Edit {
                old: first.old.start..last.old.end,
                new: first.new.start..last.new.end,
            };
            let mut candidates = rest.iter().take(MAX_JOINED_EDITS);
            let layout_only = candidates.position(|last| self.has_same_code(&joined(last)));
            let edit = joined(&rest[layout_only.unwrap_or(0)]);
            self.by_lines(&edit, layout_only.is_some());
            done = (edit.old.end, edit.new.end);
            rest = &rest[layout_only.unwrap_or(0) + 1..];
        }
        self.keep(done.0..self.old.len(), done.1);
    }

    fn keep(&mut self, old: Range<usize>, new_start: usize) {
        for (old, new) in old.zip(new_start..) {
            self.targets[old] = (LineChange::Kept, new..new + 1);
        }
    }

    fn has_same_code(&self, edit: &Edit) -> bool {
        let old = self.old[edit.old.clone()].iter().flat_map(Line::code);
        old.eq(self.new[edit.new.clone()].iter().flat_map(Line::code))
    }

    /// Pairs equal lines, and then the tokens of the lines between them or else of all the lines.
    fn by_lines(&mut self, edit: &Edit, all_tokens: bool) {
        let key = |line: &Line| (line.is_comment, line.tokens.clone());
        let old = self.old[edit.old.clone()].iter().map(key);
        let gaps = diff(old, self.new[edit.new.clone()].iter().map(key));
        let mut done = (edit.old.start, edit.new.start);
        for gap in gaps {
            let within = |all: &Range<usize>, part: Range<usize>| {
                all.start + part.start..all.start + part.end
            };
            let gap = Edit { old: within(&edit.old, gap.old), new: within(&edit.new, gap.new) };
            self.keep(done.0..gap.old.start, done.1);
            self.replace_comments(&gap);
            if !all_tokens {
                self.by_tokens(&gap);
            }
            done = (gap.old.end, gap.new.end);
        }
        self.keep(done.0..edit.old.end, done.1);
        if all_tokens {
            self.by_tokens(edit);
        }
    }

    /// Deals with the lines of a gap that have no code.
    fn replace_comments(&mut self, gap: &Edit) {
        for old in gap.old.clone().filter(|old| self.old[*old].is_comment) {
            let is_blank = self.old[old].tokens.is_empty();
            let change = if is_blank { LineChange::Kept } else { LineChange::CommentEdited };
            self.targets[old] = (change, gap.new.clone());
        }
        for new in gap.new.clone().filter(|new| self.new[*new].is_comment) {
            self.added[new] = !self.new[new].tokens.is_empty();
        }
    }

    fn by_tokens(&mut self, gap: &Edit) {
        let flatten = |lines: &[Line], range: Range<usize>| -> Vec<(usize, u64)> {
            range
                .flat_map(|at| lines[at].code().iter().map(move |token| (at, token.hash)))
                .collect()
        };
        let (old, new) = (flatten(&self.old, gap.old.clone()), flatten(&self.new, gap.new.clone()));
        // For each old token, the index of the new token that it became.
        let mut became: Vec<Option<usize>> = Vec::with_capacity(old.len());
        let mut next = 0;
        for edit in diff(old.iter().map(|token| token.1), new.iter().map(|token| token.1)) {
            became.extend((next..edit.new.start).map(Some));
            became.extend(edit.old.map(|_| None));
            new[edit.new.clone()].iter().for_each(|(line, _)| self.added[*line] = true);
            next = edit.new.end;
        }
        became.extend((next..new.len()).map(Some));

        let mut rest = &became[..];
        for line in gap.old.clone().filter(|line| !self.old[*line].is_comment) {
            let tokens = self.old[line].code();
            let own = rest.split_off(..tokens.len()).unwrap_or_default();
            let mut found = own.iter().flatten().map(|index| new[*index].0);
            let lines = found.next().map(|first| first..found.next_back().unwrap_or(first) + 1);
            let words = || tokens.iter().zip(own).filter(|(token, _)| token.letters > 0);
            let kept_words = words().filter(|(_, target)| target.is_some()).count();
            let is_whole = own.iter().all(Option::is_some);
            self.targets[line] = match lines {
                Some(lines) if is_whole && !lines.clone().any(|at| self.has_new_code(at)) => {
                    (LineChange::Kept, lines)
                }
                Some(lines) if 2 * kept_words >= words().count() => (LineChange::Edited, lines),
                _ => (LineChange::Removed, gap.new.clone()),
            };
        }
    }

    fn has_new_code(&self, line: usize) -> bool {
        self.added[line] && !self.new[line].is_comment
    }
}

fn diff<T: Eq + Hash + Default>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Edit> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let indexes = |range: Range<u32>| range.start as usize..range.end as usize;
    let diff = Diff::compute(Algorithm::Myers, &input);
    diff.hunks().map(|hunk| Edit { old: indexes(hunk.before), new: indexes(hunk.after) }).collect()
}
