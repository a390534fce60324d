//! History into the log. Each event is keyed on its own id, so a second run adds nothing and an
//! interrupted one is finished by running it again.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use feedback_core::{Digest, Feedback, Retention, Source, Trust, Writer};
use feedback_formats::history::{AuditEvent, Entry, StatusUpdate, Table};
pub use feedback_formats::history::{DateOrder, Syntax};
use feedback_store::{AuditQuery, AuditRecord, FeedbackId, Org, Reader};
use serde::Serialize;
use tokio::sync::mpsc;

use crate::findings::about;
use crate::tokens::DEFAULT_ORG;
use crate::upkeep::let_others_write;
use crate::{Error, Result, Service, now};

/// A transaction's worth: whichever comes first.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: u64 = 4 << 20;

/// A history file.
#[derive(Debug, Clone)]
pub struct HistoryFile {
    pub path: PathBuf,
    pub syntax: Option<Syntax>,
    pub date_order: Option<DateOrder>,
}

/// What became of the events so far.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    pub imported: u64,
    pub duplicates: u64,
    /// Past retention, another organisation's, another action, or a status that states no verdict.
    pub skipped: u64,
    pub rejected: u64,
}

/// Hears how a backfill is going.
pub trait Progress: Send {
    fn advanced(&mut self, bytes_read: u64, summary: &Summary);
    fn rejected(&mut self, line: u64, cause: &str);
}

/// One backfill.
pub struct Backfill<'a> {
    service: &'a Service,
    only_org: Option<String>,
    /// In a dry run, the events that would have been written by now.
    pretended: Option<HashSet<Digest>>,
    progress: &'a mut dyn Progress,
    pub summary: Summary,
}

/// A record that has been through the verdict mapping and the scanner, and lacks only an id.
struct Candidate {
    org: Option<String>,
    record: Feedback,
}

/// The key under which the log holds an audit event. Live triage stores the same one.
pub(crate) fn event_key(audit_event_id: &str) -> String {
    format!("audit:{audit_event_id}")
}

impl Service {
    /// `only_org` keeps that organisation's events, and adopts those that name none.
    pub fn backfill<'a>(
        &'a self,
        only_org: Option<String>,
        dry_run: bool,
        progress: &'a mut dyn Progress,
    ) -> Backfill<'a> {
        Backfill {
            service: self,
            only_org,
            pretended: dry_run.then(HashSet::new),
            progress,
            summary: Summary::default(),
        }
    }
}

impl Backfill<'_> {
    /// Reads and scans on one thread while the batch before is written on another.
    pub async fn import(&mut self, file: HistoryFile) -> Result<()> {
        let (sender, mut batches) = mpsc::channel(1);
        let reading = tokio::task::spawn_blocking(move || {
            let (mut batch, mut batch_start) = (Vec::new(), 0);
            let table =
                Table { path: &file.path, syntax: file.syntax, date_order: file.date_order };
            let outcome = table.read(|Entry { line, bytes_read, parsed }| {
                batch.push(Entry { line, bytes_read, parsed: parsed.map(candidate) });
                if batch.len() == BATCH_ROWS || bytes_read - batch_start > BATCH_BYTES {
                    batch_start = bytes_read;
                    if sender.blocking_send(std::mem::take(&mut batch)).is_err() {
                        return ControlFlow::Break(());
                    }
                }
                ControlFlow::Continue(())
            });
            drop(sender.blocking_send(batch));
            outcome.map_err(|cause| Error::invalid(&file.path.display().to_string(), cause))
        });
        while let Some(batch) = batches.recv().await {
            self.take(batch).await?;
        }
        reading.await?
    }

    /// Replays the database's own audit log.
    pub async fn replay(&mut self) -> Result<()> {
        let query =
            AuditQuery { action: Some(StatusUpdate::ACTION.to_owned()), ..AuditQuery::default() };
        let mut orgs = self.service.store.orgs().await?;
        orgs.retain(|org| {
            self.only_org.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(&org.name))
        });
        if orgs.is_empty() && self.only_org.is_some() {
            return Err(Error::not_found("organisation"));
        }
        for org in orgs {
            let (reader, mut after) = (self.service.store.read(&org), None);
            loop {
                let events = reader.audit_events(&query, after, BATCH_ROWS as u64).await?;
                let Some(last) = events.last() else { break };
                after = Some(last.seq);
                let entry = |event| Entry {
                    line: 0,
                    bytes_read: 0,
                    parsed: own_event(&org, event).map(candidate),
                };
                self.take(events.into_iter().map(entry).collect()).await?;
            }
        }
        Ok(())
    }

    async fn take(&mut self, batch: Vec<Entry<Option<Candidate>>>) -> Result<()> {
        let orgs = self.service.store.orgs().await?;
        let bytes_read = batch.last().map(|entry| entry.bytes_read);
        let mut by_org: BTreeMap<String, Vec<Feedback>> = BTreeMap::new();
        for Entry { line, parsed, .. } in batch {
            let placed = parsed.and_then(|candidate| {
                let Some(Candidate { org, record }) = candidate else { return Ok(None) };
                Ok(self.destination(org, &orgs)?.map(|org| (org, record)))
            });
            match placed {
                Ok(Some((org, record))) => by_org.entry(org).or_default().push(record),
                Ok(None) => self.summary.skipped += 1,
                Err(cause) => {
                    self.summary.rejected += 1;
                    self.progress.rejected(line, &cause);
                }
            }
        }
        for (name, records) in by_org {
            self.write(&name, orgs.iter().find(|org| org.name == name), records).await?;
        }
        bytes_read.inspect(|bytes| self.progress.advanced(*bytes, &self.summary));
        Ok(())
    }

    /// The organisation that an event goes to, or `None` if it is not wanted.
    fn destination(&self, named: Option<String>, orgs: &[Org]) -> Result<Option<String>, String> {
        let name = match (named, &self.only_org, orgs) {
            (Some(named), Some(only), _) if !named.eq_ignore_ascii_case(only) => return Ok(None),
            (_, Some(only), _) => only.clone(),
            (Some(named), None, _) => named,
            (None, None, []) => DEFAULT_ORG.to_owned(),
            (None, None, [sole]) => sole.name.clone(),
            (None, None, _) => {
                return Err("org_id is missing and there are several organisations; pass --org-id"
                    .to_owned());
            }
        };
        let known = orgs
            .iter()
            .find(|org| org.name == name)
            .or_else(|| orgs.iter().find(|org| org.name.eq_ignore_ascii_case(&name)));
        match known {
            Some(org) => Ok(Some(org.name.clone())),
            None => crate::tokens::check_org_name(&name)
                .map(|()| Some(name))
                .map_err(|error| error.detail),
        }
    }

    async fn write(&mut self, name: &str, org: Option<&Org>, records: Vec<Feedback>) -> Result<()> {
        if self.pretended.is_some() {
            let reader = org.map(|org| self.service.store.read(org));
            let fresh = self.sift(name, reader.as_ref(), records).await?;
            self.summary.imported += fresh.len() as u64;
            return Ok(());
        }
        let mut tx = match org {
            Some(org) => self.service.store.write(org.id).await?,
            None => self.service.store.write_creating(name).await?,
        };
        let fresh = self.sift(name, Some(&tx), records).await?;
        let mut records = complete(&tx, fresh).await?;
        records.iter_mut().for_each(|record| record.id = tx.new_id::<FeedbackId>().to_string());
        let imported = tx.append(records).await?.len();
        tx.commit().await?;
        self.summary.imported += imported as u64;
        let_others_write().await;
        Ok(())
    }

    /// Drops, and counts, what is past retention or already recorded.
    async fn sift(
        &mut self,
        org: &str,
        reader: Option<&Reader>,
        mut records: Vec<Feedback>,
    ) -> Result<Vec<Feedback>> {
        let (retention, mut recorded) = match reader {
            Some(reader) => {
                let events = records.iter().filter_map(|record| record.event_id.clone()).collect();
                (reader.settings().await?.retention, reader.recorded_events(events).await?)
            }
            None => (Retention::default(), HashSet::new()),
        };
        let horizon = retention.feedback_horizon(now());
        records.retain(|record| {
            let event = record.event_id.clone().unwrap_or_default();
            if record.occurred_at < horizon {
                self.summary.skipped += 1;
                return false;
            }
            let is_new = self
                .pretended
                .as_mut()
                .is_none_or(|seen| seen.insert(Digest::of("event", [org, &event])))
                && recorded.insert(event);
            self.summary.duplicates += u64::from(!is_new);
            is_new
        });
        Ok(records)
    }
}

