//! Rule health.

use std::sync::Arc;

use feedback_core::{RepoName, RuleId, health};
use feedback_store::{OrgId, TallyScope};
use feedback_wire::{Health, HealthFilter, Page};

use crate::paging::Paging;
use crate::runtime::cache::{Memo, Versioned};
use crate::{Learning, Result, Viewer};

pub(crate) type Cache = Versioned<(OrgId, TallyScope), Memo<Health>>;

impl Learning {
    /// The repositories that the caller can see, by name.
    pub async fn repos(&self, viewer: &Viewer) -> Result<Vec<RepoName>> {
        let repos =
            self.resources.store.read(&viewer.org).repos().await?.into_iter().map(|repo| repo.name);
        Ok(repos.filter(|repo| viewer.reaches(repo)).collect())
    }

    pub async fn rule_health_page(
        &self,
        viewer: &Viewer,
        filter: HealthFilter,
        page: &Page,
    ) -> Result<Health> {
        let paging = Paging::<RuleId>::of(page)?;
        let Health { thresholds, items, .. } = &self.rule_health(viewer, filter).await?.value;
        let first = items.partition_point(|rule| Some(&rule.rule_id) <= paging.after.as_ref());
        let some = items[first..].iter().take(paging.limit + 1).cloned().collect();
        let page = paging.list(some, |rule| rule.rule_id.clone());
        Ok(Health {
            thresholds: thresholds.clone(),
            items: page.items,
            next_cursor: page.next_cursor,
        })
    }

    pub async fn rule_health(
        &self,
        viewer: &Viewer,
        filter: HealthFilter,
    ) -> Result<Arc<Memo<Health>>> {
        // A token that is limited to repositories sees their rules, and those that name none.
        let org = &viewer.org;
        let with_unplaced = filter.repo.is_none() && viewer.repos.is_some();
        let scope = TallyScope {
            repos: viewer.narrow(filter.repo)?,
            with_unplaced,
            tool: filter.tool.map(String::from),
        };
        let key = (org.id, scope.clone());
        let assess = async {
            let (reader, config) = self.resources.read(org).await?;
            let shown = reader.tallies(&scope).await?;
            let whole = reader.tallies(&TallyScope::default()).await?;
            let policy = &config.settings.feedback;
            let mut items = health::assess(&shown, &whole, &config.severities(), policy);
            if scope != TallyScope::default() {
                items.retain(|rule| shown.contains_key(&rule.rule_id));
            }
            Ok(Memo::new(Health { thresholds: policy.clone(), items, next_cursor: None }))
        };
        self.healths.get_or(key, (org.log_version, org.config_version), assess).await
    }
}
