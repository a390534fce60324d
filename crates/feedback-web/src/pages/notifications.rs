//! Where alerts and the weekly digest are sent.

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(save).service(send).service(stop);
}

#[get("/notifications")]
async fn page(visit: Visit) -> Reply {
    let admin = visit.proof()?;
    let (destination, failure) =
        (visit.app.destination(&admin).await?, visit.app.notification_failure(&admin).await?);
    let kinds = [("slack", "A Slack incoming webhook"), ("webhook", "A signed webhook")];
    let (kinds, blank) =
        (kinds.map(|(value, shown)| (value.to_owned(), shown.to_owned())), Form::default());
    let content = html! {
        @if let Some(why) = failure { (notice(Tone::Bad, html! { "It is being tried again, because " (why) "." })) }
        @match &destination.host {
            Some(host) => section.card {
                p { "Messages go to " strong { (host) } "." }
                div.row {
                    (visit.button("/ui/notifications/digest", "Send the digest now"))
                    (visit.dangerous_button("/ui/notifications/stop", "Stop", "Forget this address?"))
                }
            },
            None => (empty("Nothing is sent.")),
        }
        section.card { h2 { "Send them to" } (visit.form("/ui/notifications", html! {
            (version(&json!(destination)))
            div.fields {
                (blank.choice("Kind", "kind", None, kinds.into_iter())) (blank.input("Address", "url"))
                (blank.typed_input("password", "Signing secret, for a signed webhook", "secret"))
            }
            button.primary { "Save" }
        })) }
    };
    visit.page(
        "Notifications",
        "Silence alerts are sent as they are raised, and a digest each Monday at 08:00 UTC.",
        content,
    )
}

#[post("/notifications")]
async fn save(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = visit.proof()?;
    form.must_be_of(&json!(visit.app.destination(&admin).await?))?;
    let kind = if form.text("kind") == "slack" {
        DestinationKind::Slack
    } else {
        DestinationKind::Webhook
    };
    let destination =
        NewDestination { kind, url: form.required("url")?, secret: form.optional("secret")? };
    visit.app.set_destination(&admin, Some(destination)).await?;
    posted.done("The address is saved. Send the digest now to see that it works.")
}

#[post("/notifications/digest")]
async fn send(posted: Posted) -> Reply {
    Box::pin(posted.visit.app.send_digest(&posted.visit.proof()?)).await?;
    posted.done("The digest was delivered.")
}

#[post("/notifications/stop")]
async fn stop(posted: Posted) -> Reply {
    posted.visit.app.set_destination(&posted.visit.proof()?, None).await?;
    posted.done("Nothing more is sent.")
}
