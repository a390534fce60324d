//! A delivery is verified, stored and answered; only then is it processed.

use std::collections::HashMap;

use feedback_core::comments::Fate;
use feedback_core::{Digest, GithubSettings, Time, text};
use feedback_github::webhook::{self, Event, Happening};
use feedback_store::{DeliveryId, DeliveryRecord, Job, OrgId};
use feedback_wire::{Delivery, ErrorCode, List, Page};
use serde::{Deserialize, Serialize};

use super::events::Access;
use super::{GithubLink, heard};
use crate::batch::Batcher;
use crate::jobs::{Task, retry};
use crate::paging::Paging;
use crate::{Admin, Error, Result, Service, now};

pub(crate) type Queue = Batcher<OrgId, Arrival, Delivery>;

/// A webhook request.
#[derive(Debug, Clone, Copy)]
pub struct Envelope<'a> {
    pub event: &'a str,
    pub guid: &'a str,
    pub signature: &'a str,
    pub body: &'a [u8],
}

/// All that is kept of a payload, until it is processed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Received {
    pub digest: Digest,
    pub at: Time,
    pub event: Event,
}

pub(crate) struct Arrival {
    digest: Digest,
    guid: String,
    name: String,
    repo: Option<String>,
    /// Or why there is nothing to do.
    event: Result<Event, String>,
}

impl Service {
    /// Returns once the delivery is durable. Whatever a rightly signed one holds is no error.
    pub async fn receive_github(&self, org: &str, envelope: Envelope<'_>) -> Result<Delivery> {
        let (org, config) = self.org_in_path(org).await?;
        let is_signed = |link: &&GithubLink| {
            link.webhook_secret
                .as_ref()
                .is_some_and(|secret| webhook::is_signed(secret, envelope.body, envelope.signature))
        };
        let link = config.github()?.filter(is_signed);
        let link = link.ok_or_else(|| {
            Error::new(
                ErrorCode::Unauthenticated,
                "X-Hub-Signature-256 does not match the webhook secret",
            )
        })?;
        let event = Event::parse(envelope.event, envelope.body);
        let arrival = Arrival {
            digest: Digest::of("delivery 1", [org.name.as_bytes(), envelope.body]),
            guid: text::one_line(envelope.guid, 64),
            name: text::one_line(envelope.event, 64),
            repo: event.as_ref().ok().map(|event| event.repository.full_name.to_string()),
            event: event.and_then(|event| {
                why_ignored(link, &config.settings.github, &event)
                    .map_or(Ok(event), |why| Err(why.to_owned()))
            }),
        };
        let service = self.clone();
        self.deliveries
            .submit(org.id, arrival, move |batch| service.clone().store_arrivals(org.id, batch))
            .await
    }

    /// Newest first.
    pub async fn deliveries(&self, admin: &Admin, page: &Page) -> Result<List<Delivery>> {
        let paging = Paging::<DeliveryId>::of(page)?;
        let records = self.store.read(&admin.org).deliveries(paging.after, paging.fetch()).await?;
        Ok(paging.list(records, |record| record.id).map(view))
    }

    async fn store_arrivals(
        self,
        org: OrgId,
        arrivals: Vec<Arrival>,
    ) -> Result<Vec<Result<Delivery>>> {
        let mut tx = self.store.write(org).await?;
        let known = tx
            .deliveries_with_digests(arrivals.iter().map(|arrival| arrival.digest).collect())
            .await?;
        let mut known: HashMap<Digest, DeliveryRecord> =
            known.into_iter().map(|record| (record.digest, record)).collect();
        let (mut records, mut jobs, mut replies) = (Vec::new(), Vec::new(), Vec::new());
        for Arrival { digest, guid, name, repo, event } in arrivals {
            // A redelivery is taken again only if the first was ignored and this one would not be.
            let first = known.get(&digest);
            if first.is_none_or(|first| first.fate == Fate::Ignored && event.is_ok()) {
                let id = first.map_or_else(|| tx.new_id(), |first| first.id);
                let at = now();
                let (fate, detail) = event.as_ref().map_or_else(
                    |why| (Fate::Ignored, why.clone()),
                    |_| (Fate::Queued, String::new()),
                );
                let record = DeliveryRecord {
                    id,
                    digest,
                    guid,
                    event: name,
                    repo,
                    received_at: at,
                    fate,
                    detail,
                };
                jobs.extend(
                    event.ok().map(|event| {
                        Task::Delivery(Box::new(Received { digest, at, event })).job()
                    }),
                );
                records.retain(|earlier: &DeliveryRecord| earlier.id != id);
                records.push(record.clone());
                known.insert(digest, record);
            }
            replies.push(Ok(view(known[&digest].clone())));
        }
        tx.save_deliveries(records).await?;
        tx.enqueue(jobs).await?;
        tx.commit().await?;
        self.bell.notify_one();
        Ok(replies)
    }

