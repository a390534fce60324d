//! Git objects at a pinned commit. The work tree, if there is one, is never read.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use feedback_core::RepoName;
use feedback_core::memory::files::{ObjectId, Tree, TreeEntry, Unavailable};

use crate::{Error, Result, git, output};

/// A repository's Git folder.
#[derive(Debug, Clone)]
pub struct Mirror(PathBuf);

impl Mirror {
    /// Finds `FOLDER/owner/name.git` or `FOLDER/owner/name`. No name leads out of `folder`.
    pub fn find(folder: &Path, repo: &RepoName) -> Option<Self> {
        let is_plain = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        let names =
            [repo.to_string(), repo.key()].into_iter().filter(|name| name.split('/').all(is_plain));
        let mut places = names
            .flat_map(|name| [format!("{name}.git"), format!("{name}/.git"), name])
            .map(|place| folder.join(place));
        places.find(|place| place.join("objects").is_dir()).map(Self)
    }

    pub fn tree(&self, commit: &ObjectId) -> Result<Result<Tree, Unavailable>> {
        // In a SHA-256 repository, 40 digits would be taken as an abbreviation.
        let resolved = output(self.git().args([
            "rev-parse",
            "--verify",
            &format!("{}^{{commit}}", commit.as_str()),
        ]))?;
        if resolved.trim_ascii() != commit.as_str().as_bytes() {
            return Ok(Err(Unavailable::Unpinned));
        }
        let mut child = self
            .git()
            .args(["ls-tree", "-r", "-l", "-z", commit.as_str()])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let lines = child
            .stdout
            .take()
            .into_iter()
            .flat_map(|listing| BufReader::new(listing).split(0))
            .map_while(Result::ok);
        // Past the limit the pipe is closed, which ends the listing.
        let tree =
            Tree::new(lines.filter_map(|line| entry(&String::from_utf8_lossy(&line))), false);
        if child.wait()?.success() || tree.is_err() {
            Ok(tree)
        } else {
            Err(Error::Failed("the commit's tree cannot be listed".to_owned()))
        }
    }

    pub fn blob(&self, object: &ObjectId) -> Result<Vec<u8>> {
        output(self.git().args(["cat-file", "blob", object.as_str()]))
    }

    /// Deaf to the machine's and the user's Git settings, and to replacement objects.
    fn git(&self) -> Command {
        let mut git = git(&self.0);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GIT_"))
        {
            git.env_remove(name);
        }
        git.envs(crate::OFFLINE)
            .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")]);
        git.args(["--no-replace-objects", "--git-dir", "."]);
        git
    }
}

/// `MODE TYPE OBJECT SIZE`, a tab, and the path.
fn entry(line: &str) -> Option<TreeEntry> {
    let (about, path) = line.split_once('\t')?;
    let [mode, _, object, size] = about.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(TreeEntry {
        path: path.to_owned(),
        mode: mode.to_owned(),
        object: ObjectId::new(object)?,
        size: size.parse().unwrap_or(0),
    })
}
