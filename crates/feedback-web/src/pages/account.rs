//! One's own tokens, sessions and sign-ins, and letting a terminal in.

use super::prelude::*;
use super::tokens::{new_token, tokens};

const TOKENS: &str = "/ui/account/tokens";

pub fn register(app: &mut ServiceConfig) {
    app.service(page)
        .service(create)
        .service(revoke)
        .service(end_others)
        .service(login)
        .service(approve);
}

#[get("/account")]
async fn page(visit: Visit) -> Reply {
    show(&visit, None).await
}

async fn show(visit: &Visit, secret: Option<String>) -> Reply {
    let (accounts, viewer) = (&visit.app.accounts, &visit.viewer);
    let (own, sessions) = (accounts.own_tokens(viewer).await?, accounts.sessions(viewer).await?);
    let providers = accounts.sign_in_providers(Some(&visit.me.org_id)).await;
    let content = html! {
        (tokens(visit, TOKENS, &own.items, secret))
        h2 { "Signed-in browsers" }
        (table("Sessions", &["Since", ""], &sessions.items, "", |one| html! {
            td { (time(one.created_at)) } td { @if one.current { "This one" } }
        }))
        @if sessions.items.len() > 1 { (visit.button("/ui/account/end-others", "Sign the others out")) }
        @if visit.me.person_id.is_some() {
            h2 { "Other ways to sign in" }
            p { "Link your account on a code host, and your comments there count as yours." }
            @for name in &providers {
                p { a href={ "/ui/sign-in/" (name) "?csrf=" (visit.csrf) } { "Link " (spoken(name)) } }
            }
        }
    };
    visit.page("Your account", "Your tokens act as you, with no more than your access.", content)
}

#[post("/account/tokens")]
async fn create(Posted { visit, form }: Posted) -> Reply {
    show(&visit, visit.app.accounts.create_own_token(&visit.viewer, new_token(&form)?).await?.token)
        .await
}

#[post("/account/tokens/{id}/revoke")]
async fn revoke(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.accounts.revoke_own_token(&posted.visit.viewer, &id).await?;
    posted.go_to("/ui/account", "The token is revoked.")
}

#[post("/account/end-others")]
async fn end_others(posted: Posted) -> Reply {
    posted.visit.app.accounts.end_other_sessions(&posted.visit.viewer).await?;
    posted.go_to("/ui/account", "Your other browsers are signed out.")
}

#[get("/login")]
async fn login(visit: Visit) -> Reply {
    let values = &visit.query;
    let role = values.optional("role")?.unwrap_or(Role::Member).min(visit.me.role);
    let content = html! { div.card { (visit.form("/ui/login", html! {
        (hidden("request", values.text("request"))) (hidden("role", role))
        p { "It will act as you, with the role " strong { (role) } ", for 30 days." }
        div.fields { (Form::of([]).input("The code that your terminal shows", "code")) }
        button.primary { "Sign the terminal in" }
    })) } };
    let lead = "Go on only if you have just run “feedback login” yourself. If someone sent you this link or a \
                code, they would get your access.";
    visit.page("Sign a terminal in", lead, content)
}

#[post("/login")]
async fn approve(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let (request, code, role) = (form.text("request"), form.text("code"), form.required("role")?);
    visit.app.accounts.approve_login(&visit.viewer, request, code, role).await?;
    posted.go_to("/ui/account", "The terminal is signed in.")
}
