//! The calls that we make on one project.

use std::sync::OnceLock;

use async_trait::async_trait;
use feedback_core::finding::FileChange;
use feedback_core::host::{
    Comment, CommentKind, Editor, PullRequest, Reaction, Repository, Thread,
};
use feedback_core::memory::files::{ObjectId, Tree, Unavailable};
use feedback_core::{RepoName, Sha};
use feedback_host::http::{Method, Reply, Rest, Url};
use feedback_host::{
    Comparison, Credential, Error, Listing, Order, RepoApi, Result, Review, Status,
};
use serde_json::Value;

use crate::access::{DEVELOPER, MAINTAINER};
use crate::files::Diff;
use crate::model::{self, MergeRequest};
use crate::notes::{Discussion, Emoji};
use crate::quick_actions::Inert;
use crate::{Gitlab, token};

pub struct Project<'a> {
    pub gitlab: &'a Gitlab,
    pub credential: &'a Credential,
    path: RepoName,
    details: OnceLock<model::Project>,
}

#[async_trait]
impl Rest for Project<'_> {
    const PAGE_SIZE: (&'static str, &'static str) = ("per_page", "100");

    fn url(&self, path: &[&str]) -> Url {
        let name =
            self.details.get().map_or_else(|| self.path.to_string(), |known| known.id.to_string());
        self.gitlab.url(&[&["projects", &name], path].concat(), &[])
    }

    async fn call(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Reply> {
        self.gitlab.client.send(Some(token(self.credential)?), method, url, body).await
    }
}

impl<'a> Project<'a> {
    pub fn new(gitlab: &'a Gitlab, credential: &'a Credential, path: RepoName) -> Self {
        Self { gitlab, credential, path, details: OnceLock::new() }
    }

    pub async fn details(&self) -> Result<&model::Project> {
        if let Some(known) = self.details.get() {
            return Ok(known);
        }
        let read = self.get(&[]).await?;
        Ok(self.details.get_or_init(|| read))
    }

    /// A write goes to the project's id, because one to a moved path is refused.
    pub async fn change(&self, method: Method, path: &[&str], body: Value) -> Result<Reply> {
        self.details().await?;
        self.write(method, path, body).await
    }

    pub async fn merge_request(&self, number: u32) -> Result<MergeRequest> {
        self.get(&["merge_requests", &number.to_string()]).await
    }

    pub async fn changed_files(&self, number: u32) -> Result<Vec<FileChange>> {
        let diffs = self.all(&["merge_requests", &number.to_string(), "diffs"]).await?;
        Ok(diffs.into_iter().filter_map(Diff::read).collect())
    }

    async fn discussions(&self, number: u32) -> Result<Vec<Discussion>> {
        self.all(&["merge_requests", &number.to_string(), "discussions"]).await
    }

    async fn add_note(&self, path: &[&str], body: &str) -> Result<i64> {
        let note = self.send_note(Method::POST, path, Inert::new(body), None).await?;
        note["id"].as_i64().ok_or_else(|| Error::Rejected("it did not store the note".to_owned()))
    }
}

#[async_trait]
impl RepoApi for Project<'_> {
    async fn repository(&self) -> Result<Repository> {
        let project = self.details().await?;
        Ok(Repository { id: Some(project.id), name: project.path_with_namespace.clone() })
    }

    async fn own_login(&self) -> Result<String> {
        Ok(self.gitlab.own_user(self.credential).await?.username)
    }

    async fn has_write(&self, login: &str) -> Result<bool> {
        Ok(self.level_of(login).await? >= DEVELOPER)
    }

    async fn is_maintainer(&self, login: &str) -> Result<bool> {
        Ok(self.level_of(login).await? >= MAINTAINER)
    }

    async fn may_check_access(&self) -> Result<()> {
        self.may_see_members().await
    }

    async fn pull_request(&self, number: u32) -> Result<PullRequest> {
        self.merge_request(number).await.map(Into::into)
    }

    async fn pull_requests(&self, order: Order, page: u32) -> Result<Listing<PullRequest>> {
        let by = if order == Order::Newest { "created_at" } else { "updated_at" };
        let url = self.url_with(&["merge_requests"], &[("state", "all"), ("order_by", by)]);
        Ok(self.page::<MergeRequest>(url, page).await?.map(Into::into))
    }

    async fn pull_request_files(&self, number: u32) -> Result<Vec<FileChange>> {
        self.changed_files(number).await
    }

    async fn compare(&self, from: &Sha, to: &Sha) -> Result<Option<Comparison>> {
        self.comparison(from, to).await
    }

    async fn tree(&self, commit: &ObjectId) -> Result<Result<Tree, Unavailable>> {
        self.whole_tree(commit).await
    }

    async fn blob(&self, object: &ObjectId) -> Result<Vec<u8>> {
        Ok(self
            .fetch(self.url(&["repository", "blobs", object.as_str(), "raw"]))
            .await?
            .bytes()
            .to_vec())
    }

    async fn comments(
        &self,
        kind: CommentKind,
        number: u32,
        page: u32,
    ) -> Result<Listing<Comment>> {
        if kind == CommentKind::Review {
            return Ok(Listing { items: Vec::new(), has_more: false });
        }
        let url = self.url(&["merge_requests", &number.to_string(), "discussions"]);
        let Listing { items, has_more } = self.page::<Discussion>(url, page).await?;
        Ok(Listing {
            items: items.into_iter().flat_map(|one| one.comments(kind)).collect(),
            has_more,
        })
    }

    async fn editor(&self, _: CommentKind, comment: &Comment) -> Result<Editor> {
        self.last_editor(comment.id).await
    }

    async fn reactions(
        &self,
        _: CommentKind,
        number: u32,
        comment_id: i64,
    ) -> Result<Vec<Reaction>> {
        let path = [
            "merge_requests",
            &number.to_string(),
            "notes",
            &comment_id.to_string(),
            "award_emoji",
        ];
        Ok(self.all(&path).await?.into_iter().filter_map(Emoji::read).collect())
    }

    async fn threads(&self, number: u32) -> Result<Vec<Thread>> {
        Ok(self.discussions(number).await?.into_iter().filter_map(Discussion::thread).collect())
    }

    async fn post_comment(&self, number: u32, body: &str) -> Result<i64> {
        self.add_note(&[&number.to_string(), "notes"], body).await
    }

    async fn edit_comment(&self, number: u32, id: i64, body: &str) -> Result<()> {
        let path = [&number.to_string(), "notes", &id.to_string()];
        self.send_note(Method::PUT, &path, Inert::new(body), None).await.map(drop)
    }

    async fn post_review(&self, number: u32, review: &Review<'_>) -> Result<()> {
        self.post_discussions(number, review).await
    }

    async fn post_reply(&self, number: u32, root_id: i64, body: &str) -> Result<i64> {
        let all = self.discussions(number).await?;
        match all.iter().find(|one| one.notes.iter().any(|note| note.id == root_id)) {
            Some(thread) => {
                self.add_note(&[&number.to_string(), "discussions", &thread.id, "notes"], body)
                    .await
            }
            None => self.post_comment(number, body).await,
        }
    }

    async fn set_status(&self, commit: &Sha, status: &Status<'_>) -> Result<()> {
        self.post_status(commit, status).await
    }
}
