//! Bringing the open proposals up to date.

use std::collections::HashMap;

use feedback_core::proposal::{Proposal, ProposalStatus};
use feedback_core::{RuleId, RuleScope};
use feedback_store::{Org, ProposalId, ProposalRecord, Reader};
use feedback_wire::Refreshed;

use super::draft::Drafts;
use crate::config::Config;
use crate::{Learning, Result, now};

impl Learning {
    pub(crate) async fn refresh(&self, org: &Org) -> Result<Refreshed> {
        self.refresh_rules(org, None).await
    }

    /// Of one rule, or of all. It takes the write lock only to store what changed.
    pub(super) async fn refresh_rules(
        &self,
        org: &Org,
        only: Option<&RuleId>,
    ) -> Result<Refreshed> {
        let (reader, config) = self.resources.read(org).await?;
        let drafts = self.draft(&reader, &config, &config.settings.feedback, only).await?;
        let mut done = Refreshed::default();
        if changed_records(&reader, &config, &drafts, only).await?.is_empty() {
            return Ok(done);
        }
        let mut tx = self.resources.store.write(org.id).await?;
        // Someone edited or decided meanwhile, so the drafts may be out of date.
        if tx.org().config_version != org.config_version
            || tx.proposal_decisions().await? != drafts.decisions
        {
            let latest = tx.org().clone();
            drop(tx);
            return Box::pin(self.refresh_rules(&latest, only)).await;
        }
        for mut record in changed_records(&tx, &config, &drafts, only).await? {
            if record.id == ProposalId::UNSAVED {
                record.id = tx.new_id();
                done.created += 1;
            } else if record.status == ProposalStatus::Open {
                done.updated += 1;
            } else {
                done.withdrawn += 1;
            }
            tx.save_proposal(&record).await?;
        }
        tx.commit().await?;
        Ok(done)
    }
}

/// A proposal keeps its id only while its edit and scope stay, so nobody applies what they did not read.
async fn changed_records(
    reader: &Reader,
    config: &Config,
    drafts: &Drafts,
    only: Option<&RuleId>,
) -> Result<Vec<ProposalRecord>> {
    let mut open: HashMap<_, Vec<ProposalRecord>> = HashMap::new();
    for one in reader.proposals(Some(ProposalStatus::Open), only, None, None).await? {
        open.entry((one.rule_id.clone(), one.scope.clone())).or_default().push(one);
    }
    let mut changed = Vec::new();
    for (rule_id, scope, proposal) in &drafts.proposals {
        let new = open_record(config, rule_id.clone(), scope.clone(), proposal.clone());
        let earlier = open.entry((rule_id.clone(), scope.clone())).or_default();
        match earlier.iter().rposition(|old| old.proposal.changes == proposal.changes) {
            None => changed.push(new),
            Some(position) => {
                let old = earlier.remove(position);
                let updated = ProposalRecord { id: old.id, created_at: old.created_at, ..new };
                changed.extend((updated != old).then_some(updated));
            }
        }
    }
    let withdrawn = |old| ProposalRecord { status: ProposalStatus::Withdrawn, ..old };
    changed.extend(open.into_values().flatten().map(withdrawn));
    Ok(changed)
}

pub(super) fn open_record(
    config: &Config,
    rule_id: RuleId,
    scope: RuleScope,
    proposal: Proposal,
) -> ProposalRecord {
    ProposalRecord {
        id: ProposalId::UNSAVED,
        rule_revision: config.revision(&rule_id),
        rule_id,
        scope,
        status: ProposalStatus::Open,
        proposal,
        created_at: now(),
        decided: None,
        replaced: None,
    }
}
