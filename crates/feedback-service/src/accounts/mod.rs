//! Tokens and dashboard sessions.

mod sessions;
mod tokens;

pub(crate) use tokens::{DEFAULT_ORG, LookUps, check_org_name};
