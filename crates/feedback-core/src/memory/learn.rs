//! Guidance that people leave in comments.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::Trusted;
use crate::text::{Visible, one_line};

const GUIDANCE_CHARS: usize = 2000;

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im-u)^[ \t]*(?:remember|review rule|review guidance):").expect("a valid pattern")
});

/// The paragraph after `remember:`, `review rule:` or `review guidance:` at the start of a line.
/// It takes a [`Trusted`] record, so an outsider's words or an injection suggest nothing.
pub fn guidance_in(record: Trusted<'_>) -> Option<String> {
    let visible = Visible::of(record.comment.as_deref()?);
    let (_, paragraph) = paragraphs(&visible).next()?;
    Some(one_line(&visible.text()[paragraph], GUIDANCE_CHARS))
        .filter(|guidance| !guidance.is_empty())
}

pub(crate) fn without_guidance(visible: Visible) -> Visible {
    let (mut rest, mut done) = (String::new(), 0);
    for (start, paragraph) in paragraphs(&visible) {
        rest.push_str(visible.text().get(done..start).unwrap_or_default());
        done = done.max(paragraph.end);
    }
    if done == 0 { visible } else { Visible::of(&(rest + &visible.text()[done..])) }
}

/// Where each opening starts, and the paragraph after it.
fn paragraphs(visible: &Visible) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (text, mut from) = (visible.text(), 0);
    std::iter::from_fn(move || {
        let mut openings = std::iter::successors(OPENING.find_at(text, from), |last| {
            OPENING.find_at(text, last.end())
        });
        let opening = openings.find(|found| !visible.is_code(found.end() - 1))?;
        let start = text.len() - text[opening.end()..].trim_start().len();
        from = text[start..].find("\n\n").map_or(text.len(), |length| start + length);
        Some((opening.start(), start..from))
    })
}
