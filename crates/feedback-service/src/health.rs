//! Rule health.

use std::sync::Arc;

use feedback_core::{RepoName, health};
use feedback_store::{OrgId, TallyScope};
use feedback_wire::{Health, HealthFilter};

use crate::cache::{Memo, Versioned};
use crate::{Result, Service, Viewer};

pub(crate) type Cache = Versioned<(OrgId, HealthFilter), Memo<Health>>;

impl Service {
    /// The repositories that the caller can see, by name.
    pub async fn repos(&self, viewer: &Viewer) -> Result<Vec<RepoName>> {
        let repos = self.store.read(&viewer.org).repos().await?.into_iter().map(|repo| repo.name);
        Ok(repos.filter(|repo| viewer.reaches(repo)).collect())
    }

    pub async fn rule_health(
        &self,
        viewer: &Viewer,
        filter: HealthFilter,
    ) -> Result<Arc<Memo<Health>>> {
        filter.repo.iter().try_for_each(|repo| viewer.must_reach(repo))?;
        let (org, HealthFilter { repo, tool }) = (&viewer.org, filter.clone());
        let assess = async {
            let (reader, config) = self.read(org).await?;
            let scope = TallyScope {
                repos: repo.map(|repo| vec![repo]),
                with_unplaced: false,
                tool: tool.map(String::from),
            };
            let (shown, whole) =
                (reader.tallies(&scope).await?, reader.tallies(&TallyScope::default()).await?);
            let policy = &config.settings.feedback;
            let mut items = health::assess(&shown, &whole, &config.severities(), policy);
            if scope != TallyScope::default() {
                items.retain(|rule| shown.contains_key(&rule.rule_id));
            }
            Ok(Memo::new(Health { thresholds: policy.clone(), items }))
        };
        self.healths.get_or((org.id, filter), (org.log_version, org.config_version), assess).await
    }
}
