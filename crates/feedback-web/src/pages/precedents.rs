//! Precedents, and how they have fared.

use feedback_core::precedent::PrecedentKind;

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(restore);
}

#[get("/precedents")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let filter = PrecedentFilter { repo: query.optional("repo")?, id: query.optional("id")? };
    let precedents = visit.app.learning.precedents(&visit.viewer, filter, &query.page()).await?;
    let repos = visit.app.learning.repos(&visit.viewer).await?;
    let headings = ["Precedent", "From", "Comments saved", "Overturned", "Last cited", "State"];
    let content = html! {
        (filters(query.repo("All", &repos)))
        (table("Precedents", &headings, &precedents.items,
        "There is no such precedent. They come from reasons for rejections, and from approved guidance.",
        |one| html! {
            td.words { (feedback_core::text::head(&one.text, 500)) }
            td {
                (one.actor) " " span.quiet { (or_blank(&one.repo)) } " "
                @match (one.kind, &one.finding_id) {
                    (PrecedentKind::Guidance, _) => { a href={ "/ui/memory/" (one.id) } { "guidance" } },
                    (PrecedentKind::Quote, Some(id)) => { (finding_link(id, "the finding")) },
                    (PrecedentKind::Quote, None) => {},
                }
            }
            td { (one.comments_saved) } td { (one.overturned) }
            td { @if let Some(at) = one.last_cited_at { (time(at)) } @else { "Never" } }
            td {
                @if one.withheld { (badge(Tone::Bad, "withheld")) } @else if one.unused {
                    (badge(Tone::Warn, "not cited for 90 days"))
                } @else { (badge(Tone::Good, "in force")) }
                @if one.withheld && visit.is(Role::Admin) {
                    (visit.button(&format!("/ui/precedents/{}/restore", one.id), "Restore"))
                }
            }
        }))
        (pager(query, precedents.next_cursor.as_deref()))
    };
    visit.page(
        "Precedents",
        "What people said, which a model may cite to fold a finding. One that proves wrong is withheld.",
        content
    )
}

#[post("/precedents/{id}/restore")]
async fn restore(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.learning.restore_precedent(&posted.visit.proof()?, &id).await?;
    posted.done("The precedent is back in briefings.")
}
