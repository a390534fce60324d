//! Comparing two commits. Gitea lists the commits between them and gives no diff.

use std::collections::BTreeSet;

use feedback_core::diff::{Versions, changes_between};
use feedback_core::finding::Changes;
use feedback_core::{RepoPath, Sha};
use feedback_host::http::Rest;
use feedback_host::{Comparison, Result, found};
use serde::Deserialize;

use crate::api::Repo;

/// Each takes two calls. Nothing is known of the rest.
const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct Commit {
    sha: Sha,
    parents: Option<Vec<Commit>>,
    files: Option<Vec<File>>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
}

impl Repo<'_> {
    pub async fn comparison(&self, from: &Sha, to: &Sha) -> Result<Option<Comparison>> {
        let Some(commits) = self.commits_between(from, to).await? else { return Ok(None) };
        let merge_base = self.merge_base(&commits).await?.unwrap_or(to).clone();
        let names = commits.iter().flat_map(|commit| commit.files.iter().flatten());
        let paths =
            BTreeSet::from_iter(names.filter_map(|file| file.filename.parse::<RepoPath>().ok()));
        let mut files = Vec::new();
        for path in paths.iter().take(MAX_FILES).cloned() {
            let (old, new) = (self.file(&path, &merge_base).await?, self.file(&path, to).await?);
            if old.iter().chain(&new).all(|text| text.len() <= MAX_FILE_BYTES) {
                files.push(Versions { path, old, new });
            }
        }
        let is_whole =
            files.len() == paths.len() && commits.iter().all(|commit| commit.files.is_some());
        let known = if is_whole { Changes::whole } else { Changes::truncated };
        Ok(Some(Comparison { merge_base, changes: known(changes_between(&files)) }))
    }

    /// Those that `to` has and `from` lacks.
    async fn commits_between(&self, from: &Sha, to: &Sha) -> Result<Option<Vec<Commit>>> {
        #[derive(Deserialize)]
        struct Reply {
            commits: Vec<Commit>,
        }
        let url =
            self.url_with(&["compare", &format!("{from}...{to}")], &[("verification", "false")]);
        found(self.fetch(url).await)?.map(|reply| Ok(reply.json::<Reply>()?.commits)).transpose()
    }

    /// The latest of the parents that are not among the commits themselves.
    async fn merge_base<'c>(&self, commits: &'c [Commit]) -> Result<Option<&'c Sha>> {
        let own = BTreeSet::from_iter(commits.iter().map(|commit| &commit.sha));
        let parents = BTreeSet::from_iter(
            commits.iter().flat_map(|one| one.parents.iter().flatten().map(|parent| &parent.sha)),
        );
        let mut latest = None;
        for parent in parents.difference(&own).copied().collect::<Vec<_>>() {
            let is_later = match latest {
                Some(latest) => {
                    self.commits_between(latest, parent).await?.is_some_and(|new| !new.is_empty())
                }
                None => true,
            };
            latest = if is_later { Some(parent) } else { latest };
        }
        Ok(latest)
    }

    async fn file(&self, path: &RepoPath, commit: &Sha) -> Result<Option<String>> {
        let segments = Vec::from_iter(["raw"].into_iter().chain(path.split('/')));
        let reply = found(self.fetch(self.url_with(&segments, &[("ref", commit)])).await)?;
        Ok(reply.map(|reply| String::from_utf8_lossy(reply.bytes()).into_owned()))
    }
}
