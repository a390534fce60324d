//! A run's result: what it saw, under people's decisions as they stand now.

use feedback_core::RunStatus;
use feedback_core::finding::{Evolution, Gate, Occurrence};
use feedback_core::report::{Item, Publication, Report};
use feedback_store::{Blocks, Reader, RunRecord, Spans};
use feedback_wire::{Page, RunResult, RunTotals};

use super::find;
use crate::config::Config;
use crate::findings::{Annotations, Origin, Placed};
use crate::paging::Paging;
use crate::runtime::off_the_workers;
use crate::{Caller, Result, Runs, Viewer};

/// How many findings are read at a time in search of one that holds the gate.
const GATE_PAGE: usize = 256;

/// The order of a run's pages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunOrder {
    AsSent,
    /// What can hold the gate, then whatever else was introduced.
    IntroducedFirst,
    /// The same, without what the base has too, unless it is fixed here.
    IntroducedOnly,
}

/// Some of a run's occurrences, and what people have said about them.
pub(crate) struct RunContents<'a> {
    run: &'a RunRecord,
    occurrences: Vec<Occurrence>,
    annotations: Annotations,
}

impl Runs {
    /// The whole result, or one page if `page` has a limit or a cursor.
    pub async fn run_result(
        &self,
        viewer: &Viewer,
        id: &str,
        page: &Page,
        order: RunOrder,
    ) -> Result<RunResult> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let run = find(&reader, viewer, id).await?;
        if page.limit.is_none() && page.cursor.is_none() {
            let (service, viewer) = (self.clone(), viewer.clone());
            return off_the_workers(async move {
                service.whole_result(&reader, &config, &viewer, &run).await
            })
            .await;
        }
        let paging = Paging::<usize>::of(page)?;
        let mut spans = reader.spans(run.id).await?;
        let totals = RunTotals {
            raised: spans.count(|state| state.evolution.is_raised()),
            introduced: spans.count(|state| state.evolution.is_raised() && state.introduced),
            absent: spans.count(|state| !state.evolution.is_raised()),
        };
        if order == RunOrder::IntroducedOnly {
            spans =
                spans.filter(|state| state.introduced || state.evolution == Evolution::Resolved);
        }
        if order != RunOrder::AsSent {
            spans.sort_by_key(|state| (!state.is_gated, !state.introduced));
        }
        let first = paging.after.unwrap_or(0);
        let next =
            Some(first.saturating_add(paging.limit)).filter(|next| *next < spans.count(|_| true));
        let contents = RunContents::load(
            &reader,
            &config,
            Some(viewer),
            &run,
            &spans.page(first, paging.limit),
        )
        .await?;
        let gate = gate_of(&reader, &config, &run, &spans).await?;
        Ok(RunResult {
            totals,
            next_cursor: next.map(|next| next.to_string()),
            ..contents.into_findings(gate, String::new())
        })
    }

    pub(super) async fn whole_result(
        &self,
        reader: &Reader,
        config: &Config,
        caller: &Caller,
        run: &RunRecord,
    ) -> Result<RunResult> {
        let contents =
            RunContents::load(reader, config, Some(caller), run, &reader.spans(run.id).await?)
                .await?;
        Ok(contents.into_result(config, self.origin_for(run)))
    }

    /// Reads only the findings that the run introduced.
    pub(crate) async fn publication_of(
        &self,
        reader: &Reader,
        config: &Config,
        caller: Option<&Caller>,
        run: &RunRecord,
    ) -> Result<Publication> {
        let spans = reader.spans(run.id).await?;
        let older = spans.count(|state| state.evolution.is_raised() && !state.introduced);
        let contents =
            RunContents::load(reader, config, caller, run, &spans.filter(|state| state.introduced))
                .await?;
        Ok(contents.with_report(config, older, self.origin_for(run), |report| report.publication()))
    }

    /// This server's address, for links.
    pub(super) fn origin_for<'a>(&'a self, run: &'a RunRecord) -> Option<&'a str> {
        Some(
            self.resources
                .options
                .public_url
                .as_ref()
                .or(run.details.origin.as_ref())?
                .trim_end_matches('/'),
        )
    }
}

