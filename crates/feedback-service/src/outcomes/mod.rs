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
    AddressedGroup, AddressedRate, FindingOutcome, List, OutcomeFilter, Page, RateFilter, Total,
};

use crate::paging::{COUNTED, Paging};
use crate::{Caller, Error, Findings, Result, Viewer};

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
        let query = query_for(viewer, filter)?;
        let found = reader.outcomes(&query, paging.after, paging.fetch()).await?;
        Ok(paging.list(found, OutcomeCursor::after).map(view))
    }

    pub async fn count_outcomes(&self, viewer: &Viewer, filter: OutcomeFilter) -> Result<Total> {
        let reader = self.resources.store.read(&viewer.org);
        Ok(Total::up_to(
            COUNTED,
            reader.count_outcomes(&query_for(viewer, filter)?, COUNTED + 1).await?,
        ))
    }

    pub async fn addressed_rate(
        &self,
        viewer: &Viewer,
        filter: RateFilter,
    ) -> Result<AddressedRate> {
        let by = filter.by.unwrap_or(Grouping::Repo);
        let query = period(viewer, filter)?;
        let groups = self.resources.store.read(&viewer.org).outcomes_grouped(by, &query).await?;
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

fn query_for(caller: &Caller, filter: OutcomeFilter) -> Result<OutcomeQuery> {
    let OutcomeFilter { repo, finding_id, rule_id, tool, outcome, lens, severity, since, until } =
        filter;
    if since.zip(until).is_some_and(|(since, until)| until <= since) {
        return Err(Error::invalid("until", "is before the start of the period"));
    }
    Ok(OutcomeQuery {
        repos: caller.narrow(repo)?,
        tool: tool.map(String::from),
        bases: outcome.map(Outcome::bases),
        lens: lens.map(String::from),
        finding_id,
        rule_id,
        severity,
        since,
        until,
    })
}

pub(crate) fn period(caller: &Caller, filter: RateFilter) -> Result<OutcomeQuery> {
    let RateFilter { repo, tool, since, until, .. } = filter;
    query_for(caller, OutcomeFilter { repo, tool, since, until, ..OutcomeFilter::default() })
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
