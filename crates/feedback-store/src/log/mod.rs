//! The verdict log, and the tallies that are kept in step with it.

mod amend;
mod append;
mod class;
mod ledger;
mod read;
pub(crate) mod rows;
mod tallies;
mod verify;

pub use append::Import;
pub(crate) use ledger::keys_under;
pub use read::{LogCursor, LogQuery};
pub(crate) use tallies::TallyCache;
pub use tallies::TallyScope;
pub use verify::Difference;
pub(crate) use verify::compare;
