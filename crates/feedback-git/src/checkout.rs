//! The work tree that a review runs in.

use std::path::{Path, PathBuf};

use feedback_core::finding::FileChange;
use feedback_core::{Name, RepoName, RepoPath, Sha};

use crate::{Error, Result, git, output};

#[derive(Debug, Clone)]
pub struct Checkout {
    pub root: PathBuf,
    /// Where Git keeps this work tree's own files.
    pub git_dir: PathBuf,
}

impl Checkout {
    /// The checkout that `folder` is in.
    pub fn around(folder: &Path) -> Result<Self> {
        let found =
            output(git(folder).args(["rev-parse", "--show-toplevel", "--absolute-git-dir"]))?;
        let found = String::from_utf8_lossy(&found);
        let (root, git_dir) = found
            .trim_end()
            .split_once('\n')
            .ok_or_else(|| Error::Failed("there is no work tree".to_owned()))?;
        Ok(Self { root: Path::new(root).canonicalize()?, git_dir: git_dir.into() })
    }

    /// The commit that a branch, a tag, a hash or `HEAD` stands for.
    pub fn commit(&self, name: &str) -> Option<Sha> {
        let commit = format!("{name}^{{commit}}");
        self.text(&["rev-parse", "--verify", "--end-of-options", &commit]).ok()?.parse().ok()
    }

    /// The tip of the branch that others start from.
    pub fn default_branch(&self) -> Option<Sha> {
        let names = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
        names.into_iter().find_map(|name| self.commit(name))
    }

    /// Whether the work tree is at `commit`, or at a merge of it such as CI makes of a pull request.
    pub fn is_at(&self, commit: &Sha) -> bool {
        let is_commit =
            |name: &&str| self.commit(name).is_some_and(|found| found.starts_with(commit.as_str()));
        ["HEAD", "HEAD^2"].iter().any(is_commit)
    }

    pub fn branch(&self) -> Option<Name> {
        self.text(&["symbolic-ref", "--short", "HEAD"]).ok()?.parse().ok()
    }

    /// `owner/name`, from the address of the remote `origin`.
    pub fn repo(&self) -> Option<RepoName> {
        let url = self.text(&["config", "--get", "remote.origin.url"]).ok()?;
        let mut parts =
            url.trim().trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
        let (name, owner) = parts.next().zip(parts.next())?;
        // An owner with an `@` is a host's user name, or a password.
        format!("{owner}/{name}").parse().ok().filter(|_| !owner.contains('@'))
    }

    pub fn merge_base(&self, one: &Sha, other: &Sha) -> Option<Sha> {
        self.text(&["merge-base", "--end-of-options", one, other]).ok()?.parse().ok()
    }

    /// Every file that changed. `None` if `from` is not here or is no ancestor of `to`, as after a
    /// shallow clone or a force-push: then no diff can show what was fixed.
    pub fn changes(&self, from: &Sha, to: &Sha) -> Option<Vec<FileChange>> {
        self.text(&["merge-base", "--is-ancestor", "--end-of-options", from, to]).ok()?;
        // Plumbing, whose output no one's settings change.
        let diff = |form: &[&str]| {
            self.text(&[&["diff-tree", "-r", "-M"], form, &["--end-of-options", from, to]].concat())
                .ok()
        };
        let names = diff(&["--name-status", "-z"])?;
        let patches = format!("\n{}", diff(&["-p", "-U0"])?);
        let mut patches = patches
            .split("\ndiff --git ")
            .skip(1)
            .map(|file| file.find("\n@@").map(|start| &file[start + 1..]));
        let mut fields = names.split_terminator('\0');
        let mut changes = Vec::new();
        while let Some(status) = fields.next() {
            let renamed_from =
                if status.starts_with('R') { fields.next()?.parse().ok() } else { None };
            // A change of type is shown as a deletion and then a creation.
            let patch = patches
                .nth(usize::from(status == "T"))
                .flatten()
                .filter(|_| status != "D")
                .map(str::to_owned);
            changes.extend(fields.next()?.parse().ok().map(|path| FileChange {
                path,
                patch,
                renamed_from,
                deleted: status == "D",
            }));
        }
        Some(changes)
    }

    /// A file of the work tree. A path or a link that leads out of it, or into `.git`, gives nothing.
    pub fn read(&self, path: &RepoPath) -> Option<String> {
        let file = self.root.join(path.as_str()).canonicalize().ok()?;
        let is_tracked_ground =
            file.strip_prefix(&self.root).ok()?.components().all(|part| part.as_os_str() != ".git");
        let bytes = (is_tracked_ground && file.is_file()).then(|| std::fs::read(file))?.ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&output(git(&self.root).args(arguments))?).into_owned())
    }
}
