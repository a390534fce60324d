//! Noting what precedents explain, and what follows when one falls.

use std::collections::{BTreeSet, HashMap, HashSet};

use feedback_core::finding::Occurrence;
use feedback_core::outcome::{Observed, Signal};
use feedback_core::precedent::{digest_of, overturns};
use feedback_core::watch::Evidence;
use feedback_core::{Digest, FindingId};
use feedback_store::{AlertRecord, Citation, RunRecord, Tx};

use crate::config::Config;
use crate::findings::{Annotations, Origin, Placed};
use crate::runtime::Task;
use crate::verdicts::records_with_ids;
use crate::{Result, now};

/// Notes each finding of the run that a precedent explains.
pub(crate) async fn record_citations(
    tx: &Tx,
    config: &Config,
    run: &RunRecord,
    occurrences: &[Occurrence],
) -> Result<()> {
    let citing = Vec::from_iter(
        occurrences
            .iter()
            .filter(|one| one.evolution.is_raised() && one.extras().explained_by.is_some()),
    );
    if citing.is_empty() {
        return Ok(());
    }
    let (repo, tool, scope) = (run.repo.id, run.group.tool.as_str(), &run.scope());
    let placed = citing.iter().map(|occurrence| Placed { repo, tool, scope, occurrence });
    let annotations = Annotations::load(tx, config, None, placed.collect()).await?;
    let known = tx.citations_on(citing.iter().map(|one| &one.id).collect()).await?;
    let overturned = HashSet::<_>::from_iter(
        known.iter().filter(|one| one.overturned).map(|one| (&one.finding_id, &one.precedent_id)),
    );
    let origin = Origin::of_run(run);
    let cite = |finding: &Occurrence| {
        let precedent_id = &annotations.explanation(&origin, finding)?.precedent_id;
        Some(Citation {
            finding_id: finding.id.clone(),
            precedent_id: precedent_id.clone(),
            repo: run.repo.id,
            pr_number: run.details.pr_number,
            run: run.id,
            cited_at: origin.seen_at,
            overturned: overturned.contains(&(&finding.id, precedent_id)),
        })
    };
    Ok(tx.save_citations(citing.into_iter().filter_map(cite).collect()).await?)
}

/// Withholds each precedent that explained a finding which these signals show to be real.
pub(crate) async fn overturn(tx: &mut Tx, signals: &[(FindingId, Signal)]) -> Result<()> {
    let real = HashMap::<_, _>::from_iter(
        signals.iter().filter(|(_, signal)| overturns(signal)).map(|(id, signal)| (id, signal)),
    );
    let mut citations = tx.citations_on(real.keys().copied().collect()).await?;
    citations.retain(|citation| !citation.overturned);
    if citations.is_empty() {
        return Ok(());
    }
    let findings =
        tx.findings_with_ids(citations.iter().map(|one| &one.finding_id).collect()).await?;
    let mut alerts = Vec::new();
    for Citation { finding_id, precedent_id, repo, run, overturned, .. } in &mut citations {
        *overturned = true;
        let words = words_of(tx, precedent_id).await?;
        tx.withhold_precedent(
            precedent_id,
            words.map_or_else(Digest::default, |words| digest_of(&words)),
        )
        .await?;
        let Some(finding) = findings.get(finding_id) else { continue };
        let was_fixed = !matches!(real[finding_id].kind, Observed::Confirmed | Observed::Dismissed);
        let evidence = Evidence::ExplanationOverturned {
            finding_id: finding_id.clone(),
            precedent_id: precedent_id.clone(),
            was_fixed,
        };
        alerts.push(AlertRecord {
            id: tx.new_id(),
            key: Digest::of(evidence.kind().as_str(), [finding_id.as_str(), precedent_id])
                .to_string(),
            rule_id: finding.occurrence.rule_id.clone(),
            repo: Some(*repo),
            run: *run,
            snapshot_id: tx.run(*run).await?.and_then(|run| run.snapshot_id),
            evidence,
            created_at: now(),
            acknowledged: None,
        });
    }
    crate::notifications::raise_alerts(tx, alerts).await?;
    republish_cited(tx, citations.iter().map(|one| one.precedent_id.as_str()).collect()).await?;
    Ok(tx.save_citations(citations).await?)
}

async fn words_of(tx: &Tx, precedent_id: &str) -> Result<Option<String>> {
    if let Ok(id) = precedent_id.parse() {
        return Ok(tx
            .context_revisions(id)
            .await?
            .first()
            .map(|record| record.context.words().to_owned()));
    }
    let record = records_with_ids(tx, vec![precedent_id]).await?.into_values().next();
    Ok(record.and_then(|record| record.trusted()?.reason()))
}

/// Has the reports that fold a finding under one of these precedents brought up to date.
pub(crate) async fn republish_cited(tx: &Tx, precedents: Vec<&str>) -> Result<()> {
    let citations = tx.citations_of(precedents).await?;
    let pulls =
        BTreeSet::from_iter(citations.iter().filter_map(|one| Some((one.repo, one.pr_number?))));
    Ok(tx
        .enqueue(
            pulls
                .into_iter()
                .map(|(repo, pr_number)| Task::Publish { repo, pr_number }.job())
                .collect(),
        )
        .await?)
}
