//! People, and who gets in.

use std::collections::BTreeMap;

use super::prelude::*;
use super::tokens::repo_list;

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(admit).service(save).service(remove).service(link);
}

#[get("/people")]
async fn page(visit: Visit) -> Reply {
    let visit = &visit;
    let people = visit.app.accounts.people(&visit.proof()?).await?;
    let settings = visit.app.accounts.settings(&visit.viewer).await?.sign_in;
    let lines = settings.groups.iter().flat_map(|(provider, groups)| {
        groups.iter().map(move |(group, role)| format!("{provider} {group} {role}"))
    });
    let values = Form::of([
        ("groups", Vec::from_iter(lines).join("\n")),
        ("follow_hosts", settings.follow_hosts.to_string()),
    ]);
    let content = html! {
        section.card { h2 { "Who gets in" } (visit.form("/ui/people", html! {
            (version(&json!(settings)))
            div.fields {
                (values.area("Provider, group and role, one to a line, such as: okta engineering member", "groups", 3))
                (values.checkbox("Let people into the repositories that their host lets them write to", "follow_hosts"))
            }
            button.primary { "Save" }
        })) }
        @for person in &people.items { (card(visit, person)) }
        @if people.items.is_empty() { (empty("Nobody has signed in at a provider yet.")) }
    };
    let lead = "Signing in proves who someone is. A group, a host or an admin then lets them in.";
    visit.page("People", lead, content)
}

fn card(visit: &Visit, person: &Person) -> Html {
    let values = Form::of([
        ("role", or_blank(&person.role)),
        ("repos", repo_list(person.repos.as_deref().unwrap_or_default(), "\n")),
        ("maintains", repo_list(&person.maintains, "\n")),
    ]);
    let path = format!("/ui/people/{}", person.id);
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
        details {
            summary { "Change access" }
            (visit.form(&path, html! {
                (version(&access(person)))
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

fn access(person: &Person) -> serde_json::Value {
    json!([person.role, person.repos, person.maintains, person.removed])
}

#[post("/people")]
async fn admit(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = visit.proof()?;
    let settings = visit.app.accounts.settings(&visit.viewer).await?.sign_in;
    form.must_be_of(&json!(settings))?;
    // In a merge patch, only `null` removes what is there.
    let mut groups: BTreeMap<String, BTreeMap<String, Option<Role>>> = BTreeMap::new();
    for (provider, old) in settings.groups {
        groups.insert(provider, old.into_keys().map(|group| (group, None)).collect());
    }
    for line in form.lines("groups") {
        let parts = line.split_once(' ').and_then(|(provider, rest)| {
            let (group, role) = rest.rsplit_once(' ')?;
            Some((provider, group.trim(), role.parse().ok()?))
        });
        let wrong =
            || Error::invalid("groups", format!("{line:?} is not a provider, a group and a role"));
        let (provider, group, role) = parts.ok_or_else(wrong)?;
        groups.entry(provider.to_lowercase()).or_default().insert(group.to_owned(), Some(role));
    }
    let section = json!({ "groups": groups, "follow_hosts": form.is_checked("follow_hosts") });
    visit
        .app
        .accounts
        .update_settings(&admin, [("sign_in".to_owned(), section)].into_iter().collect())
        .await?;
    posted.done("It is saved.")
}

#[post("/people/{id}")]
async fn save(posted: Posted, id: Path<String>) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = visit.proof()?;
    let people = visit.app.accounts.people(&admin).await?.items;
    form.must_be_of(&access(
        people.iter().find(|one| one.id == *id).ok_or_else(|| Error::not_found("person"))?,
    ))?;
    let patch = PersonPatch {
        role: Some(form.optional("role")?),
        repos: Some(form.repos("repos")?),
        maintains: Some(form.repos("maintains")?.unwrap_or_default()),
        removed: Some(false),
    };
    visit.app.accounts.update_person(&admin, &id, patch).await?;
    posted.done("Their access is saved.")
}

#[post("/people/{id}/remove")]
async fn remove(posted: Posted, id: Path<String>) -> Reply {
    let patch = PersonPatch { removed: Some(true), ..PersonPatch::default() };
    posted.visit.app.accounts.update_person(&posted.visit.proof()?, &id, patch).await?;
    posted.go_to("/ui/people", "They are removed, and their sessions and tokens have ended.")
}

#[post("/people/{id}/link")]
async fn link(posted: Posted, id: Path<String>) -> Reply {
    let request = PersonLink { actor: Some(posted.form.required("actor")?), token_id: None };
    posted.visit.app.accounts.link_to_person(&posted.visit.proof()?, &id, request).await?;
    posted.go_to("/ui/people", "Records that have only that name now count as theirs.")
}
