//! GitHub, translated: signed deliveries in, API calls out. It accepts unknown fields, actions and
//! values.

mod alerts;
mod api;
mod app;
mod client;
mod graphql;
mod model;
mod webhook;

pub use alerts::saved_alerts;
use async_trait::async_trait;
pub use client::Github;
use feedback_core::RepoName;
use feedback_host::http::Method;
use feedback_host::{
    Ability, Apps, Check, Credential, Delivery, Error, Host, Incoming, RepoApi, Result, WebPage,
};
use serde_json::Value;

pub const PUBLIC_API: &str = "https://api.github.com";

#[async_trait]
impl Host for Github {
    fn read_delivery(&self, delivery: &Delivery<'_>, secret: &str) -> Option<Incoming> {
        let signature = (delivery.header)("x-hub-signature-256").strip_prefix("sha256=")?;
        let name = (delivery.header)("x-github-event");
        delivery.is_signed(secret, signature).then(|| Incoming {
            guid: (delivery.header)("x-github-delivery").to_owned(),
            name: name.to_owned(),
            event: webhook::event(name, delivery),
        })
    }

    fn accept(&self, credential: Option<&Credential>) -> Result<()> {
        match credential {
            Some(Credential::App { id, private_key }) => app::jwt(*id, private_key).map(drop),
            _ => Ok(()),
        }
    }

    fn repo<'a>(&'a self, credential: &'a Credential, path: RepoName) -> Box<dyn RepoApi + 'a> {
        Box::new(api::Repo { github: self, credential, path })
    }

    async fn identity(&self, credential: &Credential) -> Result<Check> {
        let token = match credential {
            Credential::App { id, private_key } => {
                return app::identity(self, *id, private_key).await;
            }
            Credential::Token(token) => token,
        };
        let login = match self.get::<model::User>(token, &["user"]).await {
            // A workflow's or an App's token is no user's.
            Err(Error::Denied(why)) if why.starts_with("403") => {
                graphql::viewer(self, token).await?
            }
            user => user?.login,
        };
        Ok(Check { login, missing: Vec::new() })
    }

    async fn repositories(&self, credential: &Credential) -> Result<Vec<RepoName>> {
        let (token, path) = match credential {
            Credential::App { id, private_key } => {
                let Some(token) = app::any_installation_token(self, *id, private_key).await? else {
                    return Ok(Vec::new());
                };
                (token, ["installation", "repositories"])
            }
            Credential::Token(token) => (token.clone(), ["user", "repos"]),
        };
        let mut url = self.http.url(path);
        url.set_query(Some("per_page=100"));
        let reply: Value = self.http.send(Some(&token), Method::GET, url, None).await?.json()?;
        let listed = reply.get("repositories").unwrap_or(&reply).as_array().into_iter().flatten();
        Ok(listed.filter_map(|repo| repo["full_name"].as_str()?.parse().ok()).collect())
    }

    fn page_url(&self, repo: &RepoName, page: WebPage<'_>) -> String {
        let path = match page {
            WebPage::PullRequest(number) => format!("pull/{number}"),
            WebPage::Files(commit) => format!("blob/{commit}"),
        };
        self.http.page_url(repo, &path)
    }

    fn grant_for(&self, ability: Ability) -> &'static str {
        match ability {
            Ability::CheckAccess => "permission metadata: read, on an account that may push",
            Ability::ReadFiles => "permission contents: read",
            Ability::Comment => "permission pull_requests: write",
            Ability::SetStatus => "permission statuses: write",
        }
    }

    fn apps(&self) -> Option<&dyn Apps> {
        Some(self)
    }
}
