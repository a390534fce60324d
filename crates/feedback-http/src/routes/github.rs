//! The connection to GitHub.

use actix_web::http::header::{ContentType, LOCATION};
use maud::{DOCTYPE, html};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig<'_>) {
    app.service(get_github)
        .service(connect_github)
        .service(allow_repos)
        .service(disconnect_github)
        .service(check_github)
        .service(list_deliveries)
        .service(poll_github)
        .service(begin_app_registration)
        .service(register_app)
        .service(finish_app_registration);
}

/// Read the connection, without its secrets
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = GithubConnection))
)]
#[get("/orgs/{org_id}/github")]
async fn get_github(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.github_connection(&admin).await?)
}

/// Replace the connection
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = GithubConnection))
)]
#[put("/orgs/{org_id}/github")]
async fn connect_github(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    body: Json<NewGithubConnection>,
) -> Reply {
    ok(app.connect_github(&admin, body.read().await?).await?)
}

/// Change the allowlist and keep the secrets
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = GithubConnection))
)]
#[patch("/orgs/{org_id}/github")]
async fn allow_repos(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    body: Json<AllowedRepos>,
) -> Reply {
    ok(app.allow_repos(&admin, body.read().await?).await?)
}

/// Remove the connection and its secrets
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = GithubConnection))
)]
#[delete("/orgs/{org_id}/github")]
async fn disconnect_github(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.disconnect_github(&admin).await?)
}

/// Name the events and permissions that the credential lacks
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = GithubCheck))
)]
#[get("/orgs/{org_id}/github/check")]
async fn check_github(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    ok(app.check_github(&admin).await?)
}

/// List the deliveries of the last 30 days, and what became of each
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    params(Page),
    responses((status = 200, body = List<Delivery>))
)]
#[get("/orgs/{org_id}/github/deliveries")]
async fn list_deliveries(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    query: Query<Page>,
) -> Reply {
    ok(app.deliveries(&admin, &query.page()?).await?)
}

/// Start a polling cycle now
#[utoipa::path(tag = "GitHub", security(("token" = ["admin"])), responses((status = 204)))]
#[post("/orgs/{org_id}/github/poll")]
async fn poll_github(admin: Auth<Admin>, app: App, _org_id: Path<String>) -> Reply {
    no_content(app.poll_github(&admin).await?)
}

/// Begin registering an App from a manifest
#[utoipa::path(
    tag = "GitHub",
    security(("token" = ["admin"])),
    responses((status = 200, body = AppRegistration))
)]
#[post("/orgs/{org_id}/github/app")]
async fn begin_app_registration(
    admin: Auth<Admin>,
    app: App,
    _org_id: Path<String>,
    body: Json<NewAppRegistration>,
) -> Reply {
    ok(app.begin_app_registration(&admin, body.read().await?).await?)
}

/// A page that sends the manifest to GitHub
#[utoipa::path(tag = "GitHub", params(RegistrationStep), responses((status = 200)))]
#[get("/github/register")]
async fn register_app(app: App, query: Query<RegistrationStep>) -> Reply {
    let AppRegistration { action, manifest, .. } = app.app_registration(&query.filter()?.state)?;
    let page = html! {
        (DOCTYPE)
        title { "Register the GitHub App" }
        form method="post" action=(action) {
            input type="hidden" name="manifest" value=(manifest);
            p { "GitHub will show the App's name and permissions before it creates anything." }
            button { "Continue to GitHub" }
        }
    };
    Ok(HttpResponse::Ok().content_type(ContentType::html()).body(page.into_string()))
}

/// Where GitHub sends the browser back; it goes on to install the App
#[utoipa::path(tag = "GitHub", params(RegistrationStep), responses((status = 303)))]
#[get("/github/registered")]
async fn finish_app_registration(app: App, query: Query<RegistrationStep>) -> Reply {
    let install = app.finish_app_registration(query.filter()?).await?;
    Ok(HttpResponse::SeeOther().insert_header((LOCATION, install)).finish())
}
