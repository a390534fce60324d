//! Gathering what a reviewer is told.

use std::sync::Arc;

use feedback_core::briefing::{Briefing, EarlierFinding, Remembered};
use feedback_core::memory::ContextKind;
use feedback_core::memory::files::Review;
use feedback_core::outcome::priors;
use feedback_core::report::Limitation;
use feedback_core::{Group, ReviewerKind, Rule, Ruleset, Sha};
use feedback_store::{Blocks, ContextId, Reader, RunRecord};
use feedback_wire::NewRun;

use super::earlier::is_unresolved;
use crate::calibration::{Composed, audience, cluster};
use crate::config::Config;
use crate::{Caller, Result, Runs, nonce};

/// How many of the previous run's findings the listed ones are chosen from.
const CANDIDATES: usize = 2000;

/// A briefing, and what its run must store about it.
#[derive(Default)]
pub(super) struct Briefed {
    pub briefing: Briefing,
    pub composed: Option<Arc<Composed>>,
    pub limitations: Vec<Limitation>,
    pub source_flags: Vec<(ContextId, bool)>,
}

impl Runs {
    pub(super) async fn brief(
        &self,
        reader: &Reader,
        config: &Config,
        caller: &Caller,
        run: &NewRun,
        previous: Option<&RunRecord>,
    ) -> Result<Briefed> {
        let settings = &config.settings;
        let own_rules = run.rules.as_deref().unwrap_or_default();
        let tool = run.tool.as_deref().unwrap_or(Group::DEFAULT_TOOL);
        let audience = audience(caller, config, Some(&run.repo))?;
        let severities = config.overridden(config.ruleset(own_rules), tool, &run.repo).severities();
        let composed =
            self.learning.composed(reader, config, audience, Some(tool), &severities).await?;
        // Another tool's bare id tells a model nothing. A rule that someone described may be for anyone.
        let is_relevant = |rule: &&Rule| {
            !rule.rule_id.is_free_text()
                && (!composed.foreign_rules.contains(&rule.rule_id)
                    || rule.description.is_some()
                    || own_rules.iter().any(|own| own.rule_id == rule.rule_id))
        };
        let stored = config.rules.values().map(|stored| &stored.rule).filter(is_relevant);
        let rules = config.overridden(Ruleset::overlay(own_rules, stored), tool, &run.repo);
        let rules = Briefing::of_rules(&rules);
        let rules_in_use = reader.rules_in_use(tool).await?;
        let with_format = |briefing: Briefing| match run.kind {
            Some(ReviewerKind::Scanner) => briefing,
            _ => briefing.with_format(&rules_in_use),
        };
        if run.control {
            return Ok(Briefed { briefing: with_format(rules), ..Briefed::default() });
        }
        let priors = self.findings.priors_in_force(reader, &run.repo, settings).await;

        let fitting = config
            .memory
            .iter()
            .filter(|record| record.context.applies_to(&run.repo, run.changed_paths.as_deref()))
            .filter(|record| !config.withheld.includes(&record.context.id, record.context.words()));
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
        let files = Box::pin(self.memory.read_files(reader.org(), config, review, files)).await;
        memory.extend(files.remembered);

        let briefing = rules
            .with_calibration(&composed.calibration, nonce())
            .with_priors(priors.as_deref().unwrap_or_default(), settings.feedback.severity_ceiling)
            .with_memory(memory, nonce())
            .with_earlier_findings(earlier_findings(reader, previous).await?, nonce());
        let limitations = priors
            .is_none()
            .then(priors::unreadable)
            .into_iter()
            .chain(over_budget)
            .chain(files.limitations)
            .collect();
        Ok(Briefed {
            briefing: with_format(briefing),
            composed: Some(composed),
            limitations,
            source_flags: files.flags,
        })
    }

    /// A pull request's base and never its head, which its author controls.
    async fn guidance_commit(&self, config: &Config, run: &NewRun) -> Option<Sha> {
        match (run.pr_number, &run.base_sha) {
            (None, _) => Some(run.head_sha.clone()),
            (Some(_), Some(base)) => Some(base.clone()),
            (Some(number), None) => {
                self.resources.api(config, &run.repo)?.pull_request(number).await.ok()?.base
            }
        }
    }
}

async fn earlier_findings(
    reader: &Reader,
    previous: Option<&RunRecord>,
) -> Result<Vec<EarlierFinding>> {
    let Some(previous) = previous else { return Ok(Vec::new()) };
    let mut spans = reader.spans(previous.id).await?.filter(is_unresolved);
    spans.sort_by_key(|state| (!state.is_gated, !state.introduced));
    Ok(EarlierFinding::list(
        reader.unpack(&spans.page(0, CANDIDATES), &mut Blocks::default()).await?,
    ))
}
