//! A run's result: what it saw, under people's decisions as they stand now.

use std::collections::HashMap;

use feedback_core::finding::{Gate, Sighting, Standing};
use feedback_core::report::{Item, Publication, Report};
use feedback_core::{FindingId, RunStatus};
use feedback_store::{FindingRecord, Reader, RunRecord};
use feedback_wire::{Finding, RunResult};

use super::find;
use crate::config::Config;
use crate::findings::Reasons;
use crate::{Result, Service, Viewer, now};

/// A run's sightings, raised and then absent, and the findings that they are of.
pub(crate) struct Seen {
    pub sightings: Vec<Sighting>,
    pub findings: HashMap<FindingId, FindingRecord>,
}

impl Service {
    pub async fn run_result(&self, viewer: &Viewer, id: &str) -> Result<RunResult> {
        let (reader, config) = self.read(&viewer.org).await?;
        let run = find(&reader, viewer, id).await?;
        Seen::load(&reader, &run).await?.result(&reader, &config, &run).await
    }
}

impl Seen {
    pub async fn load(reader: &Reader, run: &RunRecord) -> Result<Self> {
        let sightings = reader.sightings(run).await?;
        let findings = reader
            .findings_with_ids(sightings.iter().map(|sighting| &sighting.id).collect())
            .await?;
        Ok(Self { sightings, findings })
    }

    /// Each sighting whose finding has not been purged.
    pub fn pairs(&self) -> impl Iterator<Item = (&Sighting, &FindingRecord)> {
        self.sightings
            .iter()
            .filter_map(|sighting| Some((sighting, self.findings.get(&sighting.id)?)))
    }

    pub async fn result(
        &self,
        reader: &Reader,
        config: &Config,
        run: &RunRecord,
    ) -> Result<RunResult> {
        let reasons = Reasons::load(reader, self.findings.values().collect()).await?;
        Ok(self.with_report(&reasons, config, run, |report| {
            let view = |item: &Item<'_>| {
                let finding =
                    reasons.view(&self.findings[&item.sighting.id], item.sighting, &item.standing);
                Finding { pr_number: run.details.pr_number, ..finding }
            };
            let (findings, absent) =
                report.items.iter().map(view).partition(|finding| finding.evolution.is_raised());
            let gate = report.gate;
            let limitations = report.limitations.to_vec();
            RunResult {
                run_id: run.id.to_string(),
                findings,
                absent,
                gate,
                limitations,
                report: report.render(),
            }
        }))
    }

    pub async fn publication(
        &self,
        reader: &Reader,
        config: &Config,
        run: &RunRecord,
    ) -> Result<Publication> {
        let reasons = Reasons::load(reader, self.findings.values().collect()).await?;
        Ok(self.with_report(&reasons, config, run, |report| report.publication()))
    }

    fn with_report<T>(
        &self,
        reasons: &Reasons,
        config: &Config,
        run: &RunRecord,
        read: impl FnOnce(&Report<'_>) -> T,
    ) -> T {
        let place = run.place();
        let seen_at = run.submitted_at.unwrap_or(run.created_at);
        let now = now();
        let mut items = Vec::new();
        for (sighting, finding) in self.pairs() {
            let standing = Standing::of(sighting, &place, seen_at, finding.decision.as_ref(), now);
            let reason = standing.decision.and_then(|decision| reasons.of(decision));
            items.push(Item {
                reference: &finding.reference,
                message: &finding.message,
                sighting,
                standing,
                reason,
            });
        }
        read(&Report {
            handle: &config.settings.github.handle,
            namespace: &run.namespace(),
            group: &run.group,
            head_sha: &run.details.head_sha,
            gate: Gate::of(
                run.status == RunStatus::Complete,
                items.iter().map(|item| &item.standing),
            ),
            ceiling: config.settings.feedback.severity_ceiling,
            limitations: &run.limitations(),
            items: &items,
        })
    }
}
