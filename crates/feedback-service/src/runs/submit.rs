//! Ending a run: with findings, or as failed.

use feedback_core::finding::{Changes, Coverage, Drift, Evolution, FileChange};
use feedback_core::report::Limitation;
use feedback_core::{RunStatus, text};
use feedback_store::RunRecord;
use feedback_wire::{FailRun, RunResult, SubmitOptions};

use super::reconcile::Reconciliation;
use super::submission::{Submitted, digest};
use super::{Baseline, find};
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
        let (service, analyzer, id) = (self.clone(), analyzer.clone(), id.to_owned());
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
        let (mut tx, config) = self.write(analyzer.org.id).await?;
        let mut run = find(&tx, analyzer, id).await?;
        if run.details.submission == submission {
            drop(tx);
            return self.run_result(&analyzer.require()?, id).await;
        }

        let baseline = Baseline::of(&tx, &run).await?;
        let changes = changes_since(&baseline, &run, submitted.changes);
        let coverage = Coverage::new(submitted.complete, submitted.paths.as_deref());
        run.status = if submitted.complete { RunStatus::Complete } else { RunStatus::Partial };
        (run.submitted_at, run.details.submission) = (Some(now()), submission);

        let reconciliation = Reconciliation {
            run: &run,
            config: &config,
            baseline: &baseline,
            coverage: &coverage,
            changes: &changes,
        };
        let seen = reconciliation.submit(&mut tx, submitted.findings).await?;
        let unexplained = seen
            .sightings
            .iter()
            .filter(|one| one.evolution == Evolution::NotAnalysed && one.drift == Drift::Unknown);
        run.details.result_limitations = match unexplained.count() {
            count if count == 0 || !submitted.complete => Vec::new(),
            count => {
                let absent = text::count(count, "absent finding");
                vec![Limitation::new(
                    "changes_unknown",
                    format!(
                        "The changes since the last run are not known, so {absent} cannot be called fixed."
                    ),
                )]
            }
        };
        tx.save_run(&run).await?;
        tx.commit().await?;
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
        (run.status, run.details.submission) = (RunStatus::Failed, None);
        run.details.result_limitations = vec![Limitation::new("run_failed", reason)];

        let baseline = Baseline::of(&tx, &run).await?;
        let (coverage, changes) = (&Coverage::Partial, &changes_since(&baseline, &run, None));
        let seen =
            Reconciliation { run: &run, config: &config, baseline: &baseline, coverage, changes }
                .fail(&mut tx)
                .await?;
        tx.save_run(&run).await?;
        tx.commit().await?;
        seen.result(&self.store.read(&analyzer.org), &config, &run).await
    }
}

fn changes_since(baseline: &Baseline, run: &RunRecord, given: Option<Vec<FileChange>>) -> Changes {
    let announced = run.details.previous_head_sha.as_ref();
    match given {
        _ if baseline.head() == Some(&run.details.head_sha) => Changes::whole([]),
        // Another run got in between, so the reviewer's diff starts from the wrong head.
        Some(files) if announced.is_some() && announced != baseline.head() => {
            Changes::truncated(files)
        }
        Some(files) => Changes::whole(files),
        None => Changes::default(),
    }
}
