//! The core's promises, as properties and as examples.

mod bot_labels;
mod commands;
mod logs;
mod outcomes;
mod promises;
mod run_promises;
mod runs;
mod scanner;
mod snapshots;
