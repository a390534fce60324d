//! The core's promises, as properties and as examples.

mod commands;
mod evolution;
mod logs;
mod outcomes;
mod promises;
mod scanner;
mod snapshots;
