//! The frame around every page, and the replies that are not pages.

use actix_web::http::StatusCode;
use actix_web::http::header::{ContentType, LOCATION};
use actix_web::{HttpResponse, HttpResponseBuilder, ResponseError};
use feedback_core::Role;
use feedback_http::ApiError;
use feedback_service::Error;
use feedback_wire::ErrorCode;
use maud::{DOCTYPE, Html, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::form::{Form, Posted};
use crate::session::{SIGN_IN, Visit, cookie};
use crate::widgets::{Tone, notice};

const FLASH: &str = "feedback_flash";

const SECTIONS: [(&str, &str, Role); 16] = [
    ("/ui", "Overview", Role::Viewer),
    ("/ui/watch", "Silence watch", Role::Viewer),
    ("/ui/findings", "Findings", Role::Viewer),
    ("/ui/rules", "Rule health", Role::Viewer),
    ("/ui/proposals", "Proposals", Role::Viewer),
    ("/ui/calibration", "Calibration", Role::Viewer),
    ("/ui/what-if", "What if", Role::Viewer),
    ("/ui/memory", "Memory", Role::Viewer),
    ("/ui/precedents", "Precedents", Role::Viewer),
    ("/ui/outcomes", "Outcomes", Role::Viewer),
    ("/ui/runs", "Runs", Role::Viewer),
    ("/ui/feedback", "Feedback log", Role::Viewer),
    ("/ui/settings", "Settings", Role::Viewer),
    ("/ui/github", "Code hosts", Role::Admin),
    ("/ui/tokens", "Tokens", Role::Admin),
    ("/ui/audit", "Audit log", Role::Admin),
];

pub type Reply = Result<HttpResponse, Failure>;

fn document(title: &str, body: Html) -> String {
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

/// A form that was refused. Its page is shown again, with all that was typed.
pub struct Refused<'a> {
    pub typed: &'a Form,
    pub error: Error,
}

impl Visit {
    pub fn page(&self, title: &str, lead: &str, content: Html) -> Reply {
        self.page_after(None, title, lead, content)
    }

    pub fn page_after(
        &self,
        refused: Option<&Refused<'_>>,
        title: &str,
        lead: &str,
        content: Html,
    ) -> Reply {
        let error = refused.map(|refused| ApiError(refused.error.clone()));
        let flash = self
            .request
            .cookie(FLASH)
            .map(|flash| Form::parse(flash.value().replace('|', "&").as_bytes()));
        let current = SECTIONS
            .iter()
            .rev()
            .find(|(path, ..)| self.request.path().starts_with(path))
            .map(|(path, ..)| path);
        let body = html! {
            a.offscreen href="#content" { "Skip to the content" }
            div.frame {
                header.side {
                    p.brand { "Review Feedback Loop" }
                    nav aria-label="Sections" {
                        @for (path, name, _) in SECTIONS.iter().filter(|(.., role)| self.is(*role)) {
                            a href=(path) aria-current=[(current == Some(path)).then_some("page")] { (name) }
                        }
                    }
                    div.who { p { (self.me.name) " · " (self.me.role) " of " (self.me.org_id) } (self.button("/ui/sign-out", "Sign out")) }
                }
                main #content {
                    @if let Some(flash) = &flash { (self.flash(flash)) }
                    @if let Some(error) = &error { (notice(Tone::Bad, html! { "Not saved: " (error.public_detail()) ". What you typed is still below." })) }
                    h1 { (title) }
                    p.lead { (lead) }
                    (content)
                }
            }
        };
        let mut reply =
            HttpResponse::build(error.map_or(StatusCode::OK, |error| error.status_code()));
        if flash.is_some() {
            let mut shown = cookie(&self.request, FLASH, String::new());
            shown.make_removal();
            reply.cookie(shown);
        }
        Ok(reply.content_type(ContentType::html()).body(document(title, body)))
    }

    fn flash(&self, flash: &Form) -> Html {
        let undo = html! { input type="hidden" name="ids" value=(flash.text("undo")); button data-key="u" { "Undo" } };
        notice(
            Tone::Info,
            html! { span { (flash.text("said")) } @if !flash.text("undo").is_empty() { (self.form("/ui/feedback/undo", undo)) } },
        )
    }
}

impl Posted {
    /// Goes back to the page that the form was on, and says what was done.
    pub fn done(&self, said: &str) -> Reply {
        self.done_with_undo(said, &[])
    }

    pub fn done_with_undo(&self, said: &str, feedback_ids: &[String]) -> Reply {
        let back = self.form.text("back");
        let is_ours = back.starts_with("/ui") && back.bytes().all(|byte| byte.is_ascii_graphic());
        self.go_to(if is_ours { back } else { "/ui" }, said, feedback_ids)
    }

    pub fn go_to(&self, page: &str, said: &str, undo: &[String]) -> Reply {
        let flash =
            format!("said={}|undo={}", utf8_percent_encode(said, NON_ALPHANUMERIC), undo.join("."));
        Ok(redirect(page).cookie(cookie(&self.visit.request, FLASH, flash)).finish())
    }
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
