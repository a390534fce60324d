//! The calls that we make on one repository.

use std::sync::Arc;

use feedback_core::finding::{Changes, FileChange};
use feedback_core::{RepoName, Sha};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::client::Reply;
use crate::error::found;
use crate::{Comment, CommentKind, Credential, Github, PullRequest, Reaction, Result};

/// A comparison lists no more files than this, and does not say when there were more.
const COMPARE_FILE_LIMIT: usize = 300;
/// An end to links that go round in a circle.
pub(crate) const MAX_PAGES: usize = 200;

/// One repository, through one credential.
#[derive(Clone, Copy)]
pub struct RepoApi<'a> {
    pub github: &'a Github,
    pub credential: &'a Credential,
    pub repo: &'a RepoName,
}

/// One page of a list.
#[derive(Debug, Clone)]
pub struct Listing<T> {
    pub items: Vec<T>,
    pub has_more: bool,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    status: String,
    patch: Option<String>,
    previous_filename: Option<String>,
    /// How many lines changed.
    changes: Option<u64>,
}

impl File {
    fn change(self) -> Option<FileChange> {
        let renamed_from = self
            .previous_filename
            .filter(|_| self.status == "renamed")
            .and_then(|path| path.parse().ok());
        // A file that was only renamed has no patch.
        let is_same = self.changes == Some(0) && self.status == "renamed";
        let patch = self.patch.or_else(|| is_same.then(String::new));
        let deleted = self.status == "removed";
        Some(FileChange {
            renamed_from,
            deleted,
            ..FileChange::new(self.filename.parse().ok()?, patch)
        })
    }
}

/// The changes since the merge base of two commits.
pub struct Comparison {
    pub merge_base: Sha,
    pub changes: Changes,
}

