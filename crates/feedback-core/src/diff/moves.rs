//! Recognising blocks of code that left one position and arrived at another.

use foldhash::HashMap;

/// A shorter block, such as `import os`, is as likely to have been typed again. Git uses the same
/// limit to colour moved lines.
const MIN_LETTERS: usize = 20;
/// How many arrivals of one common line are tried as the start of a block.
const MAX_CANDIDATES: usize = 64;
/// Blank lines and lines that Git took for context leave gaps in a block.
const MAX_GAP: u32 = 8;

/// A line or a statement that a diff removes or adds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Changed {
    /// The file's index in the diff.
    pub file: usize,
    pub line: u32,
    pub length: u32,
    pub hash: u64,
    pub letters: usize,
}

impl Changed {
    pub fn lines(&self) -> std::ops::Range<u32> {
        self.line..self.line.saturating_add(self.length)
    }
}

/// Pairs removed pieces with the added ones that they moved to. Both lists are in file order.
pub(super) fn moves(removed: &[Changed], added: &[Changed]) -> Vec<(Changed, Changed)> {
    let mut anywhere: HashMap<u64, Vec<usize>> = HashMap::default();
    let mut in_file: HashMap<(usize, u64), Vec<usize>> = HashMap::default();
    for (index, line) in added.iter().enumerate() {
        anywhere.entry(line.hash).or_default().push(index);
        in_file.entry((line.file, line.hash)).or_default().push(index);
    }
    let mut is_taken = vec![false; added.len()];
    let (mut pairs, mut rest) = (Vec::new(), removed);
    while let Some(first) = rest.first() {
        let block_length = |start: usize| {
            let is_same = |step: &usize| {
                let (from, to) = (&rest[*step], &added[start + step]);
                from.hash == to.hash
                    && !is_taken[start + step]
                    && (*step == 0
                        || (follows(&rest[step - 1], from)
                            && follows(&added[start + step - 1], to)))
            };
            (0..rest.len().min(added.len() - start)).take_while(is_same).count()
        };
        // Of blocks of one length, the first wins, and those of the same file come first.
        let lists = [in_file.get(&(first.file, first.hash)), anywhere.get(&first.hash)];
        let starts = lists.into_iter().flatten().flat_map(|list| list.iter().take(MAX_CANDIDATES));
        let longest = starts
            .map(|start| (*start, block_length(*start)))
            .min_by_key(|(_, length)| std::cmp::Reverse(*length))
            .filter(|(_, length)| {
                rest[..*length].iter().map(|line| line.letters).sum::<usize>() >= MIN_LETTERS
            });
        let (start, length) = longest.unwrap_or_default();
        is_taken[start..start + length].fill(true);
        pairs.extend(rest.iter().copied().zip(added[start..start + length].iter().copied()));
        rest = &rest[length.max(1)..];
    }
    pairs
}

fn follows(earlier: &Changed, later: &Changed) -> bool {
    earlier.file == later.file && later.line.abs_diff(earlier.lines().end) < MAX_GAP
}