pub(super) async fn gate_of(
    reader: &Reader,
    config: &Config,
    run: &RunRecord,
    spans: &Spans,
) -> Result<Gate> {
    let is_complete = run.status == RunStatus::Complete;
    let gated = spans.filter(|state| state.is_gated);
    for first in (0..gated.count(|_| true)).step_by(GATE_PAGE) {
        if RunContents::load(reader, config, None, run, &gated.page(first, GATE_PAGE))
            .await?
            .items()
            .any(|item| item.holds_gate)
        {
            return Ok(Gate::of(is_complete, true));
        }
    }
    Ok(Gate::of(is_complete, false))
}

impl<'a> RunContents<'a> {
    async fn load(
        reader: &Reader,
        config: &Config,
        caller: Option<&Caller>,
        run: &'a RunRecord,
        spans: &Spans,
    ) -> Result<Self> {
        let occurrences = reader.unpack(spans, &mut Blocks::default()).await?;
        Self::of(reader, config, caller, run, occurrences).await
    }

    pub(super) async fn of(
        reader: &Reader,
        config: &Config,
        caller: Option<&Caller>,
        run: &'a RunRecord,
        occurrences: Vec<Occurrence>,
    ) -> Result<Self> {
        let (repo, tool, scope) = (run.repo.id, run.group.tool.as_str(), &run.scope());
        let placed = occurrences.iter().map(|occurrence| Placed { repo, tool, scope, occurrence });
        let annotations = Annotations::load(reader, config, caller, placed.collect()).await?;
        Ok(Self { run, occurrences, annotations })
    }

    pub(super) fn into_result(self, config: &Config, origin: Option<&str>) -> RunResult {
        let older = self
            .occurrences
            .iter()
            .filter(|one| one.evolution.is_raised() && !one.introduced)
            .count();
        let (gate, report) =
            self.with_report(config, older, origin, |report| (report.gate, report.render()));
        self.into_findings(gate, report)
    }

    fn into_findings(self, gate: Gate, report: String) -> RunResult {
        let origin = Origin::of_run(self.run);
        let raised = || self.occurrences.iter().filter(|one| one.evolution.is_raised());
        let (introduced, raised) =
            (raised().filter(|one| one.introduced).count(), raised().count());
        let (mut findings, mut absent) = (Vec::with_capacity(raised), Vec::new());
        for occurrence in self.occurrences {
            let list = if occurrence.evolution.is_raised() { &mut findings } else { &mut absent };
            list.push(self.annotations.view(&origin, occurrence));
        }
        RunResult {
            run_id: self.run.id.to_string(),
            totals: RunTotals { raised, introduced, absent: absent.len() },
            findings,
            absent,
            gate,
            limitations: self.run.limitations(),
            report,
            next_cursor: None,
            other_run_ids: Vec::new(),
        }
    }

    /// The introduced findings.
    fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let origin = Origin::of_run(self.run);
        self.occurrences.iter().filter(|one| one.introduced).map(move |occurrence| {
            let standing = self.annotations.standing(occurrence, self.run.ended_at());
            let reason = standing.decision.and_then(|decision| self.annotations.reason(decision));
            Item {
                occurrence,
                holds_gate: standing.holds_gate(occurrence, self.run.fail_on()),
                explained: self.annotations.explanation(&origin, occurrence),
                twins: self.annotations.twins(occurrence),
                standing,
                reason,
            }
        })
    }

    fn with_report<T>(
        &self,
        config: &Config,
        older: usize,
        origin: Option<&str>,
        read: impl FnOnce(&Report<'_>) -> T,
    ) -> T {
        let (run, items) = (self.run, Vec::from_iter(self.items()));
        read(&Report {
            handle: &config.settings.hosts.handle,
            namespace: &run.namespace(),
            group: &run.group,
            head_sha: &run.details.head_sha,
            gate: Gate::of(
                run.status == RunStatus::Complete,
                items.iter().any(|item| item.holds_gate),
            ),
            ceiling: config.settings.feedback.severity_ceiling,
            limitations: &run.limitations(),
            items: &items,
            older,
            url: origin.map(|origin| format!("{origin}/ui/runs/{}", run.id)).as_deref(),
            precedent_url: origin.map(|origin| format!("{origin}/ui/precedents?id=")).as_deref(),
        })
    }
}
