//! Working proposals out: to store them, or to preview them under other settings.

use std::collections::HashMap;

use feedback_core::finding::MuteReason;
use feedback_core::outcome::{Basis, Outcome};
use feedback_core::proposal::{Case, Proposal, ProposalStatus};
use feedback_core::tally::{Tallies, Tally};
use feedback_core::{FeedbackPolicy, Rule, RuleId, Time, health};
use feedback_store::{LogQuery, Org, OutcomeQuery, ProposalId, ProposalRecord, Reader, TallyScope};
use feedback_wire::{Health, Preview, Refreshed, RuleProposal, StoredRule, WhatIf};

use super::views;
use crate::calibration::{audience, compose};
use crate::{Result, Service, Viewer, nonce, now, settings};

/// Of a rule's fixed findings, how many of the latest a proposal weighs.
const FIXES_WEIGHED: u64 = 10_000;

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
    /// Health, proposals and the block under other settings. It stores nothing.
    pub async fn what_if(&self, viewer: &Viewer, request: WhatIf) -> Result<Preview> {
        let (reader, config) = self.read(&viewer.org).await?;
        let (policy, severities) =
            (settings::patched(&config.settings, request.settings)?.feedback, config.severities());
        let block = compose(
            &reader,
            audience(viewer, &config, request.repo.as_ref())?,
            &severities,
            &policy,
        )
        .await?;
        let whole = reader.tallies(&TallyScope::default()).await?;
        let shown = reader
            .tallies(&TallyScope { repos: viewer.repos.clone(), with_unplaced: true, tool: None })
            .await?;

        let drafts = draft(&reader, config.rules.values().collect(), &whole, &policy).await?;
        let unsaved = drafts.into_iter().filter_map(|draft| {
            Some(open_record(ProposalId::UNSAVED, draft.stored, draft.proposal?))
        });
        let proposals = views(&reader, viewer, unsaved.collect())
            .await?
            .into_iter()
            .map(|one| RuleProposal { id: String::new(), ..one })
            .collect();
        let health = Health {
            items: health::assess(&shown, &whole, &severities, &policy),
            thresholds: policy,
        };
        Ok(Preview {
            health,
            proposals,
            text: block.render(nonce()),
            entries: block.entries().to_vec(),
            cut: block.cut().clone(),
        })
    }

    /// Reads the evidence without the write lock, then takes the lock only to store what changed.
    pub(crate) async fn refresh(
        &self,
        org: &Org,
        considered: &mut Considered,
    ) -> Result<Refreshed> {
        let (reader, config) = self.read(org).await?;
        let tallies = reader.tallies(&TallyScope::default()).await?;
        let has_news = |stored: &&StoredRule| {
            considered.config_version != org.config_version
                || considered.tallies.get(&stored.rule.rule_id) != tallies.get(&stored.rule.rule_id)
        };
        let drafts = draft(
            &reader,
            config.rules.values().filter(has_news).collect(),
            &tallies,
            &config.settings.feedback,
        )
        .await?;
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

fn open_record(id: ProposalId, stored: &StoredRule, proposal: Proposal) -> ProposalRecord {
    let (rule_id, rule_revision) = (stored.rule.rule_id.clone(), stored.revision);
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

async fn draft<'a>(
    reader: &Reader,
    rules: Vec<&'a StoredRule>,
    tallies: &Tallies,
    policy: &FeedbackPolicy,
) -> Result<Vec<Draft<'a>>> {
    let (decisions, mut drafts) = (reader.last_decisions().await?, Vec::new());
    for stored in rules {
        let (rule, decided_at) = (&stored.rule, decisions.get(&stored.rule.rule_id).copied());
        let samples = tallies.get(&rule.rule_id).map_or(0, |tally| tally.counts.judged.samples);
        let proposal = if policy.clears_floor(samples) || hides_findings(rule) {
            work_out(reader, rule, decided_at, policy).await?
        } else {
            None
        };
        drafts.push(Draft { stored, decided_at, proposal });
    }
    Ok(drafts)
}

fn hides_findings(rule: &Rule) -> bool {
    !rule.enabled || !rule.excluded_paths.is_empty()
}

async fn work_out(
    reader: &Reader,
    rule: &Rule,
    decided_at: Option<Time>,
    policy: &FeedbackPolicy,
) -> Result<Option<Proposal>> {
    let (mut case, rule_id) = (Case::since(decided_at), Some(rule.rule_id.clone()));
    let query = LogQuery { rule_id: rule_id.clone(), trusted: Some(true), ..LogQuery::default() };
    reader
        .each_feedback(&query, |record, subject| {
            record.trusted().into_iter().for_each(|trusted| case.hear(trusted, subject.clone()))
        })
        .await?;

    let bases = Some(
        Basis::ALL.iter().copied().filter(|basis| basis.outcome() == Outcome::Fixed).collect(),
    );
    let fixes = reader
        .outcomes(&OutcomeQuery { rule_id, bases, ..OutcomeQuery::default() }, None, FIXES_WEIGHED)
        .await?;
    let findings =
        reader.findings_with_ids(fixes.iter().map(|fix| &fix.finding_id).collect()).await?;
    for fix in fixes {
        let path = findings.get(&fix.finding_id).and_then(|finding| finding.sighting.path.clone());
        case.note_fix(fix.finding_id, path, fix.signal.map_or(fix.active_at, |signal| signal.at));
    }

    let vindicated = reader
        .findings_with_ids(
            case.vindicated().filter(|id| hides_findings(rule) && id.is_ours()).collect(),
        )
        .await?
        .into_values();
    let muted: Vec<_> = vindicated
        .filter(|one| one.sighting.muted.is_some_and(|why| why != MuteReason::SuppressedByTool))
        .map(|one| one.sighting.id)
        .collect();
    Ok(case.restore(rule, &muted, policy).or_else(|| case.propose(rule, policy)))
}
