//! People, their own tokens and sessions, and CI identities.

use super::prelude::*;
use crate::extract::origin;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(list_people)
        .service(update_person)
        .service(link_to_person)
        .service(list_own_tokens)
        .service(create_own_token)
        .service(revoke_own_token)
        .service(list_sessions)
        .service(end_sessions)
        .service(list_ci_trusts)
        .service(add_ci_trust)
        .service(remove_ci_trust)
        .service(exchange_ci_token);
}

/// List everyone who has signed in
#[utoipa::path(
    tag = "People",
    security(("token" = ["admin"])),
    responses((status = 200, body = List<Person>))
)]
#[get("/people")]
async fn list_people(admin: Auth<Admin>, app: App) -> Reply {
    ok(app.accounts.people(&admin).await?)
}

/// Set a person's role and repositories, or remove them
#[utoipa::path(
    tag = "People",
    security(("token" = ["admin"])),
    responses((status = 200, body = Person))
)]
#[patch("/people/{id}")]
async fn update_person(
    admin: Auth<Admin>,
    app: App,
    id: Path<String>,
    body: Json<PersonPatch>,
) -> Reply {
    ok(app.accounts.update_person(&admin, &id, body.read().await?).await?)
}

/// Say that a token, or the records under a name, are a person's
#[utoipa::path(
    tag = "People",
    security(("token" = ["admin"])),
    responses((status = 200, body = Person))
)]
#[post("/people/{id}/links")]
async fn link_to_person(
    admin: Auth<Admin>,
    app: App,
    id: Path<String>,
    body: Json<PersonLink>,
) -> Reply {
    ok(app.accounts.link_to_person(&admin, &id, body.read().await?).await?)
}

/// List your own tokens
#[utoipa::path(
    tag = "People",
    security(("token" = ["viewer"])),
    responses((status = 200, body = List<Token>))
)]
#[get("/me/tokens")]
async fn list_own_tokens(viewer: Auth<Viewer>, app: App) -> Reply {
    ok(app.accounts.own_tokens(&viewer).await?)
}

/// Create a token of your own, with no more than your access
#[utoipa::path(
    tag = "People",
    security(("token" = ["viewer"])),
    responses((status = 201, body = Token))
)]
#[post("/me/tokens")]
async fn create_own_token(viewer: Auth<Viewer>, app: App, body: Json<NewToken>) -> Reply {
    created(app.accounts.create_own_token(&viewer, body.read().await?).await?)
}

/// Revoke a token or session of your own; `current` is the one that asks
#[utoipa::path(
    tag = "People",
    security(("token" = ["viewer"])),
    responses((status = 200, body = Token))
)]
#[delete("/me/tokens/{id}")]
async fn revoke_own_token(viewer: Auth<Viewer>, app: App, id: Path<String>) -> Reply {
    ok(app.accounts.revoke_own_token(&viewer, &id).await?)
}

/// List your signed-in browsers
#[utoipa::path(
    tag = "People",
    security(("token" = ["viewer"])),
    responses((status = 200, body = List<Session>))
)]
#[get("/me/sessions")]
async fn list_sessions(viewer: Auth<Viewer>, app: App) -> Reply {
    ok(app.accounts.sessions(&viewer).await?)
}

/// Sign all your browsers out
#[utoipa::path(
    tag = "People",
    security(("token" = ["viewer"])),
    responses((status = 204))
)]
#[delete("/me/sessions")]
async fn end_sessions(viewer: Auth<Viewer>, app: App) -> Reply {
    no_content(app.accounts.end_other_sessions(&viewer).await?)
}

/// List the repositories whose CI jobs need no stored secret
#[utoipa::path(
    tag = "CI",
    security(("token" = ["admin"])),
    responses((status = 200, body = List<CiTrust>))
)]
#[get("/ci-trusts")]
async fn list_ci_trusts(admin: Auth<Admin>, app: App) -> Reply {
    ok(app.accounts.ci_trusts(&admin).await?)
}

/// Trust a repository's CI jobs
#[utoipa::path(
    tag = "CI",
    security(("token" = ["admin"])),
    responses((status = 201, body = CiTrust))
)]
#[post("/ci-trusts")]
async fn add_ci_trust(
    admin: Auth<Admin>,
    app: App,
    request: HttpRequest,
    body: Json<NewCiTrust>,
) -> Reply {
    created(app.accounts.add_ci_trust(&admin, body.read().await?, origin(&request)).await?)
}

/// End a trust, and the tokens that it gave
#[utoipa::path(
    tag = "CI",
    security(("token" = ["admin"])),
    responses((status = 204))
)]
#[delete("/ci-trusts/{id}")]
async fn remove_ci_trust(admin: Auth<Admin>, app: App, id: Path<String>) -> Reply {
    no_content(app.accounts.remove_ci_trust(&admin, &id).await?)
}

/// Trade a CI job's identity token for a short-lived analyzer token
#[utoipa::path(
    tag = "CI",
    responses((status = 201, body = Token))
)]
#[post("/ci-token")]
async fn exchange_ci_token(app: App, body: Json<CiExchange>) -> Reply {
    created(app.accounts.exchange_ci_token(body.read().await?).await?)
}
