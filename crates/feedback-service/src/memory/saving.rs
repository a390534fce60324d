//! Storing a context's revisions, each with its audit event.

use feedback_core::memory::{Context, ContextStatus};
use feedback_store::{ContextId, ContextRecord, Tx};
use serde_json::json;

use crate::Actor;
use crate::audit::Audit;
use crate::config::Config;
use crate::{Error, Result, now};

/// Stores a revision. If that activates it, whatever it replaces is retired in the same transaction.
pub(super) async fn save(
    tx: &mut Tx,
    config: &Config,
    actor: &Actor,
    id: ContextId,
    old: Option<&Context>,
    mut context: Context,
) -> Result<ContextRecord> {
    context.check().map_err(|flaw| Error::invalid(flaw.field, flaw))?;
    if context.status == ContextStatus::Active
        && let Some(replaced) = config.replaced_by(&context)
    {
        context.text = context.text_in_place_of(&replaced.context);
        context.analysis_summary =
            context.analysis_summary.or_else(|| replaced.context.analysis_summary.clone());
        write(
            tx,
            actor,
            replaced.id,
            Some(&replaced.context),
            replaced.context.revised(ContextStatus::Inactive),
        )
        .await?;
    }
    write(tx, actor, id, old, context).await
}

async fn write(
    tx: &mut Tx,
    actor: &Actor,
    id: ContextId,
    old: Option<&Context>,
    context: Context,
) -> Result<ContextRecord> {
    // The revisions hold the text, where redaction can reach it.
    let summary = |context: &Context| {
        json!({
            "revision": context.revision, "kind": context.kind, "status": context.status, "repo": context.repo
        })
    };
    let audit = Audit::new(if old.is_some() { "memory.update" } else { "memory.create" }, id)
        .before(old.map(summary))
        .after(summary(&context));
    audit.write(tx, actor).await?;
    if old.is_some() {
        crate::precedents::republish_cited(tx, vec![&context.id]).await?;
    }
    let record = ContextRecord {
        id,
        context,
        actor: actor.name.clone(),
        saved_at: now(),
        source_missing: false,
    };
    tx.save_context(&record).await?;
    Ok(record)
}
