//! The boundary between the product and a code host.
//!
//! An adapter implements [`Host`] and [`RepoApi`], and only translates. What is done in the same way
//! on every host, such as publishing, is written here once, over those two traits.

mod check;
mod compare;
mod delivery;
mod error;
pub mod http;
mod publish;
mod traits;

pub use check::{Check, Missing, check};
pub use delivery::{Delivery, Incoming};
pub use error::{Error, Result, found};
pub use publish::Published;
pub use traits::*;

/// Null is empty. A sender cannot be asked to correct a NUL, so it is replaced.
pub fn lenient_text<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let text = <Option<String> as serde::Deserialize>::deserialize(input)?.unwrap_or_default();
    Ok(if text.contains('\0') { text.replace('\0', "\u{FFFD}") } else { text })
}
