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
        person_id: query.optional("person_id")?,
    };
    let events = visit.app.accounts.audit_events(&visit.proof()?, filter, &query.page()).await?;
    let content = html! {
        (filters(html! {
            (query.input("Action", "action")) (query.input("Actor", "actor"))
            (query.input("Target", "target"))
        }))
        (table("Audit events", &["When", "Action", "Change"], &events.items, "No event matches.", |event| html! {
            td { (time(event.timestamp)) div.quiet.small { (event.actor) } }
            td { a href=(query.with("action", &event.action)) { (event.action) } div { code.quiet { (event.target) } } }
            td.words {
                (field_diff(&event.before, &event.after))
                @if let Some(note) = &event.note {
                    (brief(note))
                    (visit.dangerous_button(
                        &format!("/ui/audit/{}/redact", event.id), "Redact",
                        "This removes every copy of the note for good. Redact it?"
                    ))
                }
            }
        }))
        (pager(query, events.next_cursor.as_deref()))
    };
    visit.page("Audit log", "Who changed what, newest first.", content)
}

#[post("/audit/{id}/redact")]
async fn redact(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.verdicts.redact_audit_note(&posted.visit.proof()?, &id).await?;
    posted.done("The note is removed.")
}
