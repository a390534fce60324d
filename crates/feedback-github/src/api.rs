//! The calls that we make on one repository.

use async_trait::async_trait;
use base64::Engine;
use feedback_core::finding::{Changes, FileChange, Gate};
use feedback_core::host::{
    Comment, CommentKind, Editor, PullRequest, Reaction, Repository, ScanAlert, Thread,
};
use feedback_core::memory::files::{ObjectId, Tree, TreeEntry, Unavailable};
use feedback_core::report::{InlineComment, Suggestion};
use feedback_core::{RepoName, Sha};
use feedback_host::http::{Method, Reply, Rest, Url};
use feedback_host::{
    Comparison, Credential, Error, Listing, Order, RepoApi, Result, Review, Status, found,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{self, File};
use crate::{Github, alerts, graphql};

/// A comparison lists no more files than this, and does not say when there were more.
const COMPARE_FILE_LIMIT: usize = 300;

pub struct Repo<'a> {
    pub github: &'a Github,
    pub credential: &'a Credential,
    pub path: RepoName,
}

#[async_trait]
impl Rest for Repo<'_> {
    const PAGE_SIZE: (&'static str, &'static str) = ("per_page", "100");

    fn url(&self, path: &[&str]) -> Url {
        self.github
            .http
            .url(["repos"].into_iter().chain(self.path.splitn(2, '/')).chain(path.iter().copied()))
    }

    async fn call(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Reply> {
        self.github.call(self.credential, &self.path, method, url, body).await
    }
}

