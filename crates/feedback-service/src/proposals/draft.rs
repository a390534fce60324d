//! Working each rule's proposal out from its records.

use chrono::NaiveDate;
use feedback_core::finding::MuteReason;
use feedback_core::outcome::{Grouping, Outcome};
use feedback_core::proposal::{Case, Proposal};
use feedback_core::{FeedbackPolicy, Rule, RuleId, Time};
use feedback_store::{LogQuery, OrgId, OutcomeQuery, Reader, TallyScope};
use feedback_wire::StoredRule;

use crate::config::Config;
use crate::runtime::cache::Versioned;
use crate::{Learning, Result, now};

/// Of a rule's fixed findings, how many of the latest a proposal weighs.
const FIXES_WEIGHED: u64 = 10_000;

/// By rule, and by whether the policy is a preview's.
pub(crate) type Cache = Versioned<(OrgId, RuleId, bool), Option<Proposal>, Grounds>;

/// What a proposal follows from. A rule's records are read again only when this changes.
#[derive(Clone, PartialEq)]
pub(crate) struct Grounds {
    rule: Rule,
    policy: FeedbackPolicy,
    log_version: Option<i64>,
    fixed: u64,
    /// One fix can take another's place and leave their number as it was.
    day: NaiveDate,
    decided_at: Option<Time>,
}

/// A rule's proposal as worked out outside the write lock, and what it was worked out from.
pub(super) struct Draft<'a> {
    pub stored: &'a StoredRule,
    pub decided_at: Option<Time>,
    pub proposal: Option<Proposal>,
}

impl Learning {
    pub(super) async fn draft<'a>(
        &self,
        reader: &Reader,
        config: &'a Config,
        policy: &FeedbackPolicy,
    ) -> Result<Vec<Draft<'a>>> {
        let tallies = reader.tallies(&TallyScope::default()).await?;
        let versions = reader.rule_versions().await?;
        let outcomes = reader.outcome_counts(Grouping::Rule, None).await?;
        let decisions = reader.last_decisions().await?;
        let is_preview = *policy != config.settings.feedback;

        let mut drafts = Vec::new();
        for (id, stored) in &config.rules {
            let decided_at = decisions.get(id).copied();
            let samples = tallies.get(id).map_or(0, |tally| tally.counts.judged.samples);
            let work = work_out(reader, &stored.rule, decided_at, policy);
            let proposal = if hides_findings(&stored.rule) {
                // Any run may mute a finding that was confirmed, which no version shows.
                work.await?
            } else if policy.clears_floor(samples) {
                let grounds = Grounds {
                    rule: stored.rule.clone(),
                    policy: policy.clone(),
                    log_version: versions.get(id).copied(),
                    fixed: outcomes.get(&Some(id.to_string())).map_or(0, |counts| counts.fixed),
                    day: now().date_naive(),
                    decided_at,
                };
                let key = (reader.org().id, id.clone(), is_preview);
                Option::clone(&*self.drafts.get_or(key, grounds, work).await?)
            } else {
                None
            };
            drafts.push(Draft { stored, decided_at, proposal });
        }
        Ok(drafts)
    }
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
    let mut case = Case::since(decided_at);
    let rule_id = Some(rule.rule_id.clone());
    let query = LogQuery { rule_id: rule_id.clone(), trusted: Some(true), ..LogQuery::default() };
    reader
        .each_feedback(&query, |record, subject| {
            record.trusted().into_iter().for_each(|trusted| case.add(trusted, subject.clone()))
        })
        .await?;

    let bases = Some(Outcome::Fixed.bases());
    let fixes = reader
        .outcomes(&OutcomeQuery { rule_id, bases, ..OutcomeQuery::default() }, None, FIXES_WEIGHED)
        .await?;
    let findings =
        reader.findings_with_ids(fixes.iter().map(|fix| &fix.finding_id).collect()).await?;
    for fix in fixes {
        let path =
            findings.get(&fix.finding_id).and_then(|finding| finding.occurrence.path.clone());
        case.note_fix(fix.finding_id, path, fix.signal.map_or(fix.active_at, |signal| signal.at));
    }

    let vindicated = reader
        .findings_with_ids(
            case.vindicated().filter(|id| hides_findings(rule) && id.is_ours()).collect(),
        )
        .await?
        .into_values();
    let muted: Vec<_> = vindicated
        .filter(|one| one.occurrence.muted.is_some_and(|why| why != MuteReason::SuppressedByTool))
        .map(|one| one.occurrence.id)
        .collect();
    Ok(case.restore(rule, &muted, policy).or_else(|| case.propose(rule, policy)))
}
