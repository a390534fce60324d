//! Slack reactions on messages that a reviewer linked to a finding or a run.

use feedback_core::Name;
use feedback_core::outcome::{Observed, Signal, SignalAuthor, Topic};
use feedback_slack::{Event, Thumb, message_key};
use feedback_store::{OrgId, Presented};
use feedback_wire::{ErrorCode, NewSlackConnection, SlackConnection, SlackMessage};

use crate::audit::Audit;
use crate::hosts::present;
use crate::outcomes::{observe_presented, on_pull};
use crate::secrets::SLACK;
use crate::{Admin, Analyzer, Error, Result, Slack, findings, now, runs};

fn view(connection: Option<&NewSlackConnection>) -> SlackConnection {
    SlackConnection {
        has_signing_secret: connection.is_some(),
        users: connection.map(|found| found.users.clone()).unwrap_or_default(),
    }
}

impl Slack {
    pub async fn slack_connection(&self, admin: &Admin) -> Result<SlackConnection> {
        Ok(view(self.slack_secrets(&admin.org).await?.as_ref()))
    }

    async fn slack_secrets(&self, org: &feedback_store::Org) -> Result<Option<NewSlackConnection>> {
        let mut stored = self
            .resources
            .load_connections(&self.resources.store.read(org), |name| name == SLACK)
            .await?;
        stored.pop().map(|(_, opened)| opened).transpose()
    }

    /// `None` removes the connection.
    pub async fn connect_slack(
        &self,
        admin: &Admin,
        connection: Option<NewSlackConnection>,
    ) -> Result<SlackConnection> {
        let mut tx = self.resources.store.write(admin.org.id).await?;
        let after = view(connection.as_ref());
        self.resources.store_connection(&mut tx, SLACK, connection.as_ref()).await?;
        Audit::new("slack.update", &admin.org.name)
            .after(&after)
            .write(&mut tx, &admin.actor)
            .await?;
        tx.commit().await?;
        Ok(after)
    }

    pub async fn link_finding_message(
        &self,
        analyzer: &Analyzer,
        id: &str,
        message: SlackMessage,
    ) -> Result<()> {
        let tx = self.resources.store.write(analyzer.org.id).await?;
        let finding = findings::find(&tx, analyzer, id).await?;
        analyzer.must_speak_for(&finding.scope)?;
        let link =
            (message_key(&message.channel, &message.ts), Presented::Finding(finding.id().clone()));
        present(&tx, finding.repo.id, finding.scope.pr_number(), [link].into()).await?;
        Ok(tx.commit().await?)
    }

    pub async fn link_run_message(
        &self,
        analyzer: &Analyzer,
        id: &str,
        message: SlackMessage,
    ) -> Result<()> {
        let tx = self.resources.store.write(analyzer.org.id).await?;
        let run = runs::find_own(&tx, analyzer, id).await?;
        present(
            &tx,
            run.repo.id,
            run.details.pr_number,
            [(message_key(&message.channel, &message.ts), Presented::Run(run.id))].into(),
        )
        .await?;
        Ok(tx.commit().await?)
    }

    /// Returns once any signal is durable, with the challenge if Slack sent one.
    pub async fn receive_slack(
        &self,
        org: &str,
        timestamp: &str,
        signature: &str,
        body: &[u8],
    ) -> Result<Option<String>> {
        let (org, _) = self.resources.org_in_path(org).await?;
        let connection = self.slack_secrets(&org).await?.filter(|found| {
            feedback_slack::is_signed(&found.signing_secret, timestamp, body, signature, now())
        });
        let connection = connection.ok_or_else(|| {
            Error::new(
                ErrorCode::Unauthenticated,
                "X-Slack-Signature is wrong, or over five minutes old",
            )
        })?;
        match Event::parse(body) {
            Event::Challenge(challenge) => return Ok(Some(challenge)),
            Event::Thumb(thumb) => self.record_thumb(org.id, &connection.users, thumb).await?,
            Event::Other => {}
        }
        Ok(None)
    }

    async fn record_thumb(&self, org: OrgId, listed: &[Name], thumb: Thumb) -> Result<()> {
        let mut tx = self.resources.store.write(org).await?;
        let Some(message) = tx.message(&thumb.message_key).await? else { return Ok(()) };
        let Some(presented) = &message.state.presents else { return Ok(()) };
        let voice = if listed.iter().any(|user| **user == thumb.user) {
            SignalAuthor::Person
        } else {
            SignalAuthor::Outsider
        };
        let kind = if thumb.is_removed { Observed::Cancelled } else { thumb.kind };
        let topic =
            Topic::Reaction(format!("{} {} by {}", thumb.message_key, thumb.kind, thumb.user));
        let signal =
            Signal { actor: Some(thumb.user), ..Signal::new(kind, topic, voice, thumb.at) };
        let signal = on_pull(&tx, message.repo, message.pr_number, signal).await?;
        observe_presented(&mut tx, presented, signal).await?;
        Ok(tx.commit().await?)
    }
}
