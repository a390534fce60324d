//! Reading forms and query strings, and refusing a form that another site sent.

use std::fmt::Display;
use std::str::FromStr;

use actix_web::HttpRequest;
use actix_web::web::Bytes;
use feedback_core::{Globs, Time};
use feedback_http::{MIB, read_body};
use feedback_service::Error;
use feedback_wire::{ErrorCode, Page};
use futures_util::Stream;

const ROWS_PER_PAGE: u32 = 50;

/// Named values, in order.
#[derive(Debug, Clone, Default)]
pub struct Form(pub Vec<(String, String)>);

impl Form {
    pub fn parse(encoded: &[u8]) -> Self {
        // Browsers send every line break as CRLF.
        Self(
            form_urlencoded::parse(encoded)
                .map(|(name, value)| (name.into_owned(), value.replace("\r\n", "\n")))
                .collect(),
        )
    }

    pub fn of<const N: usize>(values: [(&str, String); N]) -> Self {
        Self(values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    pub async fn read<E: Display>(
        request: &HttpRequest,
        body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<Self, Error> {
        if !is_same_site(request) {
            return Err(refused());
        }
        Ok(Self::parse(&read_body(request, body, MIB).await.map_err(|error| error.0)?))
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// An empty field is `None`.
    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Error> {
        Some(self.text(name))
            .filter(|text| !text.trim().is_empty())
            .map(str::parse)
            .transpose()
            .map_err(|cause| Error::invalid(name, cause))
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, Error> {
        self.optional(name)?.ok_or_else(|| Error::invalid(name, "is needed"))
    }

    pub fn is_checked(&self, name: &str) -> bool {
        self.text(name) == "true"
    }

    /// The lines of a field that are not blank.
    pub fn lines(&self, name: &str) -> impl Iterator<Item = &str> {
        self.text(name).lines().map(str::trim).filter(|line| !line.is_empty())
    }

    /// One to a line. `None` if there are none.
    pub fn repos(&self, name: &str) -> Result<Option<Vec<feedback_core::RepoName>>, Error> {
        let repos: Result<Vec<_>, _> = self.lines(name).map(str::parse).collect();
        Ok(Some(repos.map_err(|cause| Error::invalid(name, cause))?)
            .filter(|repos| !repos.is_empty()))
    }

    pub fn globs(&self, name: &str) -> Result<Globs, Error> {
        Globs::new(self.lines(name)).map_err(|cause| Error::invalid(name, cause))
    }

    /// The start of the day, in UTC, that a date field names.
    pub fn day(&self, name: &str) -> Result<Option<Time>, Error> {
        self.optional::<String>(name)?
            .map(|day| {
                format!("{day}T00:00:00Z").parse().map_err(|cause| Error::invalid(name, cause))
            })
            .transpose()
    }

    pub fn end_of_day(&self, name: &str) -> Result<Option<Time>, Error> {
        Ok(self.day(name)?.map(|day| day + std::time::Duration::from_secs(86_400)))
    }

    pub fn page(&self) -> Page {
        Page { limit: Some(ROWS_PER_PAGE), cursor: Some(self.text("cursor").to_owned()) }
    }

    /// The query string with `name` set, from the first page unless that is what is set.
    pub fn with(&self, name: &str, value: &str) -> String {
        let kept = self
            .0
            .iter()
            .filter(|(key, value)| key != name && key != "cursor" && !value.is_empty());
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!(
            "?{}",
            query
                .extend_pairs(kept)
                .extend_pairs((!value.is_empty()).then_some((name, value)))
                .finish()
        )
    }
}

/// By what the browser says of the request's origin, which a page cannot forge.
pub fn is_same_site(request: &HttpRequest) -> bool {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => ["same-origin", "none"].contains(&site),
        (None, Some(origin)) => origin
            .split_once("://")
            .is_some_and(|(_, host)| host == request.connection_info().host()),
        (None, None) => true,
    }
}

pub fn refused() -> Error {
    Error::new(
        ErrorCode::Forbidden,
        "the form did not come from this dashboard, or from this session; reload the page and try again",
    )
}
