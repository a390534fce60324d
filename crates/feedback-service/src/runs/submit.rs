//! Ending a run: with findings, or as failed.

use feedback_core::finding::{Changes, Coverage, FileChange};
use feedback_core::report::Limitation;
use feedback_core::{RunStatus, Sha, text};
use feedback_store::{RunRecord, Tx};
use feedback_wire::{FailRun, RunResult, SubmitOptions};

use super::reconcile::{Reconciliation, is_late};
use super::submission::{Submitted, digest};
use super::{Baseline, find};
use crate::config::Config;
use crate::github::{note_activity, republish};
use crate::{Analyzer, Result, Service, now};

impl Service {
    /// Takes the native envelope, a SARIF file or an rdjson file. A large one takes a while, so the
    /// work is done off the thread that serves requests.
    pub async fn submit_file(
        &self,
        analyzer: &Analyzer,
        id: &str,
        body: impl AsRef<[u8]> + Send + 'static,
        options: SubmitOptions,
    ) -> Result<RunResult> {
        find(&self.store.read(&analyzer.org), analyzer, id).await?;
        let service = self.clone();
        let analyzer = analyzer.clone();
        let id = id.to_owned();
        let submit = move || {
            let submitted = Submitted::parse(body.as_ref(), &options)?;
            drop(body);
            tokio::runtime::Handle::current()
                .block_on(service.submit_findings(&analyzer, &id, submitted))
        };
        tokio::task::spawn_blocking(submit).await?
    }

    /// The same submission again changes nothing. A different one replaces it.
    pub async fn submit_findings(
        &self,
        analyzer: &Analyzer,
        id: &str,
        submitted: Submitted,
    ) -> Result<RunResult> {
        let submission = Some(digest(&submitted));
        let (diff_from, changes) = self.changes_for(analyzer, id, submitted.changes).await?;
        let (mut tx, config) = self.write(analyzer.org.id).await?;
        let mut run = find(&tx, analyzer, id).await?;
        if run.details.submission == submission {
            drop(tx);
            return self.run_result(&analyzer.require()?, id).await;
        }

        let baseline = Baseline::of(&tx, &run).await?;
        let changes =
            changes_since(&baseline, &run, submitted.changes_since.or(diff_from).as_ref(), changes);
        let unread = Limitation::of_skipped(&submitted.skipped);
        let coverage =
            Coverage::new(submitted.complete, submitted.paths.as_deref()).except(submitted.skipped);
        let was_complete = run.status == RunStatus::Complete;
        run.status = if submitted.complete { RunStatus::Complete } else { RunStatus::Partial };
        run.submitted_at = Some(now());
        run.details.submission = submission;

        let reconciliation = Reconciliation {
            run: &run,
            config: &config,
            baseline: &baseline,
            coverage: &coverage,
            changes: &changes,
            is_late: is_late(&tx, &run).await?,
        };
        let seen = reconciliation.submit(&mut tx, submitted.findings).await?;
        let lost =
            if run.control { Vec::new() } else { reconciliation.observe(&mut tx, &seen).await? };
        if submitted.complete {
            reconciliation.watch(&mut tx, &seen, !was_complete).await?;
        }
        let unexplained =
            Limitation::of_unexplained(&seen.sightings).filter(|_| submitted.complete);
        run.details.result_limitations =
            unread.into_iter().chain(unexplained).chain(lost).collect();
        conclude(tx, &config, &run).await?;
        seen.result(&self.store.read(&analyzer.org), &config, &run).await
    }

    /// Whatever the run had raised stays raised, and nothing counts as resolved by it.
    pub async fn fail_run(
        &self,
        analyzer: &Analyzer,
        id: &str,
        request: FailRun,
    ) -> Result<RunResult> {
        let (mut tx, config) = self.write(analyzer.org.id).await?;
        let mut run = find(&tx, analyzer, id).await?;
        let reason =
            text::one_line(request.reason.as_deref().unwrap_or("No reason was given."), 500);
        run.status = RunStatus::Failed;
        run.details.submission = None;
        run.details.result_limitations = vec![Limitation::new("run_failed", reason)];

        let baseline = Baseline::of(&tx, &run).await?;
        let reconciliation = Reconciliation {
            run: &run,
            config: &config,
            baseline: &baseline,
            coverage: &Coverage::Partial,
            changes: &changes_since(&baseline, &run, None, Changes::default()),
            is_late: is_late(&tx, &run).await?,
        };
        let seen = reconciliation.fail(&mut tx).await?;
        conclude(tx, &config, &run).await?;
        seen.result(&self.store.read(&analyzer.org), &config, &run).await
    }

    /// The changes that the reviewer gave, or else GitHub's, and the head that they start from.
    async fn changes_for(
        &self,
        analyzer: &Analyzer,
        id: &str,
        given: Option<Vec<FileChange>>,
    ) -> Result<(Option<Sha>, Changes)> {
        let (reader, config) = self.read(&analyzer.org).await?;
        let run = find(&reader, analyzer, id).await?;
        let api = self.api(&config, &run.repo.name);
        let head = &run.details.head_sha;
        let (Some(api), None) = (api, &given) else {
            return Ok((
                run.details.previous_head_sha,
                given.map(Changes::whole).unwrap_or_default(),
            ));
        };
        let from = Baseline::of(&reader, &run)
            .await?
            .head()
            .or(run.details.base_sha.as_ref())
            .filter(|from| *from != head)
            .cloned();
        let Some(from) = from else { return Ok((None, Changes::default())) };
        let changes = api
            .changes(&from, head)
            .await
            .inspect_err(|error| tracing::warn!(%error, "two heads could not be compared"));
        Ok((Some(from), changes.unwrap_or_default()))
    }
}

async fn conclude(tx: Tx, config: &Config, run: &RunRecord) -> Result<()> {
    tx.save_run(run).await?;
    if let Some(pr_number) = run.details.pr_number.filter(|_| !run.control) {
        note_activity(&tx, run.repo.id, pr_number, now()).await?;
        republish(&tx, config, [(&run.repo, pr_number)].into()).await?;
    }
    Ok(tx.commit().await?)
}

fn changes_since(
    baseline: &Baseline,
    run: &RunRecord,
    diff_from: Option<&Sha>,
    changes: Changes,
) -> Changes {
    match baseline.head() {
        Some(previous) if *previous == run.details.head_sha => Changes::whole([]),
        // Another run got in between, so the diff starts from the wrong head.
        Some(previous) if diff_from.is_some_and(|from| from != previous) => changes.doubted(),
        _ => changes,
    }
}
