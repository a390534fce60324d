//! Answering a writer's command.

use feedback_core::Digest;
use feedback_core::calibration::Selection;
use feedback_core::comments::{Answer, Progress, marker};
use feedback_store::{Org, RepoId, TallyScope};
use serde::{Deserialize, Serialize};

use crate::verdicts::records_with_ids;
use crate::{Hosts, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct AnswerTask {
    /// Goes in the answer's marker, so that it is posted once.
    pub key: Digest,
    pub repo: RepoId,
    pub pr_number: u32,
    /// The thread to answer in.
    pub root: Option<i64>,
    pub answer: Answer,
}

impl Hosts {
    pub(crate) async fn answer(&self, org: &Org, task: &AnswerTask) -> Result<()> {
        let (reader, config) = self.resources.read(org).await?;
        let repo = reader.repo(task.repo).await?;
        let Some(remote) = self.resources.remote(&config, &repo.name)? else { return Ok(()) };

        let recorded = if let Answer::Recorded { feedback_id, .. } = &task.answer {
            vec![feedback_id.as_str()]
        } else {
            Vec::new()
        };
        let record = records_with_ids(&reader, recorded).await?.into_values().next();
        let tallies = reader.tallies(&TallyScope::default()).await?;
        let policy = &config.settings.feedback;
        let progress = record.as_ref().map(|record| {
            let rule_id = record.rule_id.as_ref();
            let samples = rule_id
                .and_then(|id| tallies.get(id))
                .map_or(0, |tally| tally.counts.within(policy.severity_ceiling).samples);
            let exclusion = rule_id.and_then(|id| {
                Selection::new(tallies.iter(), &config.severities(), policy).exclusion(id)
            });
            Progress { record, samples, exclusion, policy }
        });

        let handle = &config.settings.hosts.handle;
        let body = format!(
            "{}\n{}",
            marker::answer(handle, &task.key.to_string()),
            task.answer.render(handle, progress)
        );
        match remote.api.answer(task.pr_number, task.root, &body).await {
            // The thread is gone.
            Err(feedback_host::Error::NotFound(_)) => Ok(()),
            posted => Ok(posted?),
        }
    }
}
