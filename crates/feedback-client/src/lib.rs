//! A typed client for the API.
//!
//! ```no_run
//! # async fn example() -> feedback_client::Result<()> {
//! let client = feedback_client::Client::new("http://127.0.0.1:8080", "rfl_…")?;
//! for rule in client.rule_health(&Default::default()).await?.items {
//!     println!("{}: {:?}", rule.rule_id, rule.precision);
//! }
//! # Ok(()) }
//! ```

mod routes;

use std::time::Duration;

use feedback_core::Role;
use feedback_wire::{List, Page, Problem};
use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;

const RETRIES: u32 = 2;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It did not answer, or answered that it cannot work just now.
    #[error("the server is unavailable: {0}")]
    Unavailable(String),
    #[error("the server refused: {0}")]
    Refused(Box<Problem>),
    #[error("{0}")]
    Unusable(String),
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    token: String,
    role: Role,
}

impl Client {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let builder = reqwest::Client::builder().connect_timeout(Duration::from_secs(5));
        let builder = match url.split_once("://") {
            // Reading the system's certificates would take longer than most calls do.
            Some(("http", _)) => builder.tls_certs_only([]),
            Some(("https", _)) => builder,
            _ => return Err(Error::Unusable(format!("{url:?} is not an http or https URL"))),
        };
        let http = builder.build().map_err(|error| Error::Unusable(error.to_string()))?;
        Ok(Self {
            http,
            url: url.trim_end_matches('/').to_owned(),
            token: token.trim().to_owned(),
            role: Role::Admin,
        })
    }

    /// The server gives this client no more than `role`, whatever its token has.
    pub fn at_most(self, role: Role) -> Self {
        Self { role, ..self }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token)
            .header(feedback_wire::ACT_AS, self.role.as_str())
            .timeout(Duration::from_secs(20))
    }

    async fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T> {
        repeatable(self.request(Method::GET, path).query(query)).await
    }

    /// Every item of a list, through all its pages.
    async fn all<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &impl Serialize,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut page = Page::first(Page::MAX_LIMIT);
        loop {
            let list: List<T> =
                repeatable(self.request(Method::GET, path).query(filter).query(&page)).await?;
            items.extend(list.items);
            page.cursor = list.next_cursor;
            if page.cursor.is_none() {
                return Ok(items);
            }
        }
    }
}

/// For a request that is safe to send twice: a restarting server is waited for.
async fn repeatable<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    for attempt in 0..RETRIES {
        let (Some(copy), started) = (request.try_clone(), std::time::Instant::now()) else { break };
        match once(copy).await {
            // After a time-out, more waiting would only hold the review up.
            Err(Error::Unavailable(_)) if started.elapsed() < Duration::from_secs(4) => {
                tokio::time::sleep(Duration::from_millis(500 << attempt)).await;
            }
            outcome => return outcome,
        }
    }
    once(request).await
}

async fn once<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    parse(&text(request).await?)
}

fn parse<T: DeserializeOwned>(body: &str) -> Result<T> {
    serde_json::from_str(if body.is_empty() { "null" } else { body })
        .map_err(|error| Error::Unusable(format!("the server's reply cannot be read: {error}")))
}

fn unavailable(error: reqwest::Error) -> Error {
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    Error::Unavailable(causes.last().map(ToString::to_string).unwrap_or_default())
}

async fn text(request: RequestBuilder) -> Result<String> {
    read(request.send().await.map_err(unavailable)?).await
}

async fn read(reply: reqwest::Response) -> Result<String> {
    let status = reply.status();
    let body = reply.text().await.map_err(unavailable)?;
    if status.is_success() {
        return Ok(body);
    }
    let problem = serde_json::from_str::<Problem>(&body).ok();
    Err(match problem {
        _ if status.is_server_error() || status == 429 => {
            Error::Unavailable(problem.map_or(status.to_string(), |problem| problem.detail))
        }
        Some(problem) => Error::Refused(Box::new(problem)),
        None => {
            Error::Unusable(format!("the address answered {status}, but not as this service does"))
        }
    })
}
