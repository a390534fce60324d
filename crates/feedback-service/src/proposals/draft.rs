//! Working each rule's proposals out from its records.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use chrono::NaiveDate;
use feedback_core::finding::MuteReason;
use feedback_core::outcome::Grouping;
use feedback_core::proposal::{Case, Proposal, ProposalKind};
use feedback_core::{FeedbackPolicy, LayeredRule, RuleId, RuleScope, Time};
use feedback_store::{OrgId, Reader, TallyScope};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::accounts::Owners;
use crate::config::Config;
use crate::rules::{Evidence, cost_of, layered};
use crate::runtime::cache::Versioned;
use crate::{Learning, Result, now};

/// How many verdicts one refresh shares out among the rules, so that it does not slow as the log grows.
const VERDICTS_READ: u64 = 25_000;
const FEWEST_FOR_A_RULE: u64 = 50;
const RULES_AT_ONCE: usize = 4;

type Scoped = Vec<(RuleScope, Proposal)>;
/// The rule, and whether the policy is a preview's.
type Key = (OrgId, RuleId, bool);

pub(crate) struct Cache {
    proposals: Versioned<Key, Scoped, Grounds>,
    /// With their whole costs, which any run can change.
    costed: Versioned<Key, Scoped, (Grounds, i64)>,
}

impl Default for Cache {
    fn default() -> Self {
        Self { proposals: Versioned::new(32_768), costed: Versioned::new(4096) }
    }
}

/// What a rule's proposals follow from. Its records are read again only when this changes.
#[derive(Clone, PartialEq)]
struct Grounds {
    rule: LayeredRule,
    policy: Arc<FeedbackPolicy>,
    log_version: Option<i64>,
    fixed: u64,
    /// One fix can take another's place and leave their number as it was.
    day: NaiveDate,
    decisions: Vec<(RuleScope, Time)>,
    raised_by: Vec<String>,
    owners: Arc<Owners>,
    /// Only for a rule that hides findings: any run may mute one that was confirmed.
    submissions: Option<i64>,
}

/// Proposals as worked out outside the write lock, and the decisions that they follow.
pub(super) struct Drafts {
    pub proposals: Vec<(RuleId, RuleScope, Proposal)>,
    pub decisions: HashMap<RuleId, Vec<(RuleScope, Time)>>,
}

impl Learning {
    /// For one rule, or for all.
    pub(super) async fn draft(
        &self,
        reader: &Reader,
        config: &Config,
        policy: &FeedbackPolicy,
        only: Option<&RuleId>,
    ) -> Result<Drafts> {
        let tallies = reader.tallies(&TallyScope::default()).await?;
        let judged =
            tallies.iter().filter(|(_, one)| policy.clears_floor(one.counts.judged.samples));
        let edited = config.rules.keys().chain(config.overrides.keys());
        let mut ids = BTreeSet::from_iter(judged.map(|(id, _)| id));
        let window = (VERDICTS_READ / ids.len().max(1) as u64)
            .max(FEWEST_FOR_A_RULE)
            .max(2 * u64::from(policy.min_samples));
        ids.extend(edited.filter(|id| config.layered(id, None).hides_findings()));
        ids.retain(|id| only.is_none_or(|only| only == *id));

        let versions = reader.rule_versions().await?;
        let outcomes = reader.outcome_counts(Grouping::Rule, None).await?;
        let decisions = reader.proposal_decisions().await?;
        let submissions = reader.submission_count().await?;
        let mut raised_by: HashMap<RuleId, Vec<String>> = HashMap::new();
        for raised in reader.raised_rules(ids.iter().copied().collect()).await? {
            raised_by.entry(raised.rule_id).or_default().push(raised.tool);
        }
        let shared_policy = Arc::new(policy.clone());
        let work = Vec::from_iter(ids.into_iter().map(|id| {
            let rule = config.layered(id, None);
            let grounds = Grounds {
                submissions: rule.hides_findings().then_some(submissions),
                rule,
                policy: shared_policy.clone(),
                log_version: versions.get(id).copied(),
                fixed: outcomes.get(&Some(id.to_string())).map_or(0, |counts| counts.fixed),
                day: now().date_naive(),
                decisions: decisions.get(id).cloned().unwrap_or_default(),
                owners: config.people.owners.clone(),
                raised_by: raised_by.remove(id).unwrap_or_default(),
            };
            self.draft_rule(reader, config, grounds, window, submissions)
        }));
        let proposals = stream::iter(work).buffered(RULES_AT_ONCE).try_concat().await?;
        Ok(Drafts { proposals, decisions })
    }

