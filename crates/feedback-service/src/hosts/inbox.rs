//! A delivery is verified, stored and answered; only then is it processed.

use std::collections::HashMap;

use feedback_core::comments::DeliveryStatus;
use feedback_core::host::{Event, EventKind};
use feedback_core::{Digest, Time, text};
use feedback_store::{DeliveryId, DeliveryRecord, Job, OrgId};
use feedback_wire::{Delivery, ErrorCode, List, Page};
use serde::{Deserialize, Serialize};

use super::Connection;
use super::access::Access;
use super::connecting::Activity;
use crate::config::Config;
use crate::paging::Paging;
use crate::runtime::batch::Batcher;
use crate::runtime::{Task, retry};
use crate::{Admin, Error, Hosts, Result, WebhookRequest, now};

pub(crate) type Queue = Batcher<OrgId, Arrival, Delivery>;

/// All that is kept of a payload, until it is processed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Received {
    pub digest: Digest,
    pub at: Time,
    pub host: String,
    pub event: Event,
}

pub(crate) struct Arrival {
    digest: Digest,
    connection: String,
    host: String,
    guid: String,
    name: String,
    repo: Option<String>,
    /// Or why there is nothing to do.
    event: Result<Event, String>,
}

impl Hosts {
    /// Returns once the delivery is durable. Whatever a rightly signed one holds is no error.
    pub async fn receive(
        &self,
        org: &str,
        name: &str,
        request: WebhookRequest<'_>,
    ) -> Result<Delivery> {
        let unsigned = || {
            Error::new(
                ErrorCode::Unauthenticated,
                "the signature does not match the webhook secret",
            )
        };
        let (org, config) = self.resources.org_in_path(org).await?;
        let connection = config.connections.get(name)?.ok_or_else(unsigned)?;
        let (host, secret) =
            (self.resources.code_host(&connection.host)?, connection.webhook_secret.as_ref());
        let Some(incoming) = secret.and_then(|secret| host.read_delivery(&request, secret)) else {
            self.note_failure(&org, connection, Activity::Signature, unsigned().detail).await?;
            return Err(unsigned());
        };
        let event = incoming.event.map(|event| under_our_names(connection, event));
        let arrival = Arrival {
            // Format 1 had one connection, whose redeliveries must still be known.
            digest: Digest::of(
                "delivery 1",
                [org.name.as_bytes(), request.body]
                    .into_iter()
                    .chain((name != super::DEFAULT_CONNECTION).then_some(name.as_bytes())),
            ),
            connection: connection.name.clone(),
            host: connection.host.clone(),
            guid: text::one_line(&incoming.guid, 64),
            name: text::one_line(&incoming.name, 64),
            repo: event.as_ref().ok().map(|event| event.repository.name.to_string()),
            event: event.and_then(|event| {
                why_ignored(&config, name, &event).map_or(Ok(event), |why| Err(why.to_owned()))
            }),
        };
        let service = self.clone();
        self.queue
            .submit(org.id, arrival, move |batch| service.clone().store_arrivals(org.id, batch))
            .await
    }

    /// Newest first.
    pub async fn deliveries(
        &self,
        admin: &Admin,
        connection: Option<&str>,
        page: &Page,
    ) -> Result<List<Delivery>> {
        let paging = Paging::<DeliveryId>::of(page)?;
        let records = self
            .resources
            .store
            .read(&admin.org)
            .deliveries(connection, paging.after, paging.fetch())
            .await?;
        Ok(paging.list(records, |record| record.id).map(view))
    }

