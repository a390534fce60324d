//! Review memory: suggesting, approving and editing it.

mod files;
mod refinement;

use feedback_core::memory::{self, Context, ContextKind, ContextSource, ContextStatus};
use feedback_core::{Feedback, Prose, Role, scanner};
use feedback_store::{ContextId, ContextQuery, ContextRecord, Reader, Tx};
use feedback_wire::{ContextPatch, ErrorCode, List, MemoryFilter, NewContext, Page, StoredContext};
pub(crate) use files::ObjectCache;
use serde_json::json;

use crate::audit::Audit;
use crate::config::Config;
use crate::error::parse_id;
use crate::paging::Paging;
use crate::{Admin, Analyzer, Caller, Error, Result, Service, Viewer, now, verdicts};

impl Service {
    /// Newest first.
    pub async fn memory(
        &self,
        viewer: &Viewer,
        filter: MemoryFilter,
        page: &Page,
    ) -> Result<List<StoredContext>> {
        let ((reader, config), paging) =
            (self.read(&viewer.org).await?, Paging::<ContextId>::of(page)?);
        let query = ContextQuery {
            repos: viewer.narrow(filter.repo)?,
            kind: filter.kind,
            status: filter.status,
            feedback_id: None,
        };
        let records = reader.contexts(&query, paging.after, Some(paging.fetch())).await?;
        Ok(paging.list(records, |record| record.id).map(|record| view(record, &config)))
    }

    pub async fn context(&self, viewer: &Viewer, id: &str) -> Result<StoredContext> {
        let (reader, config) = self.read(&viewer.org).await?;
        Ok(view(revisions(&reader, viewer, id).await?.swap_remove(0), &config))
    }

    /// Newest first, each with its difference from the one before.
    pub async fn context_revisions(
        &self,
        viewer: &Viewer,
        id: &str,
    ) -> Result<List<StoredContext>> {
        let (reader, config) = self.read(&viewer.org).await?;
        let records = revisions(&reader, viewer, id).await?;
        let with_diff = |(index, record): (usize, &ContextRecord)| {
            let diff = memory::diff(
                records.get(index + 1).map_or("", |older| text(&older.context)),
                text(&record.context),
            );
            StoredContext { replaces: None, diff: Some(diff), ..view(record.clone(), &config) }
        };
        Ok(List { items: records.iter().enumerate().map(with_diff).collect(), next_cursor: None })
    }

    /// An admin's context is active at once. Anyone else's waits for one.
    pub async fn add_context(
        &self,
        analyzer: &Analyzer,
        request: NewContext,
    ) -> Result<StoredContext> {
        let NewContext {
            kind,
            status,
            repo,
            paths,
            title,
            text,
            analysis_summary,
            source_repo,
            source_path,
            source_sha,
        } = request;
        repo.iter().chain(&source_repo).try_for_each(|repo| analyzer.must_reach(repo))?;
        if repo.is_none() && analyzer.repos.is_some() {
            return Err(Error::invalid(
                "repo",
                "a token that is limited to repositories must name one",
            ));
        }
        let (mut tx, config) = self.write(analyzer.org.id).await?;
        let id: ContextId = tx.new_id();
        let blank = Context::new(id.to_string(), kind.unwrap_or(ContextKind::Rule));
        let generated_text = text.clone().filter(|_| blank.kind == ContextKind::Knowledge);
        let paths = paths.unwrap_or_else(|| blank.paths.clone());
        let mut context = Context {
            repo,
            paths,
            title,
            text,
            generated_text,
            analysis_summary,
            source_repo,
            source_path,
            source_sha,
            ..blank
        };
        if analyzer.role == Role::Admin {
            (context.status, context.source) =
                (status.unwrap_or(ContextStatus::Active), ContextSource::Manual);
        } else if let Some(pattern) = context
            .text
            .as_deref()
            .filter(|_| context.kind == ContextKind::Rule)
            .and_then(scanner::scan)
        {
            return Err(Error::invalid("text", format!("reads like an injection ({pattern})")));
        }
        let record = save(&mut tx, &config, &analyzer.name, id, None, context).await?;
        tx.commit().await?;
        Ok(view(record, &config))
    }

