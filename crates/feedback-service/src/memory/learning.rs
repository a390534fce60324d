//! Suggestions that come from people's comments.

use feedback_core::Feedback;
use feedback_core::memory::{self, Context, ContextKind, ContextStatus};
use feedback_store::{ContextId, ContextQuery, ContextRecord, Tx};
use feedback_wire::StoredContext;

use super::saving::save;
use super::view;
use crate::config::Config;
use crate::{Admin, Error, Result, Service, verdicts};

impl Service {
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
            save(tx, config, actor, id, Some(&old), old.revised(ContextStatus::Ignored)).await?;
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
