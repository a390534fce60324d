//! Pull-request comments: what one says, what it is about, and which version of it counts.

mod answer;
mod attribution;
mod bot;
mod command;
mod history;
pub mod marker;
mod repeat;

pub use answer::{Answer, Progress};
pub use attribution::{Attribution, Candidates, Mistake, Reading};
pub use bot::BotLabels;
pub(crate) use command::without_commands;
pub use command::{Command, Target, Word};
pub use history::{CommentHistory, Version};
pub use repeat::recognise_repeat;

use crate::Writer;

/// What is known of a comment's writer. `has_write` is the host's answer, where a credential could
/// ask. Only without one does it count that the host calls them a member.
///
/// ```
/// use feedback_core::{Writer, comments::writer};
///
/// assert_eq!(writer(Some(false), true), Writer::Outsider);
/// assert_eq!(writer(Some(true), false), Writer::WritePermission);
/// assert_eq!(writer(None, true), Writer::Association);
/// ```
pub fn writer(has_write: Option<bool>, is_member: bool) -> Writer {
    match (has_write, is_member) {
        (Some(true), _) => Writer::WritePermission,
        (None, true) => Writer::Association,
        _ => Writer::Outsider,
    }
}

/// An edit by someone else is trusted only if both of them are.
pub fn edited_by_another(author: Writer, editor_has_write: Option<bool>) -> Writer {
    if author.is_known() && editor_has_write != Some(true) { Writer::UnknownEditor } else { author }
}

words! {
    /// What became of a webhook's delivery.
    DeliveryStatus { Queued = "queued", Retrying = "retrying", Processed = "processed", Ignored = "ignored" }
}
