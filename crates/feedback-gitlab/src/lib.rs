//! GitLab, translated: deliveries in, API calls out. A merge request is a pull request, and a note is a comment.

mod access;
mod api;
mod files;
mod model;
mod notes;
mod quick_actions;
mod status;
mod webhook;

use async_trait::async_trait;
use feedback_core::RepoName;
use feedback_host::http::{Client, Method, Url};
use feedback_host::{
    Ability, Check, Credential, Delivery, Error, Host, Incoming, RepoApi, Result, WebPage,
};
use quick_cache::sync::Cache;
use serde::de::DeserializeOwned;

/// gitlab.com, or one self-managed server.
pub struct Gitlab {
    client: Client,
    /// Which members are bots. That never changes, and GitLab limits how often it may be asked.
    bots: Cache<i64, bool>,
}

impl Gitlab {
    /// `url` is the site's, or its API's.
    pub fn new(url: &str) -> Result<Self> {
        let site = url.trim_end_matches('/').trim_end_matches("/api/v4");
        Ok(Self { client: Client::new(&format!("{site}/api"))?, bots: Cache::new(10_000) })
    }

    fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.client.url(["v4"].iter().chain(path).copied());
        url.query_pairs_mut().extend_pairs(query);
        url
    }

    async fn get<T: DeserializeOwned>(&self, credential: &Credential, url: Url) -> Result<T> {
        self.client.send(Some(token(credential)?), Method::GET, url, None).await?.json()
    }

    async fn own_user(&self, credential: &Credential) -> Result<model::User> {
        self.get(credential, self.url(&["user"], &[])).await
    }
}

fn token(credential: &Credential) -> Result<&str> {
    match credential {
        Credential::Token(token) => Ok(token),
        Credential::App { .. } => {
            Err(Error::Invalid("GitLab has no Apps; give a token".to_owned()))
        }
    }
}

#[async_trait]
impl Host for Gitlab {
    fn read_delivery(&self, delivery: &Delivery<'_>, secret: &str) -> Option<Incoming> {
        webhook::is_authentic(delivery, secret).then(|| Incoming {
            guid: (delivery.header)("idempotency-key").to_owned(),
            name: (delivery.header)("x-gitlab-event").to_owned(),
            event: webhook::event(delivery),
        })
    }

    fn accept(&self, credential: Option<&Credential>) -> Result<()> {
        let why = "GitLab needs a token, because its deliveries do not say who may write";
        token(credential.ok_or_else(|| Error::Invalid(why.to_owned()))?).map(drop)
    }

    fn repo<'a>(&'a self, credential: &'a Credential, path: RepoName) -> Box<dyn RepoApi + 'a> {
        Box::new(api::Project::new(self, credential, path))
    }

    async fn identity(&self, credential: &Credential) -> Result<Check> {
        Ok(Check { login: self.own_user(credential).await?.username, missing: Vec::new() })
    }

    async fn repositories(&self, credential: &Credential) -> Result<Vec<RepoName>> {
        let query = [("membership", "true"), ("simple", "true"), ("per_page", "100")];
        let listed: Vec<model::Project> =
            self.get(credential, self.url(&["projects"], &query)).await?;
        Ok(listed.into_iter().map(|project| project.path_with_namespace).collect())
    }

    fn page_url(&self, repo: &RepoName, page: WebPage<'_>) -> String {
        let path = match page {
            WebPage::PullRequest(number) => format!("-/merge_requests/{number}"),
            WebPage::Files(commit) => format!("-/blob/{commit}"),
        };
        self.client.page_url(repo, &path)
    }

    fn grant_for(&self, ability: Ability) -> &'static str {
        match ability {
            Ability::CheckAccess => "membership of the project",
            Ability::ReadFiles => "the role Reporter",
            Ability::Comment => "the scope api",
            Ability::SetStatus => {
                "the scope api, with the role Developer and, for a protected source branch, leave to merge into it"
            }
        }
    }
}
