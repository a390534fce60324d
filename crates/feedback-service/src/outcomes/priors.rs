//! Priors, and the planner.

use feedback_core::outcome::priors::{self, Plan, Prior};
use feedback_core::{RepoName, Settings};
use feedback_store::Reader;
use feedback_wire::{NewPlan, Priors};

use crate::{Analyzer, Findings, Result, Viewer};

impl Findings {
    pub async fn priors(&self, viewer: &Viewer, repo: &RepoName) -> Result<Priors> {
        viewer.must_reach(repo)?;
        let (reader, config) = self.resources.read(&viewer.org).await?;
        Ok(Priors {
            enabled: config.settings.priors.enabled,
            items: read(&reader, repo, &config.settings).await?,
        })
    }

    pub async fn plan(&self, analyzer: &Analyzer, request: NewPlan) -> Result<Plan> {
        analyzer.must_reach(&request.repo)?;
        let (reader, config) = self.resources.read(&analyzer.org).await?;
        let priors = self.priors_in_force(&reader, &request.repo, &config.settings).await;
        Ok(priors::plan(request.hypotheses, request.baseline, priors.as_deref(), &config.settings))
    }

    /// `None` if they cannot be read: a review goes on without them.
    pub(crate) async fn priors_in_force(
        &self,
        reader: &Reader,
        repo: &RepoName,
        settings: &Settings,
    ) -> Option<Vec<Prior>> {
        if !settings.priors.enabled {
            return Some(Vec::new());
        }
        read(reader, repo, settings)
            .await
            .inspect_err(|error| tracing::warn!(%error, "priors could not be read"))
            .ok()
    }
}

async fn read(reader: &Reader, repo: &RepoName, settings: &Settings) -> Result<Vec<Prior>> {
    Ok(priors::priors(&reader.outcome_samples(repo, priors::WINDOW).await?, settings))
}
