//! Who someone is, and what that lets them do.

mod ci;
mod person;

use std::fmt;

pub use ci::{CiClaims, CiKind, Mandate};
pub use person::{Access, HostPermission, Person, SignInSettings};
use serde::{Deserialize, Serialize};

/// All that is stored of a token. A fast hash is enough: the secret is 192 random bits, not a password.
pub fn token_hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

/// What a terminal and a browser both show, so that a person can see that they mean the same token.
pub fn login_code(token_hash: &str) -> String {
    token_hash.chars().take(6).collect::<String>().to_uppercase()
}

/// One way of being known, such as a sign-in or an account on a code host. A name proves nothing,
/// so each is made from an id that its issuer never gives to anyone else.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Account(String);

impl Account {
    pub fn person(id: impl fmt::Display) -> Self {
        Self(format!("person:{id}"))
    }

    /// A token that is nobody's own.
    pub fn token(id: impl fmt::Display) -> Self {
        Self(format!("token:{id}"))
    }

    pub fn on_host(host: &str, id: impl fmt::Display) -> Self {
        Self(format!("host:{host}:{id}"))
    }

    pub fn at_issuer(issuer: &str, subject: &str) -> Self {
        Self(format!("oidc:{issuer} {subject}"))
    }

    /// For records that hold nothing but a name. Only an admin can say whose they are.
    pub fn named(actor: &str) -> Self {
        Self(format!("actor:{actor}"))
    }

    pub fn is_person(&self) -> bool {
        self.0.starts_with("person:")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Account {
    fn from(stored: String) -> Self {
        Self(stored)
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
