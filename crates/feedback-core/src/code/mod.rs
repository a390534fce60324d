//! Source code without its layout, so that a formatter or a comment changes nothing.

mod credentials;
mod file;
mod tokens;

pub use file::{CodeHash, SourceFile};
pub(crate) use tokens::{Line, Syntax, Token};