    pub async fn update_context(
        &self,
        admin: &Admin,
        id: &str,
        patch: ContextPatch,
    ) -> Result<StoredContext> {
        let (mut tx, config) = self.write(admin.org.id).await?;
        let ContextRecord { id, context: old, .. } =
            revisions(&tx, admin, id).await?.swap_remove(0);
        if patch.revision != old.revision {
            let detail = format!(
                "the context has changed since revision {}; it is now at {}",
                patch.revision, old.revision
            );
            return Err(Error::new(ErrorCode::StaleRevision, detail));
        }
        let kept = old.clone();
        let context = Context {
            revision: old.revision + 1,
            status: patch.status.unwrap_or(old.status),
            repo: patch.repo.unwrap_or(kept.repo),
            paths: patch.paths.unwrap_or(kept.paths),
            title: patch.title.or(kept.title),
            text: patch.text.or(kept.text),
            analysis_summary: patch.analysis_summary.or(kept.analysis_summary),
            source_repo: patch.source_repo.or(kept.source_repo),
            source_path: patch.source_path.or(kept.source_path),
            source_sha: patch.source_sha.or(kept.source_sha),
            ..kept
        };
        let record = save(&mut tx, &config, &admin.name, id, Some(&old), context).await?;
        tx.commit().await?;
        Ok(view(record, &config))
    }

    /// Turns a trusted comment into a suggestion.
    pub async fn remember_feedback(&self, admin: &Admin, id: &str) -> Result<StoredContext> {
        let (mut tx, config) = self.write(admin.org.id).await?;
        let (_, record) = verdicts::find(&tx, admin, id).await?;
        let words = record
            .trusted()
            .and_then(|trusted| memory::guidance_in(trusted).or_else(|| trusted.quote()));
        let words = words.ok_or_else(|| {
            Error::invalid("id", "only a trusted comment with words of its own can be remembered")
        })?;
        let suggestion = suggest(&mut tx, &config, &admin.name, &record, words).await?;
        tx.commit().await?;
        Ok(view(suggestion, &config))
    }
}

/// Suggests whatever guidance a new record holds.
pub(crate) async fn learn(tx: &mut Tx, config: &Config, record: &Feedback) -> Result<()> {
    if let Some(words) = record.trusted().and_then(memory::guidance_in) {
        suggest(tx, config, &record.actor, record, words).await?;
    }
    Ok(())
}

/// Withdraws what was suggested by a record that no longer counts, unless an admin has ruled on it.
pub(crate) async fn unlearn(
    tx: &mut Tx,
    config: &Config,
    record: &Feedback,
    actor: &str,
) -> Result<()> {
    if record.comment.is_some() {
        let query = ContextQuery {
            status: Some(ContextStatus::Suggested),
            feedback_id: Some(record.id.clone()),
            ..ContextQuery::default()
        };
        for ContextRecord { id, context: old, .. } in tx.contexts(&query, None, None).await? {
            save(tx, config, actor, id, Some(&old), revised(&old, ContextStatus::Ignored)).await?;
        }
    }
    Ok(())
}

async fn suggest(
    tx: &mut Tx,
    config: &Config,
    actor: &str,
    record: &Feedback,
    words: String,
) -> Result<ContextRecord> {
    let id: ContextId = tx.new_id();
    let context = Context {
        repo: record.repo.clone(),
        text: words.try_into().ok(),
        feedback_id: Some(record.id.clone()),
        finding_id: record.finding_id.clone(),
        ..Context::new(id.to_string(), ContextKind::Rule)
    };
    save(tx, config, actor, id, None, context).await
}

fn revised(old: &Context, status: ContextStatus) -> Context {
    Context { revision: old.revision + 1, status, ..old.clone() }
}

