//! Trees and blobs at a pinned commit.

use base64::Engine;
use feedback_core::memory::files::{ObjectId, Tree, TreeEntry, Unavailable};
use serde::Deserialize;

use crate::{Error, RepoApi, Result};

impl RepoApi<'_> {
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
