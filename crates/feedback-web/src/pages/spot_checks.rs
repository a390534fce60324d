//! This week's sample of hidden findings, and what samples have shown.

use feedback_core::stats::Estimate;

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(page);
}

fn cells(estimate: &Estimate) -> Html {
    html! {
        td { (estimate.real) " of " (estimate.checked) }
        td { (percent(estimate.share)) }
        td { (range(estimate)) }
    }
}

pub fn range(estimate: &Estimate) -> String {
    let ends = estimate.interval.map(|ends| (percent(Some(ends.low)), percent(Some(ends.high))));
    or_dash(ends.map(|(low, high)| format!("{low} to {high}")))
}

#[get("/spot-checks")]
async fn page(visit: Visit) -> Reply {
    let checks = visit.app.findings.spot_checks(&visit.viewer, RepoFilter::default()).await?;
    let headings = |first| [first, "Real", "Share", "95% interval"];
    let content = html! {
        div.tiles #estimate data-live {
            (tile(None, percent(checks.overall.share), "Of hidden findings are real"))
            (tile(None, range(&checks.overall), "95% interval"))
            (tile(None, checks.overall.checked, "Checked in the last year"))
        }
        h2 { "This week" }
        (super::triage::list(&visit, &checks.items, None, "Nothing waits for a verdict."))
        h2 { "By rule" }
        (table("By rule", &headings("Rule"), &checks.rules, "No muted finding has been checked.",
        |one| html! { td { (rule_link(&one.rule_id)) " " span.quiet { (one.tool) } } (cells(&one.estimate)) }))
        h2 { "By precedent" }
        (table("By precedent", &headings("Precedent"), &checks.precedents,
        "No explained finding has been checked.",
        |one| html! {
            td { a href={ "/ui/precedents?id=" (one.precedent_id) } { (one.precedent_id) } } (cells(&one.estimate))
        }))
    };
    let lead = "A weekly random sample of muted and explained findings. Triage each, to learn how many are real.";
    visit.page("Spot checks", lead, content)
}
