//! The audit log.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(list);
}

#[get("/audit")]
async fn list(visit: Visit) -> Reply {
    let query = &visit.query;
    let filter = AuditFilter {
        action: query.optional("action")?,
        actor: query.optional("actor")?,
        target: query.optional("target")?,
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
            td.words { (field_diff(&event.before, &event.after)) (brief(event.note.as_deref().unwrap_or_default())) }
        }))
        (pager(query, events.next_cursor.as_deref()))
    };
    visit.page("Audit log", "Who changed what, newest first.", content)
}
