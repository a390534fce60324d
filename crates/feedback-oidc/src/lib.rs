//! OpenID Connect: checking an issuer's tokens, and signing a browser in with the code flow.

mod issuer;
mod provider;

pub use issuer::Issuer;
pub use provider::{Attempt, Identity, Provider};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The operator's setting is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error("the identity provider did not answer as it should: {0}")]
    Unavailable(String),
    #[error("the identity token is refused: {0}")]
    Refused(String),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        Self::Unavailable(error.without_url().to_string())
    }
}
