//! What people have said about some findings, and those findings as replies show them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use feedback_core::finding::{Decision, FailOn, Lapse, Occurrence, Standing, Twin};
use feedback_core::precedent::Explanation;
use feedback_core::{Feedback, FindingId, RepoName, Scope, Severity, Time};
use feedback_store::{FindingRecord, Reader, RunRecord};
use feedback_wire::{Finding, FindingDecision};

use super::twins::{Placed, Twins, twins_of};
use crate::config::Config;
use crate::precedents::{Found, look_up};
use crate::verdicts::records_with_ids;
use crate::{Caller, Result, now};

/// For how many findings of one reply twins are looked up. The introduced ones come first.
const TWINS_SOUGHT: usize = 1000;

/// People's decisions, their words, and the threads that they resolved. The words are read from
/// the log each time, so that redaction reaches them.
pub(crate) struct Annotations {
    decisions: HashMap<FindingId, Decision>,
    words: HashMap<String, String>,
    resolved_threads: HashSet<FindingId>,
    precedents: HashMap<String, Found>,
    twins: HashMap<FindingId, Twins>,
    ceiling: Severity,
    now: Time,
}

/// Who saw an occurrence, where and when.
pub(crate) struct Origin {
    repo: RepoName,
    tool: Arc<str>,
    pub pr_number: Option<u32>,
    pub scope: Scope,
    pub seen_at: Time,
    /// The gate's threshold, if it is seen in a run.
    fail_on: Option<FailOn>,
}

impl Origin {
    pub fn of_run(run: &RunRecord) -> Self {
        let tool = run.group.tool.as_str().into();
        Self {
            repo: run.repo.name.clone(),
            tool,
            pr_number: run.details.pr_number,
            scope: run.scope(),
            seen_at: run.ended_at(),
            fail_on: Some(run.fail_on()),
        }
    }

    pub fn of_record(finding: &FindingRecord) -> Self {
        let tool = finding.tool.as_str().into();
        Self {
            repo: finding.repo.name.clone(),
            tool,
            pr_number: finding.scope.pr_number(),
            scope: finding.scope.clone(),
            seen_at: finding.last_seen_at,
            fail_on: None,
        }
    }
}

impl Annotations {
    /// `caller` is who will read them, if that is not the whole pull request.
    pub async fn load(
        reader: &Reader,
        config: &Config,
        caller: Option<&Caller>,
        mut findings: Vec<Placed<'_>>,
    ) -> Result<Self> {
        let occurrences = Vec::from_iter(findings.iter().map(|one| one.occurrence));
        let repos = &Vec::from_iter(BTreeSet::from_iter(findings.iter().map(|one| one.repo)));
        findings.sort_by_key(|one| !one.occurrence.introduced);
        findings.truncate(TWINS_SOUGHT);
        let twins = twins_of(reader, findings).await?;
        let ids =
            || occurrences.iter().flat_map(|one| std::iter::once(&one.id).chain(&one.resembles));
        let mut found = reader.decisions_on(repos, ids().collect()).await?;
        let decisions = HashMap::<_, _>::from_iter(ids().filter_map(|id| found.remove_entry(id)));
        let records = (decisions.values().chain(twins.values().flat_map(|twins| &twins.decision)))
            .filter_map(|decision| decision.feedback_id.as_deref());
        let reason = |(id, record): (String, Feedback)| Some((id, record.trusted()?.quote()?));
        let words = records_with_ids(reader, records.collect())
            .await?
            .into_iter()
            .filter_map(reason)
            .collect();
        let resolved_threads = reader.with_resolved_threads(repos, ids().collect()).await?;
        let cited = BTreeSet::from_iter(
            occurrences.iter().filter_map(|one| one.extras().explained_by.as_deref()),
        );
        let precedents = look_up(reader, config, caller, &cited, &config.withheld).await?;
        let ceiling = config.settings.feedback.severity_ceiling;
        Ok(Self { decisions, words, resolved_threads, precedents, twins, ceiling, now: now() })
    }

    pub async fn of_records(
        reader: &Reader,
        config: &Config,
        caller: &Caller,
        findings: Vec<&FindingRecord>,
    ) -> Result<Self> {
        Self::load(reader, config, Some(caller), findings.into_iter().map(Placed::from).collect())
            .await
    }

    pub fn standing(&self, occurrence: &Occurrence, seen_at: Time) -> Standing<'_> {
        let standing = Standing::of(occurrence, seen_at, |id| self.decisions.get(id), self.now);
        standing
            .beside_twin(self.twins.get(&occurrence.id).and_then(|twins| twins.decision.as_ref()))
    }

    pub fn twins(&self, occurrence: &Occurrence) -> &[Twin] {
        self.twins.get(&occurrence.id).map_or(&[], |twins| &twins.all)
    }

    pub fn explanation(&self, origin: &Origin, occurrence: &Occurrence) -> Option<&Explanation> {
        let cited = &self.precedents.get(occurrence.extras().explained_by.as_deref()?)?.explanation;
        cited
            .explains(
                occurrence,
                &origin.repo,
                &self.standing(occurrence, origin.seen_at),
                self.ceiling,
            )
            .then_some(cited)
    }

    pub fn reason(&self, decision: &Decision) -> Option<&str> {
        self.words.get(decision.feedback_id.as_ref()?).map(String::as_str)
    }

    pub fn view(&self, origin: &Origin, occurrence: Occurrence) -> Finding {
        let standing = self.standing(&occurrence, origin.seen_at);
        let extras = occurrence.extras().clone();
        Finding {
            explained: self.explanation(origin, &occurrence).cloned().map(Box::new),
            twins: self.twins(&occurrence).to_vec(),
            title: extras.title,
            confidence: extras.confidence,
            suggestion: extras.suggestion,
            taken_for: extras.taken_for,
            severity: occurrence.stated_severity(),
            thread_resolved: self.resolved_threads.contains(&occurrence.id),
            decision: self
                .decisions
                .get(&occurrence.id)
                .map(|decision| self.decision(decision, None)),
            holds_gate: origin
                .fail_on
                .is_some_and(|fail_on| standing.holds_gate(&occurrence, fail_on)),
            revision: occurrence.revision,
            id: occurrence.id,
            reference: occurrence.reference,
            repo: origin.repo.clone(),
            pr_number: origin.pr_number,
            tool: origin.tool.clone(),
            rule_id: occurrence.rule_id,
            lens: occurrence.lens,
            path: occurrence.path,
            line: occurrence.line,
            message: occurrence.message,
            snippet: occurrence.snippet,
            status: standing.status,
            evolution: occurrence.evolution,
            introduced: occurrence.introduced,
            settled: standing.settled().map(|decision| self.decision(decision, None)),
            hint: standing.hint.map(|(decision, lapse)| self.decision(decision, Some(lapse))),
            muted_reason: standing.muted,
            first_seen_at: occurrence.first_seen_at,
            last_seen_at: occurrence.last_seen_at.unwrap_or(origin.seen_at),
        }
    }

    fn decision(&self, decision: &Decision, lapse: Option<Lapse>) -> Box<FindingDecision> {
        Box::new(FindingDecision {
            status: decision.status,
            reason_code: decision.reason_code,
            note: self.reason(decision).map(str::to_owned),
            actor: decision.actor.clone(),
            at: decision.at,
            expires_at: decision.expires_at,
            feedback_id: decision.feedback_id.clone(),
            lapse,
        })
    }
}
