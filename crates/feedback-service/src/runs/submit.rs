//! Ending a run: with findings, or as failed.

use std::collections::BTreeSet;

use feedback_core::finding::{Occurrence, Reported};
use feedback_core::report::Limitation;
use feedback_core::{Digest, ReviewerKind, RunStatus, text};
use feedback_formats::{Findings, Scan, ScanContext};
use feedback_store::{RunRecord, Tx};
use feedback_wire::{ErrorCode, FailRun, RunResult, SubmitOptions};

use super::earlier::last_kind;
use super::history::History;
use super::plan::{Ending, Plan};
use super::result::RunContents;
use super::{find, find_own};
use crate::hosts::{link_alerts, note_activity, republish};
use crate::precedents::record_citations;
use crate::rules::note_raised_rules;
use crate::runtime::off_the_workers;
use crate::{Analyzer, Error, Result, Runs, now};

const MAX_FINDINGS: usize = 200_000;

/// How a run ends.
enum End {
    /// With a submission that has this digest.
    Submitted(Digest),
    Failed(Limitation),
}

impl Runs {
    /// Takes the native envelope, SARIF or rdjson. The same submission again changes nothing, and a
    /// different one replaces it.
    pub async fn submit_findings(
        &self,
        analyzer: &Analyzer,
        id: &str,
        body: impl AsRef<[u8]> + Send + 'static,
        options: SubmitOptions,
    ) -> Result<RunResult> {
        let run = find_own(&self.resources.store.read(&analyzer.org), analyzer, id).await?;
        let (service, analyzer) = (self.clone(), analyzer.clone());
        off_the_workers(async move {
            let digest =
                Digest::of("submission 1", [body.as_ref(), format!("{options:?}").as_bytes()]);
            let Findings { scans, about } = read(body, &options)?;
            // The run that was named ends last, so that its status says that all of the file is stored.
            let mut results = Vec::new();
            for (run, scan) in service.runs_for(&analyzer, run, scans).await?.into_iter().rev() {
                results.push(
                    service.end_run(&analyzer, run, scan, &about, End::Submitted(digest)).await?,
                );
            }
            let (count, mut whole) = (results.len(), None::<RunResult>);
            for (number, mut result) in (1..).zip(results) {
                // The tools that ended later may have raised its problems too.
                if number < count {
                    let (reader, config) = service.resources.read(&analyzer.org).await?;
                    let run = find(&reader, &analyzer, &result.run_id).await?;
                    result = service.whole_result(&reader, &config, &analyzer, &run).await?;
                }
                if let Some(mut others) = whole {
                    result.other_run_ids = std::mem::take(&mut others.other_run_ids);
                    result.merge(others);
                }
                whole = Some(result);
            }
            whole.ok_or_else(|| Error::invalid("body", "holds no scan"))
        })
        .await
    }

    /// Whatever the run had raised stays raised, and nothing counts as resolved by it.
    pub async fn fail_run(
        &self,
        analyzer: &Analyzer,
        id: &str,
        request: FailRun,
    ) -> Result<RunResult> {
        let run = find_own(&self.resources.store.read(&analyzer.org), analyzer, id).await?;
        let reason =
            text::one_line(request.reason.as_deref().unwrap_or("No reason was given."), 500);
        let (service, analyzer) = (self.clone(), analyzer.clone());
        off_the_workers(async move {
            let scan = Scan::new(ReviewerKind::Model, None, Vec::new());
            let end = End::Failed(Limitation::new("run_failed", reason));
            service.end_run(&analyzer, run, scan, &ScanContext::default(), end).await
        })
        .await
    }

    async fn end_run(
        &self,
        analyzer: &Analyzer,
        mut run: RunRecord,
        scan: Scan,
        about: &ScanContext,
        end: End,
    ) -> Result<RunResult> {
        let (reader, config) = self.resources.read(&analyzer.org).await?;
        let mut history = History::of(&run, about);
        run.details.is_off_head =
            about.checkout.is_off_head || !about.checkout.uncommitted.is_empty();
        if let (Some(api), End::Submitted(_)) = (self.resources.api(&config, &run.repo.name), &end)
        {
            history.complete(&*api, &reader, &run).await?;
        }

        let turn = self.admission.turn(run.repo.id).await;
        let before = reader.run(run.id).await?.ok_or_else(|| Error::not_found("run"))?;
        if matches!(end, End::Submitted(digest) if before.details.submission == Some(digest)) {
            drop(turn);
            return self.whole_result(&reader, &config, analyzer, &before).await;
        }
        let at = now();
        let mut run = ended(before.clone(), &scan, about, &end, at);
        if run.details.kind.is_none() {
            run.details.kind = last_kind(&reader, &run).await?;
        }
        run.details.fail_on.get_or_insert(config.settings.gate.fail_on);
        let precedents = &reader.precedents_offered(run.id).await?;
        let ending = Ending {
            precedents,
            run: &run,
            scan: &scan,
            about,
            history: &history,
            config: &config,
            at,
        };
        let mut plan = ending.plan(&reader).await?;
        let mut tx = self.resources.store.write(analyzer.org.id).await?;
        // Another server, or a watched bot's comment, got in first.
        if tx.repo_state(run.repo.id).await? != plan.repo_state {
            drop(plan);
            plan = ending.plan(&tx).await?;
        }
        let (limitations, occurrences) = ending.store(&mut tx, plan, &before).await?;
        run.details.result_limitations = match end {
            End::Submitted(_) => limitations,
            End::Failed(reason) => vec![reason],
        };
        tx.save_run(&run).await?;
        if !run.control {
            Box::pin(link_alerts(&mut tx, &config, &run.repo, &occurrences)).await?;
        }
        if let Some(pr_number) = run.details.pr_number.filter(|_| !run.control) {
            note_activity(&tx, run.repo.id, pr_number, at).await?;
            republish(&tx, &config, [(&run.repo, pr_number)].into()).await?;
        }
        tx.commit().await?;
        drop((turn, scan));
        // A fix may just have overturned a precedent, which must fold nothing in this reply.
        let is_cited =
            |one: &Occurrence| !one.evolution.is_raised() && one.extras().explained_by.is_some();
        let (reader, config) = match occurrences.iter().any(is_cited) {
            true => self.resources.read(&self.resources.store.org(analyzer.org.id).await?).await?,
            false => (reader, config),
        };
        Ok(RunContents::of(&reader, &config, Some(analyzer), &run, occurrences)
            .await?
            .into_result(&config, self.origin_for(&run)))
    }
}

