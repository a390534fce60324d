//! Files from other programs, translated to the core's types. Nothing here decides anything.

mod census;
pub mod export;
mod gitlab;
pub mod guidance;
pub mod history;
pub mod json;
mod marked;
mod paths;
mod rdjson;
pub mod reply;
mod sarif;
mod scan;
pub mod scanner_config;
mod submission;

pub use gitlab::code_quality_entry;
pub use sarif::write::{SarifFinding, write_sarif};
pub use scan::Scan;
pub use submission::{Findings, ScanContext};
