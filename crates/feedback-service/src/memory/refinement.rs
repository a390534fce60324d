//! The brief for an agent that improves a repository's review prompt.

use feedback_core::RepoName;
use feedback_core::memory::ContextKind;
use feedback_core::outcome::{Basis, SignalAuthor};
use feedback_store::{OutcomeQuery, OutcomeRecord, Reader};
use feedback_wire::{Example, RefinementBrief};

use crate::config::Config;
use crate::findings::Annotations;
use crate::{Memory, Result, Viewer};

const EXAMPLES: usize = 25;

impl Memory {
    /// A finding has one outcome, so none is in both lists.
    pub async fn refinement_brief(
        &self,
        viewer: &Viewer,
        repo: RepoName,
    ) -> Result<RefinementBrief> {
        viewer.must_reach(&repo)?;
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let prompts = config
            .memory
            .iter()
            .map(|record| &record.context)
            .filter(|context| context.kind == ContextKind::Prompt);
        let prompt = prompts
            .filter(|context| context.applies_to(&repo, None))
            .max_by_key(|context| context.repo.is_some());
        // The prompt must not be taught to drop what is above the ceiling, or what the reviewer itself dropped.
        let ceiling = config.settings.feedback.severity_ceiling;
        let may_teach = |outcome: &OutcomeRecord| {
            ceiling.admits(outcome.severity)
                && outcome.signal.as_ref().is_some_and(|signal| signal.voice != SignalAuthor::Agent)
        };
        Ok(RefinementBrief {
            prompt: prompt.and_then(|prompt| prompt.text.clone()),
            analysis_summary: prompt.and_then(|prompt| prompt.analysis_summary.clone()),
            confirmed: examples(&reader, &config, viewer, &repo, Basis::is_real, |_| true).await?,
            dismissed: examples(&reader, &config, viewer, &repo, Basis::is_noise, may_teach)
                .await?,
            repo,
        })
    }
}

async fn examples(
    reader: &Reader,
    config: &Config,
    viewer: &Viewer,
    repo: &RepoName,
    wanted: impl Fn(Basis) -> bool,
    keep: impl Fn(&OutcomeRecord) -> bool,
) -> Result<Vec<Example>> {
    let bases = Basis::ALL.iter().copied().filter(|basis| wanted(*basis)).collect();
    let query = OutcomeQuery {
        repos: Some(vec![repo.clone()]),
        bases: Some(bases),
        ..OutcomeQuery::default()
    };
    let mut outcomes = reader.outcomes(&query, None, 8 * EXAMPLES as u64).await?;
    outcomes.retain(keep);
    let findings = reader
        .findings_with_ids(outcomes.iter().map(|outcome| &outcome.finding_id).collect())
        .await?;
    let annotations =
        Annotations::of_records(reader, config, viewer, findings.values().collect()).await?;
    let example = |outcome: OutcomeRecord| {
        let finding = findings.get(&outcome.finding_id)?;
        Some(Example {
            finding_id: outcome.finding_id,
            rule_id: outcome.rule_id,
            path: finding.occurrence.path.clone(),
            message: finding.occurrence.message.to_string(),
            snippet: finding.occurrence.snippet.clone().map(String::from),
            basis: outcome.basis,
            reason: finding
                .decision
                .as_ref()
                .and_then(|decision| annotations.reason(decision))
                .map(str::to_owned),
        })
    };
    Ok(outcomes.into_iter().filter_map(example).take(EXAMPLES).collect())
}
