//! Revoking records.

use feedback_core::{Feedback, Revocation, RevocationKind, Role};
use feedback_store::{FeedbackId, LogCursor, LogQuery, Tx};
use feedback_wire::{FeedbackRecord, RevokeActor, Revoked};
use serde_json::json;

use super::{find, view};
use crate::audit::Audit;
use crate::config::Config;
use crate::findings::Decisions;
use crate::precedents::republish_cited;
use crate::{Actor, Admin, Caller, Error, Member, Result, Verdicts, now};

const REVOCATIONS_PER_TRANSACTION: u64 = 2048;

impl Verdicts {
    /// The record stays listed but stops counting, and a finding that it settled is open again.
    pub async fn revoke_feedback(&self, member: &Member, id: &str) -> Result<FeedbackRecord> {
        let (mut tx, config) = self.resources.write(member.org.id).await?;
        let (id, record) = find(&tx, member, id).await?;
        let owner = config.people.owner(record.account());
        if member.role < Role::Admin && member.actor.account != Some(owner) {
            return Err(Error::forbidden("only its author or an admin can revoke a record"));
        }
        let revoked = take_back(&mut tx, &config, &[id], &revocation_by(member)).await?.pop();
        if revoked.is_some() {
            Audit::new("feedback.revoke", id)
                .after(json!({ "revoked": true }))
                .write(&mut tx, &member.actor)
                .await?;
            tx.commit().await?;
        }
        Ok(view(revoked.unwrap_or(record), &config))
    }

    pub async fn revoke_actor(&self, admin: &Admin, request: RevokeActor) -> Result<Revoked> {
        let RevokeActor { actor, since, until } = request;
        let query =
            LogQuery { actor: Some(actor.to_string()), since, until, ..LogQuery::default() };
        let reader = self.resources.store.read(&admin.org);
        let mut after = None;
        let mut revoked = 0;
        loop {
            let records = reader.feedback(&query, after, REVOCATIONS_PER_TRANSACTION).await?;
            let Some(last) = records.last() else { return Ok(Revoked { revoked }) };
            after = Some(LogCursor::after(last));
            let ids: Vec<FeedbackId> =
                records.iter().filter_map(|record| record.id.parse().ok()).collect();
            let (mut tx, config) = self.resources.write(admin.org.id).await?;
            let count =
                take_back(&mut tx, &config, &ids, &revocation_by(admin)).await?.len() as u64;
            let summary = json!({ "since": since, "until": until, "revoked": count });
            Audit::new("feedback.revoke_actor", &actor)
                .after(summary)
                .write(&mut tx, &admin.actor)
                .await?;
            tx.commit().await?;
            revoked += count;
        }
    }
}

fn revocation_by(caller: &Caller) -> Revocation {
    Revocation { kind: RevocationKind::Revoked, actor: caller.actor.name.clone(), at: now() }
}

/// Revokes those of the records that still count, with the decisions that they made.
pub(crate) async fn take_back(
    tx: &mut Tx,
    config: &Config,
    ids: &[FeedbackId],
    revocation: &Revocation,
) -> Result<Vec<Feedback>> {
    let revoked = tx.revoke(ids, revocation).await?;
    let mut decisions = Decisions::load(
        tx,
        revoked.iter().filter_map(|record| record.finding_id.as_ref()).collect(),
    )
    .await?;
    revoked.iter().for_each(|record| decisions.void(record));
    decisions.save(tx, config).await?;
    republish_cited(tx, revoked.iter().map(|record| record.id.as_str()).collect()).await?;
    for record in &revoked {
        crate::memory::unlearn(tx, config, record, &Actor::named(&revocation.actor)).await?;
    }
    Ok(revoked)
}