impl Ending<'_> {
    /// `before` is the run as it was. Returns the result's limitations and occurrences.
    async fn store(
        &self,
        tx: &mut Tx,
        plan: Plan,
        before: &RunRecord,
    ) -> Result<(Vec<Limitation>, Vec<Occurrence>)> {
        let run = self.run;
        tx.update_repo_state(run.repo.id, |state| state.submissions += 1).await?;
        self.update_findings(tx, &plan).await?;
        if !run.control {
            record_citations(tx, self.config, run, &plan.effects.occurrences).await?;
            note_raised_rules(tx, run, self.scan).await?;
            if run.details.kind == Some(ReviewerKind::Model) {
                let raised =
                    BTreeSet::from_iter(self.scan.findings.iter().map(|finding| &finding.rule_id));
                tx.note_rules_in_use(
                    &run.group.tool,
                    raised.into_iter().filter(|id| !id.is_free_text()).collect(),
                )
                .await?;
            }
            // A resubmission must outrank its own first word, but not a later run's.
            let is_correction = before.status != RunStatus::Started && !plan.is_late;
            self.observe(tx, &plan, if is_correction { self.at } else { run.created_at }).await?;
        }
        let is_complete = run.status == RunStatus::Complete;
        if is_complete {
            self.watch(tx, &plan, before.status != RunStatus::Complete).await?;
        }
        let foreign = self.scan.findings.iter().filter_map(|finding| {
            finding.path.as_ref().filter(|path| finding.untracked || path.is_absolute())
        });
        let cited = self.scan.findings.iter().filter_map(Reported::cited);
        let limitations = [
            Limitation::of_skipped(&self.scan.skipped),
            Limitation::of_uncommitted(&self.about.checkout.uncommitted),
            Limitation::of_foreign_paths(foreign),
            Limitation::of_unknown_precedents(cited.filter(|id| !self.precedents.contains(*id))),
            Limitation::of_unexplained(&plan.effects.occurrences).filter(|_| is_complete),
        ];
        let limitations =
            limitations.into_iter().flatten().chain(self.grave_losses(tx, &plan).await?).collect();
        tx.save_occurrences(plan.packed).await?;
        Ok((limitations, plan.effects.occurrences))
    }
}

fn read(body: impl AsRef<[u8]>, options: &SubmitOptions) -> Result<Findings> {
    let mut file = Findings::read(body.as_ref(), options.root.as_deref())?;
    let count: usize = file.scans.iter().map(|scan| scan.findings.len()).sum();
    if count > MAX_FINDINGS {
        let detail =
            format!("a run may hold {MAX_FINDINGS} findings, not {count}; split it by category");
        return Err(Error::new(ErrorCode::TooLarge, detail));
    }
    // Whoever says that the run was not complete is believed.
    file.scans.iter_mut().for_each(|scan| scan.complete &= options.complete != Some(false));
    Ok(file)
}

fn ended(
    mut run: RunRecord,
    scan: &Scan,
    about: &ScanContext,
    end: &End,
    at: feedback_core::Time,
) -> RunRecord {
    let details = &mut run.details;
    let End::Submitted(digest) = end else {
        details.submission = None;
        return RunRecord { status: RunStatus::Failed, ..run };
    };
    details.submission = Some(*digest);
    details.kind = about.kind.or(details.kind).or(scan.kind);
    details.fail_on = about.fail_on;
    details.tool_version = scan.tool_version.clone();
    details.is_off_head = about.checkout.is_off_head || !about.checkout.uncommitted.is_empty();
    let status = if scan.complete { RunStatus::Complete } else { RunStatus::Partial };
    RunRecord { status, submitted_at: Some(at), ..run }
}
