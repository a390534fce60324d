//! Replies that need no session: a bare page, a redirect, an error.

use actix_web::http::StatusCode;
use actix_web::http::header::{ContentType, LOCATION};
use actix_web::{HttpResponse, HttpResponseBuilder, ResponseError};
use feedback_http::ApiError;
use feedback_service::Error;
use feedback_wire::ErrorCode;
use maud::{DOCTYPE, Html, html};

use crate::widgets::{Tone, notice};

pub const SIGN_IN: &str = "/ui/sign-in";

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

/// An error as a page.
#[derive(Debug)]
pub struct Failure {
    error: ApiError,
    /// A note that came with the request, so that it is not lost.
    typed: String,
}

impl Failure {
    pub fn keeping(error: Error, typed: &str) -> Self {
        Self { error: ApiError(error), typed: typed.to_owned() }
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
            return redirect(SIGN_IN).finish();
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
