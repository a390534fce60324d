use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call to a host failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the host is limiting our rate for {} s", .0.as_secs())]
    RateLimited(Duration),
    #[error("the host has no such thing, or the credential cannot see it: {0}")]
    NotFound(String),
    #[error("the host refused the credential: {0}")]
    Denied(String),
    #[error("the host rejected the request: {0}")]
    Rejected(String),
    #[error("the host is unavailable: {0}")]
    Unavailable(String),
    /// Nothing was sent.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether the host understood and said no, so that trying again at once would not help.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Denied(_) | Self::Rejected(_) | Self::NotFound(_))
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
pub fn found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error::NotFound(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}
