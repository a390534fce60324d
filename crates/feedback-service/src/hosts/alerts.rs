//! A dismissed code scanning alert becomes a record, and a reopened one takes it back.

use std::collections::HashSet;

use feedback_core::finding::{Evolution, Occurrence};
use feedback_core::host::{AlertSubject, Dismissal, ScanAlert, User};
use feedback_core::{Feedback, Revocation, RevocationKind, Source, Time, Trust, Writer, text};
use feedback_store::{
    FeedbackId, FindingQuery, FindingRecord, Message, MessageState, Reader, Repo, Tx, UnlinkedAlert,
};

use crate::config::Config;
use crate::findings::{Decisions, about, stated_decision};
use crate::verdicts::{records_with_ids, take_back};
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
                "the dismissal was recorded, and waits for one finding with its rule, path and line"
            }
            Self::Retracted => "the alert's dismissal was retracted",
            Self::AlreadyKnown => "this state of the alert, or a later one, is already known",
            Self::NoVerdict => "the alert has no dismissal to record",
        }
    }
}

const ACTOR: &str = "github";

fn key(repo: &Repo, number: u64) -> String {
    format!("github:alert:{}:{number}", repo.id)
}

pub(crate) async fn note_alert(
    tx: &mut Tx,
    config: &Config,
    repo: &Repo,
    alert: &ScanAlert,
    received_at: Time,
    backfilled: bool,
) -> Result<Noted> {
    let key = key(repo, alert.number);
    let known = tx.message(&key).await?.and_then(|message| message.state.alert);
    let dismissed_at = alert.dismissal.as_ref().map(|dismissal| dismissal.at);
    let as_of = alert.updated_at.max(dismissed_at).unwrap_or(received_at);
    let event_id = dismissed_at.map(|at| format!("{key}:{}", at.timestamp()));
    if known.as_ref().is_some_and(|(known, _)| *known > as_of)
        || !tx.recorded_events(Vec::from_iter(event_id.clone())).await?.is_empty()
    {
        return Ok(Noted::AlreadyKnown);
    }
    let horizon = config.settings.retention.feedback_horizon(now());
    let recent =
        alert.dismissal.as_ref().filter(|one| one.at >= horizon && alert.subject.rule_id.is_some());
    if recent.is_none() && dismissed_at.is_some() {
        return Ok(Noted::NoVerdict);
    }
    let earlier: Option<FeedbackId> = known.and_then(|(_, id)| id?.parse().ok());
    if let Some(id) = earlier {
        let kind =
            if recent.is_some() { RevocationKind::Superseded } else { RevocationKind::Retracted };
        take_back(tx, config, &[id], &Revocation { kind, actor: ACTOR.to_owned(), at: as_of })
            .await?;
        tx.remove_unlinked_alert(repo.id, alert.number).await?;
    }
    let Some(dismissal) = recent else {
        save_state(tx, repo, alert.number, as_of, None).await?;
        return Ok(if earlier.is_some() { Noted::Retracted } else { Noted::NoVerdict });
    };
    let record =
        Feedback { event_id, backfilled, ..record_of(tx.new_id(), config, repo, alert, dismissal) };
    save_state(tx, repo, alert.number, as_of, Some(record.id.clone())).await?;
    if let Some(finding) = same_finding(tx, repo, &alert.subject).await? {
        return append_on(tx, config, &finding, record).await.map(|()| Noted::Linked);
    }
    let unlinked = UnlinkedAlert {
        number: alert.number,
        feedback_id: record.id.clone(),
        subject: alert.subject.clone(),
    };
    tx.save_unlinked_alert(repo.id, &unlinked, dismissal.at).await?;
    tx.append(vec![record]).await?;
    Ok(Noted::Unlinked)
}

