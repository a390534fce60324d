//! The core's promises, as properties and as examples.

mod commands;
mod evolution;
mod logs;
mod promises;
mod scanner;
mod snapshots;
