//! Replies that need no session: a bare page, a redirect, an error.

use actix_web::cookie::{Cookie, SameSite};
use actix_web::http::header::{ContentType, LOCATION};
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder, ResponseError};
use feedback_http::ApiError;
use feedback_service::Error;
use feedback_wire::ErrorCode;
use maud::{DOCTYPE, Html, html};

use crate::form::Form;
use crate::widgets::{Tone, notice, spoken};

pub const SIGN_IN: &str = "/ui/sign-in";
/// The page to open after signing in.
pub const RETURN_TO: &str = "feedback_return_to";

pub type Reply = Result<HttpResponse, Failure>;

pub fn document(title: &str, body: Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Review Feedback Loop" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="/ui/app.css";
                script type="module" src="/ui/forms.js" {}
                script type="module" src="/ui/keys.js" {}
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// A page with no navigation.
pub fn alone(status: StatusCode, title: &str, content: Html) -> HttpResponse {
    HttpResponse::build(status)
        .content_type(ContentType::html())
        .body(document(title, html! { main.alone { h1 { (title) } p {} (content) } }))
}

pub fn redirect(to: &str) -> HttpResponseBuilder {
    let mut reply = HttpResponse::SeeOther();
    reply.insert_header((LOCATION, to));
    reply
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

pub fn removal(request: &HttpRequest, name: &'static str) -> Cookie<'static> {
    let mut ended = cookie(request, name, String::new());
    ended.make_removal();
    ended
}

/// `page` if it is one of ours, and otherwise the first.
pub fn own_page(page: &str) -> &str {
    let is_ours = page.starts_with("/ui") && page.bytes().all(|byte| byte.is_ascii_graphic());
    if is_ours { page } else { "/ui" }
}

/// Fields that nobody typed, or that must not be sent back.
const NOT_SHOWN: [&str; 10] = [
    "csrf",
    "once",
    "back",
    "version",
    "revision",
    "finding",
    "token",
    "secret",
    "webhook_secret",
    "url",
];

/// Why a request was refused, as a page. The script moves each reason to the field that it names.
#[derive(Debug)]
pub struct Failure {
    /// At least one.
    errors: Vec<ApiError>,
    /// Where to sign in, and the cookie that leads back from there.
    return_to: Option<Box<(String, Cookie<'static>)>>,
}

impl Failure {
    /// `Ok` if there are no errors.
    pub fn of_all(errors: impl IntoIterator<Item = Error>) -> Result<(), Self> {
        let errors = Vec::from_iter(errors.into_iter().map(ApiError));
        if errors.is_empty() { Ok(()) } else { Err(Self { errors, return_to: None }) }
    }

    pub fn returning_to(error: Error, request: &HttpRequest) -> Self {
        let page = hex::encode(request.uri().path_and_query().map_or("", |page| page.as_str()));
        let org = request.query_string().split('&').find(|pair| pair.starts_with("org="));
        let sign_in = org.map_or(SIGN_IN.to_owned(), |pair| format!("{SIGN_IN}?{pair}"));
        let is_a_visit =
            request.method() == Method::GET && error.code == ErrorCode::Unauthenticated;
        let return_to = is_a_visit.then(|| (sign_in, cookie(request, RETURN_TO, page)).into());
        Self { return_to, ..error.into() }
    }

    pub fn reasons(&self) -> Html {
        html! { @for error in &self.errors { p.problem data-field=[&error.0.field] {
            @if error.0.code == ErrorCode::Unauthenticated {
                "Your session has ended. " a href=(SIGN_IN) target="_blank" { "Sign in again" } " in another tab, then send this once more."
            } @else { (error.public_detail()) "." }
        } } }
    }

    /// It holds what was typed, for a browser that has left the form.
    pub fn page(&self, form: &Form) -> HttpResponse {
        let typed = form
            .0
            .iter()
            .filter(|(name, value)| !value.is_empty() && !NOT_SHOWN.contains(&name.as_str()));
        let content = html! {
            (notice(Tone::Bad, self.reasons()))
            @for (name, value) in typed { p.quiet { (spoken(name)) } pre { (value) } }
            p { a href=(own_page(form.text("back"))) { "Go back" } }
        };
        alone(self.errors[0].status_code(), "That did not work", content)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { errors: vec![ApiError(error)], return_to: None }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.errors[0].fmt(f)
    }
}

impl ResponseError for Failure {
    fn error_response(&self) -> HttpResponse {
        match self.return_to.as_deref() {
            Some((sign_in, page)) => redirect(sign_in).cookie(page.clone()).finish(),
            None => self.page(&Form::default()),
        }
    }
}