/// Moves each dismissal that waited for one of a run's new findings onto it.
pub(crate) async fn link_alerts(
    tx: &mut Tx,
    config: &Config,
    repo: &Repo,
    run: &[Occurrence],
) -> Result<()> {
    let new = Vec::from_iter(run.iter().filter(|one| one.evolution == Evolution::New));
    let mut waiting = if new.is_empty() { Vec::new() } else { tx.unlinked_alerts(repo.id).await? };
    if waiting.is_empty() {
        return Ok(());
    }
    let positions = HashSet::<_>::from_iter(
        new.iter().map(|one| (Some(&one.rule_id), one.path.as_ref(), one.line)),
    );
    waiting.retain(|UnlinkedAlert { subject, .. }| {
        positions.contains(&(subject.rule_id.as_ref(), subject.path.as_ref(), subject.line))
    });
    for UnlinkedAlert { number, feedback_id, subject } in waiting {
        let Some(finding) = same_finding(tx, repo, &subject).await? else { continue };
        tx.remove_unlinked_alert(repo.id, number).await?;
        let old = records_with_ids(tx, vec![&feedback_id])
            .await?
            .into_values()
            .find(|old| old.revocation.is_none());
        let Some((old, id)) = old.zip(feedback_id.parse::<FeedbackId>().ok()) else { continue };
        let revocation =
            Revocation { kind: RevocationKind::Superseded, actor: ACTOR.to_owned(), at: now() };
        take_back(tx, config, &[id], &revocation).await?;
        // The words move, so that redacting the new record leaves no copy.
        tx.redact(&[id]).await?;
        let event_id = old.event_id.as_ref().map(|event| format!("{event}:linked"));
        let record = Feedback {
            id: tx.new_id::<FeedbackId>().to_string(),
            event_id,
            created_at: now(),
            ..old
        };
        let known = tx.message(&key(repo, number)).await?.and_then(|message| message.state.alert);
        let as_of = known.map_or(record.occurred_at, |(as_of, _)| as_of);
        save_state(tx, repo, number, as_of, Some(record.id.clone())).await?;
        append_on(tx, config, &finding, record).await?;
    }
    Ok(())
}

async fn save_state(
    tx: &Tx,
    repo: &Repo,
    number: u64,
    as_of: Time,
    feedback_id: Option<String>,
) -> Result<()> {
    let state = MessageState { alert: Some((as_of, feedback_id)), ..MessageState::default() };
    let message = Message {
        key: key(repo, number),
        repo: repo.id,
        pr_number: None,
        updated_at: now(),
        state,
    };
    Ok(tx.save_messages(vec![message]).await?)
}

/// `record` still has the alert's own tool and severity.
async fn append_on(
    tx: &mut Tx,
    config: &Config,
    finding: &FindingRecord,
    record: Feedback,
) -> Result<()> {
    // Whoever dismissed it did not see another tool's finding, or a graver one.
    let was_seen =
        record.tool.as_ref().is_some_and(|tool| tool.eq_ignore_ascii_case(&finding.tool))
            && record.severity >= Some(finding.occurrence.severity);
    let record = about(finding, &finding.occurrence, record);
    if let Some(decision) = stated_decision(&record, &finding.occurrence).filter(|_| was_seen) {
        let mut decisions = Decisions::load(tx, vec![finding.id()]).await?;
        decisions.decide(finding.id(), decision);
        decisions.save(tx, config).await?;
    }
    tx.append(vec![record]).await?;
    Ok(())
}

fn record_of(
    id: FeedbackId,
    config: &Config,
    repo: &Repo,
    alert: &ScanAlert,
    dismissal: &Dismissal,
) -> Feedback {
    let Dismissal { at, by, verdict, reason_code, comment } = dismissal;
    let host = config.connections.host_of(&repo.name);
    let author = by.as_ref().and_then(|user| user.account_on(host));
    // A host lets only a writer dismiss an alert.
    let writer = if by.as_ref().is_some_and(|by| by.is_bot) {
        Writer::Analyzer
    } else if config.is_removed(host, by.as_ref()) {
        Writer::Outsider
    } else {
        Writer::WritePermission
    };
    Feedback {
        finding_id: format!("code-scanning:{}:{}", repo.id, alert.number).parse().ok(),
        rule_id: alert.subject.rule_id.clone(),
        repo: Some(repo.name.clone()),
        path: alert.subject.path.clone(),
        tool: alert.tool.as_ref().map(|name| text::one_line(name, 200)),
        reason_code: *reason_code,
        comment: comment.clone().map(String::from),
        source: Source::CodeScanning,
        severity: alert.severity,
        actor: User::name_of(by.as_ref()).to_owned(),
        author,
        created_at: now(),
        ..Feedback::new(
            id.to_string(),
            *verdict,
            Trust::decide(writer, comment.as_deref()),
            now().min(*at),
        )
    }
}

async fn same_finding(
    reader: &Reader,
    repo: &Repo,
    subject: &AlertSubject,
) -> Result<Option<FindingRecord>> {
    let exported =
        reader.findings_with_references(repo.id, subject.reference.iter().collect()).await?.pop();
    let exported =
        exported.filter(|finding| subject.rule_id.as_ref() == Some(&finding.occurrence.rule_id));
    if exported.is_some() || subject.path.is_none() {
        return Ok(exported);
    }
    let query = FindingQuery {
        repos: Some(vec![repo.name.clone()]),
        rule_id: subject.rule_id.clone(),
        path: subject.path.clone(),
        unresolved: Some(true),
        ..FindingQuery::default()
    };
    let mut found = reader.findings(&query, None, CANDIDATES).await?;
    found.retain(|finding| finding.occurrence.line == subject.line);
    Ok(found.pop().filter(|_| found.is_empty()))
}
