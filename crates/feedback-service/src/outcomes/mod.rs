//! Outcomes: every observation goes in through [`observe`], and comes out as rates and priors.

mod priors;
mod signals;

use std::collections::BTreeSet;

use feedback_core::FindingId;
use feedback_core::outcome::{Addressed, Grouping, Outcome, Signal};
use feedback_store::{
    FindingRecord, OutcomeCursor, OutcomeQuery, OutcomeRecord, Presented, RepoId, Tx,
};
use feedback_wire::{
    AddressedGroup, AddressedRate, FindingOutcome, List, OutcomeFilter, Page, RateFilter,
};

use crate::paging::Paging;
use crate::{Findings, Result, Viewer};

impl Findings {
    /// The most recently active first.
    pub async fn outcomes(
        &self,
        viewer: &Viewer,
        filter: OutcomeFilter,
        page: &Page,
    ) -> Result<List<FindingOutcome>> {
        let reader = self.resources.store.read(&viewer.org);
        let paging = Paging::<OutcomeCursor>::of(page)?;
        let query = OutcomeQuery {
            finding_id: filter.finding_id,
            repos: viewer.narrow(filter.repo)?,
            rule_id: filter.rule_id,
            tool: filter.tool.map(String::from),
            bases: filter.outcome.map(Outcome::bases),
        };
        let found = reader.outcomes(&query, paging.after, paging.fetch()).await?;
        Ok(paging.list(found, OutcomeCursor::after).map(view))
    }

    pub async fn addressed_rate(
        &self,
        viewer: &Viewer,
        filter: RateFilter,
    ) -> Result<AddressedRate> {
        let by = filter.by.unwrap_or(Grouping::Repo);
        let groups = self
            .resources
            .store
            .read(&viewer.org)
            .outcome_counts(by, viewer.narrow(filter.repo)?.as_deref())
            .await?;
        let mut overall = Addressed::default();
        groups
            .values()
            .flat_map(|group| &group.by_basis)
            .for_each(|(basis, count)| overall.add(*basis, *count));
        Ok(AddressedRate {
            by,
            overall,
            items: groups.into_iter().map(|(key, counts)| AddressedGroup { key, counts }).collect(),
        })
    }
}

/// Appends signals and judges their findings again.
pub(crate) async fn observe(tx: &mut Tx, signals: Vec<(FindingId, Signal)>) -> Result<()> {
    Box::pin(crate::precedents::overturn(tx, &signals)).await?;
    let ids: BTreeSet<&FindingId> = signals.iter().map(|(id, _)| id).collect();
    let stored = tx.outcomes_of(ids.iter().copied().collect()).await?;
    // A finding that only a control run raised has no outcome until something happens to it.
    let unseen = tx
        .findings_with_ids(ids.into_iter().filter(|id| !stored.contains_key(id)).collect())
        .await?;
    tx.observe(&stored, unseen.values().map(describe).collect(), signals).await?;
    Ok(())
}

/// A signal on a message, which is about whatever the message presents.
pub(crate) async fn observe_presented(
    tx: &mut Tx,
    presented: &Presented,
    signal: Signal,
) -> Result<()> {
    match presented {
        Presented::Finding(id) => observe(tx, vec![(id.clone(), signal)]).await,
        Presented::Run(run) => Ok(tx.observe_run(*run, vec![signal]).await?),
    }
}

/// The signal on a pull request, with the head that its host last showed unless it names its own.
pub(crate) async fn on_pull(
    tx: &Tx,
    repo: RepoId,
    pr_number: Option<u32>,
    mut signal: Signal,
) -> Result<Signal> {
    if let Some(number) = pr_number.filter(|_| signal.observed_sha.is_none()) {
        signal.observed_sha = tx.pull(repo, number).await?.state.head;
    }
    Ok(Signal { pr_number, ..signal })
}

pub(crate) fn describe(finding: &FindingRecord) -> OutcomeRecord {
    let id = finding.id().clone();
    let rule_id = finding.occurrence.rule_id.clone();
    OutcomeRecord::new(
        id,
        finding.repo.clone(),
        rule_id,
        finding.tool.clone(),
        finding.occurrence.first_seen_at,
    )
    .with(finding.occurrence.lens.clone().map(String::from), finding.occurrence.stated_severity())
}

fn view(record: OutcomeRecord) -> FindingOutcome {
    let signal = record.signal.as_ref();
    FindingOutcome {
        outcome: record.basis.outcome(),
        basis: record.basis,
        confidence: record.basis.confidence(),
        reason_code: signal.and_then(|signal| signal.reason_code),
        actor: signal.and_then(|signal| signal.actor.clone()),
        observed_sha: signal.and_then(|signal| signal.observed_sha.clone()),
        occurred_at: signal.map(|signal| signal.at),
        finding_id: record.finding_id,
        repo: record.repo.name,
        rule_id: record.rule_id,
        tool: record.tool,
        lens: record.lens,
        severity: record.severity,
        thread_resolved: record.thread_resolved,
        raised_at: record.raised_at,
    }
}
