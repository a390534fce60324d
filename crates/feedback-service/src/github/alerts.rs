//! A dismissed code scanning alert becomes a record, and a reopened one takes it back.

use feedback_core::{Feedback, Revocation, RevocationKind, Source, Time, Trust, Writer, text};
use feedback_github::{Alert, User};
use feedback_store::{
    FeedbackId, FindingQuery, FindingRecord, Message, MessageState, Reader, Repo, Tx,
};

use crate::config::Config;
use crate::findings::{Decisions, about, stated_decision};
use crate::verdicts::take_back;
use crate::{Result, now};

/// More findings than one rule has in one file.
const CANDIDATES: u64 = 1000;

/// What an alert came to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Noted {
    Linked,
    Unlinked,
    Retracted,
    AlreadyKnown,
    NoVerdict,
}

impl Noted {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Linked => "the dismissal was recorded on its finding",
            Self::Unlinked => {
                "the dismissal was recorded, but no single finding has its rule, path and line"
            }
            Self::Retracted => "the alert's dismissal was retracted",
            Self::AlreadyKnown => "this state of the alert, or a later one, is already known",
            Self::NoVerdict => "the alert has no dismissal to record",
        }
    }
}

pub(crate) async fn note_alert(
    tx: &mut Tx,
    config: &Config,
    repo: &Repo,
    alert: &Alert,
    heard_at: Time,
    backfilled: bool,
) -> Result<Noted> {
    let key = format!("github:alert:{}:{}", repo.id, alert.number);
    let known = tx.message(&key).await?.and_then(|message| message.state.alert);
    let dismissed_at = alert.dismissed_at.filter(|_| !alert.is_open());
    let as_of = alert.updated_at.max(dismissed_at).unwrap_or(heard_at);
    let event_id = dismissed_at.map(|at| format!("{key}:{}", at.timestamp()));
    if known.as_ref().is_some_and(|(known, _)| *known > as_of)
        || !tx.recorded_events(Vec::from_iter(event_id.clone())).await?.is_empty()
    {
        return Ok(Noted::AlreadyKnown);
    }
    let earlier: Option<FeedbackId> = known.and_then(|(_, id)| id?.parse().ok());
    let recent = dismissed_at.filter(|at| {
        *at >= config.settings.retention.feedback_horizon(now()) && alert.rule.id.is_some()
    });
    if recent.is_none() && dismissed_at.is_some() {
        return Ok(Noted::NoVerdict);
    }
    let kind =
        if recent.is_some() { RevocationKind::Superseded } else { RevocationKind::Retracted };
    if let Some(id) = earlier {
        take_back(tx, config, &[id], &Revocation { kind, actor: "github".to_owned(), at: as_of })
            .await?;
    }
    let (noted, feedback_id) = match recent {
        Some(at) => {
            let record =
                Feedback { event_id, backfilled, ..dismissal(tx.new_id(), repo, alert, at) };
            let id = record.id.clone();
            (record_dismissal(tx, config, repo, alert, record).await?, Some(id))
        }
        None if earlier.is_some() => (Noted::Retracted, None),
        None => (Noted::NoVerdict, None),
    };
    let state = MessageState { alert: Some((as_of, feedback_id)), ..MessageState::default() };
    tx.save_messages(vec![Message {
        key,
        repo: repo.id,
        pr_number: None,
        updated_at: heard_at,
        state,
    }])
    .await?;
    Ok(noted)
}

async fn record_dismissal(
    tx: &mut Tx,
    config: &Config,
    repo: &Repo,
    alert: &Alert,
    record: Feedback,
) -> Result<Noted> {
    let Some(finding) = same_finding(tx, repo, alert).await? else {
        tx.append(vec![record]).await?;
        return Ok(Noted::Unlinked);
    };
    // Whoever dismissed it did not see another tool's finding, or a graver one.
    let was_seen = alert.tool_name().is_some_and(|tool| tool.eq_ignore_ascii_case(&finding.tool))
        && alert.severity() >= Some(finding.occurrence.severity);
    let record = about(&finding, &finding.occurrence, record);
    if let Some(decision) = stated_decision(&record, &finding.occurrence).filter(|_| was_seen) {
        let mut decisions = Decisions::load(tx, vec![finding.id()]).await?;
        decisions.decide(finding.id(), decision);
        decisions.save(tx, config).await?;
    }
    tx.append(vec![record]).await?;
    Ok(Noted::Linked)
}

fn dismissal(id: FeedbackId, repo: &Repo, alert: &Alert, at: Time) -> Feedback {
    let (verdict, reason_code) = alert.statement();
    let by = alert.dismissed_by.as_ref();
    // GitHub lets only a writer dismiss an alert.
    let writer =
        if by.is_some_and(User::is_bot) { Writer::Analyzer } else { Writer::WritePermission };
    Feedback {
        finding_id: format!("code-scanning:{}:{}", repo.id, alert.number).parse().ok(),
        rule_id: alert.rule.id.clone(),
        repo: Some(repo.name.clone()),
        path: alert.place().0,
        tool: alert.tool_name().map(|name| text::one_line(name, 200)),
        reason_code,
        comment: alert.dismissed_comment.clone().map(String::from),
        source: Source::CodeScanning,
        severity: alert.severity(),
        actor: by.map_or(User::GHOST, |user| &user.login).to_owned(),
        created_at: now(),
        ..Feedback::new(
            id.to_string(),
            verdict,
            Trust::decide(writer, alert.dismissed_comment.as_deref()),
            at.min(now()),
        )
    }
}

async fn same_finding(
    reader: &Reader,
    repo: &Repo,
    alert: &Alert,
) -> Result<Option<FindingRecord>> {
    let (path @ Some(_), line) = alert.place() else { return Ok(None) };
    let query = FindingQuery {
        repos: Some(vec![repo.name.clone()]),
        rule_id: alert.rule.id.clone(),
        path,
        unresolved: Some(true),
        ..FindingQuery::default()
    };
    let mut found = reader.findings(&query, None, CANDIDATES).await?;
    found.retain(|finding| finding.occurrence.line == line);
    Ok(found.pop().filter(|_| found.is_empty()))
}
