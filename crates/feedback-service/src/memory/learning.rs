//! Suggestions that come from people's comments.

use std::collections::{HashMap, HashSet};

use feedback_core::memory::{self, Context, ContextKind, ContextStatus, Rejection};
use feedback_core::precedent::digest_of;
use feedback_core::{Feedback, FindingId, RepoName, Verdict};
use feedback_store::{ContextId, ContextQuery, ContextRecord, FindingRecord, LogQuery, Tx};
use feedback_wire::StoredContext;

use super::saving::save;
use super::view;
use crate::Actor;
use crate::config::Config;
use crate::verdicts::records_with_ids;
use crate::{Admin, Error, Memory, Result, verdicts};

/// How many of a repository's latest rejections a new one is compared with.
const RECENT_REJECTIONS: u64 = 100;

impl Memory {
    /// Turns a trusted comment into a suggestion.
    pub async fn remember_feedback(&self, admin: &Admin, id: &str) -> Result<StoredContext> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let (_, record) = verdicts::find(&tx, admin, id).await?;
        let words = record
            .trusted()
            .and_then(|trusted| memory::guidance_in(trusted).or_else(|| trusted.quote()));
        let words = words.ok_or_else(|| {
            Error::invalid("id", "only a trusted comment with words of its own can be remembered")
        })?;
        let is_open = |one: &ContextRecord| {
            matches!(one.context.status, ContextStatus::Suggested | ContextStatus::Active)
        };
        let suggestion =
            match with_words(&tx, record.repo.as_ref(), &words).await?.into_iter().find(is_open) {
                Some(known) => known,
                None => suggest(&mut tx, &config, &admin.actor, &record, words).await?,
            };
        tx.commit().await?;
        Ok(view(suggestion, &config, admin))
    }
}

/// Suggests whatever guidance new records hold, or complete the evidence for.
pub(crate) async fn learn(tx: &mut Tx, config: &Config, records: &[Feedback]) -> Result<()> {
    let mut rejections: HashMap<&RepoName, Vec<&Feedback>> = HashMap::new();
    for record in records {
        if let Some(words) =
            record.trusted().filter(|_| record.comment.is_some()).and_then(memory::guidance_in)
        {
            if !is_known(tx, record.repo.as_ref(), &words).await? {
                suggest(
                    tx,
                    config,
                    &Actor { name: record.actor.clone(), account: record.author.clone() },
                    record,
                    words,
                )
                .await?;
            }
        } else if let Some(repo) =
            record.repo.as_ref().filter(|_| is_reasoned_rejection(record, config))
        {
            rejections.entry(repo).or_default().push(record);
        }
    }
    for (repo, new) in rejections {
        suggest_for_recurring(tx, config, repo, &new).await?;
    }
    Ok(())
}

/// Withdraws what was suggested by a record that no longer counts, unless an admin has ruled on it.
pub(crate) async fn unlearn(
    tx: &mut Tx,
    config: &Config,
    record: &Feedback,
    actor: &Actor,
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

fn is_reasoned_rejection(record: &Feedback, config: &Config) -> bool {
    record.verdict == Verdict::Rejected
        && record.finding_id.is_some()
        && record
            .severity
            .is_none_or(|severity| severity <= config.settings.feedback.severity_ceiling)
        && record.trusted().is_some_and(|record| record.reason().is_some())
}

async fn guidance_for(tx: &Tx, repo: Option<&RepoName>) -> Result<Vec<ContextRecord>> {
    let query = ContextQuery {
        repos: Some(repo.cloned().into_iter().collect()),
        kind: Some(ContextKind::Rule),
        ..ContextQuery::default()
    };
    Ok(tx.contexts(&query, None, None).await?)
}

async fn with_words(tx: &Tx, repo: Option<&RepoName>, words: &str) -> Result<Vec<ContextRecord>> {
    let (mut known, digest) = (guidance_for(tx, repo).await?, digest_of(words));
    known.retain(|record| digest_of(record.context.words()) == digest);
    Ok(known)
}

/// A suggestion that went because its comment was taken back or edited does not count: nobody turned it down.
async fn is_known(tx: &Tx, repo: Option<&RepoName>, words: &str) -> Result<bool> {
    let known = with_words(tx, repo, words).await?;
    let sources = records_with_ids(
        tx,
        known.iter().filter_map(|one| one.context.feedback_id.as_deref()).collect(),
    )
    .await?;
    Ok(known.iter().any(|ContextRecord { context, .. }| {
        let source = context.feedback_id.as_ref().and_then(|id| sources.get(id));
        context.status != ContextStatus::Ignored
            || source.is_none_or(|record| record.revocation.is_none())
    }))
}

async fn suggest_for_recurring(
    tx: &mut Tx,
    config: &Config,
    repo: &RepoName,
    new: &[&Feedback],
) -> Result<()> {
    let query = LogQuery {
        repos: Some(vec![repo.clone()]),
        verdict: Some(Verdict::Rejected),
        with_reason: true,
        ..LogQuery::default()
    };
    let mut recent = tx.feedback(&query, None, RECENT_REJECTIONS).await?;
    recent.retain(|record| is_reasoned_rejection(record, config));
    let all = || new.iter().copied().chain(&recent);
    let findings = tx
        .findings_with_ids(all().filter_map(|record| record.finding_id.as_ref()).collect())
        .await?;
    let all = Vec::from_iter(all().filter_map(|record| rejection(record, &findings)));
    let mut spent: Option<HashSet<String>> = None;
    // The last few of a batch stand for it, so that a bulk triage costs no more than a few.
    for latest in new.iter().rev().take(3).filter_map(|record| rejection(record, &findings)) {
        let Some(found) = memory::recurring(latest, all.iter().copied()) else { continue };
        let spent = match &mut spent {
            Some(spent) => spent,
            None => spent.insert(
                guidance_for(tx, Some(repo))
                    .await?
                    .into_iter()
                    .flat_map(|one| one.context.evidence)
                    .collect(),
            ),
        };
        if found.evidence.iter().all(|id| !spent.contains(id))
            && !is_known(tx, Some(repo), &found.text).await?
        {
            spent.extend(found.evidence.iter().cloned());
            let id: ContextId = tx.new_id();
            let context = Context {
                paths: found.paths,
                evidence: found.evidence,
                ..learned(id, &latest.0, found.text)
            };
            save(tx, config, &Actor::system(), id, None, context).await?;
        }
    }
    Ok(())
}

/// `None` if its finding is gone, or has been confirmed since.
fn rejection<'a>(
    record: &'a Feedback,
    findings: &'a HashMap<FindingId, FindingRecord>,
) -> Option<Rejection<'a>> {
    let finding = findings.get(record.finding_id.as_ref()?)?;
    let is_overruled = finding
        .decision
        .as_ref()
        .is_some_and(|decision| decision.confirms() && decision.at > record.occurred_at);
    Some((record.trusted().filter(|_| !is_overruled)?, &finding.occurrence))
}

fn learned(id: ContextId, record: &Feedback, words: String) -> Context {
    Context {
        repo: record.repo.clone(),
        text: words.try_into().ok(),
        feedback_id: Some(record.id.clone()),
        finding_id: record.finding_id.clone(),
        ..Context::new(id.to_string(), ContextKind::Rule)
    }
}

async fn suggest(
    tx: &mut Tx,
    config: &Config,
    actor: &Actor,
    record: &Feedback,
    words: String,
) -> Result<ContextRecord> {
    let id: ContextId = tx.new_id();
    save(tx, config, actor, id, None, learned(id, record, words)).await
}
