//! Following findings to another file where no diff shows the move.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::entry::Entry;
use super::{Confidence, File, Matcher, Pair};
use crate::diff::{Changes, CodeState};
use crate::finding::Occurrence;

/// Pairs the findings of files that have none now with those of files that had none before.
pub(super) fn renamed_files<'a>(
    matcher: &Matcher<'a>,
    files: &BTreeMap<Option<&'a str>, File<'a>>,
) -> Vec<Pair> {
    let one_sided = |has_earlier: bool| {
        let files = files.iter().filter(move |(_, file)| {
            file.earlier.is_empty() != has_earlier && file.present.is_empty() == has_earlier
        });
        files.filter_map(|(path, file)| Some(((*path)?, file)))
    };
    if one_sided(true).next().is_none() || one_sided(false).next().is_none() {
        return Vec::new();
    }
    let key = |entry: &Entry<'a>| (entry.rule, entry.wording.stable, entry.snippet);
    // `None` for evidence that several of the new files have.
    let mut arrivals: HashMap<_, Option<&str>> = HashMap::default();
    let mut by_name: HashMap<&str, Vec<&str>> = HashMap::default();
    for (path, file) in one_sided(false) {
        by_name.entry(file_name(path)).or_default().push(path);
        for (index, finding) in &file.present {
            let known = arrivals
                .entry(key(&Entry::present(matcher, *index, finding)))
                .or_insert(Some(path));
            *known = known.filter(|known| *known == path);
        }
    }
    let mut renames: BTreeMap<&str, Vec<&File<'a>>> = BTreeMap::new();
    for (path, file) in one_sided(true) {
        let entries =
            file.earlier.iter().map(|(index, finding)| Entry::earlier(matcher, *index, finding));
        let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
        for entry in entries.filter(|entry| is_lost(matcher, entry.finding)) {
            if let Some(Some(target)) = arrivals.get(&key(&entry)) {
                let is_strong = entry.snippet.is_some() && file_name(path) == file_name(target);
                *votes.entry(target).or_default() += 1 + usize::from(is_strong);
            }
        }
        let voted =
            votes.into_iter().find(|(_, count)| *count >= 2 && 2 * count > file.earlier.len());
        // The same file, named from another folder than before.
        let namesakes = by_name.get(file_name(path)).into_iter().flatten().copied();
        let was_misnamed = file.earlier[0].1.is_outside_repository();
        let respelled = namesakes.take(100).find(|other| {
            was_misnamed
                && (path.ends_with(&format!("/{other}")) || other.ends_with(&format!("/{path}")))
        });
        if let Some(target) = respelled.or(voted.map(|(target, _)| target)) {
            renames.entry(target).or_default().push(file);
        }
    }
    let unknown = Changes::default();
    let without_diff = Matcher { changes: &unknown, ..*matcher };
    let sole = renames.into_iter().filter(|(_, sources)| sources.len() == 1);
    sole.flat_map(|(target, sources)| {
        without_diff.in_file(&sources[0].earlier, &files[&Some(target)].present)
    })
    .collect()
}

/// Pairs unpaired findings, of any files, by a fingerprint that only those two have.
pub(super) fn by_fingerprint<'a>(
    matcher: &Matcher<'a>,
    earlier: impl Iterator<Item = (usize, &'a Occurrence)>,
    present: impl Iterator<Item = (usize, &'a Occurrence)>,
) -> Vec<Pair> {
    let mut sides: BTreeMap<_, [Vec<(usize, &Occurrence)>; 2]> = BTreeMap::new();
    let left = earlier.filter(|(_, finding)| {
        !finding.fingerprints.is_empty() && matcher.trace(finding).state != CodeState::Unchanged
    });
    for (side, (index, finding)) in left.map(|one| (0, one)).chain(present.map(|one| (1, one))) {
        for fingerprint in finding.fingerprints.iter() {
            let key = (matcher.aliases.present_id(&finding.rule_id), *fingerprint);
            sides.entry(key).or_default()[side].push((index, finding));
        }
    }
    let pair = |[earlier, present]: [Vec<(usize, &'a Occurrence)>; 2]| {
        let ([(old, earlier)], [(new, present)]) = (&earlier[..], &present[..]) else {
            return None;
        };
        let (earlier, present) =
            (Entry::earlier(matcher, *old, earlier), Entry::present(matcher, *new, present));
        let is_same = earlier.finding.path != present.finding.path
            && earlier.wording.template == present.wording.template
            && earlier.has_same_code(&present) != Some(false);
        is_same.then_some(Pair { earlier: *old, present: *new, confidence: Confidence::Same })
    };
    sides.into_values().filter_map(pair).collect()
}

/// Whether its file may be gone.
fn is_lost(matcher: &Matcher<'_>, finding: &Occurrence) -> bool {
    matches!(matcher.trace(finding).state, CodeState::Deleted | CodeState::Unknown)
        && !finding.is_advisory()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
