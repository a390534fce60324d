//! Review memory, and its approval queue.

use feedback_core::memory::{Context, ContextKind, ContextStatus};

use super::prelude::*;

pub fn register(app: &mut ServiceConfig) {
    app.service(list).service(add).service(one).service(save);
}

#[get("/memory")]
async fn list(visit: Visit) -> Reply {
    show_list(&visit, None).await
}

async fn show_list(visit: &Visit, refused: Option<Refused<'_>>) -> Reply {
    let app = &visit.app;
    let viewer = &visit.viewer;
    let query = &visit.query;
    let with_status = |status| MemoryFilter { status: Some(status), ..MemoryFilter::default() };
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
    let blank = Form::default();
    let values = refused.as_ref().map_or(&blank, |refused| refused.typed);
    let content = html! {
        @if visit.is(Role::Analyzer) { details open[refused.is_some()] {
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
        (tabs(query, "status", ContextStatus::ALL, &status))
        @for context in &contexts.items { (card(visit, context, 1500)) }
        @if contexts.items.is_empty() {
            (empty(
                "There is none. A maintainer suggests one by starting a line of a comment with “remember:”."
            ))
        }
        (pager(query, contexts.next_cursor.as_deref()))
    };
    visit.page_after(
        refused.as_ref(),
        "Memory",
        "Guidance for the reviewer. Nothing reaches a briefing until an admin approves it.",
        content,
    )
}

fn card(visit: &Visit, stored: &StoredContext, limit: usize) -> Html {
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
        @if visit.me.may_decide(context.repo.as_slice()) && !is_cut { div.row { @match context.status {
            ContextStatus::Suggested => {
                (rule(ContextStatus::Active, "Approve")) (rule(ContextStatus::Ignored, "Ignore"))
            },
            ContextStatus::Active => (rule(ContextStatus::Inactive, "Retire")),
            ContextStatus::Inactive | ContextStatus::Ignored => (rule(ContextStatus::Active, "Activate")),
        } } }
    } }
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
        repo: form.optional("repo")?,
        paths: Some(form.globs("paths")?).filter(|paths| !paths.is_empty()),
        title: form.optional("title")?,
        text: form.optional("text")?,
        source_repo: form.optional("source_repo")?,
        source_path: form.optional("source_path")?,
        source_sha: form.optional("source_sha")?,
        ..NewContext::default()
    })
}

#[post("/memory")]
async fn add(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let analyzer = posted.visit.proof()?;
    match async { visit.app.memory.add_context(&analyzer, request(form)?).await }.await {
        Ok(added) => posted.go_to(
            &format!("/ui/memory?status={}", added.context.status),
            "The context is added.",
            &[],
        ),
        Err(error) => show_list(visit, Some(Refused { typed: form, error })).await,
    }
}

#[get("/memory/{id}")]
async fn one(visit: Visit, id: Path<String>) -> Reply {
    show(&visit, &id, None).await
}

async fn show(visit: &Visit, id: &str, refused: Option<Refused<'_>>) -> Reply {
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
    let untouched = Form::of([
        ("repo", or_blank(repo)),
        ("title", or_blank(title)),
        ("text", or_blank(text)),
        ("paths", paths.patterns().collect::<Vec<_>>().join("\n")),
        ("source_repo", or_blank(source_repo)),
        ("source_path", or_blank(source_path)),
        ("source_sha", or_blank(source_sha)),
    ]);
    let values = refused.as_ref().map_or(&untouched, |refused| refused.typed);
    let editor = html! {
        (hidden("revision", revision)) div.fields { (fields(values, Some(*kind))) }
        button.primary { "Save" }
    };
    let content = html! {
        (card(visit, &stored, usize::MAX))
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
    visit.page_after(
        refused.as_ref(),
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
    if let Some(status) = form.optional("status")? {
        visit
            .app
            .memory
            .update_context(
                &admin,
                &id,
                ContextPatch { revision, status: Some(status), ..ContextPatch::default() },
            )
            .await?;
        return posted.done(&format!("The context is {status}."));
    }
    let saving = async {
        let typed = request(form)?;
        let patch = ContextPatch {
            revision,
            repo: Some(typed.repo),
            paths: Some(form.globs("paths")?),
            title: Some(typed.title),
            text: typed.text,
            source_repo: Some(typed.source_repo),
            source_path: typed.source_path,
            source_sha: Some(typed.source_sha),
            ..ContextPatch::default()
        };
        visit.app.memory.update_context(&admin, &id, patch).await
    };
    match saving.await {
        Ok(_) => posted.done("The context is saved."),
        Err(error) => show(visit, &id, Some(Refused { typed: form, error })).await,
    }
}
