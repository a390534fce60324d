//! Review memory, and its approval queue.

use feedback_core::memory::{Context, ContextKind, ContextStatus};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(add).service(page).service(ignore).service(save);
}

#[get("/memory")]
async fn list(visit: Visit) -> Reply {
    let visit = &visit;
    let app = &visit.app;
    let viewer = &visit.viewer;
    let query = &visit.query;
    let (repo, kind) =
        (query.optional::<feedback_core::RepoName>("repo")?, query.optional("kind")?);
    let with_status = |status| MemoryFilter { status: Some(status), repo: repo.clone(), kind };
    let is_waiting = !app
        .memory
        .memory(viewer, with_status(ContextStatus::Suggested), &Page::first(1))
        .await?
        .items
        .is_empty();
    let status = query.optional("status")?.unwrap_or(if is_waiting {
        ContextStatus::Suggested
    } else {
        ContextStatus::Active
    });
    let contexts = app
        .memory
        .memory(viewer, with_status(status), &Page { limit: Some(20), ..query.page() })
        .await?;
    let values = &Form::default();
    let content = html! {
        @if visit.is(Role::Analyzer) { details {
            summary { (if visit.is(Role::Admin) { "Add a context" } else { "Suggest a context" }) }
            div.card {
                (visit.form("/ui/memory", html! {
                    div.fields {
                        (values.select("Kind", "kind", None, ContextKind::ALL)) (fields(values, None))
                    }
                    button.primary { "Add" }
                }))
            }
        } }
        (filters(html! {
            (query.repo("All", &app.learning.repos(viewer).await?))
            (query.select("Kind", "kind", Some("Any"), ContextKind::ALL)) (hidden("status", status))
        }))
        (tabs(query, "status", ContextStatus::ALL, &status))
        @for context in &contexts.items { (card(visit, context, Some(1500))) }
        @if status == ContextStatus::Suggested && contexts.items.len() > 1 && visit.is(Role::Admin) {
            (visit.form("/ui/memory/ignore", html! {
                @for one in &contexts.items { (hidden("context", format!("{} {}", one.context.id, one.context.revision))) }
                button data-confirm="Ignore every suggestion on this page?" { "Ignore these " (contexts.items.len()) }
            }))
        }
        @if contexts.items.is_empty() {
            (empty(
                "There is none. A maintainer suggests one by starting a line of a comment with “remember:”."
            ))
        }
        (pager(query, contexts.next_cursor.as_deref()))
    };
    visit.page(
        "Memory",
        "Guidance for the reviewer. Nothing reaches a briefing until an admin approves it.",
        content,
    )
}

/// With no `limit` it is whole, above its editor, which then has the buttons.
fn card(visit: &Visit, stored: &StoredContext, limit: Option<usize>) -> Html {
    let (has_buttons, limit) = (limit.is_some(), limit.unwrap_or(usize::MAX));
    let context = &stored.context;
    let url = format!("/ui/memory/{}", stored.context.id);
    let shown = stored.diff.as_deref().or(context.text.as_deref()).unwrap_or_default();
    let head = feedback_core::text::head(shown, limit);
    let is_cut = shown.chars().count() > limit;
    let rule = |status: ContextStatus, label| {
        visit.form(
            &url,
            html! {
                (hidden("revision", context.revision)) (hidden("status", status))
                button.primary[status == ContextStatus::Active] { (label) }
            },
        )
    };
    html! { article.card {
        div.row {
            (badge(Tone::Info, context.kind)) (badge(Tone::Plain, context.source))
            @if stored.source_missing { (badge(Tone::Bad, "its file is gone")) }
            strong.words { (context.repo.as_deref().unwrap_or("Every repository")) " " (or_blank(&context.title)) }
            code.quiet {
                (brief(
                    &context.paths.patterns().filter(
                        |pattern| *pattern != "**"
                    ).collect::<Vec<_>>().join(", ")
                ))
            }
        }
        @if let Some(path) = &context.source_path { p { code { (or_blank(&context.source_repo)) " " (path) } } }
        @if stored.diff.is_some() {
            p.quiet { "It would replace the active one:" } (diff(head))
        } @else { p.words { (head) } }
        p.quiet.small {
            a href=(url) { @if is_cut { "Read it whole" } @else { "Revision " (context.revision) } } " by "
            (stored.actor) " on " (time(stored.saved_at))
            @if let Some(id) = &context.feedback_id { " · " a href={ "/ui/feedback/" (id) } { "the comment" } }
            @if !context.evidence.is_empty() {
                " · from " (count(context.evidence.len(), "similar rejection")) ":"
                @for (number, id) in (1..=10).zip(&context.evidence) {
                    " " a href={ "/ui/feedback/" (id) } { (number) }
                }
            }
            @if let Some(id) = &context.finding_id { " · " (finding_link(id, "its finding")) }
        }
        // Nobody approves what they have not been shown.
        @if visit.me.may_decide(context.repo.as_slice()) && !is_cut && has_buttons {
            div.row { @for (status, label) in moves(context.status) { (rule(*status, *label)) } }
        }
    } }
}

fn moves(from: ContextStatus) -> &'static [(ContextStatus, &'static str)] {
    match from {
        ContextStatus::Suggested => {
            &[(ContextStatus::Active, "Approve"), (ContextStatus::Ignored, "Ignore")]
        }
        ContextStatus::Active => &[(ContextStatus::Inactive, "Retire")],
        ContextStatus::Inactive | ContextStatus::Ignored => &[(ContextStatus::Active, "Activate")],
    }
}

