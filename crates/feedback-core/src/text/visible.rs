//! What the writer of a Markdown comment said in their own voice.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

/// Where a mail program's copy of the earlier message, or a signature, begins.
static MAIL_TAIL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?mx-u) ^(?:
            (?:On|Am|Le|El)\x20(?u:.){0,30}\d(?u:.){5,170}(?:\n(?u:.){0,200})?(?:wrote|schrieb(?u:.){0,100}|(?u:a\x20écrit\x20?|escribió)):\x20*$
          | -{2,}\x20?(?:Original\x20Message|Forwarded\x20message)\x20?-{2,}
          | \*{0,2}From:(?u:.)+\n\*{0,2}(?:Sent|Date|To):
          | _{20,}\x20*\n+\*{0,2}From: | --\x20$
          | Sent\x20from\x20my\x20
          | (?:(?u:—)\n)?(?:Reply\x20to\x20this\x20email\x20directly|You\x20are\x20receiving\x20this\x20because)
        )",
    )
    .expect("a valid pattern")
});

/// HTML that hides, quotes or shows as code. An element left open runs to the end, as in a browser.
static HTML_REGION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?is)\A(?:<!--.*?(?:-->|\z)|<blockquote[\s>].*(?:</blockquote>)|<blockquote[\s>].*|(?<code><(?:pre|code)[\s>].*?(?:</(?:pre|code)>|\z)))",
    )
    .expect("a valid pattern")
});

/// A comment without its quotes, HTML comments and e-mail tail. Code stays, and is marked.
///
/// ```
/// let visible = feedback_core::text::Visible::of("> is this real?\r\n\r\nNo. <!-- note -->");
/// assert_eq!(visible.text().trim(), "No.");
/// ```
#[derive(Debug, Clone, Default)]
pub struct Visible {
    text: String,
    code: Vec<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Region {
    Hidden,
    Code,
}

impl Visible {
    /// Reads a comment as Markdown.
    pub fn of(comment: &str) -> Self {
        let source = comment.replace("\r\n", "\n").replace('\r', "\n");
        let source = &source[..MAIL_TAIL.find(&source).map_or(source.len(), |tail| tail.start())];
        let mut visible = Self::default();
        let mut done = 0;
        for (range, region) in regions(source) {
            if range.end <= done {
                continue;
            }
            let start = range.start.max(done);
            visible.text.push_str(&source[done..start]);
            let part = &source[start..range.end];
            match region {
                Region::Hidden => visible.text.push(if part.contains('\n') { '\n' } else { ' ' }),
                Region::Code => {
                    visible.code.push(visible.text.len()..visible.text.len() + part.len());
                    visible.text.push_str(part);
                }
            }
            done = range.end;
        }
        visible.text.push_str(&source[done..]);
        visible
    }

    /// What is left.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the byte at `offset` of [`text`](Self::text) is in a code span or block.
    pub fn is_code(&self, offset: usize) -> bool {
        let next = self.code.partition_point(|range| range.end <= offset);
        self.code.get(next).is_some_and(|range| range.contains(&offset))
    }
}

/// The parts of `source` that are not plain speech, by where they start. They may overlap.
fn regions(source: &str) -> Vec<(Range<usize>, Region)> {
    let events = Parser::new(source).into_offset_iter();
    let definitions = events.reference_definitions().iter();
    let mut found: Vec<_> =
        definitions.map(|(_, link)| (link.span.clone(), Region::Hidden)).collect();
    let mut html_end = 0;
    for (event, range) in events {
        match event {
            Event::Start(Tag::BlockQuote(_)) => found.push((range, Region::Hidden)),
            Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => found.push((range, Region::Code)),
            Event::Html(_) | Event::InlineHtml(_) => {
                for (offset, _) in source[range.clone()].match_indices('<') {
                    let start = range.start + offset;
                    if start >= html_end
                        && let Some(html) = HTML_REGION.captures(&source[start..])
                    {
                        html_end = start + html[0].len();
                        let region = html.name("code").map_or(Region::Hidden, |_| Region::Code);
                        found.push((start..html_end, region));
                    }
                }
            }
            _ => {}
        }
    }
    found.sort_by_key(|(range, _)| range.start);
    found
}