    /// Asks GitHub what it must first, then applies one organisation's deliveries in one transaction.
    pub(crate) async fn process_deliveries(&self, jobs: &[Job]) -> Result<()> {
        let Some(org) = jobs.first().map(|job| job.org) else { return Ok(()) };
        let (_, config) = self.read(&self.store.org(org).await?).await?;
        let mut batch = Vec::new();
        for job in jobs {
            match Task::of(job) {
                Ok(Task::Delivery(received)) => batch.push((job, *received)),
                unread => {
                    let error =
                        unread.err().unwrap_or_else(|| Error::invalid("job", "is not a delivery"));
                    let tx = self.store.write(org).await?;
                    retry(&tx, job, &error).await?;
                    tx.commit().await?;
                }
            }
        }
        let access = self
            .look_up(&config, batch.iter().map(|(_, received)| &received.event).collect())
            .await;
        if self.apply_deliveries(org, &batch, &access, None).await.is_ok() {
            return Ok(());
        }
        // One of them is at fault, and must not hold up the rest.
        for one in batch.chunks(1) {
            if let Err(error) = self.apply_deliveries(org, one, &access, None).await {
                self.apply_deliveries(org, one, &access, Some(error)).await?;
            }
        }
        Ok(())
    }

    async fn apply_deliveries(
        &self,
        org: OrgId,
        batch: &[(&Job, Received)],
        access: &Access,
        failure: Option<Error>,
    ) -> Result<()> {
        let (mut tx, config) = self.write(org).await?;
        let (mut done, mut fates) = (Vec::new(), HashMap::new());
        for (job, received) in batch {
            let fate = match failure.as_ref().or_else(|| access.failure_for(&received.event)) {
                Some(error) => {
                    retry(&tx, job, error).await.map(|()| (Fate::Retrying, error.to_string()))?
                }
                None => {
                    done.push(*job);
                    (
                        Fate::Processed,
                        Box::pin(self.apply_event(
                            &mut tx,
                            &config,
                            &received.event,
                            access,
                            received.at,
                        ))
                        .await?,
                    )
                }
            };
            fates.insert(received.digest, fate);
        }
        let mut records = tx.deliveries_with_digests(fates.keys().copied().collect()).await?;
        for record in &mut records {
            let (fate, detail) = &fates[&record.digest];
            record.fate = *fate;
            record.detail = detail.clone();
        }
        tx.save_deliveries(records).await?;
        tx.finish_jobs(&done, now()).await?;
        Ok(tx.commit().await?)
    }
}

fn why_ignored(
    link: &GithubLink,
    settings: &GithubSettings,
    event: &Event,
) -> Option<&'static str> {
    match &event.happening {
        Happening::Renamed { from } if link.allows(from) => None,
        _ if !link.allows(&event.repository.full_name) => {
            Some("the repository is not on the allowlist")
        }
        Happening::Comment(comment) => heard::why_ignored(comment, settings),
        _ => None,
    }
}

fn view(
    DeliveryRecord { id, guid, event, repo, received_at, fate, detail, .. }: DeliveryRecord,
) -> Delivery {
    Delivery { id: id.to_string(), guid, event, repo, received_at, fate, detail }
}
