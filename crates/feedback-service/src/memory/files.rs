//! Reading file contexts: from the operator's mirror if it has the commit, else through GitHub.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use feedback_core::briefing::Remembered;
use feedback_core::memory::ContextKind;
use feedback_core::memory::files::{Budget, ObjectId, Review, Tree, Unavailable};
use feedback_core::report::Limitation;
use feedback_core::{RepoName, text};
use feedback_git::Mirror;
use feedback_github::RepoApi;
use feedback_store::{ContextId, ContextRecord, Org, OrgId};
use quick_cache::sync::Cache;

use crate::Service;
use crate::config::Config;

/// Past this many of one context's files left out, the rest are only counted.
const NAMED_PER_CONTEXT: usize = 10;

type Key = (OrgId, RepoName, ObjectId);

/// An object never changes, so what was read once is right for good.
pub(crate) struct ObjectCache {
    trees: Cache<Key, Arc<Tree>>,
    blobs: Cache<Key, Arc<Vec<u8>>>,
}

impl Default for ObjectCache {
    fn default() -> Self {
        Self { trees: Cache::new(6), blobs: Cache::new(128) }
    }
}

/// The files for one briefing.
#[derive(Default)]
pub(crate) struct Files {
    pub remembered: Vec<Remembered>,
    pub limitations: Vec<Limitation>,
    /// Contexts whose file has gone, or come back.
    pub flags: Vec<(ContextId, bool)>,
}

struct Source<'a> {
    cache: &'a ObjectCache,
    org: OrgId,
    repo: &'a RepoName,
    mirror: Option<Mirror>,
    api: Option<RepoApi<'a>>,
}

impl Service {
    pub(crate) async fn read_files(
        &self,
        org: &Org,
        config: &Config,
        review: Review<'_>,
        contexts: Vec<&ContextRecord>,
    ) -> Files {
        let (mut files, mut budget, mut taken, mut trees) =
            (Files::default(), Budget::default(), HashSet::new(), HashMap::new());
        for ContextRecord { id, context, source_missing, .. } in contexts {
            let path = context.source_path.as_deref().unwrap_or_default();
            let (repo, commit) = match review.source(context) {
                Ok(found) => found,
                Err(why) => {
                    // Not even the name of a file outside the cluster is shown.
                    files.limitations.push(why.about(if why == Unavailable::OutsideCluster {
                        &context.id
                    } else {
                        path
                    }));
                    continue;
                }
            };
            let mirror = self
                .hosts
                .mirrors
                .as_ref()
                .and_then(|folder| Mirror::find(&folder.join(&org.name), repo));
            let source = Source {
                cache: &self.objects,
                org: org.id,
                repo,
                mirror,
                api: self.api(config, repo),
            };
            let key = (repo, commit.clone());
            if !trees.contains_key(&key) {
                trees.insert(key.clone(), source.tree(commit).await);
            }
            let entries = trees[&key].as_ref().map(|tree| tree.find(path)).map_err(|why| *why);
            let is_missing = entries.as_ref().ok().map(Vec::is_empty);
            files.flags.extend(
                is_missing
                    .filter(|is_missing| is_missing != source_missing)
                    .map(|is_missing| (*id, is_missing)),
            );

            let mut left_out = Vec::new();
            match entries {
                Err(why) => left_out.push((why, path)),
                Ok(entries) if entries.is_empty() => left_out.push((Unavailable::Missing, path)),
                Ok(entries) => {
                    for entry in entries
                        .into_iter()
                        .filter(|entry| taken.insert((repo, entry.path.clone())))
                        .collect::<Vec<_>>()
                    {
                        let content = match budget.check(entry) {
                            Ok(()) => source.blob(entry.object.clone()).await,
                            Err(why) => Err(why),
                        };
                        match content.and_then(|content| budget.take(&content).map(str::to_owned)) {
                            Ok(text) => {
                                let about =
                                    Some(text::one_line(&format!("{repo}: {}", entry.path), 500));
                                files.remembered.push(Remembered {
                                    context_id: context.id.clone(),
                                    kind: ContextKind::File,
                                    about,
                                    text,
                                });
                            }
                            Err(why) => left_out.push((why, &entry.path)),
                        }
                    }
                }
            }
            files
                .limitations
                .extend(left_out.iter().take(NAMED_PER_CONTEXT).map(|(why, path)| why.about(path)));
            if let Some((why, _)) = left_out.get(NAMED_PER_CONTEXT) {
                files.limitations.push(why.about(&format!(
                    "The rest of {path} ({})",
                    text::count(left_out.len() - NAMED_PER_CONTEXT, "file")
                )));
            }
        }
        files
    }
}

impl Source<'_> {
    async fn tree(&self, commit: ObjectId) -> Result<Arc<Tree>, Unavailable> {
        let read = async {
            let pinned = commit.clone();
            let tree = match (self.local(move |mirror| mirror.tree(&pinned)).await, self.api) {
                (Some(tree), _) => tree,
                (None, Some(api)) => {
                    api.tree(&commit).await.unwrap_or(Err(Unavailable::SourceUnreadable))
                }
                (None, None) => Err(Unavailable::SourceUnreadable),
            };
            tree.map(Arc::new)
        };
        self.cache
            .trees
            .get_or_insert_async(&(self.org, self.repo.clone(), commit.clone()), read)
            .await
    }

    async fn blob(&self, object: ObjectId) -> Result<Arc<Vec<u8>>, Unavailable> {
        let read = async {
            let wanted = object.clone();
            let content = match (self.local(move |mirror| mirror.blob(&wanted)).await, self.api) {
                (None, Some(api)) => api.blob(&object).await.ok(),
                (content, _) => content,
            };
            content.map(Arc::new).ok_or(Unavailable::SourceUnreadable)
        };
        self.cache
            .blobs
            .get_or_insert_async(&(self.org, self.repo.clone(), object.clone()), read)
            .await
    }

    async fn local<T: Send + 'static>(
        &self,
        read: impl FnOnce(Mirror) -> feedback_git::Result<T> + Send + 'static,
    ) -> Option<T> {
        let mirror = self.mirror.clone()?;
        tokio::task::spawn_blocking(|| read(mirror))
            .await
            .ok()?
            .inspect_err(|error| tracing::debug!(%error, "the mirror cannot serve this"))
            .ok()
    }
}
