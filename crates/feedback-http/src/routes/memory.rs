//! Review memory.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_memory)
        .service(add_context)
        .service(get_context)
        .service(update_context)
        .service(context_revisions)
        .service(remember_feedback)
        .service(refinement_brief)
        .service(memory_as_markdown);
}

/// List contexts, newest first
#[utoipa::path(
    tag = "Memory",
    security(("token" = ["viewer"])),
    params(MemoryFilter, Page),
    responses((status = 200, body = List<StoredContext>))
)]
#[get("/memory")]
async fn list_memory(viewer: Auth<Viewer>, app: App, query: Query<MemoryFilter>) -> Reply {
    ok(app.memory.memory(&viewer, query.filter()?, &query.page()?).await?)
}

/// Add a context as an admin, or suggest one
#[utoipa::path(
    tag = "Memory",
    security(("token" = ["analyzer"])),
    responses((status = 201, body = StoredContext))
)]
#[post("/memory")]
async fn add_context(analyzer: Auth<Analyzer>, app: App, body: Json<NewContext>) -> Reply {
    created(app.memory.add_context(&analyzer, body.read().await?).await?)
}

/// Read one context
#[utoipa::path(
    tag = "Memory",
    security(("token" = ["viewer"])),
    responses((status = 200, body = StoredContext))
)]
#[get("/memory/{id}")]
async fn get_context(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.memory.context(&viewer, &id).await?)
}

/// Edit, approve or retire a context
#[utoipa::path(
    tag = "Memory",
    security(("token" = ["maintainer"])),
    responses((status = 200, body = StoredContext))
)]
#[patch("/memory/{id}")]
async fn update_context(
    member: Auth<Member>,
    app: App,
    id: Path<String>,
    body: Json<ContextPatch>,
) -> Reply {
    ok(app.memory.update_context(&member, &id, body.read().await?).await?)
}

/// List a context's revisions with their differences
#[utoipa::path(
    tag = "Memory",
    security(("token" = ["viewer"])),
    responses((status = 200, body = List<StoredContext>))
)]
#[get("/memory/{id}/revisions")]
async fn context_revisions(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.memory.context_revisions(&viewer, &id).await?)
}

/// Turn a trusted comment into a suggestion
#[utoipa::path(
    tag = "Memory",
    security(("token" = ["admin"])),
    responses((status = 201, body = StoredContext))
)]
#[post("/feedback/{id}/remember")]
async fn remember_feedback(admin: Auth<Admin>, app: App, id: Path<String>) -> Reply {
    created(app.memory.remember_feedback(&admin, &id).await?)
}

/// Read a repository's prompt, with confirmed and dismissed examples
#[utoipa::path(
    tag = "Memory",
    security(("token" = ["viewer"])),
    params(OneRepo),
    responses((status = 200, body = RefinementBrief))
)]
#[get("/refinement-brief")]
async fn refinement_brief(viewer: Auth<Viewer>, app: App, query: Query<OneRepo>) -> Reply {
    ok(app.memory.refinement_brief(&viewer, query.filter()?.repo).await?)
}

/// Read a repository's approved memory as Markdown
#[utoipa::path(
    tag = "Memory",
    security(("token" = ["viewer"])),
    params(OneRepo),
    responses((status = 200, body = String, content_type = "text/markdown"))
)]
#[get("/memory.md")]
async fn memory_as_markdown(viewer: Auth<Viewer>, app: App, query: Query<OneRepo>) -> Reply {
    Ok(HttpResponse::Ok()
        .content_type("text/markdown; charset=utf-8")
        .body(app.memory.memory_as_markdown(&viewer, &query.filter()?.repo).await?))
}
