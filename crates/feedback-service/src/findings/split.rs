//! A person says that a finding is not the earlier one that it was taken for.

use feedback_core::finding::Occurrence;
use feedback_core::run::split;
use feedback_core::{Digest, Group, Time};
use feedback_store::{FindingRecord, Presented, RunQuery, RunRecord, Tx};
use feedback_wire::Finding;
use serde_json::json;

use super::{Origin, find, free_references, show};
use crate::audit::Audit;
use crate::hosts::{Cause, recheck};
use crate::outcomes::describe;
use crate::runs::amend;
use crate::{Error, Findings, Member, Result, now};

const RUNS_TO_SEARCH: u64 = 20;

impl Findings {
    /// Gives the present wording an id of its own, and returns that finding. The earlier wording
    /// keeps the id and the decision.
    pub async fn split_finding(&self, member: &Member, id: &str) -> Result<Finding> {
        let (mut tx, config) = self.resources.write(member.org.id).await?;
        let old = find(&tx, member, id).await?;
        let state = tx.update_repo_state(old.repo.id, |state| state.submissions += 1).await?;
        let (at, seed) = (now(), Digest::of("seed 1", [state.submissions.to_le_bytes()]));
        let last = last_run_with(&tx, &old).await?;
        let joined = last.as_ref().map_or(&old.occurrence, |(_, occurrence)| occurrence);
        let [mut present, earlier] = split(joined, seed, at)
            .ok_or_else(|| Error::invalid("id", "the finding was not taken for an earlier one"))?;
        free_references(&tx, old.repo.id, vec![&mut present]).await?;
        let group = match &last {
            Some((run, _)) => {
                let part = |all: &mut Vec<Occurrence>| {
                    all.iter_mut()
                        .filter(|one| one.id == earlier.id)
                        .for_each(|one| *one = present.clone());
                    all.push(earlier.clone());
                };
                amend(&mut tx, &config, run, at, part).await?;
                run.group.clone()
            }
            None => {
                relink_comment(&tx, &old, &present).await?;
                Group { tool: old.tool.clone(), category: None }
            }
        };
        let new = FindingRecord::new(tx.new_id(), &old.repo, &group, &old.scope, present, at);
        let mut old = old;
        old.occurrence = earlier;
        tx.save_findings(vec![&old, &new], at).await?;
        tx.observe(&Default::default(), vec![describe(&new)], Vec::new()).await?;
        recheck(&tx, &config, &old.repo, Cause::Decision).await?;
        Audit::new("finding.split", old.id())
            .after(json!({ "finding_id": new.id() }))
            .write(&mut tx, &member.actor)
            .await?;
        let shown =
            show(&tx, &config, member, &new, &Origin::of_record(&new), new.occurrence.clone())
                .await?;
        tx.commit().await?;
        Ok(shown)
    }
}

/// The next run is compared with this one, so it is the one to correct.
async fn last_run_with(
    tx: &Tx,
    finding: &FindingRecord,
) -> Result<Option<(RunRecord, Occurrence)>> {
    let query = RunQuery {
        repos: Some(vec![finding.repo.name.clone()]),
        scope: Some(finding.scope.clone()),
        tool: Some(finding.tool.clone()),
        control: Some(false),
        submitted_by: Some(Time::MAX_UTC),
        ..RunQuery::default()
    };
    for run in tx.runs(&query, None, RUNS_TO_SEARCH).await? {
        if let Some(occurrence) = tx.find_occurrence(run.id, |one| one.id == *finding.id()).await? {
            return Ok(Some((run, occurrence)));
        }
    }
    Ok(None)
}

/// A watched bot has no runs. Its latest comment on the finding is the present wording.
async fn relink_comment(tx: &Tx, old: &FindingRecord, present: &Occurrence) -> Result<()> {
    let messages =
        tx.messages_on(old.repo.id, old.scope.pr_number().unwrap_or_default()).await?.into_values();
    let mut latest = messages
        .filter(|message| message.finding() == Some(old.id()))
        .max_by_key(|message| message.state.raised_at);
    latest
        .iter_mut()
        .for_each(|message| message.state.presents = Some(Presented::Finding(present.id.clone())));
    Ok(tx.save_messages(Vec::from_iter(latest)).await?)
}
