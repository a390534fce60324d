//! Trees and blobs at a pinned commit.

use base64::Engine;
use feedback_core::diff::LineMap;
use feedback_core::finding::{Changes, FileChange};
use feedback_core::memory::files::{ObjectId, Tree, TreeEntry, Unavailable};
use feedback_core::{RepoPath, Sha};
use serde::Deserialize;

use crate::{Error, RepoApi, Result};

/// A larger file is not compared.
const MAX_COMPARED_BYTES: u64 = 1 << 20;

impl RepoApi<'_> {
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
        let text = async |entry: &TreeEntry| {
            Ok::<_, Error>(String::from_utf8_lossy(&self.blob(&entry.object).await?).into_owned())
        };
        let mut files = Vec::new();
        for path in paths.iter().copied().cloned() {
            files.push(match (old.file(&path), new.file(&path)) {
                (Some(_), None) => FileChange { deleted: true, ..FileChange::new(path, None) },
                (Some(old), Some(new)) if old.object == new.object => {
                    FileChange { line_map: Some(LineMap::default()), ..FileChange::new(path, None) }
                }
                (Some(old), Some(new)) if old.size.max(new.size) <= MAX_COMPARED_BYTES => {
                    FileChange::between(path, &text(old).await?, &text(new).await?)
                }
                _ => continue,
            });
        }
        Ok(Changes::truncated(files))
    }

    pub async fn tree(&self, commit: &ObjectId) -> Result<Result<Tree, Unavailable>> {
        #[derive(Deserialize)]
        struct Listing {
            truncated: bool,
            tree: Vec<Item>,
        }
        #[derive(Deserialize)]
        struct Item {
            path: String,
            mode: String,
            sha: String,
            #[serde(default)]
            size: u64,
        }
        let mut url = self.url(&["git", "trees", commit.as_str()]);
        url.set_query(Some("recursive=1"));
        let listing: Listing = self.fetch(url).await?.json()?;
        let entry = |Item { path, mode, sha, size }| {
            Some(TreeEntry { path, mode, object: ObjectId::new(&sha)?, size })
        };
        Ok(Tree::new(
            listing.tree.into_iter().filter(|item| item.mode != "040000").filter_map(entry),
            listing.truncated,
        ))
    }

    pub async fn blob(&self, object: &ObjectId) -> Result<Vec<u8>> {
        #[derive(Deserialize)]
        struct Blob {
            content: String,
        }
        let blob: Blob = self.get(&["git", "blobs", object.as_str()]).await?;
        let decoded =
            base64::engine::general_purpose::STANDARD.decode(blob.content.replace('\n', ""));
        decoded.map_err(|_| Error::Unavailable("a blob is not in base64".to_owned()))
    }
}
