//! Keeping people's text as text: what is visible in it, and how it is fenced and escaped.

mod fence;
pub mod markdown;
mod terms;
mod visible;

pub use fence::Nonce;
pub(crate) use fence::{Fence, prompt_id};
pub(crate) use terms::TermIndex;
pub use terms::{Likeness, Terms};
pub use visible::Visible;

/// Whether the character takes no room on a screen.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
        | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{E0000}'..='\u{E0FFF}')
}

/// The text on one line of at most `limit` characters, ending in `…` if it was cut.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let mut chars = words
        .filter(|word| !word.chars().all(is_invisible))
        .flat_map(|word| std::iter::once(' ').chain(word.chars().filter(|c| !is_invisible(*c))))
        .skip(1);
    let mut line: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// The first `limit` characters.
pub fn head(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// `1 finding`, `2 findings`.
pub fn count<N: std::fmt::Display + PartialEq + From<u8>>(n: N, noun: &str) -> String {
    format!("{n} {noun}{}", if n == N::from(1) { "" } else { "s" })
}

/// `42%`, or a dash for a share that is not known.
pub fn percent(share: Option<f64>) -> String {
    or_dash(share.map(|share| format!("{:.0}%", share * 100.0)))
}

#[doc(hidden)]
pub fn or_dash(value: Option<impl std::fmt::Display>) -> String {
    value.map_or("–".to_owned(), |value| value.to_string())
}
