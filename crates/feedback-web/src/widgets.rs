//! Small pieces that several pages show.

use std::collections::BTreeSet;
use std::fmt::Display;

use feedback_core::finding::Gate;
use feedback_core::outcome::Outcome;
use feedback_core::{Severity, Time, Verdict, text};
use feedback_service::Error;
use feedback_wire::{List, Total};
use maud::{Html, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::form::Form;

/// Of each side of a difference.
const LINES_SHOWN: usize = 100;

#[derive(Debug, Clone, Copy)]
pub enum Tone {
    Good,
    Warn,
    Bad,
    Info,
    Plain,
}

impl Tone {
    fn class(self) -> &'static str {
        ["good", "warn", "bad", "info", "plain"][self as usize]
    }
}

/// A word of ours as a person would write it: `false_positive` is "False positive".
pub fn spoken(word: impl Display) -> String {
    let word = word
        .to_string()
        .replace('_', " ")
        .to_lowercase()
        .replace("github", "GitHub")
        .replace("api", "API");
    word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default()
}

pub fn badge(tone: Tone, word: impl Display) -> Html {
    html! { span.badge.(tone.class()) { (spoken(word)) } }
}

pub fn severity(severity: Severity) -> Html {
    badge([Tone::Plain, Tone::Warn, Tone::Bad, Tone::Bad][severity as usize], severity)
}

pub fn verdict(verdict: Verdict) -> Html {
    let tone = match verdict {
        Verdict::Confirmed => Tone::Good,
        Verdict::Rejected => Tone::Bad,
        Verdict::SeverityWrong | Verdict::Missed => Tone::Warn,
        Verdict::Unclear => Tone::Plain,
    };
    badge(tone, verdict)
}

/// `None` is for a run that has not ended.
pub fn gate(gate: Option<Gate>) -> Html {
    match gate {
        Some(Gate::Pass) => badge(Tone::Good, "passes"),
        Some(Gate::Hold) => badge(Tone::Bad, "held"),
        Some(Gate::Incomplete) => badge(Tone::Warn, "incomplete"),
        None => badge(Tone::Plain, "running"),
    }
}

pub fn outcome(outcome: Outcome) -> Html {
    let tone = match outcome {
        Outcome::Fixed | Outcome::Acknowledged => Tone::Good,
        Outcome::Dismissed => Tone::Bad,
        Outcome::Ignored => Tone::Warn,
        Outcome::Unknown => Tone::Plain,
    };
    badge(tone, outcome)
}

pub fn notice(tone: Tone, content: Html) -> Html {
    html! { div.notice.(tone.class()) role=(if matches!(tone, Tone::Bad) { "alert" } else { "status" }) { (content) } }
}

pub fn empty(why: &str) -> Html {
    html! { p.empty { (why) } }
}

pub fn tile(href: Option<&str>, figure: impl Display, caption: &str) -> Html {
    html! { @match href {
        Some(href) => a.tile href=(href) { strong { (figure) } (caption) },
        None => div.tile { strong { (figure) } (caption) },
    } }
}

/// One row for each item, or `if_none`.
pub fn table<T>(
    name: &str,
    headings: &[&str],
    items: &[T],
    if_none: &str,
    cells: impl Fn(&T) -> Html,
) -> Html {
    let head = html! {
        @for heading in headings {
            th { @if heading.is_empty() { span.offscreen { "Actions" } } (heading) }
        }
    };
    if items.is_empty() {
        empty(if_none)
    } else {
        scrolling_table(name, head, html! { @for item in items { tr { (cells(item)) } } })
    }
}

pub fn scrolling_table(name: &str, head: Html, body: Html) -> Html {
    html! {
        div.table role="region" aria-label=(name) tabindex="0" {
            table { thead { tr { (head) } } tbody { (body) } }
        }
    }
}

