//! Putting untrusted text into a pull-request comment.

use super::one_line;

const ZERO_WIDTH_SPACE: char = '\u{200B}';

/// Text that renders as itself: no markup, link, marker, command or mention survives.
pub fn plain(text: &str, limit: usize) -> String {
    let mut out = String::new();
    let mut previous = ' ';
    for c in one_line(text, limit).chars() {
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', c]),
            '@' | '#' => out.extend([c, ZERO_WIDTH_SPACE]),
            '/' if matches!(previous, ' ' | ':') => out.extend([ZERO_WIDTH_SPACE, c]),
            // GitLab links `!1`, `%1` and `&1`.
            '0'..='9' if matches!(previous, '!' | '%' | '&') => out.extend([ZERO_WIDTH_SPACE, c]),
            _ => out.push(c),
        }
        previous = c;
    }
    out
}

/// A code span that nothing in `text` can close, and that holds no marker even in the raw comment.
pub fn code(text: &str) -> String {
    let text = one_line(text, 300).replace("<!--", "<\u{200B}!--");
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest_run + 1);
    let pad = if longest_run > 0 { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A fenced block that nothing in `text` can close.
pub fn block(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest_run.max(2) + 1);
    format!("{ticks}{language}\n{}\n{ticks}\n\n", text.trim_end_matches(['\r', '\n']))
}
