//! Connecting GitHub, and what became of its deliveries.

use feedback_core::comments::Fate;

use super::prelude::*;
use crate::layout::redirect;

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(act);
}

#[get("/github")]
async fn page(visit: Visit) -> Reply {
    let app = &visit.app;
    let admin = &visit.proof()?;
    let query = &visit.query;
    // One that was stored under another key can still be replaced from here.
    let connection = app.github_connection(admin).await;
    let problem = connection.as_ref().err().cloned();
    let connection = connection.unwrap_or_default();
    let deliveries = app.deliveries(admin, &query.page()).await?;
    let mut jobs = app.jobs(admin).await?.items;
    jobs.retain(|job| job.last_error.is_some());
    jobs.truncate(20);
    let check = if query.is_checked("check") { Some(app.check_github(admin).await) } else { None };

    let origin = format!(
        "{}://{}",
        visit.request.connection_info().scheme(),
        visit.request.connection_info().host()
    );
    let values = Form::of([
        ("public_url", origin.clone()),
        ("repos", connection.repos.patterns().collect::<Vec<_>>().join("\n")),
    ]);
    let has_credential = connection.has_token || connection.app_id.is_some();
    let is_connected = has_credential || connection.has_webhook_secret;
    let repos = values.area("Repositories, one pattern to a line, such as acme/*", "repos", 2);
    let content = html! {
        @if let Some(problem) = problem { (notice(Tone::Bad, html! { (problem) })) }
        div.tiles {
            (tile(None, if connection.has_webhook_secret { "Set" } else { "None" }, "Webhook secret"))
            (tile(None, connection.app_id.map_or(if connection.has_token { "Token" } else { "None" }.to_owned(), |id| format!("App {id}")), "Credential"))
        }
        @match check {
            Some(Ok(check)) => {
                @if let Some(login) = &check.login { (notice(Tone::Good, html! { "GitHub knows the credential as " (login) "." })) }
                @for gap in &check.missing { (notice(Tone::Warn, html! { "Add " (gap.add) ". Until then " (gap.until_then) "." })) }
            },
            Some(Err(error)) => (notice(Tone::Bad, html! { (error) })),
            None => {},
        }
        @if is_connected {
            div.row {
                a.button href="?check=true" { "Check events and permissions" }
                @if has_credential { (visit.button("/ui/github/poll", "Poll now")) }
                (visit.dangerous_button("/ui/github/disconnect", "Disconnect", "Remove the stored secrets?"))
            }
            div.card { (visit.form("/ui/github/allow", html! { div.fields { (repos) } button { "Save the allowlist" } })) }
        }
        details open[!is_connected] {
            summary { "Register a GitHub App (recommended)" }
            div.card { (visit.form("/ui/github/app", html! {
                div.fields { (values.input("This server's public address", "public_url")) (values.input("GitHub organisation (blank for your account)", "owner")) }
                button.primary { "Register" }
            })) }
        }
        details {
            summary { "Use a webhook secret, a token, or both" }
            div.card { (visit.form("/ui/github/connect", html! {
                p { "Point the webhook at " code { (origin) "/webhooks/github/" (visit.me.org_id) } ". Saving replaces the stored secrets." }
                div.fields { (values.typed_input("password", "Webhook secret", "webhook_secret")) (values.typed_input("password", "Token", "token")) (repos) }
                button.primary { "Connect" }
            })) }
        }
        @if !jobs.is_empty() {
            h2 { "Being tried again" }
            (table("Jobs", &["Job", "Attempts", "Next", "Error"], &jobs, "", |job| html! {
                td { code { (job.key) } } td { (job.attempts) } td { (time(job.run_at)) } td.words { (or_blank(&job.last_error)) }
            }))
        }
        h2 { "Recent deliveries" }
        (table("Deliveries", &["Received", "Event", "Repository", "Fate", "Detail"], &deliveries.items, "None has arrived in the last 30 days.", |delivery| html! {
            td { (time(delivery.received_at)) } td { code { (delivery.event) } } td.tight { (or_dash(delivery.repo.as_ref())) }
            td { (badge(match delivery.fate { Fate::Processed => Tone::Good, Fate::Retrying => Tone::Bad, _ => Tone::Plain }, delivery.fate)) }
            td.words { (delivery.detail) }
        }))
        (pager(query, deliveries.next_cursor.as_deref()))
    };
    visit.page("GitHub", "A webhook secret is enough to collect commands. With an App or a token, reports are published and reactions are polled.", content)
}

#[post("/github/{action:app|connect|allow|poll|disconnect}")]
async fn act(posted: Posted, action: Path<String>) -> Reply {
    let app = &posted.visit.app;
    let form = &posted.form;
    let admin = &posted.visit.proof()?;
    let said = match action.as_str() {
        "app" => {
            let request = NewAppRegistration {
                public_url: form.required("public_url")?,
                owner: form.optional("owner")?,
                name: None,
            };
            let start = app.begin_app_registration(admin, request).await?.start_url;
            // On this origin, which is all that the page's policy lets a form lead to.
            return Ok(redirect(&start[start.rfind("/github/register").unwrap_or(0)..]).finish());
        }
        "connect" => {
            let request = NewGithubConnection {
                webhook_secret: form.optional("webhook_secret")?,
                repos: form.globs("repos")?,
                token: form.optional("token")?,
                app: None,
            };
            app.connect_github(admin, request).await.map(|_| "GitHub is connected.")
        }
        "allow" => app
            .allow_repos(admin, AllowedRepos { repos: form.globs("repos")? })
            .await
            .map(|_| "The allowlist is saved."),
        "poll" => app.poll_github(admin).await.map(|()| "A polling cycle is starting."),
        _ => app.disconnect_github(admin).await.map(|_| "GitHub is disconnected."),
    };
    posted.done(said?)
}
