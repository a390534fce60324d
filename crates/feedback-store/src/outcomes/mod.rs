//! Signals, the outcome that each finding's fold to, and counts that are kept in step with both.

pub(crate) mod counts;
mod periods;
mod read;
pub(crate) mod rows;
mod write;

pub use read::{OutcomeCursor, OutcomeQuery};
pub use rows::OutcomeRecord;
