//! Drawings. Each stands beside its figures in text, so none needs a description of its own.

use std::collections::BTreeMap;

use chrono::{Datelike, NaiveDate, Weekday};
use feedback_core::health::RuleHealth;
use feedback_core::stats::{self, Interval};
use feedback_core::text::percent;
use maud::{Html, html};

const WEEKS_SHOWN: usize = 16;

fn at(share: f64) -> String {
    format!("{:.0}", share * 100.0)
}

fn meter(drawing: Html) -> Html {
    html! {
        svg.meter viewBox="-4 0 108 14" aria-hidden="true" {
            rect.track y="5" width="100" height="4" rx="2" {} (drawing)
        }
    }
}

fn within(share: f64, Interval { low, high }: Interval) -> Html {
    html! { span.tight {
        (meter(html! {
            rect.range x=(at(low)) y="3" width=(at(high - low)) height="8" rx="4" {}
            circle.mark cx=(at(share)) cy="7" r="4" {}
        }))
        (percent(Some(share))) span.quiet.small { " (" (at(low)) "–" (at(high)) ")" }
    } }
}

/// Precision within its interval, or else progress toward the floor.
pub fn precision(rule: &RuleHealth, floor: u32) -> Html {
    html! { @match rule.precision.zip(rule.precision_interval) {
        Some((precision, interval)) => (within(precision, interval)),
        None => span.tight {
            (meter(html! { rect.range y="5" width=(at(rule.samples as f64 / f64::from(floor))) height="4" rx="2" {} }))
            span.quiet { (rule.samples) " of " (floor) " judged" }
        },
    } }
}

/// A share within its 95% interval.
pub fn rate(part: u64, whole: u64) -> Html {
    match stats::share(part, whole).zip(stats::wilson(part, whole)) {
        Some((share, interval)) => within(share, interval),
        None => html! { span.quiet { "None decided" } },
    }
}

pub fn share(share: Option<f64>) -> Html {
    html! {
        span.tight {
            (meter(html! {
                rect.mark y="5" width={ (format!("{:.0}", share.unwrap_or(0.0) * 100.0)) }
                height="4" rx="2" {}
            }))
            (percent(share))
        }
    }
}

/// Of a week such as `2027-W01`.
pub fn monday(week: &str) -> Option<NaiveDate> {
    let (year, number) = week.split_once("-W")?;
    NaiveDate::from_isoywd_opt(year.parse().ok()?, number.parse().ok()?, Weekday::Mon)
}

/// The latest weeks, empty ones too. Each is a Monday, with a part and the whole that it is of.
pub fn weekly(weeks: &BTreeMap<NaiveDate, (u64, u64)>, link: impl Fn(NaiveDate) -> String) -> Html {
    let Some((first, last)) = weeks.keys().next().zip(weeks.keys().next_back()) else {
        return html! {};
    };
    let mondays = Vec::from_iter(first.iter_weeks().take_while(|monday| monday <= last));
    html! { div.card { ol.chart { @for monday in &mondays[mondays.len().saturating_sub(WEEKS_SHOWN)..] {
        @let (part, whole) = weeks.get(monday).copied().unwrap_or_default();
        @let share = stats::share(part, whole);
        li { a href=(link(*monday)) {
            strong { (percent(share)) }
            svg viewBox="0 0 10 100" preserveAspectRatio="none" aria-hidden="true" {
                rect.track width="10" height="100" {}
                @if let Some((share, Interval { low, high })) = share.zip(stats::wilson(part, whole)) {
                    rect.range y=(at(1.0 - share)) width="10" height=(at(share)) {}
                    rect.mark x="4.7" y=(at(1.0 - high)) width="0.6" height=(at(high - low)) {}
                }
            }
            div { "of " (whole) } div { (monday.format("%-d %b")) } div { (monday.year()) }
        } }
    } } } }
}