impl RepoApi<'_> {
    /// Admin or write access. The role's name can be custom, so only `permission` is read.
    pub async fn has_write(&self, login: &str) -> Result<bool> {
        let reply: Option<Value> = found(self.get(&["collaborators", login, "permission"]).await)?;
        Ok(reply
            .is_some_and(|reply| matches!(reply["permission"].as_str(), Some("admin" | "write"))))
    }

    pub async fn pull_request(&self, number: u32) -> Result<PullRequest> {
        self.get(&["pulls", &number.to_string()]).await
    }

    /// Open and closed, the newest first.
    pub async fn pull_requests_page(&self, page: u32) -> Result<Listing<PullRequest>> {
        let mut url = self.url(&["pulls"]);
        url.set_query(Some("state=all"));
        self.page(url, page).await
    }

    pub async fn pull_request_files(&self, number: u32) -> Result<Vec<FileChange>> {
        Ok(self
            .all::<File>(&["pulls", &number.to_string(), "files"])
            .await?
            .into_iter()
            .filter_map(File::change)
            .collect())
    }

    /// `None` if the host no longer has one of them.
    pub async fn compare(&self, from: &Sha, to: &Sha) -> Result<Option<Comparison>> {
        #[derive(Deserialize)]
        struct Commit {
            sha: Sha,
        }
        #[derive(Deserialize)]
        struct Reply {
            status: String,
            merge_base_commit: Option<Commit>,
            files: Option<Vec<File>>,
        }
        let reply: Option<Reply> = found(self.get(&["compare", &format!("{from}...{to}")]).await)?;
        Ok(reply.and_then(|Reply { status, merge_base_commit, files }| {
            let merge_base = match status.as_str() {
                "identical" | "ahead" => from.clone(),
                _ => merge_base_commit?.sha,
            };
            let files = files.or_else(|| (status == "identical").then(Vec::new))?;
            let known =
                if files.len() < COMPARE_FILE_LIMIT { Changes::whole } else { Changes::truncated };
            let changes = known(Vec::from_iter(files.into_iter().filter_map(File::change)));
            Some(Comparison { merge_base, changes })
        }))
    }

    /// Nothing is known after a force-push, when a comparison runs from the merge base.
    pub async fn changes(&self, from: &Sha, to: &Sha) -> Result<Changes> {
        let comparison = self.compare(from, to).await?.filter(|found| found.merge_base == *from);
        Ok(comparison.map(|found| found.changes).unwrap_or_default())
    }

    pub async fn comments(&self, kind: CommentKind, pr_number: u32) -> Result<Vec<Comment>> {
        self.all(&comments_path(kind, &pr_number.to_string())).await
    }

    /// Pages count from 1, and hold 100.
    pub async fn comments_page(
        &self,
        kind: CommentKind,
        pr_number: u32,
        page: u32,
    ) -> Result<Listing<Comment>> {
        self.page(self.url(&comments_path(kind, &pr_number.to_string())), page).await
    }

    pub async fn reactions(&self, kind: CommentKind, comment_id: i64) -> Result<Vec<Reaction>> {
        let area = if kind == CommentKind::Inline { "pulls" } else { "issues" };
        self.all(&[area, "comments", &comment_id.to_string(), "reactions"]).await
    }

    /// In the thread of `root`, or else in the conversation.
    pub async fn post_comment(
        &self,
        pr_number: u32,
        root: Option<i64>,
        body: &str,
    ) -> Result<Comment> {
        let number = pr_number.to_string();
        let body = json!({ "body": body });
        match root {
            Some(root) => {
                self.write(
                    Method::POST,
                    &["pulls", &number, "comments", &root.to_string(), "replies"],
                    body,
                )
                .await
            }
            None => self.write(Method::POST, &["issues", &number, "comments"], body).await,
        }
    }

    /// Posts `body` unless a comment of ours already opens with its first line.
    pub async fn post_comment_once(
        &self,
        pr_number: u32,
        root: Option<i64>,
        body: &str,
    ) -> Result<()> {
        let kind = if root.is_some() { CommentKind::Inline } else { CommentKind::Conversation };
        if !self
            .own_comments(kind, pr_number)
            .await?
            .iter()
            .any(|posted| posted.body.lines().next() == body.lines().next())
        {
            self.post_comment(pr_number, root, body).await?;
        }
        Ok(())
    }

    /// Anyone can copy a marker, so a comment is ours by its author.
    pub(crate) async fn own_comments(
        &self,
        kind: CommentKind,
        pr_number: u32,
    ) -> Result<Vec<Comment>> {
        let login = self.github.own_login(self.credential).await?;
        let mut comments = self.comments(kind, pr_number).await?;
        comments.retain(|comment| comment.login().eq_ignore_ascii_case(&login));
        Ok(comments)
    }

    pub(crate) fn url(&self, path: &[&str]) -> Url {
        self.github
            .url(["repos"].into_iter().chain(self.repo.splitn(2, '/')).chain(path.iter().copied()))
    }

    pub(crate) async fn fetch(&self, url: Url) -> Result<Arc<Reply>> {
        self.github.call(self.credential, self.repo, Method::GET, url, None).await
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.fetch(self.url(path)).await?.json()
    }

    pub(crate) async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Value,
    ) -> Result<T> {
        self.github
            .call(self.credential, self.repo, method, self.url(path), Some(&body))
            .await?
            .json()
    }

    pub(crate) async fn page<T: DeserializeOwned>(
        &self,
        mut url: Url,
        page: u32,
    ) -> Result<Listing<T>> {
        url.query_pairs_mut().append_pair("per_page", "100").append_pair("page", &page.to_string());
        let reply = self.fetch(url).await?;
        Ok(Listing { items: reply.json()?, has_more: reply.next.is_some() })
    }

    pub(crate) async fn all<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Vec<T>> {
        let mut url = self.url(path);
        let mut items = Vec::new();
        url.set_query(Some("per_page=100"));
        for _ in 0..MAX_PAGES {
            let reply = self.fetch(url).await?;
            items.extend(reply.json::<Vec<T>>()?);
            let Some(next) = &reply.next else { break };
            url = next.clone();
        }
        Ok(items)
    }
}

fn comments_path(kind: CommentKind, number: &str) -> [&str; 3] {
    match kind {
        CommentKind::Conversation => ["issues", number, "comments"],
        CommentKind::Inline => ["pulls", number, "comments"],
        CommentKind::Review => ["pulls", number, "reviews"],
    }
}
