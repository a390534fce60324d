//! Tokens.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(create).service(revoke);
}

#[get("/tokens")]
async fn page(visit: Visit) -> Reply {
    show(&visit, None, None).await
}

async fn show(visit: &Visit, secret: Option<String>, refused: Option<Refused<'_>>) -> Reply {
    let tokens = visit.app.accounts.tokens(&visit.proof()?).await?;
    let blank = Form::of([("role", Role::Analyzer.to_string())]);
    let values = refused.as_ref().map_or(&blank, |refused| refused.typed);
    let form = html! {
        div.fields {
            (values.input("Name, which its actions are logged under", "name"))
            (values.select("Role", "role", None, Role::ALL))
            (values.typed_input("date", "Expires (optional)", "expires"))
            (values.area("Only these repositories, one to a line (optional)", "repos", 2))
        }
        button.primary { "Create" }
    };
    let content = html! {
        @if let Some(secret) = secret {
            (notice(Tone::Good, html! {
                span { "Copy it now; it is not shown again: " code { (secret) } }
            }))
        }
        section.card { h2 { "New token" } (visit.form("/ui/tokens", form)) }
        (table("Tokens", &["Name", "Role", "Repositories", "Created", "Expires", ""], &tokens.items, "", |token| html! {
            td.tight { (token.name) } td { (spoken(token.role)) }
            td {
                (token.repos.as_ref().map_or("All".to_owned(), |repos| brief(
                    &repos.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
                )))
            }
            td { (time(token.created_at)) } td.tight { (or_dash(token.expires_at.map(|at| at.date_naive()))) }
            td { @if token.revoked_at.is_some() { (badge(Tone::Plain, "revoked")) } @else {
                (visit.dangerous_button(
                    &format!("/ui/tokens/{}/revoke", token.id), "Revoke",
                    "Whatever uses this token will stop working. Revoke it?"
                ))
            } }
        }))
    };
    visit.page_after(
        refused.as_ref(), "Tokens",
        "A viewer reads. An analyzer also runs reviews. A member also gives verdicts. An admin does \
         everything.",
        content
    )
}

#[post("/tokens")]
async fn create(Posted { visit, form }: Posted) -> Reply {
    let admin = visit.proof()?;
    let creating = async {
        let repos: Vec<_> = form
            .lines("repos")
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::invalid("repos", cause))?;
        let name = form.required("name")?;
        let role = form.required("role")?;
        let repos = Some(repos).filter(|repos| !repos.is_empty());
        visit
            .app
            .accounts
            .create_token(
                &admin,
                NewToken { name, role, repos, expires_at: form.end_of_day("expires")? },
            )
            .await
    };
    match creating.await {
        Ok(created) => show(&visit, created.token, None).await,
        Err(error) => show(&visit, None, Some(Refused { typed: &form, error })).await,
    }
}

#[post("/tokens/{id}/revoke")]
async fn revoke(posted: Posted, id: Path<String>) -> Reply {
    posted.visit.app.accounts.revoke_token(&posted.visit.proof()?, &id).await?;
    posted.done("The token is revoked.")
}
