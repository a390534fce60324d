//! Proposals, and listing them.

mod decide;
mod draft;
mod preview;
mod refresh;

pub(crate) use draft::Cache;
use feedback_core::proposal::{Proposal, ProposalStatus};
use feedback_store::{ProposalId, ProposalRecord, RaisedRule, Reader};
use feedback_wire::{List, Page, ProposalFilter, QuotedReason, Refreshed, RuleProposal};

use crate::error::parse_id;
use crate::paging::Paging;
use crate::verdicts::records_with_ids;
use crate::{Admin, Caller, Error, Learning, Result, Viewer};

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
}

async fn find(reader: &Reader, id: &str) -> Result<ProposalRecord> {
    reader.proposal(parse_id(id, "proposal")?).await?.ok_or_else(|| Error::not_found("proposal"))
}

async fn view(reader: &Reader, caller: &Caller, record: ProposalRecord) -> Result<RuleProposal> {
    views(reader, caller, vec![record]).await?.pop().ok_or_else(|| Error::not_found("proposal"))
}

async fn views(
    reader: &Reader,
    caller: &Caller,
    mut proposals: Vec<ProposalRecord>,
) -> Result<Vec<RuleProposal>> {
    // A limited token learns no other repository's name.
    proposals.retain_mut(|ProposalRecord { scope, proposal, .. }| {
        let is_for_all = scope.repos.is_empty();
        // Nor its folders.
        if caller.repos.is_some()
            && (is_for_all || !scope.repos.iter().all(|repo| caller.reaches(repo)))
        {
            (proposal.changes.excluded_paths, proposal.evidence.folders) = (None, Vec::new());
        }
        scope.repos.retain(|repo| caller.reaches(repo));
        is_for_all || !scope.repos.is_empty()
    });
    let raised = reader.raised_rules(proposals.iter().map(|one| &one.rule_id).collect()).await?;
    let quoted = proposals.iter().flat_map(|record| &record.proposal.evidence.feedback_ids);
    let records = records_with_ids(reader, quoted.map(String::as_str).collect()).await?;
    let quote = |id: &String| {
        let record = records.get(id).filter(|record| caller.may_read(record))?.trusted()?;
        Some(QuotedReason {
            feedback_id: id.clone(),
            actor: record.actor.clone(),
            verdict: record.verdict,
            text: record.quote()?,
        })
    };
    let view = |record: ProposalRecord| {
        let Proposal { kind, changes, evidence, cost, cautions } = record.proposal;
        let (decided_at, decided_by) = record.decided.unzip();
        let is_its = |one: &&RaisedRule| {
            one.rule_id == record.rule_id
                && record
                    .scope
                    .tool
                    .as_ref()
                    .is_none_or(|tool| tool.eq_ignore_ascii_case(&one.tool))
        };
        RuleProposal {
            id: record.id.to_string(),
            description: raised
                .iter()
                .find(is_its)
                .map(|one| one.description.clone())
                .unwrap_or_default(),
            tool: record.scope.tool,
            repos: record.scope.repos,
            rule_id: record.rule_id,
            status: record.status,
            kind,
            changes,
            confirmed: evidence.judged.confirmed,
            rejected: evidence.judged.rejected,
            samples: evidence.judged.samples,
            precision_interval: evidence.precision_interval,
            people: evidence.people,
            quotes: evidence.feedback_ids.iter().filter_map(quote).collect(),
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
