//! Pull-request comments: what one says, what it is about, and which version of it counts.

mod answer;
mod attribution;
mod bot;
mod command;
mod history;
pub mod marker;
mod repeat;

pub use answer::{Answer, Progress};
pub use attribution::{Attribution, Mistake, Reading, Scene};
pub use bot::BotLabels;
pub(crate) use command::without_commands;
pub use command::{Command, Target, Word};
pub use history::{CommentHistory, Version};
pub use repeat::recognise_repeat;

use crate::Writer;

/// What is known of a comment's writer. `has_write` is the permission endpoint's answer, where a
/// credential could ask; only without one does `association` count.
///
/// ```
/// use feedback_core::{Writer, comments::writer};
///
/// assert_eq!(writer(Some(false), "MEMBER"), Writer::Outsider);
/// assert_eq!(writer(Some(true), "CONTRIBUTOR"), Writer::WritePermission);
/// assert_eq!(writer(None, "MEMBER"), Writer::Association);
/// ```
pub fn writer(has_write: Option<bool>, association: &str) -> Writer {
    match (has_write, association) {
        (Some(true), _) => Writer::WritePermission,
        (None, "OWNER" | "MEMBER" | "COLLABORATOR") => Writer::Association,
        _ => Writer::Outsider,
    }
}

/// An edit by someone else is trusted only if both of them are.
pub fn edited_by_another(author: Writer, editor_has_write: Option<bool>) -> Writer {
    if author.is_known() && editor_has_write != Some(true) { Writer::UnknownEditor } else { author }
}

words! {
    /// What became of a webhook's delivery.
    Fate { Queued = "queued", Retrying = "retrying", Processed = "processed", Ignored = "ignored" }
}
