//! The HTTP that adapters share: addresses, redirects, conditional reads, pages and rate limits.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use feedback_core::RepoName;
use feedback_core::text::one_line;
use quick_cache::sync::Cache;
use reqwest::header::{self, HeaderMap};
pub use reqwest::{Method, Url};
use reqwest::{Response, StatusCode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::{Error, Listing, Result};

const CACHED_REPLY_BYTES: u64 = 64 << 20;
const MAX_REPLY_BYTES: usize = 64 << 20;
const MAX_REDIRECTS: usize = 3;
pub const MAX_PAGES: u32 = 200;

/// A client of one API. It sends a credential to no other origin.
pub struct Client {
    base: Url,
    // Made on first use, because reading the system's certificates is slow.
    http: OnceLock<reqwest::Result<reqwest::Client>>,
    replies: Cache<Url, Arc<Page>, ByLength>,
}

pub struct Reply {
    page: Arc<Page>,
    pub quota: Option<Quota>,
}

struct Page {
    etag: Option<header::HeaderValue>,
    has_more: bool,
    body: Vec<u8>,
}

/// How many calls are left.
#[derive(Debug, Clone, Copy)]
pub struct Quota {
    pub remaining: u64,
    pub limit: u64,
    pub resets_at: SystemTime,
}

#[derive(Clone)]
struct ByLength;

impl quick_cache::Weighter<Url, Arc<Page>> for ByLength {
    fn weight(&self, _: &Url, page: &Arc<Page>) -> u64 {
        page.body.len() as u64 + 256
    }
}

impl Reply {
    pub fn bytes(&self) -> &[u8] {
        &self.page.body
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(self.bytes()).map_err(|error| {
            Error::Unavailable(format!("its reply cannot be read at column {}", error.column()))
        })
    }
}

impl Client {
    pub fn new(base: &str) -> Result<Self> {
        let base = Url::parse(base).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        Ok(Self {
            base: base.ok_or_else(|| {
                Error::Invalid("a host's address must be an http or https URL".to_owned())
            })?,
            http: OnceLock::new(),
            replies: Cache::with_weighter(4096, CACHED_REPLY_BYTES, ByLength),
        })
    }

    /// Each segment is escaped, so that no name or hash can reach another route.
    pub fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.base.clone();
        let harmless = |part: &'a str| if part.trim_matches('.').is_empty() { "-" } else { part };
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments.into_iter().map(harmless));
        }
        url
    }

    /// The page at `path` within a repository, on the site whose API this is.
    pub fn page_url(&self, repo: &RepoName, path: &str) -> String {
        let (origin, root) = (self.base.origin().ascii_serialization(), self.base.path());
        let url = self.url(repo.split('/').chain(path.split('/')));
        let within = &url.path()[root.trim_end_matches('/').len()..];
        match root.rsplit_once("/api") {
            Some((site, _)) => format!("{origin}{site}{within}"),
            None => format!("{}{within}", origin.replacen("://api.", "://", 1)),
        }
    }

    pub async fn send(
        &self,
        bearer: Option<&str>,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let is_read = method == Method::GET;
        let known = self.replies.get(&url).filter(|_| is_read);
        let mut request = self.http()?.request(method, url.clone());
        if let Some(bearer) = bearer {
            request = request.bearer_auth(bearer);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        if let Some(etag) = known.as_ref().and_then(|known| known.etag.as_ref()) {
            request = request.header(header::IF_NONE_MATCH, etag);
        }
        let response = self.follow(request.build()?).await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let (body, quota) = (read(response).await?, Quota::of(&headers));
        if let Some(page) = known.filter(|_| status == StatusCode::NOT_MODIFIED) {
            return Ok(Reply { page, quota });
        } else if !status.is_success() {
            return Err(refusal(status, &headers, &body));
        }
        let links = headers.get(header::LINK).and_then(|links| links.to_str().ok());
        let has_more = links.is_some_and(|links| links.contains("rel=\"next\""));
        let page = Arc::new(Page { etag: headers.get(header::ETAG).cloned(), has_more, body });
        // A full last page is the same when another has appeared after it, and only its links tell.
        let may_gain_a_page = || {
            !has_more
                && serde_json::from_slice::<Vec<IgnoredAny>>(&page.body)
                    .is_ok_and(|items| items.len() >= 100)
        };
        if is_read && page.etag.is_some() && !may_gain_a_page() {
            self.replies.insert(url, page.clone());
        }
        Ok(Reply { page, quota })
    }

    /// A renamed repository redirects writes too, and a client library would turn those into reads.
    async fn follow(&self, mut request: reqwest::Request) -> Result<Response> {
        for _ in 0..MAX_REDIRECTS {
            let Some(attempt) = request.try_clone() else { break };
            let response = self.http()?.execute(attempt).await?;
            let location = response
                .headers()
                .get(header::LOCATION)
                .filter(|_| response.status().is_redirection());
            let next =
                location.and_then(|location| request.url().join(location.to_str().ok()?).ok());
            match next.filter(|next| next.origin() == self.base.origin()) {
                Some(next) => *request.url_mut() = next,
                None => return Ok(response),
            }
        }
        Err(Error::Unavailable("it redirects too often".to_owned()))
    }

    fn http(&self) -> Result<&reqwest::Client> {
        let build = || {
            let builder = reqwest::Client::builder().user_agent("review-feedback-loop");
            builder
                .redirect(reqwest::redirect::Policy::none())
                .timeout(Duration::from_secs(15))
                .build()
        };
        self.http.get_or_init(build).as_ref().map_err(|error| Error::Unavailable(error.to_string()))
    }
}

