//! Storing what a run saw, against what was seen before.

use std::collections::HashMap;

use feedback_core::finding::{
    Changes, Coverage, Identifier, Reported, Sighting, as_reference, carry_absent,
};
use feedback_core::{FindingId, Ruleset};
use feedback_store::{FindingRecord, Reader, RunRecord, Tx};

use super::result::Seen;
use super::{Baseline, submissions};
use crate::config::Config;
use crate::findings::free_references;
use crate::{Result, now};

pub(super) struct Reconciliation<'a> {
    pub run: &'a RunRecord,
    pub config: &'a Config,
    pub baseline: &'a Baseline,
    pub coverage: &'a Coverage,
    pub changes: &'a Changes,
    /// A run that started later has already ended.
    pub is_late: bool,
}

pub(super) async fn is_late(reader: &Reader, run: &RunRecord) -> Result<bool> {
    let query = submissions(&run.repo.name, run.place(), &run.group);
    let latest = reader.runs(&query, None, 1).await?.pop();
    Ok(latest.is_some_and(|latest| latest.id > run.id))
}

impl Reconciliation<'_> {
    pub async fn submit(&self, tx: &mut Tx, reported: Vec<Reported>) -> Result<Seen> {
        let ruleset = self.config.ruleset(&self.run.details.own_rules);
        let mut raised = self.identify(tx, &reported).await?;
        raised.iter_mut().for_each(|sighting| sighting.apply_rule(ruleset.get(&sighting.rule_id)));
        let mut seen = self.with_absent(tx, raised, &ruleset).await?;

        let unknown = seen.sightings[..reported.len()]
            .iter()
            .map(|one| &one.id)
            .filter(|id| !seen.findings.contains_key(id));
        let mut references = free_references(tx, &self.run.repo, unknown.collect()).await?;
        let at = self.run.submitted_at.unwrap_or_else(now);
        let mut changed = Vec::new();
        for (reported, sighting) in reported.into_iter().zip(&seen.sightings) {
            let before = seen.findings.get(&sighting.id);
            // A control run or a late one stores what only it found, and touches nothing else.
            if (self.run.control || self.is_late) && before.is_some() {
                continue;
            }
            let lens = reported.lens.or_else(|| ruleset.get(&sighting.rule_id)?.lens.clone());
            let finding = FindingRecord {
                seq: before.map_or_else(|| tx.new_id(), |before| before.seq),
                repo: before.map_or(&self.run.repo, |before| &before.repo).clone(),
                reference: references
                    .remove(&sighting.id)
                    .or_else(|| Some(before?.reference.clone()))
                    .unwrap_or_default(),
                tool: self.run.group.tool.clone(),
                place: self.run.place(),
                pr_number: self.run.details.pr_number,
                lens: lens.map(String::from),
                message: reported.message.into(),
                snippet: reported.snippet.map(String::from),
                sighting: sighting.clone(),
                decision: before.and_then(|before| before.decision.clone()),
                first_seen_at: before.map_or(at, |before| before.first_seen_at),
                last_seen_at: at,
            };
            changed.push(sighting.id.clone());
            seen.findings.insert(sighting.id.clone(), finding);
        }
        self.save(tx, seen, changed).await
    }

    pub async fn fail(&self, tx: &mut Tx) -> Result<Seen> {
        let mut raised = tx.sightings(self.run).await?;
        self.take_back_fixes(tx, &raised).await?;
        raised.retain(|sighting| sighting.evolution.is_raised());
        let seen =
            self.with_absent(tx, raised, &self.config.ruleset(&self.run.details.own_rules)).await?;
        self.save(tx, seen, Vec::new()).await
    }

    async fn identify(&self, tx: &Tx, reported: &[Reported]) -> Result<Vec<Sighting>> {
        let repo = &self.run.repo;
        let repo_key = repo.id.to_string();
        let aliases = tx.finding_aliases(repo).await?;
        let identifier = Identifier {
            repo_key: &repo_key,
            previous: &self.baseline.sightings,
            changes: self.changes,
            aliases: &aliases,
        };
        let former = tx
            .findings_with_ids(identifier.former_ids(reported).iter().collect())
            .await?
            .into_keys()
            .collect();

        let echoed =
            reported.iter().filter_map(|finding| as_reference(finding.reference.as_ref()?));
        let echoed = tx.findings_with_references(repo, echoed.collect()).await?;
        let echoed: HashMap<&str, &Sighting> =
            echoed.iter().map(|finding| (finding.reference.as_str(), &finding.sighting)).collect();
        let look_up = |reference: &str| {
            echoed
                .get(as_reference(reference)?.as_str())
                .map(|seen| (&seen.id, &seen.rule_id, seen.path.as_ref()))
        };
        let identified = identifier.identify(reported, look_up, &former);
        tx.save_finding_aliases(repo, identified.aliases).await?;
        Ok(identified.raised)
    }

    /// Adds the absent findings after the raised ones, and loads the records of both.
    async fn with_absent(
        &self,
        tx: &Tx,
        mut sightings: Vec<Sighting>,
        ruleset: &Ruleset<'_>,
    ) -> Result<Seen> {
        let raised = sightings.len();
        if !self.run.control {
            sightings.extend(carry_absent(
                &self.baseline.sightings,
                &sightings,
                self.coverage,
                self.changes,
                ruleset,
            ));
            // Nor may a second submission quietly drop what the first one raised.
            let own = tx.sightings(self.run).await?;
            sightings.extend(carry_absent(
                &own,
                &sightings,
                self.coverage,
                &Changes::whole([]),
                ruleset,
            ));
        }
        let findings =
            tx.findings_with_ids(sightings.iter().map(|sighting| &sighting.id).collect()).await?;
        let mut absent = sightings.split_off(raised);
        absent.retain(|sighting| findings.contains_key(&sighting.id));
        absent.iter_mut().for_each(|sighting| sighting.apply_rule(ruleset.get(&sighting.rule_id)));
        sightings.append(&mut absent);
        Ok(Seen { sightings, findings })
    }

    async fn save(&self, tx: &mut Tx, mut seen: Seen, mut changed: Vec<FindingId>) -> Result<Seen> {
        let place = self.run.place();
        for sighting in seen.sightings.iter().filter(|sighting| !sighting.evolution.is_raised()) {
            // A finding that was last raised elsewhere is not absent there.
            if let Some(finding) = seen.findings.get_mut(&sighting.id)
                && !self.is_late
                && (&finding.place, &finding.tool) == (&place, &self.run.group.tool)
                && finding.sighting != *sighting
            {
                finding.sighting = sighting.clone();
                changed.push(sighting.id.clone());
            }
        }
        tx.save_findings(changed.iter().map(|id| &seen.findings[id]).collect(), now()).await?;
        tx.save_sightings(self.run, &seen.sightings).await?;
        Ok(seen)
    }
}
