//! Review memory: listing, adding and editing it.

mod files;
mod learning;
mod refinement;
mod saving;

use feedback_core::memory::{self, Context, ContextKind, ContextSource, ContextStatus};
use feedback_core::{Role, scanner};
use feedback_store::{ContextId, ContextQuery, ContextRecord, Reader};
use feedback_wire::{ContextPatch, ErrorCode, List, MemoryFilter, NewContext, Page, StoredContext};
pub(crate) use files::ObjectCache;
pub(crate) use learning::{learn, unlearn};
use saving::save;

use crate::config::Config;
use crate::error::parse_id;
use crate::paging::Paging;
use crate::{Analyzer, Caller, Error, Member, Memory, Result, Viewer};

impl Memory {
    pub async fn memory_as_markdown(
        &self,
        viewer: &Viewer,
        repo: &feedback_core::RepoName,
    ) -> Result<String> {
        viewer.must_reach(repo)?;
        let (_, config) = self.resources.read(&viewer.org).await?;
        let cluster = crate::calibration::cluster(viewer, &config, repo);
        let contexts = config.memory.iter().map(|record| &record.context);
        let contexts =
            contexts.filter(|context| !config.withheld.includes(&context.id, context.words()));
        Ok(feedback_core::memory::as_markdown(
            contexts.filter(|context| {
                context.source_repo.as_ref().is_none_or(|source| cluster.contains(source))
            }),
            repo,
        ))
    }

    /// Newest first.
    pub async fn memory(
        &self,
        viewer: &Viewer,
        filter: MemoryFilter,
        page: &Page,
    ) -> Result<List<StoredContext>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let paging = Paging::<ContextId>::of(page)?;
        let query = ContextQuery {
            repos: viewer.narrow(filter.repo)?,
            kind: filter.kind,
            status: filter.status,
            feedback_id: None,
        };
        let records = reader.contexts(&query, paging.after, Some(paging.fetch())).await?;
        Ok(paging.list(records, |record| record.id).map(|record| view(record, &config, viewer)))
    }

    pub async fn context(&self, viewer: &Viewer, id: &str) -> Result<StoredContext> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        Ok(view(revisions(&reader, viewer, id).await?.swap_remove(0), &config, viewer))
    }

    /// Newest first, each with its difference from the one before.
    pub async fn context_revisions(
        &self,
        viewer: &Viewer,
        id: &str,
    ) -> Result<List<StoredContext>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let records = revisions(&reader, viewer, id).await?;
        let with_diff = |(index, record): (usize, &ContextRecord)| {
            let diff = memory::diff(
                records.get(index + 1).map_or("", |older| older.context.words()),
                record.context.words(),
            );
            StoredContext {
                replaces: None,
                diff: Some(diff),
                ..view(record.clone(), &config, viewer)
            }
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
        analyzer.must_write_for(repo.as_ref())?;
        source_repo.iter().try_for_each(|repo| analyzer.must_reach(repo))?;
        let (mut tx, config) = self.resources.write(analyzer.org.id).await?;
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
            context.status = status.unwrap_or(ContextStatus::Active);
            context.source = ContextSource::Manual;
        } else if let Some(pattern) = context
            .text
            .as_deref()
            .filter(|_| context.kind == ContextKind::Rule)
            .and_then(scanner::scan)
        {
            return Err(Error::invalid("text", format!("reads like an injection ({pattern})")));
        }
        let record = save(&mut tx, &config, &analyzer.actor, id, None, context).await?;
        tx.commit().await?;
        Ok(view(record, &config, analyzer))
    }

    pub async fn update_context(
        &self,
        member: &Member,
        id: &str,
        patch: ContextPatch,
    ) -> Result<StoredContext> {
        let (mut tx, config) = self.resources.write(member.org.id).await?;
        let ContextRecord { id, context: old, .. } =
            revisions(&tx, member, id).await?.swap_remove(0);
        member.maintainer_of(old.repo.as_slice())?;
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
            title: patch.title.unwrap_or(kept.title),
            text: patch.text.or(kept.text),
            analysis_summary: patch.analysis_summary.unwrap_or(kept.analysis_summary),
            source_repo: patch.source_repo.unwrap_or(kept.source_repo),
            source_path: patch.source_path.or(kept.source_path),
            source_sha: patch.source_sha.unwrap_or(kept.source_sha),
            ..kept
        };
        member.maintainer_of(context.repo.as_slice())?;
        // Otherwise a maintainer could have any repository's file read into their own briefings.
        context.source_repo.iter().try_for_each(|repo| member.must_reach(repo))?;
        let record = save(&mut tx, &config, &member.actor, id, Some(&old), context).await?;
        tx.commit().await?;
        Ok(view(record, &config, member))
    }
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
    ContextRecord { mut context, actor, saved_at, source_missing, .. }: ContextRecord,
    config: &Config,
    caller: &Caller,
) -> StoredContext {
    if context.source_repo.as_ref().is_some_and(|source| !caller.reaches(source)) {
        (context.source_repo, context.source_path, context.source_sha) = (None, None, None);
    }
    let replaced = Some(&context)
        .filter(|context| context.status == ContextStatus::Suggested)
        .and_then(|context| config.replaced_by(context));
    let diff = replaced.map(|old| {
        memory::diff(
            old.context.words(),
            context.text_in_place_of(&old.context).as_deref().unwrap_or_default(),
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
