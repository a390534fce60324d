//! Proposals: working them out, and applying or dismissing them.

use std::collections::HashMap;

use feedback_core::proposal::{self, Case, Proposal, ProposalStatus};
use feedback_core::tally::{Tallies, Tally};
use feedback_core::{RuleChanges, RuleId, Time};
use feedback_store::{LogQuery, Org, ProposalId, ProposalRecord, Reader, TallyScope, Tx};
use feedback_wire::{
    ApplyProposal, ErrorCode, List, Page, ProposalFilter, Refreshed, RuleProposal, StoredRule,
    Testimony,
};
use serde_json::json;

use crate::audit::Audit;
use crate::config::Config;
use crate::error::parse_id;
use crate::paging::Paging;
use crate::verdicts::records_with_ids;
use crate::{Admin, Caller, Error, Result, Service, Viewer, now, rules};

/// What each rule's proposal was last worked out from, so that a quiet rule is not read again.
#[derive(Default)]
pub(crate) struct Considered {
    config_version: i64,
    tallies: HashMap<RuleId, Tally>,
}

/// A rule's proposal as worked out outside the write lock, and what it was worked out from.
struct Draft<'a> {
    stored: &'a StoredRule,
    decided_at: Option<Time>,
    proposal: Option<Proposal>,
}

impl Service {
    /// Newest first.
    pub async fn proposals(
        &self,
        viewer: &Viewer,
        filter: ProposalFilter,
        page: &Page,
    ) -> Result<List<RuleProposal>> {
        let (reader, paging) = (self.store.read(&viewer.org), Paging::<ProposalId>::of(page)?);
        let found = reader
            .proposals(filter.status, filter.rule_id.as_ref(), paging.after, Some(paging.fetch()))
            .await?;
        let List { items, next_cursor } = paging.list(found, |record| record.id);
        Ok(List { items: views(&reader, viewer, items).await?, next_cursor })
    }

    pub async fn proposal(&self, viewer: &Viewer, id: &str) -> Result<RuleProposal> {
        let reader = self.store.read(&viewer.org);
        view(&reader, viewer, find(&reader, id).await?).await
    }

    pub async fn refresh_proposals(&self, admin: &Admin) -> Result<Refreshed> {
        let refreshed = self.refresh(&admin.org, &mut Considered::default()).await?;
        let reader = self.store.read(&admin.org);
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
        let (mut tx, config) = self.write(admin.org.id).await?;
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
        let tx = self.store.write(admin.org.id).await?;
        let record = find_open(&tx, id).await?;
        let proposed = record.proposal.changes.clone();
        decide(tx, admin, record, ProposalStatus::Dismissed, proposed).await
    }

    /// Reads the evidence without the write lock, then takes the lock only to store what changed.
    pub(crate) async fn refresh(
        &self,
        org: &Org,
        considered: &mut Considered,
    ) -> Result<Refreshed> {
        let (reader, config) = self.read(org).await?;
        let (tallies, decisions) =
            (reader.tallies(&TallyScope::default()).await?, reader.last_decisions().await?);
        let is_settled = |id: &RuleId| {
            considered.config_version == org.config_version
                && considered.tallies.get(id) == tallies.get(id)
        };
        let mut drafts = Vec::new();
        for (id, stored) in
            config.rules.iter().filter(|(id, _)| !is_settled(id)).collect::<Vec<_>>()
        {
            let decided_at = decisions.get(id).copied();
            drafts.push(Draft {
                stored,
                decided_at,
                proposal: work_out(&reader, &config, &tallies, stored, decided_at).await?,
            });
        }
        let refreshed = if drafts.is_empty() {
            Refreshed::default()
        } else {
            self.store_drafts(org, drafts).await?
        };
        let seen =
            config.rules.keys().filter_map(|id| Some((id.clone(), tallies.get(id)?.clone())));
        *considered = Considered { config_version: org.config_version, tallies: seen.collect() };
        Ok(refreshed)
    }

    async fn store_drafts(&self, org: &Org, drafts: Vec<Draft<'_>>) -> Result<Refreshed> {
        let (mut tx, config) = self.write(org.id).await?;
        let decisions = tx.last_decisions().await?;
        let open = tx.proposals(Some(ProposalStatus::Open), None, None, None).await?;
        let mut open: HashMap<RuleId, ProposalRecord> =
            open.into_iter().map(|one| (one.rule_id.clone(), one)).collect();
        let mut done = Refreshed::default();
        for Draft { stored, decided_at, proposal } in drafts {
            let (rule_id, rule_revision) = (stored.rule.rule_id.clone(), stored.revision);
            if config.rules.get(&rule_id) != Some(stored)
                || decisions.get(&rule_id).copied() != decided_at
            {
                continue;
            }
            match (open.remove(&rule_id), proposal) {
                (Some(old), Some(proposal)) if old.proposal.changes == proposal.changes => {
                    let updated = ProposalRecord { proposal, rule_revision, ..old.clone() };
                    if updated != old {
                        tx.save_proposal(&updated).await?;
                        done.updated += 1;
                    }
                }
                (old, new) => {
                    if let Some(old) = old {
                        tx.save_proposal(&ProposalRecord {
                            status: ProposalStatus::Withdrawn,
                            ..old
                        })
                        .await?;
                        done.withdrawn += 1;
                    }
                    if let Some(proposal) = new {
                        let (id, status) = (tx.new_id(), ProposalStatus::Open);
                        tx.save_proposal(&ProposalRecord {
                            id,
                            rule_id,
                            rule_revision,
                            status,
                            proposal,
                            created_at: now(),
                            decided: None,
                        })
                        .await?;
                        done.created += 1;
                    }
                }
            }
        }
        tx.commit().await?;
        Ok(done)
    }
}

async fn work_out(
    reader: &Reader,
    config: &Config,
    tallies: &Tallies,
    stored: &StoredRule,
    decided_at: Option<Time>,
) -> Result<Option<Proposal>> {
    let (rule, policy) = (&stored.rule, &config.settings.feedback);
    let judged = tallies.get(&rule.rule_id).map(|tally| tally.counts.judged).unwrap_or_default();
    // With no decision to count from, the tally alone shows most rules to need nothing.
    if !policy.clears_floor(judged.samples)
        || (decided_at.is_none() && proposal::edit_for(rule, judged, policy).is_none())
    {
        return Ok(None);
    }
    let mut case = Case::since(decided_at);
    let query = LogQuery {
        rule_id: Some(rule.rule_id.clone()),
        trusted: Some(true),
        ..LogQuery::default()
    };
    reader
        .each_feedback(&query, |record, subject| {
            record.trusted().into_iter().for_each(|trusted| case.hear(trusted, subject.clone()))
        })
        .await?;
    Ok(case.propose(rule, policy))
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
        Some(Testimony {
            feedback_id: id.clone(),
            actor: record.actor.clone(),
            verdict: record.verdict,
            text: record.quote()?,
        })
    };
    let view = |record: ProposalRecord| {
        let Proposal { kind, changes, evidence } = record.proposal;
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
            rule_revision: record.rule_revision,
            created_at: record.created_at,
            decided_at,
            decided_by,
        }
    };
    Ok(proposals.into_iter().map(view).collect())
}