async fn read(mut response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(Error::Rejected(format!(
                "its reply is over {} MiB",
                MAX_REPLY_BYTES >> 20
            )));
        }
    }
    Ok(body)
}

fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

impl Quota {
    fn of(headers: &HeaderMap) -> Option<Self> {
        let reset = Duration::from_secs(number(headers, "x-ratelimit-reset")?);
        Some(Self {
            remaining: number(headers, "x-ratelimit-remaining")?,
            limit: number(headers, "x-ratelimit-limit")?,
            resets_at: SystemTime::UNIX_EPOCH.checked_add(reset)?,
        })
    }

    /// `None` once it has been reset.
    pub fn wait(&self) -> Option<Duration> {
        self.resets_at.duration_since(SystemTime::now()).ok()
    }
}

fn refusal(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Error {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let causes = reply["errors"].as_array().into_iter().flatten().chain([&reply]);
    let words =
        Vec::from_iter(causes.rev().filter_map(|one| one.as_str().or(one["message"].as_str())));
    let message = one_line(&format!("{} {}", status.as_u16(), words.join(": ")), 200);
    let spent =
        Quota::of(headers).filter(|quota| quota.remaining == 0).and_then(|quota| quota.wait());
    let wait = number(headers, "retry-after").or(spent.map(|wait| wait.as_secs()));
    let limited = Error::RateLimited(Duration::from_secs(wait.unwrap_or(60).clamp(1, 3600)));
    match status.as_u16() {
        429 => limited,
        403 if wait.is_some() || message.contains("rate limit") => limited,
        422 if message.contains("too quickly") => limited,
        401 | 403 => Error::Denied(message),
        404 => Error::NotFound(message),
        400..500 => Error::Rejected(message),
        _ => Error::Unavailable(message),
    }
}

/// Typed calls under one address, for an adapter that says how to make a call.
#[async_trait]
pub trait Rest: Sync {
    /// The query parameter that sets a page's size, and the largest size.
    const PAGE_SIZE: (&str, &str);

    fn url(&self, path: &[&str]) -> Url;

    async fn call(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Reply>;

    fn url_with(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.url(path);
        url.query_pairs_mut().extend_pairs(query);
        url
    }

    async fn fetch(&self, url: Url) -> Result<Reply> {
        self.call(Method::GET, url, None).await
    }

    async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.fetch(self.url(path)).await?.json()
    }

    async fn write(&self, method: Method, path: &[&str], body: Value) -> Result<Reply> {
        self.call(method, self.url(path), Some(&body)).await
    }

    /// Of the largest size, unless `url` gives one.
    async fn page<T: DeserializeOwned>(&self, mut url: Url, page: u32) -> Result<Listing<T>> {
        let size =
            Some(Self::PAGE_SIZE).filter(|size| url.query_pairs().all(|(name, _)| name != size.0));
        url.query_pairs_mut().extend_pairs(size).append_pair("page", &page.to_string());
        let reply = self.fetch(url).await?;
        Ok(Listing {
            items: reply.json::<Option<_>>()?.unwrap_or_default(),
            has_more: reply.page.has_more,
        })
    }

    async fn all<T: DeserializeOwned + Send>(&self, path: &[&str]) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let listing = self.page(self.url(path), page).await?;
            items.extend(listing.items);
            if !listing.has_more {
                break;
            }
        }
        Ok(items)
    }
}
