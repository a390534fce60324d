//! Gitea and Forgejo, translated: signed deliveries in, API calls out.

mod access;
mod api;
mod compare;
mod model;
mod reviews;
mod webhook;

use async_trait::async_trait;
use feedback_core::RepoName;
use feedback_host::http::{Client, Method};
use feedback_host::{
    Ability, Check, Credential, Delivery, Error, Host, Incoming, RepoApi, Result, WebPage,
};
use serde::de::DeserializeOwned;

/// One Gitea or Forgejo server.
pub struct Gitea(Client);

impl Gitea {
    /// `url` is the site's, or its API's.
    pub fn new(url: &str) -> Result<Self> {
        let site = url.trim_end_matches('/').trim_end_matches("/api/v1");
        Client::new(&format!("{site}/api/v1")).map(Self)
    }

    async fn get<T: DeserializeOwned>(&self, credential: &Credential, path: &[&str]) -> Result<T> {
        self.0
            .send(Some(token(credential)?), Method::GET, self.0.url(path.iter().copied()), None)
            .await?
            .json()
    }
}

fn token(credential: &Credential) -> Result<&str> {
    match credential {
        Credential::Token(token) => Ok(token),
        Credential::App { .. } => {
            Err(Error::Invalid("this host has no Apps; give a token".to_owned()))
        }
    }
}

#[async_trait]
impl Host for Gitea {
    fn read_delivery(&self, delivery: &Delivery<'_>, secret: &str) -> Option<Incoming> {
        let header = |name: &str| {
            let values =
                ["forgejo", "gitea"].map(|host| (delivery.header)(&format!("x-{host}-{name}")));
            values.into_iter().find(|value| !value.is_empty()).unwrap_or_default()
        };
        delivery.is_signed(secret, header("signature")).then(|| Incoming {
            guid: header("delivery").to_owned(),
            name: header("event").to_owned(),
            event: webhook::event(header("event"), delivery),
        })
    }

    fn accept(&self, credential: Option<&Credential>) -> Result<()> {
        let why = "this host needs a token, because its deliveries do not say who may write";
        token(credential.ok_or_else(|| Error::Invalid(why.to_owned()))?).map(drop)
    }

    fn repo<'a>(&'a self, credential: &'a Credential, path: RepoName) -> Box<dyn RepoApi + 'a> {
        Box::new(api::Repo { gitea: self, credential, path })
    }

    async fn identity(&self, credential: &Credential) -> Result<Check> {
        Ok(Check {
            login: self.get::<model::User>(credential, &["user"]).await?.login,
            missing: Vec::new(),
        })
    }

    async fn repositories(&self, credential: &Credential) -> Result<Vec<RepoName>> {
        let listed: Vec<model::Repository> = self.get(credential, &["user", "repos"]).await?;
        Ok(listed.into_iter().map(|repo| repo.full_name).collect())
    }

    fn page_url(&self, repo: &RepoName, page: WebPage<'_>) -> String {
        let path = match page {
            WebPage::PullRequest(number) => format!("pulls/{number}"),
            WebPage::Files(commit) => format!("src/commit/{commit}"),
        };
        self.0.page_url(repo, &path)
    }

    fn grant_for(&self, ability: Ability) -> &'static str {
        match ability {
            Ability::CheckAccess => {
                "the scope read:organization, on an owner of the repository's organisation"
            }
            Ability::ReadFiles => "the scope read:repository",
            Ability::Comment => "the scope write:issue",
            Ability::SetStatus => "the scope write:repository, on an account that may push",
        }
    }
}
