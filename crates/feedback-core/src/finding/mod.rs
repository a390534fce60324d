//! Findings: how a reviewer reports one, how a run saw it, and where it stands.

mod evolution;
mod extras;
mod listed;
mod occurrence;
mod reported;
mod standing;
mod twin;

pub use evolution::{Coverage, Evolution};
pub use extras::{Certainty, Extras};
pub use listed::Listed;
pub use occurrence::Occurrence;
pub use reported::{Level, Reported};
pub use standing::{Decision, FailOn, FindingStatus, Gate, Lapse, MuteReason, Reviewed, Standing};

pub use crate::diff::{Changes, CodeState, FileChange};
pub use twin::Twin;
