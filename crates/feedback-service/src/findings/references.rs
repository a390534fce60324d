//! The short names by which people refer to findings.

use std::collections::HashSet;

use feedback_core::finding::Occurrence;
use feedback_store::{Reader, RepoId};

use crate::Result;

/// Lengthens each new finding's ref until no other finding of the repository has it.
pub(crate) async fn free_references(
    reader: &Reader,
    repo: RepoId,
    mut waiting: Vec<&mut Occurrence>,
) -> Result<()> {
    let mut taken = HashSet::new();
    while !waiting.is_empty() {
        let used = reader
            .findings_with_references(repo, waiting.iter().map(|one| &one.reference).collect())
            .await?;
        taken.extend(used.into_iter().map(|finding| finding.occurrence.reference));
        waiting.retain(|one| !taken.insert(one.reference.clone()));
        waiting.iter_mut().for_each(|one| one.reference = one.reference.longer(&one.id));
    }
    Ok(())
}
