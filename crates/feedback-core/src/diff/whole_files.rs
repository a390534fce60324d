//! Changes from what a host gives in place of each file's patch.

use super::FileChange;
use crate::RepoPath;

/// A file's text in two commits. `None` where it is not there.
#[derive(Debug, Clone)]
pub struct Versions {
    pub path: RepoPath,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// A deleted file whose text a new one has is a rename.
pub fn changes_between(files: &[Versions]) -> Vec<FileChange> {
    let mut deleted =
        Vec::from_iter(files.iter().filter(|file| file.old.is_some() && file.new.is_none()));
    let mut changes = Vec::new();
    for file in files.iter().filter(|file| file.new.is_some() && file.new != file.old) {
        let source = deleted.iter().position(|gone| file.old.is_none() && gone.old == file.new);
        changes.push(match source.map(|at| deleted.swap_remove(at)) {
            Some(gone) => FileChange {
                renamed_from: Some(gone.path.clone()),
                ..FileChange::new(file.path.clone(), Some(String::new()))
            },
            None => file.change(),
        });
    }
    changes.extend(deleted.into_iter().map(Versions::change));
    changes
}

impl Versions {
    fn change(&self) -> FileChange {
        let [old, new] = [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default());
        let mut change = FileChange::between(self.path.clone(), old, new);
        change.patch = change.patch.as_deref().and_then(hunks_of);
        FileChange { deleted: self.new.is_none(), ..change }
    }
}

fn hunks_of(patch: &str) -> Option<String> {
    Some(patch[patch.find("\n@@")? + 1..].to_owned())
}

/// The files that have new lines in a diff as Git prints it. A path that Git quotes is left out.
///
/// ```
/// let diff = "diff --git a/a b.py b/a b.py\n--- /dev/null\n+++ b/a b.py\t\n@@ -0,0 +1 @@\n+one\n";
/// assert_eq!(feedback_core::diff::files_in(diff)[0].path.as_str(), "a b.py");
/// ```
pub fn files_in(diff: &str) -> Vec<FileChange> {
    let file = |part: &str| {
        let header = part.split("\n@@").next()?;
        let path = header.split_once("\n+++ b/")?.1.trim_end_matches('\t');
        Some(FileChange::new(path.parse().ok()?, hunks_of(part)))
    };
    diff.split("\ndiff --git ").filter_map(file).collect()
}
