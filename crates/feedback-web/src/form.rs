//! Reading forms and query strings, and refusing a form that another site sent.

use std::fmt::Display;
use std::str::FromStr;

use actix_web::HttpRequest;
use actix_web::web::Bytes;
use chrono::{Days, NaiveDate, NaiveTime};
use feedback_core::{Digest, Globs, RepoName, Time};
use feedback_http::{MIB, read_body};
use feedback_service::Error;
use feedback_wire::{ErrorCode, Page};
use futures_util::Stream;
use serde_json::Value;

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

    /// A name that some repository could have.
    pub fn one_repo(&self, name: &str) -> Result<Option<RepoName>, Error> {
        self.lines(name).next().map(|line| repo_in(name, line)).transpose()
    }

    /// One to a line. `None` if there are none.
    pub fn repos(&self, name: &str) -> Result<Option<Vec<RepoName>>, Error> {
        let repos =
            self.lines(name).map(|line| repo_in(name, line)).collect::<Result<Vec<_>, _>>()?;
        Ok(Some(repos).filter(|repos| !repos.is_empty()))
    }

    pub fn globs(&self, name: &str) -> Result<Globs, Error> {
        // Between braces a comma offers choices. Anywhere else it would be taken for part of a path.
        let is_list = |line: &&str| {
            line.contains("://")
                || line
                    .split('}')
                    .any(|part| part.split('{').next().is_some_and(|plain| plain.contains(',')))
        };
        if let Some(line) = self.lines(name).find(is_list) {
            return Err(Error::invalid(
                name,
                format!("“{line}” would match nothing; give one pattern to a line"),
            ));
        }
        Globs::new(self.lines(name)).map_err(|cause| Error::invalid(name, cause))
    }

    /// The start of the day, in UTC, that a date field names.
    pub fn day(&self, name: &str) -> Result<Option<Time>, Error> {
        let day = self
            .optional::<NaiveDate>(name)
            .map_err(|_| Error::invalid(name, "must be a date such as 2027-01-31"))?;
        Ok(day.map(|day| day.and_time(NaiveTime::MIN).and_utc()))
    }

    pub fn end_of_day(&self, name: &str) -> Result<Option<Time>, Error> {
        Ok(self.day(name)?.and_then(|day| day.checked_add_days(Days::new(1))))
    }

    /// The end of a day that has not yet ended.
    pub fn expiry(&self, name: &str) -> Result<Option<Time>, Error> {
        match self.end_of_day(name)? {
            Some(end) if end <= now() => Err(Error::invalid(name, "is in the past")),
            end => Ok(end),
        }
    }

    /// Refuses a form that was made from anything but `stored`. See [`version`](crate::inputs::version).
    pub fn must_be_of(&self, stored: &Value) -> Result<(), Error> {
        if self.text("version") == version_of(stored) {
            return Ok(());
        }
        Err(Error::new(
            ErrorCode::StaleRevision,
            "someone has changed this since you opened the page",
        ))
    }

    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    pub fn page(&self) -> Page {
        Page { limit: Some(ROWS_PER_PAGE), cursor: Some(self.text("cursor").to_owned()) }
    }

    /// The query string with `name` set, from the first page unless that is what is set.
    pub fn with(&self, name: &str, value: &str) -> String {
        self.clone().and(name, value).query()
    }

    pub fn and(mut self, name: &str, value: impl Display) -> Self {
        self.0.retain(|(key, _)| key != name && key != "cursor");
        self.0.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn query(&self) -> String {
        let given = self.0.iter().filter(|(_, value)| !value.is_empty());
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
    }
}

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}

pub fn version_of(stored: &Value) -> String {
    Digest::of("version 1", [stored.to_string()]).to_string()
}

pub fn repo_in(field: &str, text: &str) -> Result<RepoName, Error> {
    if text.contains([',', '*', '?', ':', ' ']) {
        return Err(Error::invalid(
            field,
            format!("“{text}” is not one repository's name, such as acme/api"),
        ));
    }
    text.parse().map_err(|cause| Error::invalid(field, cause))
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
        "the form is from another site or an earlier session; check who is signed in, and send it again",
    )
}
