//! The frame around every page, and the message that a form leaves for the next one.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::ContentType;
use feedback_core::Role::{self, Admin, Viewer};
use feedback_core::text::head;
use maud::{Html, html};

use crate::reply::{Reply, alone, cookie, document, own_page, redirect, removal};
use crate::session::{Posted, Visit};
use crate::widgets::{Tone, notice};

const FLASH: &str = "feedback_flash";

/// A page's address and name, and the least role that may open it.
type Tab = (&'static str, &'static str, Role);

/// What people come for. Each leads to the first of its pages.
const SECTIONS: [(&str, &[Tab]); 5] = [
    (
        "What needs me?",
        &[
            ("/ui", "Inbox", Viewer),
            ("/ui/findings", "Findings", Viewer),
            ("/ui/proposals", "Proposals", Viewer),
            ("/ui/spot-checks", "Spot checks", Viewer),
            ("/ui/watch", "Silence watch", Viewer),
        ],
    ),
    ("Pull requests", &[("/ui/pulls", "Open", Viewer), ("/ui/runs", "Runs", Viewer)]),
    (
        "Is it worth it?",
        &[("/ui/outcomes", "Summary", Viewer), ("/ui/outcomes/findings", "Outcomes", Viewer)],
    ),
    (
        "What has it learned?",
        &[
            ("/ui/rules", "Rule health", Viewer),
            ("/ui/precedents", "Precedents", Viewer),
            ("/ui/memory", "Memory", Viewer),
            ("/ui/calibration", "What reviewers are told", Viewer),
            ("/ui/what-if", "What if", Viewer),
            ("/ui/feedback", "Feedback log", Viewer),
        ],
    ),
    (
        "Settings",
        &[
            ("/ui/settings", "General", Viewer),
            ("/ui/start", "First steps", Viewer),
            ("/ui/github", "Code hosts", Admin),
            ("/ui/notifications", "Notifications", Admin),
            ("/ui/people", "People", Admin),
            ("/ui/tokens", "Tokens", Admin),
            ("/ui/audit", "Audit log", Admin),
            ("/ui/account", "Your account", Viewer),
        ],
    ),
];

impl Visit {
    pub fn page(&self, title: &str, lead: &str, content: Html) -> Reply {
        let flash = self.request.cookie(FLASH).and_then(|flash| hex::decode(flash.value()).ok());
        let all =
            SECTIONS.iter().flat_map(|(_, tabs)| tabs.iter().map(move |(path, ..)| (*path, *tabs)));
        let within = all.filter(|(path, _)| self.request.path().starts_with(path));
        let (current, tabs) = within.max_by_key(|(path, _)| path.len()).unwrap_or_default();
        let body = html! {
            a.offscreen href="#content" { "Skip to the content" }
            div.frame {
                header.side #side {
                    p.brand { "Review Feedback Loop" }
                    nav aria-label="Sections" { @for (name, own) in SECTIONS {
                        a href=(own[0].0) aria-current=[(own == tabs).then_some("true")] { (name) }
                    } }
                    div.who {
                        p { (self.me.name) " · " (self.me.role) " of " (self.me.org_id) }
                        (self.button("/ui/sign-out", "Sign out"))
                    }
                }
                main #content tabindex="-1" {
                    nav.tabs.pages aria-label="Pages" {
                        @for (path, name, _) in tabs.iter().filter(|(.., role)| self.is(*role)) {
                            a href=(path) aria-current=[(current == *path).then_some("page")] { (name) }
                        }
                    }
                    h1 { (title) }
                    p.lead { (lead) }
                    (content)
                }
            }
            div #flash aria-live="polite" {
                @if let Some(said) = &flash { (notice(Tone::Info, html! { (String::from_utf8_lossy(said)) })) }
            }
        };
        let mut reply = HttpResponse::Ok();
        if flash.is_some() {
            reply.cookie(removal(&self.request, FLASH));
        }
        Ok(reply.content_type(ContentType::html()).body(document(title, body)))
    }
}

/// Elements that the script puts in the place of those with the same ids.
pub fn parts(status: StatusCode, title: &str, elements: Html) -> Reply {
    Ok(alone(status, title, html! { div #parts { (elements) } }))
}

impl Posted {
    pub fn is_from_script(&self) -> bool {
        self.visit.request.headers().contains_key("feedback-script")
    }

    /// Goes back to the page that the form was on, and says what was done.
    pub fn done(&self, said: &str) -> Reply {
        self.go_to(own_page(self.form.text("back")), said)
    }

    pub fn go_to(&self, page: &str, said: &str) -> Reply {
        let flash = cookie(&self.visit.request, FLASH, hex::encode(head(said, 480)));
        Ok(redirect(page).cookie(flash).finish())
    }
}
