//! Signing in and out.

use actix_web::cookie::Cookie;
use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Path};
use actix_web::{FromRequest, HttpRequest, HttpResponse, ResponseError, get, post};
use feedback_http::{ApiError, origin};
use feedback_service::{Error, Returned, Service, SignInRequest};
use feedback_wire::ErrorCode;
use maud::html;

use crate::form::{Form, is_same_site, refused};
use crate::reply::{RETURN_TO, Reply, SIGN_IN, alone, cookie, own_page, redirect, removal};
use crate::session::{Posted, SESSION, Visit, posted_form};
use crate::widgets::{Tone, encoded, notice, spoken};

/// A sign-in that is under way at a provider.
const ATTEMPT: &str = "feedback_sign_in";

pub fn register(app: &mut web::ServiceConfig) {
    app.service(sign_in_page).service(sign_in).service(begin).service(finish).service(sign_out);
}

fn query(request: &HttpRequest) -> Form {
    Form::parse(request.query_string().as_bytes())
}

fn signed_in(request: &HttpRequest, session: String) -> HttpResponse {
    let page = request.cookie(RETURN_TO).and_then(|page| hex::decode(page.value()).ok());
    redirect(own_page(&String::from_utf8_lossy(&page.unwrap_or_default())))
        .cookie(cookie(request, SESSION, session))
        .cookie(removal(request, RETURN_TO))
        .cookie(removal(request, ATTEMPT))
        .finish()
}

async fn sign_in_form(
    app: &Service,
    request: &HttpRequest,
    problem: Option<Error>,
) -> HttpResponse {
    let (query, problem) = (query(request), problem.map(ApiError));
    let org = Some(query.text("org")).filter(|org| !org.is_empty());
    let providers = app.accounts.sign_in_providers(org).await;
    let form = html! {
        @if let Some(problem) = &problem {
            (notice(Tone::Bad, html! { "Not signed in: " (problem.public_detail()) "." }))
        }
        @for name in &providers {
            p { a.button href={ (SIGN_IN) "/" (name) "?org=" (encoded(org.unwrap_or_default())) } {
                "Sign in with " (spoken(name))
            } }
        }
        form.card method="post" action=(SIGN_IN) {
            label {
                "Token"
                input type="password" name="token" required autofocus[providers.is_empty()]
                    autocomplete="current-password";
            }
            div.row { button.primary { "Sign in" } }
            p.quiet.small {
                "The server printed an admin token when it first started. "
                code { "feedback-api token create --database URL --name NAME --role admin" } " makes another."
            }
        }
    };
    let status = problem.map_or(StatusCode::OK, |problem| problem.status_code());
    alone(status, "Sign in to Review Feedback Loop", form)
}

/// The demo's link carries a session that is ready-made.
#[get("/sign-in")]
async fn sign_in_page(app: Data<Service>, request: HttpRequest) -> HttpResponse {
    let link = query(&request).text("link").to_owned();
    // Another site must not be able to swap someone's session for its own.
    if is_same_site(&request) && app.accounts.resume_session(&link).await.is_ok() {
        signed_in(&request, link)
    } else {
        sign_in_form(&app, &request, None).await
    }
}

#[post("/sign-in")]
async fn sign_in(app: Data<Service>, request: HttpRequest) -> Reply {
    let form = posted_form(&request);
    Ok(match app.accounts.open_session(form.text("token").trim()).await {
        Ok(session) => signed_in(&request, session),
        Err(error) => sign_in_form(&app, &request, Some(error)).await,
    })
}

/// A link and not a form, because the content security policy lets no form lead to another site.
/// With `csrf`, it adds the sign-in to those of whoever is signed in.
#[get("/sign-in/{provider}")]
async fn begin(app: Data<Service>, request: HttpRequest, provider: Path<String>) -> Reply {
    let query = query(&request);
    let mut visit = None;
    if !query.text("csrf").is_empty() {
        let own = Visit::extract(&request).await?;
        visit = Some(own.is_own_request(&query).then_some(own).ok_or_else(refused)?);
    }
    let wanted = SignInRequest {
        provider: &provider,
        org: Some(query.text("org")).filter(|org| !org.is_empty()),
        origin: &origin(&request).unwrap_or_default(),
        link_to: visit.as_ref().map(|visit| &visit.viewer),
    };
    let started = app.accounts.begin_sign_in(wanted).await?;
    Ok(redirect(&started.url).cookie(cookie(&request, ATTEMPT, started.sealed)).finish())
}

#[get("/sign-in/{provider}/callback")]
async fn finish(app: Data<Service>, request: HttpRequest, provider: Path<String>) -> HttpResponse {
    let (query, attempt) = (query(&request), request.cookie(ATTEMPT));
    let returned = Returned {
        provider: &provider,
        sealed: attempt.as_ref().map_or("", Cookie::value),
        state: query.text("state"),
        code: query.text("code"),
        issuer: Some(query.text("iss")).filter(|issuer| !issuer.is_empty()),
    };
    let session = match returned.code {
        "" => Err(Error::new(ErrorCode::Unauthenticated, "the provider did not vouch for you")),
        _ => app.accounts.finish_sign_in(returned).await,
    };
    match session {
        Ok(session) => signed_in(&request, session),
        Err(error) => sign_in_form(&app, &request, Some(error)).await,
    }
}

#[post("/sign-out")]
async fn sign_out(Posted { visit, .. }: Posted) -> Reply {
    visit.app.accounts.sign_out(&visit.viewer).await?;
    Ok(redirect(SIGN_IN).cookie(removal(&visit.request, SESSION)).finish())
}
