//! Guidance that people leave in comments.

use std::sync::LazyLock;

use regex::Regex;

use crate::Trusted;
use crate::text::{Visible, one_line};

const GUIDANCE_CHARS: usize = 2000;

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im-u)^[ \t]*(?<word>remember|review rule|review guidance):")
        .expect("a valid pattern")
});

/// The paragraph after `remember:`, `review rule:` or `review guidance:` at the start of a line.
/// It takes a [`Trusted`] record, so an outsider's words or an injection suggest nothing.
pub fn guidance_in(record: Trusted<'_>) -> Option<String> {
    let visible = Visible::of(record.comment.as_deref()?);
    let opening = OPENING
        .captures_iter(visible.text())
        .find(|found| found.name("word").is_some_and(|word| !visible.is_code(word.start())))?;
    let paragraph =
        visible.text()[opening.get_match().end()..].trim_start().split("\n\n").next()?;
    Some(one_line(paragraph, GUIDANCE_CHARS)).filter(|guidance| !guidance.is_empty())
}