    async fn store_arrivals(
        self,
        org: OrgId,
        arrivals: Vec<Arrival>,
    ) -> Result<Vec<Result<Delivery>>> {
        let mut tx = self.resources.store.write(org).await?;
        let known = tx
            .deliveries_with_digests(arrivals.iter().map(|arrival| arrival.digest).collect())
            .await?;
        let mut known: HashMap<Digest, DeliveryRecord> =
            known.into_iter().map(|record| (record.digest, record)).collect();
        let (mut records, mut jobs, mut replies) = (Vec::new(), Vec::new(), Vec::new());
        for Arrival { digest, connection, host, guid, name, repo, event } in arrivals {
            // A redelivery is taken again only if the first was ignored and this one would not be.
            let first = known.get(&digest);
            if first.is_none_or(|first| first.status == DeliveryStatus::Ignored && event.is_ok()) {
                let id = first.map_or_else(|| tx.new_id(), |first| first.id);
                let at = now();
                let (status, detail) = event.as_ref().map_or_else(
                    |why| (DeliveryStatus::Ignored, why.clone()),
                    |_| (DeliveryStatus::Queued, String::new()),
                );
                let record = DeliveryRecord {
                    id,
                    digest,
                    connection,
                    guid,
                    event: name,
                    repo,
                    received_at: at,
                    status,
                    detail,
                };
                jobs.extend(event.ok().map(|event| {
                    Task::Delivery(Box::new(Received { digest, at, host, event })).job()
                }));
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

    /// Asks the host what it must first, then applies one organisation's deliveries in one transaction.
    pub(crate) async fn process_deliveries(&self, jobs: &[Job]) -> Result<()> {
        let Some(org) = jobs.first().map(|job| job.org) else { return Ok(()) };
        let (_, config) = self.resources.read(&self.resources.store.org(org).await?).await?;
        let mut batch = Vec::new();
        for job in jobs {
            match Task::of(job) {
                Ok(Task::Delivery(received)) => batch.push((job, *received)),
                unread => {
                    let error =
                        unread.err().unwrap_or_else(|| Error::invalid("job", "is not a delivery"));
                    let tx = self.resources.store.write(org).await?;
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
        let (mut tx, config) = self.resources.write(org).await?;
        let (mut done, mut statuses) = (Vec::new(), HashMap::new());
        for (job, received) in batch {
            let status = match failure.as_ref().or_else(|| access.failure_for(&received.event)) {
                Some(error) => retry(&tx, job, error)
                    .await
                    .map(|()| (DeliveryStatus::Retrying, error.to_string()))?,
                None => {
                    done.push(*job);
                    (
                        DeliveryStatus::Processed,
                        Box::pin(self.apply_event(
                            &mut tx,
                            &config,
                            &received.host,
                            &received.event,
                            access,
                            received.at,
                        ))
                        .await?,
                    )
                }
            };
            statuses.insert(received.digest, status);
        }
        let mut records = tx.deliveries_with_digests(statuses.keys().copied().collect()).await?;
        for record in &mut records {
            let (status, detail) = &statuses[&record.digest];
            record.status = *status;
            record.detail = detail.clone();
        }
        tx.save_deliveries(records).await?;
        tx.finish_jobs(&done, now()).await?;
        Ok(tx.commit().await?)
    }
}

fn under_our_names(connection: &Connection, mut event: Event) -> Event {
    event.repository.name = connection.name_of(&event.repository.name);
    if let EventKind::Renamed { from } = &mut event.kind {
        *from = connection.name_of(from);
    }
    event
}

fn why_ignored(config: &Config, connection: &str, event: &Event) -> Option<&'static str> {
    let owner = |repo| config.connections.of(repo).map(|owner| owner.name.as_str());
    match (&event.kind, owner(&event.repository.name)) {
        (_, Some(other)) if other != connection => {
            Some("the repository belongs to another connection")
        }
        (EventKind::Renamed { from }, _) => {
            let was_ours = owner(from).or(owner(&event.repository.name)) == Some(connection);
            (!was_ours).then_some("the repository is not on the allowlist")
        }
        (_, None) => Some("the repository is not on the allowlist"),
        (EventKind::Comment(comment), _) => comment.why_ignored(&config.settings.hosts),
        _ => None,
    }
}

fn view(
    DeliveryRecord { id, connection, guid, event, repo, received_at, status, detail, .. }: DeliveryRecord,
) -> Delivery {
    Delivery { id: id.to_string(), connection, guid, event, repo, received_at, status, detail }
}
