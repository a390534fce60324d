//! Bringing the open proposals up to date.

use std::collections::HashMap;

use feedback_core::RuleId;
use feedback_core::proposal::{Proposal, ProposalStatus};
use feedback_store::{Org, ProposalId, ProposalRecord};
use feedback_wire::{Refreshed, StoredRule};

use super::draft::Draft;
use crate::{Learning, Result, now};

impl Learning {
    /// Reads the evidence without the write lock, then takes the lock only to store what changed.
    pub(crate) async fn refresh(&self, org: &Org) -> Result<Refreshed> {
        let (reader, config) = self.resources.read(org).await?;
        if config.rules.is_empty() {
            return Ok(Refreshed::default());
        }
        self.store_drafts(org, self.draft(&reader, &config, &config.settings.feedback).await?).await
    }

    async fn store_drafts(&self, org: &Org, drafts: Vec<Draft<'_>>) -> Result<Refreshed> {
        let (mut tx, config) = self.resources.write(org.id).await?;
        let decisions = tx.last_decisions().await?;
        let open = tx.proposals(Some(ProposalStatus::Open), None, None, None).await?;
        let mut open: HashMap<RuleId, ProposalRecord> =
            open.into_iter().map(|one| (one.rule_id.clone(), one)).collect();
        let mut done = Refreshed::default();
        for Draft { stored, decided_at, proposal } in drafts {
            let rule_id = &stored.rule.rule_id;
            if config.rules.get(rule_id) != Some(stored)
                || decisions.get(rule_id).copied() != decided_at
            {
                continue;
            }
            match (open.remove(rule_id), proposal) {
                (Some(old), Some(proposal)) if old.proposal.changes == proposal.changes => {
                    let updated =
                        ProposalRecord { proposal, rule_revision: stored.revision, ..old.clone() };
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
                        let record = open_record(tx.new_id(), stored, proposal);
                        tx.save_proposal(&record).await?;
                        done.created += 1;
                    }
                }
            }
        }
        tx.commit().await?;
        Ok(done)
    }
}

pub(super) fn open_record(
    id: ProposalId,
    stored: &StoredRule,
    proposal: Proposal,
) -> ProposalRecord {
    let rule_id = stored.rule.rule_id.clone();
    let rule_revision = stored.revision;
    ProposalRecord {
        id,
        rule_id,
        rule_revision,
        status: ProposalStatus::Open,
        proposal,
        created_at: now(),
        decided: None,
    }
}