/// Fills in what an event left out: from its finding if we have it, else from the stored rule.
async fn complete(reader: &Reader, records: Vec<Feedback>) -> Result<Vec<Feedback>> {
    let ours =
        records.iter().filter_map(|record| record.finding_id.as_ref()).filter(|id| id.is_ours());
    let findings = reader.findings_with_ids(ours.collect()).await?;
    let rules = if records.iter().any(|record| record.severity.is_none()) {
        reader.rules().await?
    } else {
        Vec::new()
    };
    let severities: BTreeMap<_, _> =
        rules.into_iter().map(|(rule, _)| (rule.rule_id, rule.severity)).collect();
    let complete = |mut record: Feedback| {
        let stated = record.severity;
        if let Some(finding) = record.finding_id.as_ref().and_then(|id| findings.get(id)) {
            record = about(finding, &finding.sighting, record);
        }
        record.severity = stated
            .or(record.severity)
            .or_else(|| severities.get(record.rule_id.as_ref()?).copied());
        record
    };
    Ok(records.into_iter().map(complete).collect())
}

/// `None` for an event that states no verdict.
fn candidate(event: AuditEvent) -> Option<Candidate> {
    let AuditEvent::StatusUpdate(update) = event else { return None };
    // Old events gave no reason, so an old `suppressed` is `unclear`.
    let verdict = update.after.verdict(None)?;
    let trust = Trust::decide(Writer::Member, update.note.as_deref());
    let record = Feedback {
        event_id: Some(event_key(&update.id)),
        rule_id: update.rule_id,
        finding_id: update.finding_id,
        repo: update.repo,
        path: update.path,
        comment: update.note,
        source: Source::DashboardTriage,
        backfilled: true,
        severity: update.severity,
        actor: update.actor.map_or_else(|| "unknown".to_owned(), String::from),
        created_at: now(),
        ..Feedback::new(String::new(), verdict, trust, update.at)
    };
    Some(Candidate { org: update.org.map(String::from), record })
}

fn own_event(org: &Org, event: AuditRecord) -> Result<AuditEvent, String> {
    let unreadable = || format!("audit event {} cannot be read", event.event_id);
    Ok(AuditEvent::StatusUpdate(Box::new(StatusUpdate {
        id: event.event_id.parse().map_err(|_| unreadable())?,
        after: event.change.after["status"]
            .as_str()
            .and_then(|status| status.parse().ok())
            .ok_or_else(unreadable)?,
        org: org.name.parse().ok(),
        actor: event.actor.parse().ok(),
        at: event.at,
        finding_id: event.change.finding_id,
        rule_id: event.change.rule_id,
        severity: event.change.severity,
        repo: event.change.repo,
        path: event.change.path,
        note: event.note,
    })))
}
