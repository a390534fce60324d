//! Signing in, and knowing who a request is from.

use actix_web::cookie::{Cookie, SameSite};
use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::web::{self, Data};
use actix_web::{FromRequest, HttpRequest, HttpResponse, get, post};
use feedback_core::Role;
use feedback_service::{Error, Granted, Service, Viewer};
use feedback_wire::Me;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use maud::{Html, html};

use crate::form::{Form, Posted};
use crate::layout::{Failure, Reply, alone, redirect};
use crate::widgets::{Tone, notice};

const SESSION: &str = "feedback_session";
pub const SIGN_IN: &str = "/ui/sign-in";

pub fn register(app: &mut web::ServiceConfig) {
    app.service(sign_in_page).service(sign_in).service(sign_out);
}

/// A signed-in person's request.
pub struct Visit {
    pub app: Data<Service>,
    pub viewer: Viewer,
    pub me: Me,
    pub csrf: String,
    pub request: HttpRequest,
    /// The query string.
    pub query: Form,
}

impl Visit {
    /// The proof that a use case asks for. Hiding a control is never what guards it.
    pub fn proof<const ROLE: usize>(&self) -> Result<Granted<ROLE>, Error> {
        self.viewer.require()
    }

    pub fn is(&self, role: Role) -> bool {
        self.me.role >= role
    }
}

impl FromRequest for Visit {
    type Error = Failure;
    type Future = LocalBoxFuture<'static, Result<Self, Failure>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        async move {
            let app = request.app_data::<Data<Service>>().expect("the app holds a Service").clone();
            let (viewer, csrf) = app
                .resume_session(request.cookie(SESSION).as_ref().map_or("", Cookie::value))
                .await?;
            Ok(Self {
                app,
                me: viewer.describe(),
                viewer,
                csrf,
                query: Form::parse(request.query_string().as_bytes()),
                request,
            })
        }
        .boxed_local()
    }
}

pub fn cookie(request: &HttpRequest, name: &'static str, value: String) -> Cookie<'static> {
    let is_https = request.connection_info().scheme() == "https";
    Cookie::build(name, value)
        .path("/ui")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(is_https)
        .finish()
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
            p.quiet.small { "The server printed an admin token when it first started. " code { "feedback-api token create" } " makes another." }
        }
    };
    alone(status, "Sign in to Review Feedback Loop", form)
}

/// The demo's link carries a session that is ready-made.
#[get("/sign-in")]
async fn sign_in_page(app: Data<Service>, request: HttpRequest) -> HttpResponse {
    let link = Form::parse(request.query_string().as_bytes()).text("link").to_owned();
    // Another site must not be able to swap someone's session for its own.
    if crate::form::is_same_site(&request) && app.resume_session(&link).await.is_ok() {
        signed_in(&request, link)
    } else {
        sign_in_form(StatusCode::OK, None)
    }
}

#[post("/sign-in")]
async fn sign_in(app: Data<Service>, request: HttpRequest, body: web::Payload) -> Reply {
    let form = Form::read(&request, body).await?;
    Ok(match app.open_session(form.text("token").trim()).await {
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
