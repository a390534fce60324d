//! Sending alerts and a weekly digest, so that nobody has to visit to learn that something is wrong.

mod messages;

use chrono::{Datelike, Days, NaiveTime};
use feedback_core::Time;
use feedback_notify::{Address, Message};
use feedback_store::{AlertRecord, NewJob, Org, Tx};
use feedback_wire::{Destination, DestinationKind, ErrorCode, NewDestination, RateFilter};

use crate::audit::Audit;
use crate::runtime::Task;
use crate::secrets::NOTIFICATIONS;
use crate::{Admin, Error, Result, Service, now, watch};

const ALERTS_IN_A_MESSAGE: usize = 10;

/// The next Monday at 08:00 UTC.
fn next_digest(after: Time) -> Time {
    let monday = after.date_naive() - Days::new(after.weekday().num_days_from_monday().into());
    let at = monday.and_time(NaiveTime::MIN).and_utc() + chrono::Duration::hours(8);
    if at > after { at } else { at + Days::new(7) }
}

fn view(destination: Option<&NewDestination>) -> Destination {
    Destination {
        kind: destination.map(|one| one.kind),
        host: destination.and_then(|one| feedback_notify::host_of(&one.url)),
    }
}

/// Stores the alerts that are new, and has them sent in one message.
pub(crate) async fn raise_alerts(tx: &Tx, alerts: Vec<AlertRecord>) -> Result<()> {
    let new = tx.raise_alerts(alerts).await?;
    if !new.is_empty() && tx.connections().await?.iter().any(|(name, _)| name == NOTIFICATIONS) {
        let first = new.iter().take(ALERTS_IN_A_MESSAGE).map(ToString::to_string).collect();
        Task::Alerts { first, count: new.len() }.enqueue(tx).await?;
    }
    Ok(())
}

impl Service {
    pub async fn destination(&self, admin: &Admin) -> Result<Destination> {
        Ok(view(self.stored_destination(&admin.org).await?.as_ref()))
    }

    /// `None` stops all messages.
    pub async fn set_destination(
        &self,
        admin: &Admin,
        destination: Option<NewDestination>,
    ) -> Result<Destination> {
        if let Some(NewDestination { kind, url, secret }) = &destination {
            if *kind == DestinationKind::Webhook && secret.is_none() {
                return Err(Error::invalid("secret", "is needed to sign a webhook's messages"));
            }
            let address = Address::check(url, &self.resources.options.notify_hosts).await;
            address.map_err(|cause| Error::invalid("url", cause))?;
        }
        let mut tx = self.resources.store.write(admin.org.id).await?;
        self.resources.store_connection(&mut tx, NOTIFICATIONS, destination.as_ref()).await?;
        if destination.is_some() {
            tx.enqueue(vec![NewJob { run_at: next_digest(now()), ..Task::Digest.job() }]).await?;
        }
        let after = view(destination.as_ref());
        Audit::new("notifications.update", &admin.org.name)
            .after(&after)
            .write(&mut tx, &admin.actor)
            .await?;
        tx.commit().await?;
        Ok(after)
    }

    /// Why a message that is being tried again last failed.
    pub async fn notification_failure(&self, admin: &Admin) -> Result<Option<String>> {
        let jobs = self.resources.store.read(&admin.org).jobs(1000).await?.into_iter();
        Ok(jobs.filter(|job| job.key.starts_with("notify ")).find_map(|job| job.last_error))
    }

    /// Sends the digest now, which shows that the destination works.
    pub async fn send_digest(&self, admin: &Admin) -> Result<()> {
        self.send_digest_as(admin, format!("digest-{}", now().timestamp_micros())).await
    }

    async fn send_digest_as(&self, admin: &Admin, id: String) -> Result<()> {
        let destination = self.stored_destination(&admin.org).await?;
        let destination = destination.ok_or_else(|| Error::invalid("url", "none is set"))?;
        let viewer = &admin.require()?;
        let week = RateFilter { since: Some(now() - Days::new(7)), ..RateFilter::default() };
        let (mut attention, value) =
            (self.attention(viewer).await?, self.review_value(viewer, week).await?);
        // If this arrives, that is no longer so.
        attention.broken_connections.retain(|name| name != "notifications");
        self.send(&destination, &messages::digest(id, &attention, &value, self.public_url())).await
    }

    /// Says when the next is due.
    pub(crate) async fn send_weekly_digest(&self, org: &Org) -> Result<Option<Time>> {
        if self.stored_destination(org).await?.is_none() {
            return Ok(None);
        }
        let id = format!("digest-{}", (next_digest(now()) - Days::new(7)).date_naive());
        Box::pin(self.send_digest_as(&Admin::system(org), id)).await?;
        Ok(Some(next_digest(now())))
    }

    pub(crate) async fn send_alerts(
        &self,
        org: &Org,
        first: &[String],
        count: usize,
    ) -> Result<()> {
        let Some(destination) = self.stored_destination(org).await? else { return Ok(()) };
        let (reader, mut alerts) = (self.resources.store.read(org), Vec::new());
        for id in first.iter().filter_map(|id| id.parse().ok()) {
            if let Some(record) = reader.alert(id).await? {
                alerts.push(watch::view(&reader, record).await?);
            }
        }
        self.send(&destination, &messages::alerts(&alerts, count, self.public_url())).await
    }

    fn public_url(&self) -> Option<&str> {
        Some(self.resources.options.public_url.as_ref()?.trim_end_matches('/'))
    }

    async fn stored_destination(&self, org: &Org) -> Result<Option<NewDestination>> {
        let reader = self.resources.store.read(org);
        let mut stored =
            self.resources.load_connections(&reader, |name| name == NOTIFICATIONS).await?;
        stored.pop().map(|(_, opened)| opened).transpose()
    }

    /// The address is checked each time, since its name may since have been pointed elsewhere.
    async fn send(&self, to: &NewDestination, message: &Message) -> Result<()> {
        let sending = async {
            let address = Address::check(&to.url, &self.resources.options.notify_hosts).await?;
            match to.kind {
                DestinationKind::Slack => address.send_to_slack(message).await,
                DestinationKind::Webhook => {
                    address.send_signed(message, to.secret.as_deref().unwrap_or_default()).await
                }
            }
        };
        sending.await.map_err(|cause| {
            Error::new(ErrorCode::HostFailed, format!("the message was not delivered: {cause}"))
        })
    }
}

#[cfg(test)]
#[test]
fn the_digest_is_due_on_monday_morning() {
    let due = |after: &str| next_digest(after.parse().unwrap()).to_rfc3339();
    assert_eq!(due("2027-01-04T07:59:00Z"), "2027-01-04T08:00:00+00:00");
    assert_eq!(due("2027-01-04T08:00:00Z"), "2027-01-11T08:00:00+00:00");
    assert_eq!(due("2027-01-10T23:00:00Z"), "2027-01-11T08:00:00+00:00");
}
