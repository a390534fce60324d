//! What needs a person now.

use feedback_core::finding::FindingStatus;

use super::prelude::*;

const FINDINGS_SHOWN: u32 = 10;

pub fn register(app: &mut ServiceConfig) {
    app.service(inbox);
}

#[actix_web::routes]
#[get("")]
#[get("/")]
async fn inbox(visit: Visit) -> Reply {
    let (app, viewer) = (&visit.app, &visit.viewer);
    let progress = super::start::Progress::of(&visit).await?;
    if !progress.has_report && !progress.has_verdict {
        return super::start::show(&visit, &progress);
    }
    let waiting = Box::pin(app.attention(viewer)).await?;
    let open = FindingFilter {
        status: Some(FindingStatus::Open),
        unresolved: Some(true),
        ..FindingFilter::default()
    };
    let findings = app.findings.findings(viewer, open, &Page::first(FINDINGS_SHOWN)).await?;
    let alerts =
        app.learning.silence_watch(viewer, WatchFilter::default(), &Page::first(3)).await?;
    let content = html! {
        @if let Some(step) = progress.next_step() {
            (notice(Tone::Info, html! { span { "Next: " a href="/ui/start" { (step) } } }))
        }
        @for name in &waiting.broken_connections {
            (notice(Tone::Bad, html! {
                span { "The connection " strong { (name) } " is failing." }
                a href=(if name == "notifications" { "/ui/notifications" } else { "/ui/github" }) { "See why" }
            }))
        }
        div #waiting data-live {
            div.tiles {
                (tile(Some("/ui/findings?status=open"), waiting.findings, "Findings to triage"))
                @if waiting.reviews_asked.count > 0 {
                    (tile(Some("/ui/findings?status=needs_review"), waiting.reviews_asked, "Reviews asked for"))
                }
                (tile(Some("/ui/proposals"), waiting.proposals, "Proposals to decide"))
                (tile(Some("/ui/memory?status=suggested"), waiting.suggestions, "Guidance to approve"))
                (tile(Some("/ui/spot-checks"), waiting.spot_checks, "Spot checks this week"))
                (tile(Some("/ui/watch"), waiting.alerts, "Silence alerts"))
            }
            h2 { "Held pull requests" }
            (super::pulls::gates(&waiting.held, "None of the latest 50 is held."))
        }
        @if !alerts.items.is_empty() { h2 { "Latest alerts" } (super::watch::cards(&visit, &alerts.items).await?) }
        h2 { "Newest findings to triage" }
        (super::triage::list(&visit, &findings.items, None, "Nothing waits for triage."))
    };
    visit.page("What needs me?", "Everything that waits for a person.", content)
}
