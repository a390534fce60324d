//! The audit log.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(redact);
}

#[get("/audit")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let filter = AuditFilter {
        action: query.optional("action")?,
        actor: query.optional("actor")?,
        target: query.optional("target")?,
        q: query.optional("q")?,
        person_id: query.optional("person_id")?,
    };
    let events = visit.app.accounts.audit_events(&visit.proof()?, filter, &query.page()).await?;
    let content = html! {
        (filters(html! {
            (query.typed_input("search", "Search", "q")) (query.input("Exact action", "action")) (query.input("Actor", "actor"))
            (query.input("Target", "target"))
        }))
        (table("Audit events", &["When", "Action", "Change"], &events.items, "No event matches.", |event| html! {
            td { (time(event.timestamp)) div.quiet.small { (event.actor) } }
            td { a href=(query.with("action", &event.action)) { (event.action) } div { (target(event)) } }
            td.words {
                (field_diff(&event.before, &event.after))
                @if event.before == event.after && !event.after.is_null() { span.quiet { "Only a secret changed, or nothing did." } }
                @if let Some(note) = &event.note {
                    (brief(note))
                    (redact_button(&visit, &event.id))
                }
            }
        }))
        (pager(query, events.next_cursor.as_deref()))
    };
    visit.page("Audit log", "Who changed what, newest first.", content)
}

/// A context's text is in its revisions, where redaction can reach it.
fn target(event: &AuditEvent) -> Html {
    html! { @match event.action.split('.').next() {
        Some("memory") => a href={ "/ui/memory/" (encoded(&event.target)) } { "See the change to its text" },
        _ => code.quiet { (event.target) },
    } }
}

pub fn redact_button(visit: &Visit, event_id: &str) -> Html {
    visit.dangerous_button(
        &format!("/ui/audit/{event_id}/redact"),
        "Redact",
        "This removes every copy of the note for good. Redact it?",
    )
}

#[post("/audit/{id}/redact")]
async fn redact(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.verdicts.redact_audit_note(&posted.visit.proof()?, &id).await?;
    posted.done("The note is removed.")
}
