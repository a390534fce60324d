use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call to GitHub failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("GitHub is limiting our rate for {} s", .0.as_secs())]
    RateLimited(Duration),
    #[error("GitHub has no such thing, or the credential cannot see it")]
    NotFound,
    #[error("GitHub refused the credential: {0}")]
    Denied(String),
    #[error("GitHub rejected the request: {0}")]
    Rejected(String),
    #[error("GitHub is unavailable: {0}")]
    Unavailable(String),
}

impl Error {
    pub(crate) fn of_reply(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let reply: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
        let message = format!(
            "{} {}",
            status.as_u16(),
            feedback_core::text::one_line(reply["message"].as_str().unwrap_or(""), 200)
        );
        let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let wait = number("retry-after").or(reset.map(|at| at.saturating_sub(now)));
        let is_limited = wait.is_some() || message.contains("rate limit");
        match status.as_u16() {
            code if code == 429 || (code == 403 && is_limited) => {
                Self::RateLimited(Duration::from_secs(wait.unwrap_or(60).clamp(1, 3600)))
            }
            401 | 403 => Self::Denied(message),
            404 | 410 => Self::NotFound,
            400..500 => Self::Rejected(message),
            _ => Self::Unavailable(message),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        Self::Unavailable(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

/// Makes "not found" a `None`.
pub(crate) fn found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error::NotFound) => Ok(None),
        outcome => outcome.map(Some),
    }
}
