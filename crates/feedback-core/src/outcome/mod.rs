//! What became of a finding, judged by what people did.
//!
//! This is the second ledger. A verdict can inform an outcome, but nothing here can make a
//! [`Feedback`](crate::Feedback), so no outcome reaches rule health or calibration.

mod fold;
pub mod priors;
mod rate;
mod signal;
mod topic;

pub use fold::{Basis, Judgement, Outcome, judge};
pub use rate::{Addressed, Grouping, iso_week};
pub use signal::{Observed, Signal, SignalAuthor};
pub use topic::Topic;
