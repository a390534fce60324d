//! Folders where a rule is noise, although it is useful elsewhere.
//!
//! A folder's rejected share is pulled toward the rule's own by one finding's weight, so a few
//! rejections are enough under a rule that is mostly wrong, and many are needed under one that is
//! mostly right. Findings in one file tend to be right or wrong together, so `n` of them weigh `√n`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::case::{Testimony, sum};
use crate::RepoPath;

const MIN_REJECTED: u64 = 2;
/// The confirmed share that the rule must have outside the folders.
const USEFUL: f64 = 0.2;
const MAX_FOLDERS: usize = 50;

/// A folder to exclude, and what was said in it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Folder {
    pub pattern: String,
    pub confirmed: u64,
    pub rejected: u64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Votes {
    confirmed: u64,
    rejected: u64,
    fixed: u64,
    weight: f64,
    rejected_weight: f64,
}

pub(super) fn noisy(heard: &[&Testimony], threshold: f64) -> Vec<Folder> {
    let whole = sum(heard);
    let mut files: BTreeMap<&RepoPath, Votes> = BTreeMap::new();
    for (path, one) in heard.iter().filter_map(|one| Some((one.path.as_ref()?, one))) {
        let file = files.entry(path).or_default();
        (file.confirmed, file.rejected, file.fixed) = (
            file.confirmed + one.judged.confirmed,
            file.rejected + one.judged.rejected,
            file.fixed + u64::from(one.is_fixed),
        );
    }
    let mut folders: BTreeMap<&str, Votes> = BTreeMap::new();
    for (path, file) in &files {
        let weight = ((file.confirmed + file.rejected) as f64).sqrt();
        for name in path.ancestors().skip(1).filter(|name| !name.is_empty()) {
            let folder = folders.entry(name).or_default();
            (folder.confirmed, folder.rejected, folder.fixed) = (
                folder.confirmed + file.confirmed,
                folder.rejected + file.rejected,
                folder.fixed + file.fixed,
            );
            folder.weight += weight;
            folder.rejected_weight += file.rejected as f64 / weight.max(1.0);
        }
    }
    let rule_share = whole.rejected_share().unwrap_or(0.0);
    folders.retain(|_, votes| {
        let is_everything = (votes.confirmed, votes.rejected) == (whole.confirmed, whole.rejected);
        let share = (votes.rejected_weight + rule_share) / (votes.weight + 1.0);
        // The allowance keeps rounding from deciding a share that is exactly at the threshold.
        votes.rejected >= MIN_REJECTED.max(votes.fixed)
            && !is_everything
            && share >= threshold - 1e-9
    });
    // A folder that adds real findings to its subfolders, and no noise, is not worth them.
    let mut below: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for (name, votes) in &folders {
        if let Some(parent) = above(name).rfind(|parent| folders.contains_key(parent)) {
            let (rejected, real) = below.entry(parent).or_default();
            (*rejected, *real) =
                (*rejected + votes.rejected, *real + votes.confirmed + votes.fixed);
        }
    }
    folders.retain(|name, votes| {
        below.get(name).is_none_or(|(rejected, real)| {
            votes.rejected > *rejected || votes.confirmed + votes.fixed == *real
        })
    });
    let is_topmost = |name: &str| !above(name).any(|parent| folders.contains_key(parent));
    let folder = |(name, votes): (&&str, &Votes)| Folder {
        pattern: format!("{}/**", globset::escape(name)),
        confirmed: votes.confirmed,
        rejected: votes.rejected,
    };
    let mut chosen: Vec<Folder> =
        folders.iter().filter(|(name, _)| is_topmost(name)).map(folder).collect();
    chosen.sort_by_key(|folder| std::cmp::Reverse(folder.rejected));
    chosen.truncate(MAX_FOLDERS);
    chosen.sort_by(|a, b| a.pattern.cmp(&b.pattern));

    let confirmed = whole.confirmed - chosen.iter().map(|folder| folder.confirmed).sum::<u64>();
    let rejected = whole.rejected - chosen.iter().map(|folder| folder.rejected).sum::<u64>();
    if crate::stats::share(confirmed, confirmed + rejected).is_some_and(|share| share >= USEFUL) {
        chosen
    } else {
        Vec::new()
    }
}

/// The folders that hold this one, from the top.
fn above(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.match_indices('/').map(|(end, _)| &name[..end])
}
