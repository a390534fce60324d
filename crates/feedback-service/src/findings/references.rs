//! The short names by which people refer to findings.

use std::collections::{HashMap, HashSet};

use feedback_core::FindingId;
use feedback_core::finding::reference_candidates;
use feedback_store::{Repo, Tx};

use crate::Result;

/// For each new finding, its shortest ref that the repository has not used.
pub(crate) async fn free_references(
    tx: &Tx,
    repo: &Repo,
    mut waiting: Vec<&FindingId>,
) -> Result<HashMap<FindingId, String>> {
    let (mut references, mut taken) = (HashMap::new(), HashSet::new());
    for length in 0.. {
        let wanted: Vec<(&FindingId, String)> = waiting
            .drain(..)
            .filter_map(|id| Some((id, reference_candidates(id).nth(length)?)))
            .collect();
        if wanted.is_empty() {
            break;
        }
        let used = tx
            .findings_with_references(repo, wanted.iter().map(|(_, one)| one.clone()).collect())
            .await?;
        taken.extend(used.into_iter().map(|finding| finding.reference));
        for (id, reference) in wanted {
            if taken.insert(reference.clone()) {
                references.insert(id.clone(), reference);
            } else {
                waiting.push(id);
            }
        }
    }
    Ok(references)
}