/// How many a list holds, such as "3 findings".
pub fn counted(total: Total, noun: &str) -> Html {
    html! { p.quiet #total { (if total.has_more { "More than " } else { "" }) (text::count(total.count, noun)) } }
}

/// A whole list that fits its first page needs no second query.
pub async fn total_of<T>(
    query: &Form,
    list: &List<T>,
    count: impl Future<Output = Result<Total, Error>>,
) -> Result<Total, Error> {
    if list.next_cursor.is_none() && query.text("cursor").is_empty() {
        Ok(list.into())
    } else {
        count.await
    }
}

pub fn pager(query: &Form, next_cursor: Option<&str>) -> Html {
    html! { div.row {
        @if !query.text("cursor").is_empty() { a.button href=(query.with("cursor", "")) { "First page" } }
        @if let Some(cursor) = next_cursor { a.button href=(query.with("cursor", cursor)) rel="next" { "Next page" } }
    } }
}

/// Links that set one parameter.
pub fn tabs<T: Display + PartialEq>(query: &Form, name: &str, choices: &[T], current: &T) -> Html {
    html! { nav.tabs aria-label=(spoken(name)) { @for choice in choices {
        a href=(query.with(
            name, &choice.to_string()
        )) aria-current=[(choice == current).then_some("true")] { (spoken(choice)) }
    } } }
}

pub fn encoded(text: &str) -> impl Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

/// In the query, because a browser would resolve a rule named `..` out of a path.
pub fn rule_url(rule_id: &str) -> String {
    format!("/ui/rules/one?id={}", encoded(rule_id))
}

pub fn rule_link(rule_id: &str) -> Html {
    html! { a href=(rule_url(rule_id)) { code { (rule_id) } } }
}

pub fn finding_link(id: &str, label: impl Display) -> Html {
    html! { a href={ "/ui/findings/" (encoded(id)) } { (label) } }
}

/// `repo` is the repository that the block was for, empty for the whole organisation, and `None` if that is not known.
pub fn snapshot_link(id: Option<&str>, repo: Option<&str>) -> Html {
    html! { @match id {
        Some(id) => a href={ "/ui/calibration/snapshots/" (id) @if let Some(repo) = repo { "?repo=" (encoded(repo)) } } {
            code { (id) }
        },
        None => span.quiet { "No block" },
    } }
}

pub fn time(at: Time) -> Html {
    html! { time datetime=(at.to_rfc3339()) title="UTC" { (at.format("%Y-%m-%d %H:%M")) } }
}

/// The last day on which something with this expiry holds.
pub fn last_day(expiry: Time) -> chrono::NaiveDate {
    (expiry - chrono::Duration::microseconds(1)).date_naive()
}

pub fn pull_url(repo: &str, number: u32) -> String {
    format!("/ui/pulls/{number}?repo={}", encoded(repo))
}

pub fn or_blank(value: &Option<impl Display>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// Short enough for a row of a list.
pub fn brief(text: &str) -> String {
    text::one_line(text, 240)
}

/// A unified diff.
pub fn diff(hunks: &str) -> Html {
    html! { pre.diff { @for line in hunks.lines().filter(|line| !line.starts_with("@@")) {
        span.good[line.starts_with('+')].bad[line.starts_with('-')] { (line) }
    } } }
}

/// The fields that differ between two JSON objects.
pub fn field_diff(before: &serde_json::Value, after: &serde_json::Value) -> Html {
    fn lines(prefix: &str, value: &serde_json::Value) -> Vec<String> {
        match value {
            serde_json::Value::Null => Vec::new(),
            serde_json::Value::Object(fields) => fields
                .iter()
                .flat_map(|(name, field)| lines(&format!("{prefix}.{name}"), field))
                .collect(),
            serde_json::Value::Array(items) => {
                items.iter().flat_map(|item| lines(prefix, item)).collect()
            }
            other => vec![format!("{}: {other}", prefix.trim_start_matches('.'))],
        }
    }
    let [before, after] = [before, after].map(|value| BTreeSet::from_iter(lines("", value)));
    let only = |sign, these: &BTreeSet<String>, those| {
        let changed = Vec::from_iter(these.difference(those));
        let shown = changed
            .iter()
            .take(LINES_SHOWN)
            .map(|line| format!("{sign} {}\n", text::one_line(line, 2000)));
        let more = changed.get(LINES_SHOWN..).filter(|rest| !rest.is_empty());
        String::from_iter(shown.chain(more.map(|rest| format!("  and {} more\n", rest.len()))))
    };
    let hunks = only('-', &before, &after) + &only('+', &after, &before);
    html! { @if !hunks.is_empty() { (diff(&hunks)) } }
}
