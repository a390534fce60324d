//! Asking code hosts what a person may do.

use std::collections::BTreeMap;

use feedback_core::RepoName;
use feedback_core::identity::HostPermission;
use feedback_store::Org;
use futures_util::{StreamExt, stream};

use crate::config::Config;
use crate::{Accounts, Result, now};

const LOOKUPS_AT_ONCE: usize = 8;
const RECHECK_AFTER: chrono::Duration = chrono::Duration::hours(12);

impl Accounts {
    /// For those of `repos` that are on a host where they have a login. `None` is a doubt.
    pub(super) async fn ask_hosts(
        &self,
        config: &Config,
        logins: &BTreeMap<String, String>,
        repos: Vec<RepoName>,
    ) -> Vec<(RepoName, Option<Option<HostPermission>>)> {
        let ask = async |repo: RepoName| {
            let login = logins.get(config.connections.host_of(&repo))?;
            let Some(api) = self.resources.api(config, &repo) else {
                return Some((repo, Some(None)));
            };
            let answer = match api.has_write(login).await {
                Ok(true) if api.is_maintainer(login).await == Ok(true) => {
                    Some(Some(HostPermission::Maintain))
                }
                answer => answer.ok().map(|may_write| may_write.then_some(HostPermission::Write)),
            };
            Some((repo, answer))
        };
        let asking = Vec::from_iter(repos.into_iter().map(ask));
        let answers: Vec<_> =
            stream::iter(asking).buffer_unordered(LOOKUPS_AT_ONCE).collect().await;
        answers.into_iter().flatten().collect()
    }

    /// It only takes access away: without a new sign-in, a login may have passed to someone else.
    pub(crate) async fn recheck_permissions(&self, org: &Org) -> Result<()> {
        let (_, config) = self.resources.read(org).await?;
        let due = config.people.by_id.values().filter(|one| {
            config.settings.sign_in.follow_hosts
                && !one.person.permissions.is_empty()
                && one.checked_at.is_none_or(|at| now() - at > RECHECK_AFTER)
        });
        for known in Vec::from_iter(due) {
            let held = known.person.permissions.keys().cloned().collect();
            let answers = self.ask_hosts(&config, &known.logins, held).await;
            let (mut tx, latest) = self.resources.write(org.id).await?;
            let Some(mut record) = latest.people.by_id.get(&known.id).cloned() else { continue };
            if answers.iter().all(|(_, answer)| answer.is_some()) {
                record.checked_at = Some(now());
            }
            for (repo, answer) in answers {
                let held = record.person.permissions.remove(&repo);
                let kept = answer.map_or(held, |answer| answer.min(held));
                record.person.permissions.extend(kept.map(|permission| (repo, permission)));
            }
            tx.save_person(&record).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}
