//! The frame around every page, and the message that a form leaves for the next one.

use actix_web::http::StatusCode;
use actix_web::http::header::ContentType;
use actix_web::{HttpResponse, ResponseError};
use feedback_core::Role;
use feedback_http::ApiError;
use feedback_service::Error;
use maud::{Html, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::form::Form;
use crate::reply::{Reply, cookie, document, own_page, redirect, removal};
use crate::session::{Posted, Visit};
use crate::widgets::{Tone, notice};

const FLASH: &str = "feedback_flash";

const SECTIONS: [(&str, &str, Role); 18] = [
    ("/ui", "Overview", Role::Viewer),
    ("/ui/watch", "Silence watch", Role::Viewer),
    ("/ui/findings", "Findings", Role::Viewer),
    ("/ui/rules", "Rule health", Role::Viewer),
    ("/ui/proposals", "Proposals", Role::Viewer),
    ("/ui/spot-checks", "Spot checks", Role::Viewer),
    ("/ui/calibration", "Calibration", Role::Viewer),
    ("/ui/what-if", "What if", Role::Viewer),
    ("/ui/memory", "Memory", Role::Viewer),
    ("/ui/precedents", "Precedents", Role::Viewer),
    ("/ui/outcomes", "Outcomes", Role::Viewer),
    ("/ui/runs", "Runs", Role::Viewer),
    ("/ui/feedback", "Feedback log", Role::Viewer),
    ("/ui/settings", "Settings", Role::Viewer),
    ("/ui/github", "Code hosts", Role::Admin),
    ("/ui/people", "People", Role::Admin),
    ("/ui/tokens", "Tokens", Role::Admin),
    ("/ui/audit", "Audit log", Role::Admin),
];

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
                    div.who {
                        p { a href="/ui/account" { (self.me.name) } " · " (self.me.role) " of " (self.me.org_id) }
                        (self.button("/ui/sign-out", "Sign out"))
                    }
                }
                main #content {
                    @if let Some(flash) = &flash { (self.flash(flash)) }
                    @if let Some(error) = &error {
                        (notice(Tone::Bad, html! {
                            "Not saved: " (error.public_detail()) ". What you typed is still below."
                        }))
                    }
                    h1 { (title) }
                    p.lead { (lead) }
                    (content)
                }
            }
        };
        let mut reply =
            HttpResponse::build(error.map_or(StatusCode::OK, |error| error.status_code()));
        if flash.is_some() {
            reply.cookie(removal(&self.request, FLASH));
        }
        Ok(reply.content_type(ContentType::html()).body(document(title, body)))
    }

    fn flash(&self, flash: &Form) -> Html {
        let undo = html! { input type="hidden" name="ids" value=(flash.text("undo")); button data-key="u" { "Undo" } };
        notice(
            Tone::Info,
            html! {
                span { (flash.text("said")) }
                @if !flash.text("undo").is_empty() { (self.form("/ui/feedback/undo", undo)) }
            },
        )
    }
}

impl Posted {
    /// Goes back to the page that the form was on, and says what was done.
    pub fn done(&self, said: &str) -> Reply {
        self.done_with_undo(said, &[])
    }

    pub fn done_with_undo(&self, said: &str, feedback_ids: &[String]) -> Reply {
        self.go_to(own_page(self.form.text("back")), said, feedback_ids)
    }

    pub fn go_to(&self, page: &str, said: &str, undo: &[String]) -> Reply {
        let flash =
            format!("said={}|undo={}", utf8_percent_encode(said, NON_ALPHANUMERIC), undo.join("."));
        Ok(redirect(page).cookie(cookie(&self.visit.request, FLASH, flash)).finish())
    }
}
