//! What changed between two commits.

use feedback_core::diff::LineMap;
use feedback_core::finding::{Changes, FileChange};
use feedback_core::memory::files::{ObjectId, TreeEntry};
use feedback_core::{RepoPath, Sha};

use crate::{RepoApi, Result};

/// A larger file is not compared.
const MAX_COMPARED_BYTES: u64 = 1 << 20;

impl dyn RepoApi + '_ {
    /// Nothing is known after a force-push, when a comparison runs from the merge base.
    pub async fn changes(&self, from: &Sha, to: &Sha) -> Result<Changes> {
        let comparison = self.compare(from, to).await?.filter(|found| found.merge_base == *from);
        Ok(comparison.map(|found| found.changes).unwrap_or_default())
    }

    /// Compares some files of any two commits, related or not.
    pub async fn compare_files(
        &self,
        from: &Sha,
        to: &Sha,
        paths: &[&RepoPath],
    ) -> Result<Changes> {
        let Some((from, to)) = ObjectId::new(from).zip(ObjectId::new(to)) else {
            return Ok(Changes::default());
        };
        let (Ok(old), Ok(new)) = (self.tree(&from).await?, self.tree(&to).await?) else {
            return Ok(Changes::default());
        };
        let mut files = Vec::new();
        for path in paths.iter().copied().cloned() {
            files.push(match (old.file(&path), new.file(&path)) {
                (Some(_), None) => FileChange { deleted: true, ..FileChange::new(path, None) },
                (Some(old), Some(new)) if old.object == new.object => {
                    FileChange { line_map: Some(LineMap::default()), ..FileChange::new(path, None) }
                }
                (Some(old), Some(new)) if old.size.max(new.size) <= MAX_COMPARED_BYTES => {
                    FileChange::between(path, &self.text(old).await?, &self.text(new).await?)
                }
                _ => continue,
            });
        }
        Ok(Changes::truncated(files))
    }

    async fn text(&self, entry: &TreeEntry) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.blob(&entry.object).await?).into_owned())
    }
}
