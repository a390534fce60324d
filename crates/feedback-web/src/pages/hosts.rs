//! Connecting code hosts, and what became of their deliveries.

use feedback_core::comments::DeliveryStatus;
use feedback_service::DEFAULT_CONNECTION;

use super::prelude::*;
use crate::reply::redirect;

const REPOS: &str = "Repositories, one pattern to a line, such as acme/*";

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(act);
}

#[get("/github")]
async fn page(visit: Visit) -> Reply {
    let (app, admin, query) = (&visit.app, &visit.proof()?, &visit.query);
    let connections = app.hosts.connections(admin).await?.items;
    let deliveries = app.hosts.deliveries(admin, None, &query.page()).await?;
    let mut jobs = app.jobs(admin).await?.items;
    jobs.retain(|job| job.last_error.is_some());
    jobs.truncate(20);
    let asked: Option<String> = query.optional("check")?;
    let check = match connections.iter().find(|one| Some(&one.name) == asked.as_ref()) {
        Some(one) => Some((&one.name, app.hosts.check_connection(admin, &one.name).await)),
        None => None,
    };

    let info = visit.request.connection_info().clone();
    let origin = format!("{}://{}", info.scheme(), info.host());
    let values = Form::of([("public_url", origin.clone())]);
    let content = html! {
        @for connection in &connections {
            h2 { (connection.name) }
            @match check.as_ref().filter(|(name, _)| **name == connection.name) {
                Some((_, Ok(check))) => {
                    @if let Some(login) = &check.login {
                        (notice(Tone::Good, html! { "Comments are posted as " (login) "." }))
                    }
                    @for gap in &check.missing {
                        (notice(Tone::Warn, html! { "Add " (gap.add) ". Until then " (gap.until_then) "." }))
                    }
                },
                Some((_, Err(error))) => (notice(Tone::Bad, html! { (error) })),
                None => {},
            }
            (card(&visit, &origin, connection))
        }
        h2 { "Connect" }
        details open[connections.is_empty()] {
            summary { "Register a GitHub App" }
            div.card { (visit.form("/ui/github/app", html! {
                div.fields {
                    (values.input("This server's public address", "public_url"))
                    (values.input("GitHub organisation (blank for your account)", "owner"))
                }
                button.primary { "Register" }
            })) }
        }
        details {
            summary { "Use a token, a webhook secret, or both" }
            div.card { (visit.form("/ui/github/connect", html! {
                div.fields {
                    label {
                        "Host"
                        select name="host" {
                            @for host in app.hosts.code_hosts(admin) { option { (host) } }
                        }
                    }
                    (values.input("Name (blank for the host's)", "name"))
                    (secrets(&values))
                    (values.area(REPOS, "repos", 2))
                    (values.input("Prefix, if another host has the same paths", "prefix"))
                }
                p.quiet { "The server's operator adds other hosts with " code { "--code-host" } "." }
                button.primary { "Connect" }
            })) }
        }
        @if !jobs.is_empty() {
            h2 { "Being tried again" }
            (table("Jobs", &["Job", "Attempts", "Next", "Error"], &jobs, "", |job| html! {
                td { (job.about) } td { (job.attempts) } td { (time(job.run_at)) }
                td.words { (or_blank(&job.last_error)) }
            }))
        }
        h2 { "Recent deliveries" }
        (deliveries_table(&deliveries.items))
        (pager(query, deliveries.next_cursor.as_deref()))
    };
    let about = "With a token or an App, reports are published and pull requests are polled. A webhook \
         brings commands at once.";
    visit.page("Code hosts", about, content)
}

fn secrets(values: &Form) -> Html {
    html! {
        (values.typed_input("password", "Token", "token"))
        (values.typed_input("password", "Webhook secret", "webhook_secret"))
    }
}

