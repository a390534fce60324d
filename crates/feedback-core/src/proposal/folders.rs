//! Folders where a rule is noise, although it is useful elsewhere.
//!
//! A folder's rejected share is pulled toward its parent's by one finding's weight. So a few
//! rejections are enough where the rule is mostly wrong, and many are needed where it is mostly right.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::subject::{SubjectVerdicts, sum};
use crate::tally::Judged;

const MIN_REJECTED: u64 = 2;
/// The confirmed share that the rule must have outside the folders.
const USEFUL: f64 = 0.2;
const MAX_FOLDERS: usize = 50;

/// A folder to exclude, and what was said in it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Folder {
    /// A glob for all that is in it.
    pub pattern: String,
    /// Subjects that someone confirmed.
    pub confirmed: u64,
    /// Subjects that someone rejected.
    pub rejected: u64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Votes {
    confirmed: u64,
    rejected: u64,
    fixed: u64,
}

impl AddAssign for Votes {
    fn add_assign(&mut self, other: Self) {
        self.confirmed += other.confirmed;
        self.rejected += other.rejected;
        self.fixed += other.fixed;
    }
}

/// The votes in each folder, its subfolders included.
fn by_folder<'a>(judged: &[&'a SubjectVerdicts]) -> BTreeMap<&'a str, Votes> {
    let mut folders: BTreeMap<&str, Votes> = BTreeMap::new();
    for (path, one) in judged.iter().filter_map(|one| Some((one.path.as_ref()?, one))) {
        let Judged { confirmed, rejected, .. } = one.judged;
        for name in path.ancestors().skip(1).filter(|name| !name.is_empty()) {
            *folders.entry(name).or_default() +=
                Votes { confirmed, rejected, fixed: one.is_fixed.into() };
        }
    }
    folders
}

pub(super) fn noisy(judged: &[&SubjectVerdicts], threshold: f64) -> Vec<Folder> {
    let whole = sum(judged);
    let mut folders = by_folder(judged);
    let root = (whole.confirmed + whole.rejected, whole.rejected_share().unwrap_or(0.0));
    // Each folder's number of verdicts and its share. A parent sorts before its subfolders.
    let mut shares: BTreeMap<&str, (u64, f64)> = BTreeMap::new();
    folders.retain(|name, votes| {
        let parent = above(name).next_back().and_then(|parent| shares.get(parent));
        let (in_parent, prior) = parent.copied().unwrap_or(root);
        let count = votes.confirmed + votes.rejected;
        let pulled = (votes.rejected as f64 + prior) / (count as f64 + 1.0);
        // A folder with all of its parent's verdicts adds no evidence.
        let share = if count == in_parent { prior } else { pulled };
        shares.insert(name, (count, share));
        // The allowance keeps rounding from deciding a share that is exactly at the threshold.
        votes.rejected >= MIN_REJECTED.max(votes.fixed)
            && count < root.0
            && share >= threshold - 1e-9
    });
    // Drop a folder if its noisy subfolders hold all of its rejections, and it has more real findings.
    let mut below: BTreeMap<&str, Votes> = BTreeMap::new();
    for (name, votes) in &folders {
        if let Some(parent) = above(name).rfind(|parent| folders.contains_key(parent)) {
            *below.entry(parent).or_default() += *votes;
        }
    }
    folders.retain(|name, votes| {
        below.get(name).is_none_or(|below| {
            votes.rejected > below.rejected
                || votes.confirmed + votes.fixed == below.confirmed + below.fixed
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
