//! Who may call: people, their sign-ins, tokens, sessions and CI jobs.

mod admins;
mod admission;
mod authenticate;
mod ci;
mod directory;
mod own;
mod people;
mod permissions;
mod sessions;
mod sign_in;
mod tokens;

pub(crate) use admins::Admins;
pub(crate) use authenticate::LookUps;
pub(crate) use directory::{Owners, People};
pub(crate) use sign_in::callback_url;
pub use sign_in::{Returned, SignInRequest, Started};
pub(crate) use tokens::{DEFAULT_ORG, check_org_name};
