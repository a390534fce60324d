//! Gathering the diffs that end at a run: from its submission, or else from the host.

use std::collections::BTreeSet;

use feedback_core::Sha;
use feedback_core::finding::{Changes, FileChange};
use feedback_core::run::{BaseKind, Diffs};
use feedback_formats::ScanContext;
use feedback_host::RepoApi;
use feedback_store::{Reader, RunRecord};

use super::earlier::{EarlierRuns, is_outstanding};
use crate::Result;

/// The most files that are fetched from the host after a force-push.
const MAX_FETCHED_FILES: usize = 50;

pub(super) struct History {
    /// The merge base and the commits before it.
    pub ancestors: Vec<Sha>,
    /// Where the pull request's own changes start.
    pub fork: Option<Sha>,
    pub diffs: Diffs,
}

impl History {
    pub fn of(run: &RunRecord, about: &ScanContext) -> Self {
        let (details, checkout) = (&run.details, &about.checkout);
        let mut history = Self {
            ancestors: checkout.ancestors.clone(),
            fork: checkout.ancestors.first().cloned(),
            diffs: Diffs::default(),
        };
        if let Some(files) = &about.changes {
            // A first run's changes are the pull request's own, even if their start has no name.
            let stated = about.changes_since.as_ref().or(details.previous_head_sha.as_ref());
            let since = stated.or(history.fork.as_ref()).or(details.base_sha.as_ref()).cloned();
            let since = since.unwrap_or_else(|| "merge base".parse().expect("one line"));
            if details.previous_head_sha.is_none() || details.base_sha.as_ref() == Some(&since) {
                history.fork.get_or_insert_with(|| since.clone());
            }
            history.diffs.add(since, Changes::whole(files.clone()));
        }
        for diff in &checkout.diffs {
            let edited =
                checkout.uncommitted.iter().map(|path| FileChange::new(path.clone(), None));
            let committed =
                diff.files.iter().map(|file| match checkout.uncommitted.contains(&file.path) {
                    true => FileChange { patch: None, line_map: None, ..file.clone() },
                    false => file.clone(),
                });
            history.diffs.add(diff.since.clone(), Changes::whole(committed.chain(edited)));
        }
        history
    }

    /// Asks the host for what the submission left out. A host that fails leaves it unknown.
    pub async fn complete(
        &mut self,
        api: &dyn RepoApi,
        reader: &Reader,
        run: &RunRecord,
    ) -> Result<()> {
        let head = &run.details.head_sha;
        let has_own_changes =
            self.fork.as_ref().is_some_and(|fork| self.diffs.since(fork).is_some());
        if let Some(base) = run.details.base_sha.as_ref().filter(|_| !has_own_changes)
            && let Some(found) = logged(api.compare(base, head).await).flatten()
        {
            if self.ancestors.is_empty() {
                self.ancestors.push(found.merge_base.clone());
            }
            self.fork = Some(found.merge_base.clone());
            self.diffs.add(found.merge_base, found.changes);
        }
        // The host's diffs end at the head, and so have other lines than these files.
        if run.details.is_off_head {
            return Ok(());
        }
        let EarlierRuns { previous, base, .. } =
            EarlierRuns::find(reader, run, &self.ancestors).await?;
        let base = base.filter(|(_, kind)| *kind != BaseKind::Unrelated).map(|(base, _)| base);
        for earlier in previous.iter().chain(&base) {
            let from = &earlier.details.head_sha;
            if from == head || self.diffs.since(from).is_some() {
                continue;
            }
            let Some(mut changes) = logged(api.changes(from, head).await) else { continue };
            if earlier.scope() == run.scope() && !earlier.details.is_off_head {
                let outstanding = reader.occurrences(earlier.id, is_outstanding).await?;
                let paths =
                    BTreeSet::from_iter(outstanding.iter().filter_map(|one| one.path.as_ref()));
                let paths = Vec::from_iter(
                    paths
                        .into_iter()
                        .filter(|path| !changes.explains(path))
                        .take(MAX_FETCHED_FILES),
                );
                if !paths.is_empty() {
                    changes.merge(
                        logged(api.compare_files(from, head, &paths).await).unwrap_or_default(),
                    );
                }
            }
            self.diffs.add(from.clone(), changes);
        }
        Ok(())
    }
}

fn logged<T>(reply: feedback_host::Result<T>) -> Option<T> {
    reply.inspect_err(|error| tracing::warn!(%error, "two commits could not be compared")).ok()
}
