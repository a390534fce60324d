//! Proposals: listing, applying and dismissing them.

mod draft;
mod preview;
mod refresh;

pub(crate) use draft::Cache;
use feedback_core::RuleChanges;
use feedback_core::proposal::{Proposal, ProposalStatus};
use feedback_store::{ProposalId, ProposalRecord, Reader, Tx};
use feedback_wire::{
    ApplyProposal, ErrorCode, List, Page, ProposalFilter, QuotedReason, Refreshed, RuleProposal,
};
use serde_json::json;

use crate::audit::Audit;
use crate::error::parse_id;
use crate::paging::Paging;
use crate::verdicts::records_with_ids;
use crate::{Admin, Caller, Error, Learning, Result, Viewer, now, rules};

impl Learning {
    /// Newest first.
    pub async fn proposals(
        &self,
        viewer: &Viewer,
        filter: ProposalFilter,
        page: &Page,
    ) -> Result<List<RuleProposal>> {
        let reader = self.resources.store.read(&viewer.org);
        let paging = Paging::<ProposalId>::of(page)?;
        let found = reader
            .proposals(filter.status, filter.rule_id.as_ref(), paging.after, Some(paging.fetch()))
            .await?;
        let List { items, next_cursor } = paging.list(found, |record| record.id);
        Ok(List { items: views(&reader, viewer, items).await?, next_cursor })
    }

    pub async fn proposal(&self, viewer: &Viewer, id: &str) -> Result<RuleProposal> {
        let reader = self.resources.store.read(&viewer.org);
        view(&reader, viewer, find(&reader, id).await?).await
    }

    pub async fn refresh_proposals(&self, admin: &Admin) -> Result<Refreshed> {
        let refreshed = self.refresh(&admin.org).await?;
        let reader = self.resources.store.read(&admin.org);
        let open = reader.proposals(Some(ProposalStatus::Open), None, None, None).await?;
        Ok(Refreshed { items: views(&reader, admin, open).await?, ..refreshed })
    }

    /// Edits the rule as its own `PATCH` would, in one transaction with both audit events.
    pub async fn apply_proposal(
        &self,
        admin: &Admin,
        id: &str,
        request: ApplyProposal,
    ) -> Result<RuleProposal> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let mut record = find_open(&tx, id).await?;
        let stored = config.rule(&record.rule_id)?;
        let changes = request.changes.unwrap_or_else(|| record.proposal.changes.clone());
        if rules::edit(
            &mut tx,
            admin,
            stored,
            request.rule_revision.or(Some(record.rule_revision)),
            changes.clone(),
        )
        .await?
            == *stored
        {
            return Err(Error::invalid(
                "changes",
                "would leave the rule as it is; dismiss the proposal instead",
            ));
        }
        let proposed = std::mem::replace(&mut record.proposal.changes, changes);
        decide(tx, admin, record, ProposalStatus::Applied, proposed).await
    }

    pub async fn dismiss_proposal(&self, admin: &Admin, id: &str) -> Result<RuleProposal> {
        let tx = self.resources.store.write(admin.org.id).await?;
        let record = find_open(&tx, id).await?;
        let proposed = record.proposal.changes.clone();
        decide(tx, admin, record, ProposalStatus::Dismissed, proposed).await
    }
}

async fn find(reader: &Reader, id: &str) -> Result<ProposalRecord> {
    reader.proposal(parse_id(id, "proposal")?).await?.ok_or_else(|| Error::not_found("proposal"))
}

async fn find_open(reader: &Reader, id: &str) -> Result<ProposalRecord> {
    match find(reader, id).await? {
        record if record.status == ProposalStatus::Open => Ok(record),
        record => Err(Error::new(
            ErrorCode::ProposalNotOpen,
            format!("the proposal is {}, not open", record.status),
        )),
    }
}

async fn decide(
    mut tx: Tx,
    admin: &Admin,
    open: ProposalRecord,
    status: ProposalStatus,
    proposed: RuleChanges,
) -> Result<RuleProposal> {
    let record = ProposalRecord { status, decided: Some((now(), admin.name.clone())), ..open };
    tx.save_proposal(&record).await?;
    let action = if status == ProposalStatus::Applied {
        "rule_proposal.apply"
    } else {
        "rule_proposal.dismiss"
    };
    let mut audit = Audit::new(action, record.id)
        .before(json!({ "status": ProposalStatus::Open, "changes": proposed }))
        .after(json!({ "status": status, "changes": record.proposal.changes }));
    audit.change.rule_id = Some(record.rule_id.clone());
    audit.write(&mut tx, &admin.name).await?;
    let view = view(&tx, admin, record).await?;
    tx.commit().await?;
    Ok(view)
}

async fn view(reader: &Reader, caller: &Caller, record: ProposalRecord) -> Result<RuleProposal> {
    views(reader, caller, vec![record]).await?.pop().ok_or_else(|| Error::not_found("proposal"))
}

async fn views(
    reader: &Reader,
    caller: &Caller,
    proposals: Vec<ProposalRecord>,
) -> Result<Vec<RuleProposal>> {
    let quoted = proposals.iter().flat_map(|record| &record.proposal.evidence.feedback_ids);
    let records = records_with_ids(reader, quoted.map(String::as_str).collect()).await?;
    let testimony = |id: &String| {
        let record = records.get(id).filter(|record| caller.may_read(record))?.trusted()?;
        Some(QuotedReason {
            feedback_id: id.clone(),
            actor: record.actor.clone(),
            verdict: record.verdict,
            text: record.quote()?,
        })
    };
    let view = |record: ProposalRecord| {
        let Proposal { kind, mut changes, mut evidence, cost, cautions } = record.proposal;
        // The folders may be those of a repository out of its reach.
        if caller.repos.is_some() {
            (changes.excluded_paths, evidence.folders) = (None, Vec::new());
        }
        let (decided_at, decided_by) = record.decided.unzip();
        RuleProposal {
            id: record.id.to_string(),
            rule_id: record.rule_id,
            status: record.status,
            kind,
            changes,
            confirmed: evidence.judged.confirmed,
            rejected: evidence.judged.rejected,
            samples: evidence.judged.samples,
            precision_interval: evidence.precision_interval,
            people: evidence.people,
            quotes: evidence.feedback_ids.iter().filter_map(testimony).collect(),
            folders: evidence.folders,
            cost,
            cautions,
            rule_revision: record.rule_revision,
            created_at: record.created_at,
            decided_at,
            decided_by,
        }
    };
    Ok(proposals.into_iter().map(view).collect())
}
