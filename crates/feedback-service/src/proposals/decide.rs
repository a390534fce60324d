//! Applying, dismissing, undoing and reopening proposals.

use feedback_core::RuleChanges;
use feedback_core::proposal::ProposalStatus::{self, Applied, Dismissed, Open, Undone};
use feedback_store::{ProposalRecord, Reader, Tx};
use feedback_wire::{ApplyProposal, ErrorCode, RuleProposal};
use serde_json::json;

use super::{find, view};
use crate::audit::Audit;
use crate::rules::{apply_edit, check_revision, cost_of, layered, undo_edit};
use crate::{Error, Learning, Maintainer, Member, Result, now};

impl Learning {
    /// Edits the rule in the proposal's scope, if the evidence still supports the proposal.
    pub async fn apply_proposal(
        &self,
        member: &Member,
        id: &str,
        request: ApplyProposal,
    ) -> Result<RuleProposal> {
        let (reader, config) = self.resources.read(&member.org).await?;
        let (_, read) = find_as(&reader, member, id, &[Open]).await?;
        let ProposalRecord { rule_id, scope, .. } = &read;
        let revision = request.rule_revision.or(Some(read.rule_revision));
        check_revision(revision, config.revision(rule_id))?;
        self.refresh_rules(&member.org, Some(rule_id)).await?;

        let rule = layered(&reader, &config, rule_id, scope).await?;
        let present = rule.at(scope.tool.as_deref(), scope.repos.first()).into();
        let changes = request.changes.as_ref().unwrap_or(&read.proposal.changes);
        let changes = changes.differing_from(&present);
        let cost = cost_of(&reader, &config, &rule, scope, &changes).await?;

        let (mut tx, locked) = self.resources.write(member.org.id).await?;
        let (by, mut record) = find_as(&tx, member, id, &[Open]).await?;
        if locked.layered(rule_id, Some(rule.base.severity)) != rule {
            let detail = "the rule changed while the proposal was being applied";
            return Err(Error::new(ErrorCode::StaleRevision, detail));
        } else if changes.is_empty() {
            let detail = "would leave the rule as it is; dismiss the proposal instead";
            return Err(Error::invalid("changes", detail));
        }
        record.replaced = Some(apply_edit(&mut tx, &by, &locked, &rule, scope, &changes).await?);
        record.proposal.cost = cost;
        move_to(&mut tx, &by, &mut record, (Applied, "rule_proposal.apply"), Some(changes)).await?;
        finish(tx, &by, record).await
    }

    pub async fn dismiss_proposal(&self, member: &Member, id: &str) -> Result<RuleProposal> {
        let mut tx = self.resources.store.write(member.org.id).await?;
        let (by, mut record) = find_as(&tx, member, id, &[Open]).await?;
        move_to(&mut tx, &by, &mut record, (Dismissed, "rule_proposal.dismiss"), None).await?;
        finish(tx, &by, record).await
    }

    /// Its evidence stays spent, so that it is not proposed again at once.
    pub async fn undo_proposal(&self, member: &Member, id: &str) -> Result<RuleProposal> {
        let (mut tx, config) = self.resources.write(member.org.id).await?;
        let (by, mut record) = find_as(&tx, member, id, &[Applied]).await?;
        undo_edit(&mut tx, &by, &config, &record).await?;
        move_to(&mut tx, &by, &mut record, (Undone, "rule_proposal.undo"), None).await?;
        finish(tx, &by, record).await
    }

    /// Its evidence counts again. It is `withdrawn` at once if that now supports something else.
    pub async fn reopen_proposal(&self, member: &Member, id: &str) -> Result<RuleProposal> {
        let mut tx = self.resources.store.write(member.org.id).await?;
        let (by, mut record) = find_as(&tx, member, id, &[Dismissed, Undone]).await?;
        record.replaced = None;
        move_to(&mut tx, &by, &mut record, (Open, "rule_proposal.reopen"), None).await?;
        tx.commit().await?;
        self.refresh_rules(&member.org, Some(&record.rule_id)).await?;
        let reader = self.resources.store.read(&member.org);
        view(&reader, &by, find(&reader, id).await?).await
    }
}

async fn find_as<'a>(
    reader: &Reader,
    member: &'a Member,
    id: &str,
    wanted: &[ProposalStatus],
) -> Result<(Maintainer<'a>, ProposalRecord)> {
    let record = find(reader, id).await?;
    let by = member.maintainer_of(&record.scope.repos)?;
    if wanted.contains(&record.status) {
        return Ok((by, record));
    }
    let detail = format!("the proposal is {}, not {}", record.status, wanted[0]);
    Err(Error::new(ErrorCode::ProposalNotOpen, detail))
}

/// `changes` take the place of the proposed ones.
async fn move_to(
    tx: &mut Tx,
    by: &Maintainer<'_>,
    record: &mut ProposalRecord,
    (status, action): (ProposalStatus, &'static str),
    changes: Option<RuleChanges>,
) -> Result<()> {
    let state =
        |one: &ProposalRecord| json!({ "status": one.status, "changes": one.proposal.changes });
    let mut audit = Audit::new(action, record.id).before(state(record));
    record.status = status;
    record.decided = (status != Open).then(|| (now(), by.actor.name.clone()));
    if let Some(changes) = changes {
        record.proposal.changes = changes;
    }
    tx.save_proposal(record).await?;
    audit.change.rule_id = Some(record.rule_id.clone());
    audit.after(state(record)).write(tx, &by.actor).await
}

async fn finish(tx: Tx, by: &Maintainer<'_>, record: ProposalRecord) -> Result<RuleProposal> {
    let view = view(&tx, by, record).await?;
    tx.commit().await?;
    Ok(view)
}
