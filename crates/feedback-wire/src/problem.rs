//! Errors, as RFC 9457 problem details.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What went wrong. Codes are stable; the words in `detail` are not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    MalformedJson,
    InvalidField,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    AlreadyExists,
    StaleRevision,
    ProposalNotOpen,
    IdempotencyKeyReused,
    /// The change would leave the organisation with no admin.
    LastAdmin,
    TooLarge,
    RateLimited,
    /// A call to any code host failed.
    #[serde(rename = "github_failed")]
    HostFailed,
    WrongSecretKey,
    StorageFull,
    Unavailable,
    /// Also what a client makes of a code that is newer than it.
    #[serde(other)]
    Internal,
}

/// An error reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    pub code: ErrorCode,
    pub detail: String,
    /// The field at fault, as a path such as `findings[3].severity`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}
