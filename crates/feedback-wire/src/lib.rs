//! What goes over the wire: the requests, replies and error codes that server and clients share.

mod admin;
mod calibration;
mod feedback;
mod findings;
mod hosts;
mod list;
mod memory;
mod notifications;
mod outcomes;
mod people;
mod precedents;
mod problem;
mod rules;
mod runs;
mod spot_checks;
mod summaries;
mod watch;

pub use admin::*;
pub use calibration::*;
pub use feedback::*;
pub use findings::*;
pub use hosts::*;
pub use list::*;
pub use memory::*;
pub use notifications::*;
pub use outcomes::*;
pub use people::*;
pub use precedents::*;
pub use problem::*;
pub use rules::*;
pub use runs::*;
pub use spot_checks::*;
pub use summaries::*;
pub use watch::*;

/// A header that names a role. The request gets no more than that, whatever its token has.
pub const ACT_AS: &str = "Feedback-Act-As";
