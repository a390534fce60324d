//! Diffs and trees.

use feedback_core::Sha;
use feedback_core::finding::{Changes, FileChange};
use feedback_core::memory::files::{MAX_TREE_PATHS, ObjectId, Tree, TreeEntry, Unavailable};
use feedback_host::http::{MAX_PAGES, Rest};
use feedback_host::{Comparison, Error, Result, lenient_text};
use serde::Deserialize;

use crate::api::Project;

#[derive(Deserialize)]
pub struct Diff {
    #[serde(deserialize_with = "lenient_text")]
    old_path: String,
    #[serde(deserialize_with = "lenient_text")]
    new_path: String,
    /// Empty if it is too large, so then nothing is known of its lines.
    #[serde(default, deserialize_with = "lenient_text")]
    diff: String,
    renamed_file: bool,
    deleted_file: bool,
}

impl Diff {
    pub fn read(self) -> Option<FileChange> {
        Some(FileChange {
            renamed_from: self.old_path.parse().ok().filter(|_| self.renamed_file),
            deleted: self.deleted_file,
            ..FileChange::new(
                self.new_path.parse().ok()?,
                Some(self.diff).filter(|diff| diff.starts_with("@@")),
            )
        })
    }
}

impl Project<'_> {
    pub async fn comparison(&self, from: &Sha, to: &Sha) -> Result<Option<Comparison>> {
        #[derive(Deserialize)]
        struct Commit {
            id: Sha,
        }
        #[derive(Deserialize)]
        struct Compared {
            diffs: Vec<Diff>,
            compare_timeout: bool,
        }
        let url = self.url_with(&["repository", "merge_base"], &[("refs[]", from), ("refs[]", to)]);
        let merge_base = match self.fetch(url).await {
            // It answers 400 for a commit that it lacks, and 404 for two that are unrelated.
            Err(Error::Rejected(_) | Error::NotFound(_)) => return Ok(None),
            reply => reply?.json::<Commit>()?.id,
        };
        let query = [("from", merge_base.as_str()), ("to", to), ("straight", "true")];
        let compared: Compared =
            self.fetch(self.url_with(&["repository", "compare"], &query)).await?.json()?;
        let files = Vec::from_iter(compared.diffs.into_iter().filter_map(Diff::read));
        let changes = if compared.compare_timeout {
            Changes::truncated(files)
        } else {
            Changes::whole(files)
        };
        Ok(Some(Comparison { merge_base, changes }))
    }

    pub async fn whole_tree(&self, commit: &ObjectId) -> Result<Result<Tree, Unavailable>> {
        #[derive(Deserialize)]
        struct Item {
            id: String,
            path: String,
            mode: String,
        }
        let url = self
            .url_with(&["repository", "tree"], &[("ref", commit.as_str()), ("recursive", "true")]);
        let mut entries = Vec::new();
        for page in 1..=MAX_PAGES {
            let listing = self.page::<Item>(url.clone(), page).await?;
            for Item { id, path, mode } in listing.items {
                // It gives no sizes, so a file is measured when it is read.
                let object = ObjectId::new(&id).filter(|_| mode != "040000");
                entries.extend(object.map(|object| TreeEntry { path, mode, object, size: 0 }));
            }
            if !listing.has_more || entries.len() > MAX_TREE_PATHS {
                return Ok(Tree::new(entries, false));
            }
        }
        Ok(Err(Unavailable::TreeTooLarge))
    }
}
