//! Gathering what a reviewer is told.

use std::cmp::Reverse;
use std::sync::Arc;

use feedback_core::briefing::{Briefing, EarlierFinding, MAX_EARLIER_FINDINGS, Remembered};
use feedback_core::finding::Sighting;
use feedback_core::memory::ContextKind;
use feedback_core::memory::files::Review;
use feedback_core::outcome::priors;
use feedback_core::report::Limitation;
use feedback_core::{Sha, text};
use feedback_store::{ContextId, Reader};
use feedback_wire::NewRun;

use crate::calibration::{Composed, audience, cluster};
use crate::config::Config;
use crate::{Caller, Result, Service, nonce};

/// A briefing, and what its run must store about it.
#[derive(Default)]
pub(super) struct Briefed {
    pub briefing: Briefing,
    pub composed: Option<Arc<Composed>>,
    pub limitations: Vec<Limitation>,
    pub source_flags: Vec<(ContextId, bool)>,
}

impl Service {
    pub(super) async fn brief(
        &self,
        reader: &Reader,
        config: &Config,
        caller: &Caller,
        run: &NewRun,
        unresolved: &[Sighting],
    ) -> Result<Briefed> {
        let settings = &config.settings;
        let ruleset = config.ruleset(run.rules.as_deref().unwrap_or_default());
        let rules = Briefing::of_rules(&ruleset);
        if run.control {
            return Ok(Briefed { briefing: rules, ..Briefed::default() });
        }
        let composed = self
            .composed(
                reader,
                audience(caller, config, Some(&run.repo))?,
                &ruleset.severities(),
                &settings.feedback,
            )
            .await?;
        let priors = self.priors_in_force(reader, &run.repo, settings).await;

        let fitting = config
            .memory
            .iter()
            .filter(|record| record.context.applies_to(&run.repo, run.changed_paths.as_deref()));
        let (files, texts): (Vec<_>, Vec<_>) =
            fitting.partition(|record| record.context.kind == ContextKind::File);
        let (mut memory, over_budget) =
            Remembered::within_budget(texts.into_iter().map(|record| &record.context));
        let commit = if files.is_empty() { None } else { self.guidance_commit(config, run).await };
        let review = Review {
            repo: &run.repo,
            cluster: &cluster(caller, config, &run.repo),
            commit: commit.as_ref(),
        };
        let files = Box::pin(self.read_files(reader.org(), config, review, files)).await;
        memory.extend(files.remembered);

        let briefing = rules
            .with_calibration(&composed.calibration, nonce())
            .with_priors(priors.as_deref().unwrap_or_default(), settings.feedback.severity_ceiling)
            .with_memory(memory, nonce())
            .with_earlier_findings(earlier_findings(reader, unresolved).await?, nonce());
        let limitations = priors
            .is_none()
            .then(priors::unreadable)
            .into_iter()
            .chain(over_budget)
            .chain(files.limitations)
            .collect();
        Ok(Briefed { briefing, composed: Some(composed), limitations, source_flags: files.flags })
    }

    /// A pull request's base and never its head, which its author controls.
    async fn guidance_commit(&self, config: &Config, run: &NewRun) -> Option<Sha> {
        match (run.pr_number, &run.base_sha) {
            (None, _) => Some(run.head_sha.clone()),
            (Some(_), Some(base)) => Some(base.clone()),
            (Some(number), None) => {
                Some(self.api(config, &run.repo)?.pull_request(number).await.ok()?.base?.sha)
            }
        }
    }
}

/// The most severe, if there are too many to list.
async fn earlier_findings(reader: &Reader, unresolved: &[Sighting]) -> Result<Vec<EarlierFinding>> {
    let mut listed: Vec<&Sighting> = unresolved.iter().collect();
    listed.sort_by_key(|sighting| Reverse(sighting.severity));
    listed.truncate(MAX_EARLIER_FINDINGS);
    let findings =
        reader.findings_with_ids(listed.iter().map(|sighting| &sighting.id).collect()).await?;
    let describe = |sighting: &Sighting| {
        let finding = findings.get(&sighting.id)?;
        Some(EarlierFinding {
            reference: finding.reference.clone(),
            rule_id: sighting.rule_id.clone(),
            path: sighting.path.clone(),
            message: text::one_line(&finding.message, 200),
        })
    };
    Ok(listed.into_iter().filter_map(describe).collect())
}
