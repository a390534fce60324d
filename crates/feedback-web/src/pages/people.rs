//! People, and who gets in.

use std::collections::BTreeMap;

use super::prelude::*;
use super::tokens::repo_list;

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(admit).service(save).service(remove).service(link);
}

#[get("/people")]
async fn page(visit: Visit) -> Reply {
    show(&visit, None).await
}

/// A refusal comes with the id of the person whose form it was, or with none.
async fn show(visit: &Visit, refused: Option<(&str, Refused<'_>)>) -> Reply {
    let people = visit.app.accounts.people(&visit.proof()?).await?;
    let settings = visit.app.accounts.settings(&visit.viewer).await?.sign_in;
    let lines = settings.groups.iter().flat_map(|(provider, groups)| {
        groups.iter().map(move |(group, role)| format!("{provider} {group} {role}"))
    });
    let stored = Form::of([
        ("groups", Vec::from_iter(lines).join("\n")),
        ("follow_hosts", settings.follow_hosts.to_string()),
    ]);
    let typed =
        |id: &str| refused.as_ref().filter(|(own, _)| *own == id).map(|(_, refused)| refused.typed);
    let values = typed("").unwrap_or(&stored);
    let content = html! {
        section.card { h2 { "Who gets in" } (visit.form("/ui/people", html! {
            div.fields {
                (values.area("Provider, group and role, one to a line, such as: okta engineering member", "groups", 3))
                (values.checkbox("Let people into the repositories that their host lets them write to", "follow_hosts"))
            }
            button.primary { "Save" }
        })) }
        @for person in &people.items { (card(visit, person, typed(&person.id))) }
        @if people.items.is_empty() { (empty("Nobody has signed in at a provider yet.")) }
    };
    let lead = "Signing in proves who someone is. A group, a host or an admin then lets them in.";
    visit.page_after(refused.as_ref().map(|(_, refused)| refused), "People", lead, content)
}

fn card(visit: &Visit, person: &Person, typed: Option<&Form>) -> Html {
    let stored = Form::of([
        ("role", or_blank(&person.role)),
        ("repos", repo_list(person.repos.as_deref().unwrap_or_default(), "\n")),
        ("maintains", repo_list(&person.maintains, "\n")),
    ]);
    let (values, path) = (typed.unwrap_or(&stored), format!("/ui/people/{}", person.id));
    html! { article.card {
        h2 {
            (person.name) " "
            @match person.effective_role {
                Some(role) => (badge(Tone::Good, role)),
                None if person.removed => (badge(Tone::Plain, "removed")),
                None => (badge(Tone::Warn, "no access")),
            }
        }
        p.quiet.small.words { "Anyone can choose a name. These are proven: " @for one in &person.accounts { code { (one) } " " } }
        details open[typed.is_some()] {
            summary { "Change access" }
            (visit.form(&path, html! {
                div.fields {
                    (values.select("Role", "role", Some("From groups and hosts"), Role::ALL))
                    (values.area("Only these repositories, one to a line", "repos", 2))
                    (values.area("Maintainer of, one to a line", "maintains", 2))
                }
                button.primary { @if person.removed { "Let back in" } @else { "Save access" } }
            }))
            (visit.form(&format!("{path}/link"), html! {
                div.fields { (Form::of([]).input("The name on their older or imported records", "actor")) }
                button { "Link" }
            }))
            @if !person.removed {
                (visit.dangerous_button(&format!("{path}/remove"), "Remove", "This ends all their access. Remove them?"))
            }
        }
    } }
}

async fn after<T>(posted: &Posted, id: &str, said: &str, outcome: Result<T, Error>) -> Reply {
    match outcome {
        Ok(_) => posted.go_to("/ui/people", said, &[]),
        Err(error) => show(&posted.visit, Some((id, Refused { typed: &posted.form, error }))).await,
    }
}

#[post("/people")]
async fn admit(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = visit.proof()?;
    let saving = async {
        // In a merge patch, only `null` removes what is there.
        let mut groups: BTreeMap<String, BTreeMap<String, Option<Role>>> = BTreeMap::new();
        for (provider, old) in visit.app.accounts.settings(&visit.viewer).await?.sign_in.groups {
            groups.insert(provider, old.into_keys().map(|group| (group, None)).collect());
        }
        for line in form.lines("groups") {
            let parts = line.split_once(' ').and_then(|(provider, rest)| {
                let (group, role) = rest.rsplit_once(' ')?;
                Some((provider, group.trim(), role.parse().ok()?))
            });
            let wrong = || {
                Error::invalid("groups", format!("{line:?} is not a provider, a group and a role"))
            };
            let (provider, group, role) = parts.ok_or_else(wrong)?;
            groups.entry(provider.to_lowercase()).or_default().insert(group.to_owned(), Some(role));
        }
        let section = json!({ "groups": groups, "follow_hosts": form.is_checked("follow_hosts") });
        visit
            .app
            .accounts
            .update_settings(&admin, [("sign_in".to_owned(), section)].into_iter().collect())
            .await
    };
    after(&posted, "", "It is saved.", saving.await).await
}

#[post("/people/{id}")]
async fn save(posted: Posted, id: Path<String>) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = visit.proof()?;
    let saving = async {
        let patch = PersonPatch {
            role: Some(form.optional("role")?),
            repos: Some(form.repos("repos")?),
            maintains: Some(form.repos("maintains")?.unwrap_or_default()),
            removed: Some(false),
        };
        visit.app.accounts.update_person(&admin, &id, patch).await
    };
    after(&posted, &id, "Their access is saved.", saving.await).await
}

#[post("/people/{id}/remove")]
async fn remove(posted: Posted, id: Path<String>) -> Reply {
    let patch = PersonPatch { removed: Some(true), ..PersonPatch::default() };
    posted.visit.app.accounts.update_person(&posted.visit.proof()?, &id, patch).await?;
    posted.go_to("/ui/people", "They are removed, and their sessions and tokens have ended.", &[])
}

#[post("/people/{id}/link")]
async fn link(posted: Posted, id: Path<String>) -> Reply {
    let request = PersonLink { actor: Some(posted.form.required("actor")?), token_id: None };
    posted.visit.app.accounts.link_to_person(&posted.visit.proof()?, &id, request).await?;
    posted.go_to("/ui/people", "Records that have only that name now count as theirs.", &[])
}
