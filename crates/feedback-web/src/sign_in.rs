//! Signing in and out.

use actix_web::http::StatusCode;
use actix_web::web::{self, Data};
use actix_web::{HttpRequest, HttpResponse, get, post};
use feedback_service::Service;
use maud::{Html, html};

use crate::form::Form;
use crate::reply::{Reply, SIGN_IN, alone, redirect};
use crate::session::{Posted, SESSION, cookie};
use crate::widgets::{Tone, notice};

pub fn register(app: &mut web::ServiceConfig) {
    app.service(sign_in_page).service(sign_in).service(sign_out);
}

fn signed_in(request: &HttpRequest, session: String) -> HttpResponse {
    redirect("/ui").cookie(cookie(request, SESSION, session)).finish()
}

fn sign_in_form(status: StatusCode, problem: Option<Html>) -> HttpResponse {
    let form = html! {
        @if let Some(problem) = problem { (notice(Tone::Bad, problem)) }
        form.card method="post" action=(SIGN_IN) {
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            div.row { button.primary { "Sign in" } }
            p.quiet.small {
                "The server printed an admin token when it first started. "
                code { "feedback-api token create" } " makes another."
            }
        }
    };
    alone(status, "Sign in to Review Feedback Loop", form)
}

/// The demo's link carries a session that is ready-made.
#[get("/sign-in")]
async fn sign_in_page(app: Data<Service>, request: HttpRequest) -> HttpResponse {
    let link = Form::parse(request.query_string().as_bytes()).text("link").to_owned();
    // Another site must not be able to swap someone's session for its own.
    if crate::form::is_same_site(&request) && app.accounts.resume_session(&link).await.is_ok() {
        signed_in(&request, link)
    } else {
        sign_in_form(StatusCode::OK, None)
    }
}

#[post("/sign-in")]
async fn sign_in(app: Data<Service>, request: HttpRequest, body: web::Payload) -> Reply {
    let form = Form::read(&request, body).await?;
    Ok(match app.accounts.open_session(form.text("token").trim()).await {
        Ok(session) => signed_in(&request, session),
        Err(error) => sign_in_form(
            StatusCode::UNAUTHORIZED,
            Some(html! { "Not signed in: " (feedback_http::ApiError(error).public_detail()) "." }),
        ),
    })
}

#[post("/sign-out")]
async fn sign_out(Posted { visit, .. }: Posted) -> HttpResponse {
    let mut ended = cookie(&visit.request, SESSION, String::new());
    ended.make_removal();
    redirect(SIGN_IN).cookie(ended).finish()
}
