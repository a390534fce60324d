//! The work tree that a review runs in.

use std::collections::HashSet;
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

    /// The name of the branch that others start from, if the clone knows it.
    pub fn default_branch(&self) -> Option<Name> {
        let target = self.text(&["symbolic-ref", "refs/remotes/origin/HEAD"]).ok()?;
        target.strip_prefix("refs/remotes/origin/")?.parse().ok()
    }

    /// The commit that is checked out, if that is `head` or a merge of it such as CI makes of a
    /// pull request.
    pub fn commit_showing(&self, head: &Sha) -> Option<Sha> {
        let checked_out = self.commit("HEAD")?;
        let is_head = |commit: &Sha| commit.starts_with(head.as_str());
        (is_head(&checked_out) || self.parents(&checked_out).get(1).is_some_and(is_head))
            .then_some(checked_out)
    }

    /// Read from the commit itself, which names them even in a shallow clone.
    pub fn parents(&self, commit: &Sha) -> Vec<Sha> {
        let text =
            self.text(&["cat-file", "commit", "--end-of-options", commit]).unwrap_or_default();
        let header = text.lines().take_while(|line| !line.is_empty());
        header.filter_map(|line| line.strip_prefix("parent ")?.parse().ok()).collect()
    }

    /// The commit, and then those before it on its branch.
    pub fn ancestors(&self, commit: &Sha, limit: usize) -> Vec<Sha> {
        let listed = self.text(&[
            "rev-list",
            "--first-parent",
            &format!("--max-count={limit}"),
            "--end-of-options",
            commit,
        ]);
        listed.map_or_else(
            |_| vec![commit.clone()],
            |text| text.lines().filter_map(|line| line.parse().ok()).collect(),
        )
    }

    /// False if either is not here.
    pub fn have_same_files(&self, one: &Sha, other: &Sha) -> bool {
        self.text(&["diff-tree", "--quiet", "--end-of-options", one, other]).is_ok()
    }

    /// Tracked files that differ from the commit that is checked out.
    pub fn uncommitted(&self) -> Vec<RepoPath> {
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
            "--ignore-submodules",
        ];
        let listed = self.text(&status).unwrap_or_default();
        listed.split_terminator('\0').filter_map(|entry| entry.get(3..)?.parse().ok()).collect()
    }

    /// Every file that Git tracks, and every folder that holds one.
    pub fn tracked(&self) -> Option<HashSet<String>> {
        let listed = self.text(&["ls-files", "-z"]).ok()?;
        let mut all = HashSet::new();
        for file in listed.split_terminator('\0') {
            let upwards = std::iter::successors(Some(file), |path| Some(path.rsplit_once('/')?.0));
            upwards.take_while(|path| all.insert((*path).to_owned())).for_each(drop);
        }
        Some(all)
    }

    /// Whether the commit that is checked out has the file.
    pub fn holds(&self, path: &RepoPath) -> bool {
        self.text(&["rev-parse", "--verify", "--quiet", &format!("HEAD:{path}")]).is_ok()
    }

    /// The path from the root of a file or folder that exists in the work tree.
    pub fn path_of(&self, file: &Path) -> Option<RepoPath> {
        // Only its folder is resolved, so that a link keeps its own name.
        let whole = match file.file_name().filter(|_| file.symlink_metadata().is_ok()) {
            Some(name) => file.parent()?.canonicalize().ok()?.join(name),
            None => file.canonicalize().ok()?,
        };
        whole.strip_prefix(&self.root).ok()?.to_str()?.parse().ok()
    }

    pub fn branch(&self) -> Option<Name> {
        self.text(&["symbolic-ref", "--short", "HEAD"]).ok()?.parse().ok()
    }

    /// The path, of any depth, in the address of the remote `origin`.
    pub fn repo(&self) -> Option<RepoName> {
        repo_in(&self.origin()?)
    }

    /// The address of the remote `origin`. It may hold a password.
    pub fn origin(&self) -> Option<String> {
        self.text(&["config", "--get", "remote.origin.url"]).ok()
    }

    pub fn merge_base(&self, one: &Sha, other: &Sha) -> Option<Sha> {
        self.text(&["merge-base", "--end-of-options", one, other]).ok()?.parse().ok()
    }

    /// The change as a reviewer reads it: since `from`, or else that of the commit alone.
    pub fn diff(&self, from: Option<&Sha>, to: &Sha) -> Option<String> {
        let form =
            ["diff-tree", "-r", "-M", "-p", "-U10", "--root", "--no-commit-id", "--end-of-options"];
        let parent = self.parents(to).into_iter().next();
        let commits = from.or(parent.as_ref()).into_iter().chain([to]).map(Sha::as_str);
        self.text(&Vec::from_iter(form.into_iter().chain(commits))).ok()
    }

    /// The old and new path of every file that changed.
    pub fn changed_paths(&self, from: &Sha, to: &Sha) -> Option<Vec<RepoPath>> {
        let names = self
            .text(&["diff-tree", "-r", "--name-only", "-z", "--end-of-options", from, to])
            .ok()?;
        Some(names.split_terminator('\0').filter_map(|name| name.parse().ok()).collect())
    }

    /// Every file that differs between two commits, related or not. `None` if one is not here, as
    /// in a shallow clone or after a force-push.
    pub fn changes(&self, from: &Sha, to: &Sha) -> Option<Vec<FileChange>> {
        // Plumbing, whose output no one's settings change.
        let diff = |form: &[&str]| {
            self.text(&[&["diff-tree", "-r", "-M"], form, &["--end-of-options", from, to]].concat())
                .ok()
        };
        let names = diff(&["--name-status", "-z"])?;
        let patches = format!("\n{}", diff(&["-p", "--histogram"])?);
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
                .filter(|_| status != "T")
                .or((status == "R100").then_some(""))
                .map(str::to_owned);
            changes.extend(fields.next()?.parse().ok().map(|path| FileChange {
                renamed_from,
                deleted: status == "D",
                ..FileChange::new(path, patch)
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

fn repo_in(url: &str) -> Option<RepoName> {
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git");
    let path = match url.split_once("://") {
        Some((scheme, rest)) if scheme != "file" => rest.split_once('/')?.1,
        None if !url.starts_with(['/', '.']) && url.contains(':') => url.split_once(':')?.1,
        // A folder's last two parts.
        _ => &url[url.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at)..],
    };
    // An `@` belongs to a user name or a password.
    path.trim_start_matches('/').parse().ok().filter(|_| path.contains('/') && !path.contains('@'))
}

#[test]
fn a_remotes_whole_path_is_its_repository() {
    for (url, expected) in [
        ("https://user:secret@example.com:8443/acme/platform/api.git", Some("acme/platform/api")),
        ("git@example.com:acme/platform/api.git", Some("acme/platform/api")),
        ("ssh://git@example.com:22/acme/api/", Some("acme/api")),
        ("/srv/git/acme/api.git", Some("acme/api")),
        ("https://user:sec/ret@example.com/api", None),
    ] {
        assert_eq!(repo_in(url).as_deref(), expected, "{url}");
    }
}