    async fn draft_rule(
        &self,
        reader: &Reader,
        config: &Config,
        grounds: Grounds,
        window: u64,
        submissions: i64,
    ) -> Result<Vec<(RuleId, RuleScope, Proposal)>> {
        let id = &grounds.rule.base.rule_id;
        let key = (reader.org().id, id.clone(), *grounds.policy != config.settings.feedback);
        let work = work_out(reader, config, &grounds, window);
        let mut found = self.drafts.proposals.get_or(key.clone(), grounds.clone(), work).await?;
        if !found.is_empty() {
            let work = with_costs(reader, config, id, Vec::clone(&found));
            found = self.drafts.costed.get_or(key, (grounds.clone(), submissions), work).await?;
        }
        Ok(found.iter().cloned().map(|(scope, proposal)| (id.clone(), scope, proposal)).collect())
    }
}

async fn with_costs(
    reader: &Reader,
    config: &Config,
    id: &RuleId,
    mut all: Scoped,
) -> Result<Scoped> {
    for (scope, proposal) in &mut all {
        let rule = layered(reader, config, id, scope).await?;
        proposal.cost = cost_of(reader, config, &rule, scope, &proposal.changes).await?;
    }
    Ok(all)
}

async fn work_out(
    reader: &Reader,
    config: &Config,
    grounds: &Grounds,
    window: u64,
) -> Result<Scoped> {
    let rule_id = &grounds.rule.base.rule_id;
    let evidence = Evidence { reader, rule_id, repos: None };
    let mut case = Case::after(grounds.decisions.clone());
    let is_cut = add_latest(&mut case, config, evidence, window).await?;
    if grounds.fixed > 0 {
        for fix in evidence.fixes().await? {
            let at = fix.outcome.signal.as_ref().map_or(fix.outcome.active_at, |signal| signal.at);
            case.note_fix(fix.outcome.finding_id.clone(), fix.location(), at);
        }
    }
    if grounds.rule.hides_findings() {
        let real = case.vindicated().filter(|id| id.is_ours()).collect();
        for (id, finding) in reader.findings_with_ids(real).await? {
            if finding.occurrence.muted.is_some_and(|why| why != MuteReason::SuppressedByTool) {
                case.note_muted(id);
            }
        }
    }
    let raised_by = Vec::from_iter(grounds.raised_by.iter().map(String::as_str));
    let propose =
        |case: &Case, rule: &LayeredRule| case.proposals(rule, &raised_by, &grounds.policy);
    let mut drafts = propose(&case, &grounds.rule);
    if is_cut && !drafts.is_empty() {
        // The rule's latest verdicts hold few of any one repository's.
        for (scope, _) in drafts.iter().filter(|(scope, _)| !scope.repos.is_empty()) {
            let evidence = Evidence { repos: Some(&scope.repos), ..evidence };
            add_latest(&mut case, config, evidence, window).await?;
        }
        drafts = propose(&case, &grounds.rule);
    }
    // The severity decides which edit is proposed, not where. So it is looked up only now.
    let mut by_severity = BTreeMap::new();
    let mut proposals = Vec::new();
    for (scope, _) in drafts {
        let rule = layered(reader, config, rule_id, &scope).await?;
        let severity = rule.base.severity;
        let can_lower = rule.is_stored || severity <= grounds.policy.severity_ceiling;
        let all: &Scoped = by_severity.entry(severity).or_insert_with(|| propose(&case, &rule));
        let own = all.iter().find(|(own, _)| *own == scope);
        proposals.extend(
            own.filter(|(_, one)| can_lower || one.kind != ProposalKind::LowerSeverity).cloned(),
        );
    }
    Ok(proposals)
}

/// Says whether there may be more.
async fn add_latest(
    case: &mut Case,
    config: &Config,
    evidence: Evidence<'_>,
    window: u64,
) -> Result<bool> {
    let mut records = evidence.latest(window).await?;
    // One person on several channels is one person.
    records.iter_mut().for_each(|one| one.author = Some(config.people.owner(one.account())));
    for record in records.iter().filter_map(|record| record.trusted()) {
        case.add(record, record.subject());
    }
    Ok(records.len() as u64 == window)
}
