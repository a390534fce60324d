//! Tokens, and the CI jobs that need none.

use feedback_core::RepoName;
use feedback_core::identity::CiKind;

use super::prelude::*;
use crate::form::repo_in;

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(create).service(revoke).service(trust).service(distrust);
}

pub fn repo_list(repos: &[RepoName], between: &str) -> String {
    Vec::from_iter(repos.iter().map(RepoName::as_str)).join(between)
}

/// The form for a new token, the secret of one just made, and the list. Its forms go to `path`.
pub fn tokens(visit: &Visit, path: &str, all: &[Token], secret: Option<String>) -> Html {
    let values = Form::of([("role", Role::Analyzer.min(visit.me.role).to_string())]);
    let form = html! {
        div.fields {
            (values.input("Name", "name"))
            (values.select("Role", "role", None, &Role::ALL[..=visit.me.role as usize]))
            (values.typed_input("date", "Expires (optional)", "expires_at"))
            (values.area("Only these repositories, one to a line (optional)", "repos", 2))
        }
        button.primary { "Create" }
    };
    html! {
        @if let Some(secret) = secret {
            (notice(Tone::Good, html! { span { "Copy it now; it is not shown again: " code { (secret) } } }))
        }
        section.card { h2 { "New token" } (visit.form(path, form)) }
        (table("Tokens", &["Name", "Role", "Repositories", "Created", "Expires", ""], all, "There are none.",
        |token| html! {
            td.tight { (token.name) @if token.person_id.is_some() { " " (badge(Tone::Plain, "personal")) } }
            td { (spoken(token.role)) }
            td { (token.repos.as_ref().map_or("All".to_owned(), |repos| brief(&repo_list(repos, ", ")))) }
            td { (time(token.created_at)) } td.tight { (or_dash(token.expires_at.map(last_day))) }
            td { @if token.revoked_at.is_some() { (badge(Tone::Plain, "revoked")) } @else {
                (visit.dangerous_button(
                    &format!("{path}/{}/revoke", token.id), "Revoke",
                    "Whatever uses this token will stop working. Revoke it?"
                ))
            } }
        }))
    }
}

pub fn new_token(form: &Form) -> Result<NewToken, Error> {
    Ok(NewToken {
        name: form.required("name")?,
        role: form.required("role")?,
        repos: form.repos("repos")?,
        expires_at: form.expiry("expires_at")?,
    })
}

#[get("/tokens")]
async fn page(visit: Visit) -> Reply {
    show(&visit, None).await
}

async fn show(visit: &Visit, secret: Option<String>) -> Reply {
    let (accounts, admin) = (&visit.app.accounts, visit.proof()?);
    let (all, trusts) = (accounts.tokens(&admin).await?, accounts.ci_trusts(&admin).await?);
    let values = Form::default();
    let content = html! {
        (tokens(visit, "/ui/tokens", &all.items, secret))
        section.card {
            h2 { "CI with no stored secret" }
            (visit.form("/ui/ci-trusts", html! {
                div.fields {
                    (values.select("CI", "kind", None, CiKind::ALL)) (values.input("Repository", "repo"))
                    (values.input("Its numeric id on the host", "repository_id"))
                    (values.input("Issuer, for a host of your own", "issuer"))
                }
                button.primary { "Trust its jobs" }
            }))
        }
        (table("Trusted CI", &["Repository", "Id", "Issuer", "Audience", ""], &trusts.items, "No CI is trusted.",
        |one| html! {
            td { (one.repo) } td { (one.repository_id) } td.words { (one.issuer) } td.words { (one.audience) }
            td { (visit.dangerous_button(
                &format!("/ui/ci-trusts/{}/remove", one.id), "Remove", "Its jobs will get no token. Remove it?"
            )) }
        }))
    };
    let lead = "A viewer reads. An analyzer also runs reviews. A member also gives verdicts. An admin does everything.";
    visit.page("Tokens", lead, content)
}

#[post("/tokens")]
async fn create(Posted { visit, form }: Posted) -> Reply {
    let admin = visit.proof()?;
    show(&visit, visit.app.accounts.create_token(&admin, new_token(&form)?).await?.token).await
}

#[post("/tokens/{id}/revoke")]
async fn revoke(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.accounts.revoke_token(&posted.visit.proof()?, &id).await?;
    posted.done("The token is revoked.")
}

#[post("/ci-trusts")]
async fn trust(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = visit.proof()?;
    let request = NewCiTrust {
        kind: form.required("kind")?,
        repo: repo_in("repo", form.text("repo").trim())?,
        repository_id: form.required("repository_id")?,
        issuer: form.optional("issuer")?,
        audience: None,
    };
    visit.app.accounts.add_ci_trust(&admin, request, feedback_http::origin(&visit.request)).await?;
    posted.go_to("/ui/tokens", "Its jobs are trusted.")
}

#[post("/ci-trusts/{id}/remove")]
async fn distrust(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.accounts.remove_ci_trust(&posted.visit.proof()?, &id).await?;
    posted.go_to("/ui/tokens", "The trust is removed.")
}
