//! Turning patches into line maps.

use std::collections::BTreeMap;
use std::ops::Range;

use super::align::Alignment;
use super::line_map::{LineChange, LineMap, Segment};
use super::moves::{Changed, moves};
use super::patch::{self, Hunk};
use super::{FileChange, renames};
use crate::code::{Line, Syntax};

/// The most lines that are taken for one statement.
const MAX_STATEMENT_LINES: usize = 40;

/// One file's map, line by line, before moves are known.
#[derive(Default)]
struct Draft {
    by_old_line: BTreeMap<u32, Segment>,
    map: LineMap,
}

/// The code that a diff removes and adds, in pieces of one kind.
#[derive(Default)]
struct Pieces {
    removed: Vec<Changed>,
    added: Vec<Changed>,
}

/// Replaces each file's patch with its line map, following code that moved within or between them.
pub fn replace_patches(files: &mut Vec<FileChange>) {
    renames::join_renames(files);
    let (mut lines, mut statements) = (Pieces::default(), Pieces::default());
    let mut drafts: BTreeMap<usize, Draft> = BTreeMap::new();
    for (index, file) in files.iter_mut().enumerate() {
        let Some(text) = file.patch.take() else { continue };
        let (syntax, hunks) = (Syntax::of(Some(&file.path)), patch::hunks(&text));
        // Text without hunks, such as Git's notice of a binary file, shows nothing about lines.
        if hunks.is_empty()
            && !(file.renamed_from.is_some() && (text.is_empty() || text.starts_with("---")))
        {
            continue;
        }
        let draft = drafts.entry(index).or_default();
        for hunk in hunks {
            let aligned = Alignment::of(&hunk, &syntax);
            draft.add(&hunk, &aligned);
            let old = Side {
                file: index,
                syntax,
                start: hunk.old_start,
                texts: &hunk.old,
                lines: &aligned.old,
            };
            let new = Side { start: hunk.new_start, texts: &hunk.new, lines: &aligned.new, ..old };
            old.collect(
                |at| aligned.targets[at].0 != LineChange::Kept,
                &mut lines.removed,
                &mut statements.removed,
            );
            new.collect(|at| aligned.added[at], &mut lines.added, &mut statements.added);
        }
    }
    follow_moves(&lines, &mut drafts, files);
    // Code that was also wrapped anew has no line in common with what it was.
    statements.removed.retain(|piece| piece.lines().any(|line| drafts[&piece.file].has_lost(line)));
    statements.added.retain(|piece| drafts[&piece.file].map.adds(piece.lines()));
    follow_moves(&statements, &mut drafts, files);

    for (index, Draft { by_old_line, mut map }) in drafts {
        for segment in by_old_line.into_values() {
            if map.target(segment.old) != segment.target(segment.old) {
                map.segments.push(segment);
            }
        }
        files[index].line_map = Some(map);
    }
}

fn follow_moves(pieces: &Pieces, drafts: &mut BTreeMap<usize, Draft>, files: &[FileChange]) {
    for (from, to) in moves(&pieces.removed, &pieces.added) {
        let path = (from.file != to.file).then(|| files[to.file].path.clone());
        let source = drafts.entry(from.file).or_default();
        for line in from.lines() {
            source.by_old_line.insert(
                line,
                Segment { path: path.clone(), lines: to.length, ..Segment::kept(line, to.line) },
            );
        }
        let target = &mut drafts.entry(to.file).or_default().map;
        for line in to.lines() {
            target.added.remove(&line);
            target.comments.remove(&line);
        }
    }
}

impl Draft {
    fn add(&mut self, hunk: &Hunk<'_>, aligned: &Alignment) {
        let old_line = |at: usize| hunk.old_start.saturating_add(at as u32);
        let new_line = |at: usize| hunk.new_start.saturating_add(at as u32);
        for (at, (change, new)) in aligned.targets.iter().enumerate() {
            let kept = Segment::kept(old_line(at), new_line(new.start));
            self.by_old_line
                .insert(kept.old, Segment { change: *change, lines: new.len() as u32, ..kept });
        }
        for (at, line) in aligned.new.iter().enumerate().filter(|(at, _)| aligned.added[*at]) {
            if line.is_comment { &mut self.map.comments } else { &mut self.map.added }
                .insert(new_line(at));
        }
        let after = Segment::kept(old_line(hunk.old.len()), new_line(hunk.new.len()));
        self.by_old_line.insert(after.old, after);
    }

    fn has_lost(&self, line: u32) -> bool {
        self.by_old_line.get(&line).is_some_and(|segment| segment.change >= LineChange::Edited)
    }
}

/// The old or the new lines of a hunk.
#[derive(Clone, Copy)]
struct Side<'a> {
    file: usize,
    syntax: Syntax,
    start: u32,
    texts: &'a [&'a str],
    lines: &'a [Line],
}

impl Side<'_> {
    /// Adds each changed line, and each statement that has one.
    fn collect(
        &self,
        is_changed: impl Fn(usize) -> bool,
        lines: &mut Vec<Changed>,
        statements: &mut Vec<Changed>,
    ) {
        lines.extend(
            (0..self.lines.len()).filter(|at| is_changed(*at)).map(|at| self.piece(at..at + 1)),
        );
        let mut first = 0;
        while first < self.lines.len() {
            let statement = first..self.statement_end(first);
            first = statement.end;
            if statement.clone().any(|at| is_changed(at) && !self.lines[at].is_comment) {
                statements.push(self.piece(statement));
            }
        }
    }

    /// Where the brackets that a line opens are closed, or else the next line.
    fn statement_end(&self, first: usize) -> usize {
        let mut open = 0;
        let closes = |text: &&str| {
            open +=
                text.matches(['(', '[']).count() as i64 - text.matches([')', ']']).count() as i64;
            open <= 0
        };
        first
            + 1
            + self.texts[first..].iter().take(MAX_STATEMENT_LINES).position(closes).unwrap_or(0)
    }

    fn piece(&self, range: Range<usize>) -> Changed {
        let lines = &self.lines[range.clone()];
        let tokens = || {
            lines
                .iter()
                .flat_map(|line| if lines.len() == 1 { &line.tokens[..] } else { line.code() })
        };
        Changed {
            file: self.file,
            line: self.start.saturating_add(range.start as u32),
            length: range.len() as u32,
            hash: self.syntax.hash(tokens()),
            letters: tokens().map(|token| usize::from(token.letters)).sum(),
        }
    }
}