/// Those that a `kind` has, or all.
fn fields(values: &Form, kind: Option<ContextKind>) -> Html {
    html! {
        (values.input("Repository (blank for all)", "repo")) (values.input("Title", "title"))
        @if kind != Some(ContextKind::File) { (values.area("Text", "text", 5)) }
        (values.area("Paths that it is about, one pattern to a line", "paths", 2))
        @if kind.is_none_or(|kind| kind == ContextKind::File) {
            (values.input("File: its path", "source_path"))
            (values.input("File: its repository, if another", "source_repo"))
            (values.input("File: that one's commit", "source_sha"))
        }
    }
}

fn request(form: &Form) -> Result<NewContext, Error> {
    Ok(NewContext {
        kind: form.optional("kind")?,
        repo: form.one_repo("repo")?,
        paths: Some(form.globs("paths")?).filter(|paths| !paths.is_empty()),
        title: form.optional("title")?,
        text: form.optional("text")?,
        source_repo: form.one_repo("source_repo")?,
        source_path: form.optional("source_path")?,
        source_sha: form.optional("source_sha")?,
        ..NewContext::default()
    })
}

#[post("/memory")]
async fn add(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let analyzer = posted.visit.proof()?;
    let request = request(form)?;
    if request.kind == Some(ContextKind::Knowledge) {
        // A new version would be merged with that one's edits, and so not be what was typed.
        let active = MemoryFilter {
            repo: request.repo.clone(),
            kind: request.kind,
            status: Some(ContextStatus::Active),
        };
        let active =
            visit.app.memory.memory(&visit.viewer, active, &Page::first(Page::MAX_LIMIT)).await?;
        if active
            .items
            .iter()
            .any(|one| one.context.title == request.title && one.context.repo == request.repo)
        {
            return Err(Error::invalid(
                "title",
                "is that of an active document; edit that one, or choose another",
            )
            .into());
        }
    }
    let status = visit.app.memory.add_context(&analyzer, request).await?.context.status;
    posted.go_to(
        &format!("/ui/memory?status={status}"),
        &format!("The context is added, and is {status}."),
    )
}

#[post("/memory/ignore")]
async fn ignore(posted: Posted) -> Reply {
    let (member, mut ignored) = (posted.visit.proof()?, 0);
    let listed = Vec::from_iter(posted.form.all("context").filter_map(|one| one.split_once(' ')));
    for (id, revision) in &listed {
        let (revision, status) =
            (revision.parse().unwrap_or_default(), Some(ContextStatus::Ignored));
        match posted
            .visit
            .app
            .memory
            .update_context(
                &member,
                id,
                ContextPatch { revision, status, ..ContextPatch::default() },
            )
            .await
        {
            Ok(_) => ignored += 1,
            Err(error) if error.code == ErrorCode::StaleRevision => {}
            Err(error) => return Err(error.into()),
        }
    }
    let rest =
        if ignored < listed.len() { " The others have changed since you saw them." } else { "" };
    posted.done(&format!("{} ignored.{rest}", count(ignored, "suggestion")))
}

#[get("/memory/{id}")]
async fn page(visit: Visit, id: Path<String>) -> Reply {
    let (visit, id) = (&visit, id.as_str());
    let stored = visit.app.memory.context(&visit.viewer, id).await?;
    let revisions = visit.app.memory.context_revisions(&visit.viewer, id).await?;
    let Context {
        revision,
        kind,
        repo,
        title,
        text,
        paths,
        source_repo,
        source_path,
        source_sha,
        ..
    } = &stored.context;
    let values = &Form::of([
        ("repo", or_blank(repo)),
        ("title", or_blank(title)),
        ("text", or_blank(text)),
        ("paths", paths.patterns().collect::<Vec<_>>().join("\n")),
        ("source_repo", or_blank(source_repo)),
        ("source_path", or_blank(source_path)),
        ("source_sha", or_blank(source_sha)),
    ]);
    let editor = html! {
        (hidden("revision", revision)) div.fields { (fields(values, Some(*kind))) }
        div.row {
            button.primary { "Save" }
            @for (status, label) in moves(stored.context.status) {
                button name="status" value=(status) { "Save and " (label.to_lowercase()) }
            }
        }
    };
    let content = html! {
        (card(visit, &stored, None))
        @if visit.me.may_decide(repo.as_slice()) {
            section.card {
                h2 { "Edit" } (visit.form(&format!("/ui/memory/{}", stored.context.id), editor))
            }
        }
        h2 { "Revisions" }
        @for past in revisions.items.iter().take(20) {
            p {
                strong { (past.context.revision) } " · " (spoken(past.context.status))
                span.quiet { " · " (past.actor) " on " (time(past.saved_at)) }
            }
            @if let Some(hunks) = past.diff.as_deref().filter(|hunks| !hunks.is_empty()) {
                (diff(feedback_core::text::head(hunks, 4000)))
            }
        }
    };
    visit.page(
        &format!("{} context", spoken(kind)),
        &format!("It is {}.", stored.context.status),
        content,
    )
}

#[post("/memory/{id}")]
async fn save(posted: Posted, id: Path<String>) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = posted.visit.proof()?;
    let revision = form.required("revision")?;
    let mut patch =
        ContextPatch { revision, status: form.optional("status")?, ..ContextPatch::default() };
    if form.has("paths") {
        let typed = request(form)?;
        patch = ContextPatch {
            repo: Some(typed.repo),
            paths: Some(form.globs("paths")?),
            title: Some(typed.title),
            text: form.has("text").then(|| form.required("text")).transpose()?,
            source_repo: Some(typed.source_repo),
            source_path: form
                .has("source_path")
                .then(|| form.required("source_path"))
                .transpose()?,
            source_sha: Some(typed.source_sha),
            ..patch
        };
    }
    let saved = visit.app.memory.update_context(&admin, &id, patch).await?;
    posted.done(&format!("The context is saved, and is {}.", saved.context.status))
}
