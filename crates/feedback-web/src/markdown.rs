//! A reviewer's Markdown, with only text, code, lists and web links.

use maud::{Html, html};
use pulldown_cmark::{Event, Parser, Tag};

/// Every tag comes from this file and all text is escaped, so HTML in the source is shown as it was written.
pub fn render(source: &str) -> Html {
    let escaped = |text: &str| html! { (text) }.into_string();
    let (mut page, mut closing) = (String::new(), Vec::new());
    for (event, range) in Parser::new(source).into_offset_iter() {
        page += &match event {
            Event::Start(tag) => {
                let (open, close) = match &tag {
                    // In a review, `__init__` is a name.
                    Tag::Emphasis if source[range.clone()].starts_with('_') => ("_", "_"),
                    Tag::Strong if source[range].starts_with('_') => ("__", "__"),
                    Tag::Emphasis => ("<em>", "</em>"),
                    Tag::Strong => ("<strong>", "</strong>"),
                    Tag::Paragraph => ("<p>", "</p>"),
                    Tag::Heading { .. } => ("<p><strong>", "</strong></p>"),
                    Tag::BlockQuote(_) => ("<blockquote>", "</blockquote>"),
                    Tag::CodeBlock(_) | Tag::HtmlBlock => ("<pre>", "</pre>"),
                    Tag::List(None) => ("<ul>", "</ul>"),
                    Tag::List(Some(_)) => ("<ol>", "</ol>"),
                    Tag::Item => ("<li>", "</li>"),
                    Tag::Link { dest_url, .. }
                        if dest_url.starts_with("https://") || dest_url.starts_with("http://") =>
                    {
                        (
                            &*format!(
                                "<a href=\"{}\" rel=\"noreferrer nofollow\">",
                                escaped(dest_url)
                            ),
                            "</a>",
                        )
                    }
                    _ => ("", ""),
                };
                closing.push(close);
                open.to_owned()
            }
            Event::End(_) => closing.pop().unwrap_or_default().to_owned(),
            Event::Code(code) => html! { code { (&*code) } }.into_string(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => escaped(&text),
            Event::SoftBreak | Event::HardBreak | Event::Rule => "<br>".to_owned(),
            _ => String::new(),
        };
    }
    html! { div.markdown { (Html::from_already_escaped(page)) } }
}

/// For a title, which is inside a link: only code is set apart.
pub fn inline(line: &str) -> Html {
    let is_paired = line.matches('`').count().is_multiple_of(2);
    html! { @for (number, part) in line.splitn(if is_paired { usize::MAX } else { 1 }, '`').enumerate() {
        @if number % 2 == 1 { code { (part) } } @else { (part) }
    } }
}

#[cfg(test)]
#[test]
fn only_our_own_tags_and_web_links_come_out() {
    let source = "**Fix** `a<b` in __init__ <img src=x> [run](javascript:go()) \
                  ![seen](https://a.example/i.png) [docs](https://a.example/\"x)";
    assert_eq!(
        render(source).into_string(),
        "<div class=\"markdown\"><p><strong>Fix</strong> <code>a&lt;b</code> in __init__ &lt;img src=x&gt; run seen \
         <a href=\"https://a.example/&quot;x\" rel=\"noreferrer nofollow\">docs</a></p></div>"
    );
}
