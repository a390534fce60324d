use std::fmt::Display;

use feedback_formats::json::Unreadable;
use feedback_wire::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a use case did nothing.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub code: ErrorCode,
    pub detail: String,
    pub field: Option<String>,
    /// How long to wait before trying again, if that is known.
    pub retry_after: Option<std::time::Duration>,
    /// A code host did not answer, and may in a moment.
    pub(crate) is_outage: bool,
}

impl Error {
    pub fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), field: None, retry_after: None, is_outage: false }
    }

    pub fn invalid(field: &str, cause: impl Display) -> Self {
        Self {
            field: Some(field.to_owned()),
            ..Self::new(ErrorCode::InvalidField, format!("{field}: {cause}"))
        }
    }

    /// Also the answer for what belongs to another organisation, or to a repository out of reach.
    pub fn not_found(what: &str) -> Self {
        Self::new(ErrorCode::NotFound, format!("there is no such {what}"))
    }

    pub(crate) fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::Forbidden, detail)
    }

    pub(crate) fn unauthenticated(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unauthenticated, detail)
    }

    pub(crate) fn key_reused() -> Self {
        Self::new(
            ErrorCode::IdempotencyKeyReused,
            "this Idempotency-Key was used with a different request",
        )
    }
}

impl From<feedback_store::Error> for Error {
    fn from(error: feedback_store::Error) -> Self {
        let code = match error {
            feedback_store::Error::Unavailable(_) => ErrorCode::Unavailable,
            feedback_store::Error::Full => ErrorCode::StorageFull,
            _ => ErrorCode::Internal,
        };
        Self::new(code, error.to_string())
    }
}

impl From<feedback_host::Error> for Error {
    fn from(error: feedback_host::Error) -> Self {
        let retry_after =
            if let feedback_host::Error::RateLimited(wait) = error { Some(wait) } else { None };
        let is_outage = matches!(error, feedback_host::Error::Unavailable(_));
        Self { retry_after, is_outage, ..Self::new(ErrorCode::HostFailed, error.to_string()) }
    }
}

impl From<feedback_oidc::Error> for Error {
    fn from(error: feedback_oidc::Error) -> Self {
        let code = match error {
            feedback_oidc::Error::Invalid(_) => ErrorCode::Internal,
            feedback_oidc::Error::Unavailable(_) => ErrorCode::HostFailed,
            feedback_oidc::Error::Refused(_) => ErrorCode::Unauthenticated,
        };
        Self::new(code, error.to_string())
    }
}

impl From<Unreadable> for Error {
    fn from(error: Unreadable) -> Self {
        match error {
            Unreadable::Malformed(_) => Self::new(ErrorCode::MalformedJson, error.to_string()),
            Unreadable::TooMany(_) => Self::new(ErrorCode::TooLarge, error.to_string()),
            Unreadable::Field { field, cause } => Self::invalid(&field, cause),
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::new(ErrorCode::Internal, error.to_string())
    }
}

/// Reads an id from a path. One that is not even well formed is just not there.
pub(crate) fn parse_id<Id: std::str::FromStr>(text: &str, what: &str) -> Result<Id> {
    text.parse().map_err(|_| Error::not_found(what))
}
