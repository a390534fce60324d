//! History into the log. Each event is keyed on its own id, so a second run adds nothing and an
//! interrupted one is finished by running it again.

mod audit;
mod defectdojo;
mod exported;
mod hosts;
mod outcomes;
mod pace;
mod records;

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

pub(crate) use audit::event_key;
use feedback_core::Digest;
pub use feedback_formats::history::{DateOrder, Syntax};
use feedback_formats::history::{Entry, Layout, Table};
use feedback_store::Org;
pub use hosts::{HostedRepo, PastPulls, SavedAlerts};
use pace::{LONGEST_HOLD, Pace};
use records::Open;
use serde::Serialize;
use tokio::sync::mpsc;

use crate::accounts::DEFAULT_ORG;
use crate::{Error, Result, Service};

/// What is read at a time: whichever comes first.
const BATCH_ROWS: usize = 2048;
const BATCH_BYTES: u64 = 1 << 20;

/// What a history file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum History {
    AuditEvents,
    Outcomes,
    DefectDojo,
    /// This service's own export.
    Export,
}

/// A history file.
#[derive(Debug, Clone)]
pub struct HistoryFile {
    pub path: PathBuf,
    pub holds: History,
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
    /// Code scanning alerts that were imported, but match no finding of ours.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlinked: Vec<String>,
}

/// Hears how a backfill is going.
pub trait Progress: Send {
    /// `position` is bytes of a file, or a count of pull requests or alerts.
    fn advanced(&mut self, position: u64, summary: &Summary);
    fn note(&mut self, message: &str);
}

/// One backfill.
pub struct Backfill<'a> {
    service: &'a Service,
    only_org: Option<String>,
    /// In a dry run, the events that would have been written by now.
    pretended: Option<HashSet<Digest>>,
    open: Option<Open>,
    pace: Pace,
    progress: &'a mut dyn Progress,
    summary: Summary,
}

/// Something to import, and the organisation that its row names.
struct Candidate<T> {
    org: Option<String>,
    item: T,
}

type Batch<T> = Vec<Entry<Option<Candidate<T>>>>;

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
            open: None,
            pace: Pace::default(),
            progress,
            summary: Summary::default(),
        }
    }
}

impl Backfill<'_> {
    pub async fn import(&mut self, file: HistoryFile) -> Result<()> {
        match file.holds {
            History::AuditEvents => self.stream(file, audit::candidate, Self::take_records).await,
            History::DefectDojo => {
                self.stream(file, defectdojo::candidate, Self::take_dojo_findings).await
            }
            History::Export => self.stream(file, exported::candidate, Self::take_exported).await,
            History::Outcomes => self.stream(file, outcomes::candidate, Self::take_outcomes).await,
        }
    }

    /// Rolls back whatever an error left open, and says what was committed.
    pub fn finish(self) -> Summary {
        self.summary
    }

    /// Reads and scans on one thread while the batch before is written on another.
    async fn stream<Row: Layout + 'static, T: Send + 'static>(
        &mut self,
        file: HistoryFile,
        candidate: fn(Row) -> Option<Candidate<T>>,
        take: impl AsyncFn(&mut Self, &str, Option<&Org>, Vec<T>) -> Result<()>,
    ) -> Result<()> {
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
        loop {
            match tokio::time::timeout(LONGEST_HOLD, batches.recv()).await {
                Ok(Some(batch)) => self.take(batch, &take).await?,
                Ok(None) => break,
                // A slow source must not keep the lock.
                Err(_) => self.commit().await?,
            }
        }
        self.commit().await?;
        reading.await?
    }

    /// Hands each organisation's part of a batch to `write`, with the organisation if it exists yet.
    async fn take<T>(
        &mut self,
        batch: Batch<T>,
        write: impl AsyncFn(&mut Self, &str, Option<&Org>, Vec<T>) -> Result<()>,
    ) -> Result<()> {
        let orgs = self.service.resources.store.orgs().await?;
        let bytes_read = batch.last().map(|entry| entry.bytes_read);
        let mut by_org: BTreeMap<String, Vec<T>> = BTreeMap::new();
        for Entry { line, parsed, .. } in batch {
            let placed = parsed.and_then(|candidate| {
                let Some(Candidate { org, item }) = candidate else { return Ok(None) };
                Ok(self.destination(org, &orgs)?.map(|org| (org, item)))
            });
            match placed {
                Ok(Some((org, item))) => by_org.entry(org).or_default().push(item),
                Ok(None) => self.summary.skipped += 1,
                Err(cause) => {
                    self.summary.rejected += 1;
                    self.progress.note(&format!("line {line}: {cause}"));
                }
            }
        }
        for (name, items) in by_org {
            let org = orgs.iter().find(|org| org.name == name);
            if org.is_none() && !orgs.is_empty() && self.pretended.is_none() {
                self.progress.note(&format!("creating the organisation {name}"));
            }
            write(self, &name, org, items).await?;
        }
        if self.pace.is_due() {
            self.commit().await?;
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
            None => crate::accounts::check_org_name(&name)
                .map(|()| Some(name))
                .map_err(|error| error.detail),
        }
    }

    async fn begin(&self, name: &str, org: Option<&Org>) -> Result<feedback_store::Tx> {
        Ok(match org {
            Some(org) => self.service.resources.store.write(org.id).await?,
            None => self.service.resources.store.write_creating(name).await?,
        })
    }
}
