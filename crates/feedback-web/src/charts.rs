//! Drawings. Each stands beside its figures in text, so none needs a description of its own.

use feedback_core::health::RuleHealth;
use maud::{Html, html};

use feedback_core::text::percent;

const WEEKS_SHOWN: usize = 16;

fn meter(drawing: Html) -> Html {
    html! {
        svg.meter viewBox="-4 0 108 14" aria-hidden="true" {
            rect.track y="5" width="100" height="4" rx="2" {} (drawing)
        }
    }
}

/// Precision within its interval, or else progress toward the floor.
pub fn precision(rule: &RuleHealth, floor: u32) -> Html {
    let at = |share: f64| format!("{:.0}", share * 100.0);
    html! { span.tight { @match rule.precision.zip(rule.precision_interval) {
        Some((precision, interval)) => {
            (meter(html! {
                rect.range x=(at(interval.low)) y="3" width=(at(
                    interval.high - interval.low
                )) height="8" rx="4" {}
                circle.mark cx=(at(precision)) cy="7" r="4" {}
            }))
            (percent(Some(precision))) span.quiet.small { " (" (at(interval.low)) "–" (at(interval.high)) ")" }
        },
        None => {
            (meter(html! { rect.range y="5" width=(at(rule.samples as f64 / f64::from(floor))) height="4" rx="2" {} }))
            span.quiet { (rule.samples) " of " (floor) " judged" }
        },
    } } }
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

/// The latest weeks. Each is its ISO name, a share, and how many the share is of.
pub fn weekly(weeks: &[(String, Option<f64>, u64)]) -> Html {
    html! { div.card { ol.chart { @for (week, share, of) in &weeks[weeks.len().saturating_sub(WEEKS_SHOWN)..] {
        @let height = (share.unwrap_or(0.0) * 100.0).round();
        li title={ (week) ": " (percent(*share)) " of " (of) } {
            (percent(*share))
            svg viewBox="0 0 10 100" preserveAspectRatio="none" aria-hidden="true" {
                rect.track width="10" height="100" {}
                rect.mark y=(100.0 - height) width="10" height=(height) {}
            }
            div { (week.rsplit('-').next().unwrap_or_default()) }
            div { "n=" (of) }
        }
    } } } }
}
