//! Replies that need no session: a bare page, a redirect, an error.

use actix_web::cookie::{Cookie, SameSite};
use actix_web::http::header::{ContentType, LOCATION};
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder, ResponseError};
use feedback_http::ApiError;
use feedback_service::Error;
use feedback_wire::ErrorCode;
use maud::{DOCTYPE, Html, html};

use crate::widgets::{Tone, notice};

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
                script type="module" src="/ui/app.js" {}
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

/// An error as a page.
#[derive(Debug)]
pub struct Failure {
    error: ApiError,
    /// A note that came with the request, so that it is not lost.
    typed: String,
    /// Where to sign in, and the cookie that leads back from there.
    return_to: Option<Box<(String, Cookie<'static>)>>,
}

impl Failure {
    pub fn keeping(error: Error, typed: &str) -> Self {
        Self { error: ApiError(error), typed: typed.to_owned(), return_to: None }
    }

    pub fn returning_to(error: Error, request: &HttpRequest) -> Self {
        let page = hex::encode(request.uri().path_and_query().map_or("", |page| page.as_str()));
        let org = request.query_string().split('&').find(|pair| pair.starts_with("org="));
        let sign_in = org.map_or(SIGN_IN.to_owned(), |pair| format!("{SIGN_IN}?{pair}"));
        let return_to = (request.method() == Method::GET)
            .then(|| (sign_in, cookie(request, RETURN_TO, page)).into());
        Self { return_to, ..error.into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::keeping(error, "")
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.error.fmt(f)
    }
}

impl ResponseError for Failure {
    fn error_response(&self) -> HttpResponse {
        if self.error.0.code == ErrorCode::Unauthenticated {
            return match self.return_to.as_deref() {
                Some((sign_in, page)) => redirect(sign_in).cookie(page.clone()).finish(),
                None => redirect(SIGN_IN).finish(),
            };
        }
        let content = html! {
            (notice(Tone::Bad, html! { "That did not work: " (self.error.public_detail()) "." }))
            @if !self.typed.is_empty() { p { "You had typed:" } pre { (self.typed) } }
            p { a href="/ui" { "Back to the overview" } }
        };
        let status = self.error.status_code();
        alone(status, status.canonical_reason().unwrap_or("Error"), content)
    }
}
