//! The calls that we make on one repository.

use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use feedback_core::finding::{FileChange, Gate};
use feedback_core::host::{
    Comment, CommentKind, Editor, PullRequest, Reaction, Repository, Thread,
};
use feedback_core::memory::files::{MAX_TREE_PATHS, ObjectId, Tree, TreeEntry, Unavailable};
use feedback_core::report::InlineComment;
use feedback_core::{RepoName, Sha, diff};
use feedback_host::http::{MAX_PAGES, Method, Reply, Rest, Url};
use feedback_host::{
    Comparison, Credential, Error, Host, Listing, Order, RepoApi, Result, Review, Status,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Gitea, model, token};

/// Saving a new comment can take this long, and moves its `updated_at`.
const TIME_TO_SAVE: Duration = Duration::from_secs(1);

pub struct Repo<'a> {
    pub gitea: &'a Gitea,
    pub credential: &'a Credential,
    pub path: RepoName,
}

#[async_trait]
impl Rest for Repo<'_> {
    const PAGE_SIZE: (&'static str, &'static str) = ("limit", "50");

    fn url(&self, path: &[&str]) -> Url {
        self.gitea
            .0
            .url(["repos"].into_iter().chain(self.path.splitn(2, '/')).chain(path.iter().copied()))
    }

    async fn call(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Reply> {
        self.gitea.0.send(Some(token(self.credential)?), method, url, body).await
    }
}

