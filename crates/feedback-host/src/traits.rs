//! What an adapter implements.

use async_trait::async_trait;
use feedback_core::finding::{Changes, FileChange, Gate};
use feedback_core::host::{
    Comment, CommentKind, Editor, PullRequest, Reaction, Repository, ScanAlert, Thread, User,
};
use feedback_core::memory::files::{ObjectId, Tree, Unavailable};
use feedback_core::report::InlineComment;
use feedback_core::{RepoName, Sha};
use serde::{Deserialize, Serialize};

use crate::{Check, Delivery, Error, Incoming, Missing, Result};

/// How we prove who we are. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Credential {
    Token(String),
    App { id: u64, private_key: String },
}

/// One server, such as github.com or a company's Gitea.
#[async_trait]
pub trait Host: Send + Sync {
    /// `None` unless it is signed with `secret`.
    fn read_delivery(&self, delivery: &Delivery<'_>, secret: &str) -> Option<Incoming>;

    /// Refuses what can never work here, without asking the host.
    fn accept(&self, credential: Option<&Credential>) -> Result<()>;

    fn repo<'a>(&'a self, credential: &'a Credential, path: RepoName) -> Box<dyn RepoApi + 'a>;

    /// Whom the credential stands for, and what the host says outright that it lacks.
    async fn identity(&self, credential: &Credential) -> Result<Check>;

    /// The first page of the repositories that the credential was given.
    async fn repositories(&self, credential: &Credential) -> Result<Vec<RepoName>>;

    /// What an admin must grant, in the host's own words.
    fn grant_for(&self, ability: Ability) -> &'static str;

    /// The address at which a person reads it.
    fn page_url(&self, repo: &RepoName, page: WebPage<'_>) -> String;

    fn apps(&self) -> Option<&dyn Apps> {
        None
    }
}

#[derive(Debug, Clone, Copy)]
pub enum WebPage<'a> {
    PullRequest(u32),
    /// What stands before the path of a file at this commit.
    Files(&'a Sha),
}

/// What a credential must be able to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ability {
    CheckAccess,
    ReadFiles,
    Comment,
    SetStatus,
}

impl Ability {
    pub fn missing(self, host: &dyn Host) -> Missing {
        let until_then = match self {
            Self::CheckAccess => "nobody's write access can be checked, so commands wait",
            Self::ReadFiles => "changes between heads and file contexts cannot be read",
            Self::Comment => "no report, inline comment or answer is posted",
            Self::SetStatus => "the gate is not set as a commit status",
        };
        Missing { add: host.grant_for(self).to_owned(), until_then }
    }
}

/// One repository, through one credential. Pages count from 1.
#[async_trait]
pub trait RepoApi: Send + Sync {
    /// Under its present name.
    async fn repository(&self) -> Result<Repository>;
    async fn own_login(&self) -> Result<String>;

    /// Any doubt is an error, and never `false`.
    async fn has_write(&self, login: &str) -> Result<bool>;

    /// Whether a writer also manages the repository.
    async fn is_maintainer(&self, login: &str) -> Result<bool>;

    /// Fails with `Denied` if there are people of whom `has_write` could not tell.
    async fn may_check_access(&self) -> Result<()>;

    /// Fails while so little quota is left that it should be kept for publishing.
    fn spare_quota(&self) -> Result<()> {
        Ok(())
    }

    async fn pull_request(&self, number: u32) -> Result<PullRequest>;
    /// Open and closed.
    async fn pull_requests(&self, order: Order, page: u32) -> Result<Listing<PullRequest>>;
    async fn pull_request_files(&self, number: u32) -> Result<Vec<FileChange>>;

    /// `None` if the host no longer has one of them.
    async fn compare(&self, from: &Sha, to: &Sha) -> Result<Option<Comparison>>;
    async fn tree(&self, commit: &ObjectId) -> Result<Result<Tree, Unavailable>>;
    async fn blob(&self, object: &ObjectId) -> Result<Vec<u8>>;

    async fn comments(&self, kind: CommentKind, number: u32, page: u32)
    -> Result<Listing<Comment>>;
    async fn editor(&self, kind: CommentKind, comment: &Comment) -> Result<Editor>;
    async fn reactions(
        &self,
        kind: CommentKind,
        number: u32,
        comment_id: i64,
    ) -> Result<Vec<Reaction>>;
    async fn threads(&self, number: u32) -> Result<Vec<Thread>>;

    /// In the conversation. Gives its id.
    async fn post_comment(&self, number: u32, body: &str) -> Result<i64>;
    async fn edit_comment(&self, number: u32, id: i64, body: &str) -> Result<()>;
    /// Inline comments, with one notification for all where the host allows that.
    async fn post_review(&self, number: u32, review: &Review<'_>) -> Result<()>;
    async fn set_status(&self, commit: &Sha, status: &Status<'_>) -> Result<()>;

    /// In the thread of `root_id`, where the host allows that.
    async fn post_reply(&self, number: u32, _root_id: i64, body: &str) -> Result<i64> {
        self.post_comment(number, body).await
    }

    /// The default branch's, in every state.
    async fn alerts(&self, _page: u32) -> Result<Listing<ScanAlert>> {
        Err(Error::Invalid("this host has no code scanning".to_owned()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Newest,
    LastUpdated,
}

/// One page of a list.
#[derive(Debug, Clone)]
pub struct Listing<T> {
    pub items: Vec<T>,
    pub has_more: bool,
}

impl<T> Listing<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Listing<U> {
        Listing { items: self.items.into_iter().map(convert).collect(), has_more: self.has_more }
    }
}

/// The changes since the merge base of two commits.
pub struct Comparison {
    pub merge_base: Sha,
    pub changes: Changes,
}

pub struct Review<'a> {
    pub head: &'a Sha,
    pub body: &'a str,
    /// Each is on an added line, and so are all the lines of its suggestion.
    pub comments: &'a [InlineComment],
}

pub struct Status<'a> {
    pub pr_number: u32,
    pub context: &'a str,
    pub gate: Gate,
    pub description: &'a str,
}

/// Registering an App from a manifest, which a browser carries to the host.
#[async_trait]
pub trait Apps: Send + Sync {
    /// The address to post to, and the manifest.
    fn form(&self, app: &NewApp<'_>) -> Result<(String, serde_json::Value)>;
    /// Trades the code that the browser brings back.
    async fn register(&self, code: &str) -> Result<RegisteredApp>;

    /// Where a browser goes to sign in through the App.
    fn sign_in_url(&self, request: &SignIn<'_>, state: &str, challenge: &str) -> String;
    /// Trades the code that the browser brings back for who signed in.
    async fn signed_in(&self, request: &SignIn<'_>, code: &str, verifier: &str) -> Result<User>;
}

pub struct SignIn<'a> {
    pub client_id: &'a str,
    pub client_secret: &'a str,
    pub redirect_uri: &'a str,
}

pub struct NewApp<'a> {
    pub name: &'a str,
    pub owner: Option<&'a str>,
    pub state: &'a str,
    pub homepage: &'a str,
    pub webhook_url: &'a str,
    pub redirect_url: &'a str,
    pub sign_in_url: &'a str,
}

pub struct RegisteredApp {
    pub handle: String,
    pub credential: Credential,
    pub webhook_secret: Option<String>,
    /// The id and secret with which people can sign in. The host gives them only this once.
    pub oauth_client: Option<(String, String)>,
    pub install_url: String,
}