fn card(visit: &Visit, origin: &str, connection: &Connection) -> Html {
    let Connection { name, host, has_token, app_id, .. } = connection;
    let values = Form::of([("repos", Vec::from_iter(connection.repos.patterns()).join("\n"))]);
    let credential = app_id
        .map_or(if *has_token { "Token" } else { "None" }.to_owned(), |id| format!("App {id}"));
    html! {
        @for failure in &connection.failures {
            (notice(Tone::Bad, html! {
                (spoken(&failure.activity)) " last failed " (time(failure.at)) ": " (failure.detail)
            }))
        }
        div.tiles {
            (tile(None, host, "Host"))
            (tile(None, credential, "Credential"))
            (tile(None, if connection.has_webhook_secret { "Set" } else { "None" }, "Webhook secret"))
        }
        div.row {
            a.button href={ "?check=" (name) } { "Check the credential" }
            @if *has_token || app_id.is_some() { (visit.button("/ui/github/poll", "Poll now")) }
            (visit.dangerous_button(
                &format!("/ui/github/disconnect?name={name}"), "Disconnect", "Remove the stored secrets?"
            ))
        }
        div.card { (visit.form(&format!("/ui/github/allow?name={name}"), html! {
            p { "Point the webhook at " code { (origin) (connection.webhook_path) } ". A secret left blank is kept." }
            (version(&json!(connection.repos)))
            div.fields { (values.area(REPOS, "repos", 2)) (secrets(&values)) }
            button { "Save" }
        })) }
    }
}

fn deliveries_table(deliveries: &[Delivery]) -> Html {
    let headings = ["Received", "Connection", "Event", "Repository", "Status", "Detail"];
    table(
        "Deliveries",
        &headings,
        deliveries,
        "None has arrived in the last 30 days.",
        |delivery| {
            let tone = match delivery.status {
                DeliveryStatus::Processed => Tone::Good,
                DeliveryStatus::Retrying => Tone::Bad,
                _ => Tone::Plain,
            };
            html! {
                td { (time(delivery.received_at)) } td { (delivery.connection) } td { code { (delivery.event) } }
                td.tight { (or_dash(delivery.repo.as_ref())) } td { (badge(tone, delivery.status)) }
                td.words { (delivery.detail) }
            }
        },
    )
}

#[post("/github/{action:app|connect|allow|poll|disconnect}")]
async fn act(posted: Posted, action: Path<String>) -> Reply {
    let (app, form, admin) = (&posted.visit.app, &posted.form, &posted.visit.proof()?);
    let named =
        form.optional("name")?.or(posted.visit.query.optional("name")?).or(form.optional("host")?);
    let name: String = named.unwrap_or_else(|| DEFAULT_CONNECTION.to_owned());
    let fields = || {
        Ok::<_, feedback_service::Error>(ConnectionFields {
            host: form.optional("host")?,
            repos: Some(form.required::<String>("repos").and_then(|_| form.globs("repos"))?),
            prefix: form.optional("prefix")?,
            webhook_secret: form.optional("webhook_secret")?,
            token: form.optional("token")?,
            app: None,
        })
    };
    let saved = match action.as_str() {
        "app" => {
            let (public_url, owner) = (form.required("public_url")?, form.optional("owner")?);
            let request = NewAppRegistration { public_url, owner, name: None };
            let start = app.hosts.begin_app_registration(admin, request).await?.start_url;
            // On this origin, which is all that the page's policy lets a form lead to.
            return Ok(redirect(&start[start.rfind("/github/register").unwrap_or(0)..]).finish());
        }
        "poll" => {
            return posted
                .done(app.hosts.poll_now(admin).await.map(|()| "A polling cycle is starting.")?);
        }
        "disconnect" => {
            return posted
                .done(app.hosts.disconnect(admin, &name).await.map(|_| "It is disconnected.")?);
        }
        "connect"
            if app.hosts.connection(admin, &name).await.is_ok_and(|old| {
                old.has_token || old.has_webhook_secret || old.app_id.is_some()
            }) =>
        {
            let why = format!("{name} is already connected; change it above, or give another name");
            return Err(feedback_service::Error::invalid("name", why).into());
        }
        "connect" => app.hosts.connect(admin, &name, fields()?).await?,
        _ => {
            form.must_be_of(&json!(app.hosts.connection(admin, &name).await?.repos))?;
            app.hosts.change_connection(admin, &name, fields()?).await?
        }
    };
    if !saved.has_token && saved.app_id.is_none() {
        return posted
            .done("The connection is saved. With no token, nothing is published or polled.");
    } else if saved.check.is_none() {
        return posted.done("The connection is saved. Its credential was not checked.");
    }
    let missing =
        Vec::from_iter(saved.check.into_iter().flat_map(|check| check.missing).map(|gap| gap.add));
    match missing.is_empty() {
        true => posted.done("The connection is saved, and its credential works."),
        false => posted
            .done(&format!("The connection is saved, but still needs {}.", missing.join("; "))),
    }
}