#[async_trait]
impl RepoApi for Repo<'_> {
    async fn repository(&self) -> Result<Repository> {
        Ok(self.get::<model::Repository>(&[]).await?.into())
    }

    async fn own_login(&self) -> Result<String> {
        Ok(self.gitea.identity(self.credential).await?.login)
    }

    async fn has_write(&self, login: &str) -> Result<bool> {
        self.may_write(login).await
    }

    async fn is_maintainer(&self, login: &str) -> Result<bool> {
        let reply: serde_json::Value = self.get(&["collaborators", login, "permission"]).await?;
        Ok(matches!(reply["permission"].as_str(), Some("admin" | "owner")))
    }

    async fn may_check_access(&self) -> Result<()> {
        self.may_ask_of_anyone(&self.own_login().await?).await
    }

    async fn pull_request(&self, number: u32) -> Result<PullRequest> {
        Ok(self.get::<model::PullRequest>(&["pulls", &number.to_string()]).await?.into())
    }

    async fn pull_requests(&self, order: Order, page: u32) -> Result<Listing<PullRequest>> {
        let sort = if order == Order::Newest { "newest" } else { "recentupdate" };
        let url = self.url_with(&["pulls"], &[("state", "all"), ("sort", sort)]);
        Ok(self.page::<model::PullRequest>(url, page).await?.map(Into::into))
    }

    async fn pull_request_files(&self, number: u32) -> Result<Vec<FileChange>> {
        let reply = self.fetch(self.url(&["pulls", &format!("{number}.diff")])).await?;
        Ok(diff::files_in(&String::from_utf8_lossy(reply.bytes())))
    }

    async fn compare(&self, from: &Sha, to: &Sha) -> Result<Option<Comparison>> {
        self.comparison(from, to).await
    }

    async fn tree(&self, commit: &ObjectId) -> Result<Result<Tree, Unavailable>> {
        #[derive(Deserialize)]
        struct Page {
            total_count: usize,
            tree: Option<Vec<Item>>,
        }
        #[derive(Deserialize)]
        struct Item {
            path: String,
            mode: String,
            sha: String,
            size: u64,
        }
        let (mut entries, mut seen) = (Vec::new(), 0);
        for number in 1..=MAX_PAGES {
            let query = [("recursive", "true"), ("page", &number.to_string())];
            let page: Page = self
                .fetch(self.url_with(&["git", "trees", commit.as_str()], &query))
                .await?
                .json()?;
            for Item { path, mode, sha, size } in page.tree.into_iter().flatten() {
                seen += 1;
                let object = ObjectId::new(&sha).filter(|_| mode != "040000");
                entries.extend(object.map(|object| TreeEntry { path, mode, object, size }));
            }
            if seen >= page.total_count || entries.len() > MAX_TREE_PATHS {
                return Ok(Tree::new(entries, false));
            }
        }
        Ok(Err(Unavailable::TreeTooLarge))
    }

    async fn blob(&self, object: &ObjectId) -> Result<Vec<u8>> {
        let blob: Value = self.get(&["git", "blobs", object.as_str()]).await?;
        let content = blob["content"].as_str().or((blob["size"] == 0).then_some(""));
        let decoded =
            content.and_then(|text| base64::engine::general_purpose::STANDARD.decode(text).ok());
        decoded.ok_or_else(|| Error::Rejected("it does not give the file's content".to_owned()))
    }

    /// No list of comments has pages.
    async fn comments(
        &self,
        kind: CommentKind,
        number: u32,
        _page: u32,
    ) -> Result<Listing<Comment>> {
        let plain = |comments: Vec<model::Comment>| comments.into_iter().map(Into::into).collect();
        let items = match kind {
            CommentKind::Conversation => {
                plain(self.get(&["issues", &number.to_string(), "comments"]).await?)
            }
            CommentKind::Review => plain(self.reviews(number).await?),
            CommentKind::Inline => {
                self.inline_comments(number).await?.into_iter().map(|(one, _)| one).collect()
            }
        };
        Ok(Listing { items, has_more: false })
    }

    /// Gitea does not say. A push can move the time of a review or an inline comment too.
    async fn editor(&self, kind: CommentKind, comment: &Comment) -> Result<Editor> {
        let is_later = comment.updated_at > comment.created_at.map(|at| at + TIME_TO_SAVE);
        Ok(if kind == CommentKind::Conversation && is_later {
            Editor::Unknown
        } else {
            Editor::Nobody
        })
    }

    async fn reactions(
        &self,
        _: CommentKind,
        _number: u32,
        comment_id: i64,
    ) -> Result<Vec<Reaction>> {
        let path = ["issues", "comments", &comment_id.to_string(), "reactions"];
        let all: Option<Vec<model::Reaction>> = self.get(&path).await?;
        Ok(all.into_iter().flatten().filter_map(|reaction| reaction.read(comment_id)).collect())
    }

    async fn threads(&self, number: u32) -> Result<Vec<Thread>> {
        Ok(self
            .inline_comments(number)
            .await?
            .into_iter()
            .filter_map(|(_, thread)| thread)
            .collect())
    }

    async fn post_comment(&self, number: u32, body: &str) -> Result<i64> {
        let path = ["issues", &number.to_string(), "comments"];
        Ok(self
            .write(Method::POST, &path, json!({ "body": body }))
            .await?
            .json::<model::Comment>()?
            .id)
    }

    async fn edit_comment(&self, _number: u32, id: i64, body: &str) -> Result<()> {
        self.write(Method::PATCH, &["issues", "comments", &id.to_string()], json!({ "body": body }))
            .await
            .map(drop)
    }

    /// Gitea has no suggested changes, so a suggestion shows as code.
    async fn post_review(
        &self,
        number: u32,
        Review { head, body, comments }: &Review<'_>,
    ) -> Result<()> {
        let inline = |one: &InlineComment| json!({ "path": one.path, "body": one.body, "new_position": one.line });
        let comments = Vec::from_iter(comments.iter().map(inline));
        let review =
            json!({ "event": "COMMENT", "commit_id": head, "body": body, "comments": comments });
        self.write(Method::POST, &["pulls", &number.to_string(), "reviews"], review).await.map(drop)
    }

    async fn set_status(&self, commit: &Sha, status: &Status<'_>) -> Result<()> {
        let state = match status.gate {
            Gate::Pass => "success",
            Gate::Hold => "pending",
            Gate::Incomplete => "error",
        };
        let body =
            json!({ "state": state, "description": status.description, "context": status.context });
        self.write(Method::POST, &["statuses", commit], body).await.map(drop)
    }
}