#[async_trait]
impl RepoApi for Repo<'_> {
    async fn repository(&self) -> Result<Repository> {
        self.get::<model::Repository>(&[])
            .await?
            .read()
            .ok_or_else(|| Error::Rejected("it has no name".to_owned()))
    }

    async fn own_login(&self) -> Result<String> {
        self.github.own_login(self.credential).await
    }

    /// The role's name can be custom, so only `permission` is read.
    async fn has_write(&self, login: &str) -> Result<bool> {
        match self.get::<Value>(&["collaborators", login, "permission"]).await {
            // Any other 404 can mean that the credential does not see the repository.
            Err(Error::NotFound(why)) if why.ends_with("is not a user") => Ok(false),
            reply => Ok(matches!(reply?["permission"].as_str(), Some("admin" | "write"))),
        }
    }

    async fn is_maintainer(&self, login: &str) -> Result<bool> {
        let reply: Value = self.get(&["collaborators", login, "permission"]).await?;
        Ok(reply["permission"] == "admin" || reply["role_name"] == "maintain")
    }

    async fn may_check_access(&self) -> Result<()> {
        self.has_write(&self.own_login().await?).await.map(drop)
    }

    fn spare_quota(&self) -> Result<()> {
        self.github.spare_quota(self.credential, &self.path)
    }

    async fn pull_request(&self, number: u32) -> Result<PullRequest> {
        Ok(self.get::<model::PullRequest>(&["pulls", &number.to_string()]).await?.into())
    }

    async fn pull_requests(&self, order: Order, page: u32) -> Result<Listing<PullRequest>> {
        // Polling keeps its page for conditional reads, and each item is some 20 KB.
        let (sort, size) =
            if order == Order::Newest { ("created", "100") } else { ("updated", "30") };
        let query = [("state", "all"), ("sort", sort), ("direction", "desc"), ("per_page", size)];
        Ok(self
            .page::<model::PullRequest>(self.url_with(&["pulls"], &query), page)
            .await?
            .map(Into::into))
    }

    async fn pull_request_files(&self, number: u32) -> Result<Vec<FileChange>> {
        let files = self.all::<File>(&["pulls", &number.to_string(), "files"]).await?;
        Ok(files.into_iter().filter_map(File::change).collect())
    }

    async fn compare(&self, from: &Sha, to: &Sha) -> Result<Option<Comparison>> {
        #[derive(Deserialize)]
        struct Reply {
            status: String,
            merge_base_commit: Option<model::Commit>,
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

    async fn tree(&self, commit: &ObjectId) -> Result<Result<Tree, Unavailable>> {
        #[derive(Deserialize)]
        struct Listed {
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
        let url = self.url_with(&["git", "trees", commit.as_str()], &[("recursive", "1")]);
        let listing: Listed = self.fetch(url).await?.json()?;
        let entry = |Item { path, mode, sha, size }| {
            Some(TreeEntry { path, mode, object: ObjectId::new(&sha)?, size })
        };
        Ok(Tree::new(
            listing.tree.into_iter().filter(|item| item.mode != "040000").filter_map(entry),
            listing.truncated,
        ))
    }

    async fn blob(&self, object: &ObjectId) -> Result<Vec<u8>> {
        #[derive(Deserialize)]
        struct Blob {
            content: String,
        }
        let blob: Blob = self.get(&["git", "blobs", object.as_str()]).await?;
        let decoded =
            base64::engine::general_purpose::STANDARD.decode(blob.content.replace('\n', ""));
        decoded.map_err(|_| Error::Unavailable("a blob is not in base64".to_owned()))
    }

    async fn comments(
        &self,
        kind: CommentKind,
        number: u32,
        page: u32,
    ) -> Result<Listing<Comment>> {
        let list = if kind == CommentKind::Review { "reviews" } else { "comments" };
        let url = self.url(&[area(kind), &number.to_string(), list]);
        Ok(self.page::<model::Comment>(url, page).await?.map(Into::into))
    }

    async fn editor(&self, _: CommentKind, comment: &Comment) -> Result<Editor> {
        graphql::editor(self, comment).await
    }

    async fn reactions(
        &self,
        kind: CommentKind,
        _number: u32,
        comment_id: i64,
    ) -> Result<Vec<Reaction>> {
        let all = self.all(&[area(kind), "comments", &comment_id.to_string(), "reactions"]).await?;
        Ok(all.into_iter().filter_map(model::Reaction::read).collect())
    }

    async fn threads(&self, number: u32) -> Result<Vec<Thread>> {
        graphql::threads(self, &self.path, number).await
    }

    async fn post_comment(&self, number: u32, body: &str) -> Result<i64> {
        self.post(&["issues", &number.to_string(), "comments"], body).await
    }

    async fn post_reply(&self, number: u32, root_id: i64, body: &str) -> Result<i64> {
        self.post(
            &["pulls", &number.to_string(), "comments", &root_id.to_string(), "replies"],
            body,
        )
        .await
    }

    async fn edit_comment(&self, _number: u32, id: i64, body: &str) -> Result<()> {
        self.write(Method::PATCH, &["issues", "comments", &id.to_string()], json!({ "body": body }))
            .await
            .map(drop)
    }

    async fn post_review(
        &self,
        number: u32,
        Review { head, body, comments }: &Review<'_>,
    ) -> Result<()> {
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

    async fn alerts(&self, page: u32) -> Result<Listing<ScanAlert>> {
        Ok(self
            .page::<alerts::Alert>(self.url(&["code-scanning", "alerts"]), page)
            .await?
            .map(Into::into))
    }
}

impl graphql::Graphql for Repo<'_> {
    fn graphql_url(&self) -> Url {
        self.github.graphql_url()
    }
}

impl Repo<'_> {
    async fn post(&self, path: &[&str], body: &str) -> Result<i64> {
        let reply = self.write(Method::POST, path, json!({ "body": body })).await?;
        Ok(Comment::from(reply.json::<model::Comment>()?).id)
    }
}

fn area(kind: CommentKind) -> &'static str {
    if kind == CommentKind::Conversation { "issues" } else { "pulls" }
}

fn inline(InlineComment { path, line, body, suggestion, .. }: &InlineComment) -> Value {
    let mut comment = json!({ "path": path, "body": body, "line": line, "side": "RIGHT" });
    if let Some(Suggestion { end_line, body }) = suggestion {
        (comment["body"], comment["line"]) = (json!(body), json!(end_line));
        if end_line > line {
            (comment["start_line"], comment["start_side"]) = (json!(line), json!("RIGHT"));
        }
    }
    comment
}
