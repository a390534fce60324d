//! Pairing a deleted file with a new one that holds its code in another layout, which Git does not.

use foldhash::HashSet;

use super::{FileChange, patch};
use crate::code::Syntax;

/// Past this many pairs of deleted and new files, none is compared.
const MAX_PAIRS: usize = 10_000;
/// A file with fewer different runs of tokens than this is like too many others.
const LEAST_RUNS: usize = 20;
const RUN_TOKENS: usize = 4;

/// A file that its patch holds whole.
struct Whole {
    index: usize,
    text: String,
    runs: HashSet<u64>,
}

/// Replaces each such pair with one renamed file. They share at least half of their runs of tokens.
pub(super) fn join_renames(files: &mut Vec<FileChange>) {
    let is_new =
        |file: &FileChange| file.patch.as_ref().is_some_and(|patch| patch.starts_with("@@ -0,0 "));
    let is_deleted = |file: &FileChange| file.deleted && file.patch.is_some();
    let count =
        |wanted: &dyn Fn(&FileChange) -> bool| files.iter().filter(|file| wanted(file)).count();
    if !(1..=MAX_PAIRS).contains(&(count(&is_new) * count(&is_deleted))) {
        return;
    }
    let read = |wanted: &dyn Fn(&FileChange) -> bool| {
        let all = files
            .iter()
            .enumerate()
            .filter(|(_, file)| wanted(file) && file.renamed_from.is_none());
        Vec::from_iter(all.map(whole).filter(|file| file.runs.len() >= LEAST_RUNS))
    };
    let (deleted, mut added) = (read(&is_deleted), read(&is_new));
    let mut joined = HashSet::default();
    for old in deleted {
        let likeness = |new: &Whole| {
            100 * old.runs.intersection(&new.runs).count() / old.runs.len().max(new.runs.len())
        };
        let best = added
            .iter()
            .map(likeness)
            .enumerate()
            .filter(|(_, percent)| *percent >= 50)
            .max_by_key(|(_, percent)| *percent);
        let Some(new) = best.map(|(at, _)| added.remove(at)) else { continue };
        let renamed = FileChange::between(files[new.index].path.clone(), &old.text, &new.text);
        files[new.index] =
            FileChange { renamed_from: Some(files[old.index].path.clone()), ..renamed };
        joined.insert(files[old.index].path.clone());
    }
    files.retain(|file| !(file.deleted && joined.contains(&file.path)));
}

fn whole((index, file): (usize, &FileChange)) -> Whole {
    let hunks = patch::hunks(file.patch.as_deref().unwrap_or_default());
    let lines = hunks.iter().flat_map(|hunk| if file.deleted { &hunk.old } else { &hunk.new });
    let text = String::from_iter(lines.flat_map(|line| [*line, "\n"]));
    let syntax = Syntax::of(Some(&file.path));
    let runs = syntax.tokens(&text).windows(RUN_TOKENS).map(|run| syntax.hash(run)).collect();
    Whole { index, text, runs }
}