/// Stores a revision. If that activates it, whatever it replaces is retired in the same transaction.
async fn save(
    tx: &mut Tx,
    config: &Config,
    actor: &str,
    id: ContextId,
    old: Option<&Context>,
    mut context: Context,
) -> Result<ContextRecord> {
    check(&context)?;
    if context.status == ContextStatus::Active
        && let Some(replaced) = config.replaced_by(&context)
    {
        context.text = merged(&context, &replaced.context);
        context.analysis_summary =
            context.analysis_summary.or_else(|| replaced.context.analysis_summary.clone());
        write(
            tx,
            actor,
            replaced.id,
            Some(&replaced.context),
            revised(&replaced.context, ContextStatus::Inactive),
        )
        .await?;
    }
    write(tx, actor, id, old, context).await
}

async fn write(
    tx: &mut Tx,
    actor: &str,
    id: ContextId,
    old: Option<&Context>,
    context: Context,
) -> Result<ContextRecord> {
    // The revisions hold the text, where redaction can reach it.
    let summary = |context: &Context| json!({ "revision": context.revision, "kind": context.kind, "status": context.status, "repo": context.repo });
    let audit = Audit::new(if old.is_some() { "memory.update" } else { "memory.create" }, id)
        .before(old.map(summary))
        .after(summary(&context));
    audit.write(tx, actor).await?;
    let record = ContextRecord {
        id,
        context,
        actor: actor.to_owned(),
        saved_at: now(),
        source_missing: false,
    };
    tx.save_context(&record).await?;
    Ok(record)
}

fn check(context: &Context) -> Result<()> {
    let is_file = context.kind == ContextKind::File;
    if is_file && context.source_path.is_none() {
        Err(Error::invalid("source_path", "a file context needs one"))
    } else if is_file && context.text.is_some() {
        Err(Error::invalid("text", "a file context's text is its file's"))
    } else if !is_file
        && text(context).trim().is_empty()
        && context.status != ContextStatus::Ignored
    {
        Err(Error::invalid("text", format!("a {} context needs some", context.kind)))
    } else if context
        .source_sha
        .as_ref()
        .is_some_and(|sha| memory::files::ObjectId::new(sha).is_none())
    {
        Err(Error::invalid("source_sha", "must be a full hash of 40 or 64 digits"))
    } else {
        Ok(())
    }
}

/// The context's text once it has taken the place of `replaced`.
fn merged(context: &Context, replaced: &Context) -> Option<Prose> {
    match &replaced.generated_text {
        Some(generated) if Some(generated) != replaced.text.as_ref() => {
            memory::regenerate(generated, text(replaced), text(context))
                .try_into()
                .ok()
                .or_else(|| replaced.text.clone())
        }
        _ => context.text.clone(),
    }
}

fn text(context: &Context) -> &str {
    context.text.as_deref().unwrap_or_default()
}

impl Config {
    fn replaced_by(&self, context: &Context) -> Option<&ContextRecord> {
        self.memory.iter().find(|active| context.replaces(&active.context))
    }
}

/// At least one, the current first.
async fn revisions(reader: &Reader, caller: &Caller, id: &str) -> Result<Vec<ContextRecord>> {
    let mut records = reader.context_revisions(parse_id(id, "context")?).await?;
    let is_in_reach = |record: &ContextRecord| {
        record.context.repo.as_ref().is_none_or(|repo| caller.reaches(repo))
    };
    records
        .first()
        .filter(|current| is_in_reach(current))
        .ok_or_else(|| Error::not_found("context"))?;
    records.retain(is_in_reach);
    Ok(records)
}

fn view(
    ContextRecord { context, actor, saved_at, source_missing, .. }: ContextRecord,
    config: &Config,
) -> StoredContext {
    let replaced = Some(&context)
        .filter(|context| context.status == ContextStatus::Suggested)
        .and_then(|context| config.replaced_by(context));
    let diff = replaced.map(|old| {
        memory::diff(
            text(&old.context),
            merged(&context, &old.context).as_deref().unwrap_or_default(),
        )
    });
    StoredContext {
        replaces: replaced.map(|old| old.context.id.clone()),
        diff,
        context,
        actor,
        saved_at,
        source_missing,
    }
}
