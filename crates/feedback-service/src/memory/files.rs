//! Reading file contexts: from the operator's mirror if it has the commit, else from its host.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use feedback_core::briefing::Remembered;
use feedback_core::memory::ContextKind;
use feedback_core::memory::files::{Budget, ObjectId, Review, Tree, TreeEntry, Unavailable};
use feedback_core::report::Limitation;
use feedback_core::{RepoName, text};
use feedback_git::Mirror;
use feedback_host::RepoApi;
use feedback_store::{ContextId, ContextRecord, Org, OrgId};
use quick_cache::sync::Cache;

use crate::Memory;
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
    api: Option<Box<dyn RepoApi + 'a>>,
}

impl Memory {
    pub(crate) async fn read_files(
        &self,
        org: &Org,
        config: &Config,
        review: Review<'_>,
        contexts: Vec<&ContextRecord>,
    ) -> Files {
        let mut files = Files::default();
        let mut budget = Budget::default();
        let mut taken = HashSet::new();
        let mut trees = HashMap::new();
        for ContextRecord { id, context, source_missing, .. } in contexts {
            let path = context.source_path.as_deref().unwrap_or_default();
            // Limitations are shown to people who may not see another repository's paths.
            let is_own = context.source_repo.as_ref().is_none_or(|source| source == review.repo);
            let name = if is_own { path } else { &context.id };
            let (repo, commit) = match review.source(context) {
                Ok(found) => found,
                Err(why) => {
                    files.limitations.push(why.about(name));
                    continue;
                }
            };
            let source = self.source(org, config, repo);
            let key = (repo, commit.clone());
            if !trees.contains_key(&key) {
                trees.insert(key.clone(), source.tree(commit).await);
            }
            let mut entries = match &trees[&key] {
                Ok(tree) => tree.find(path),
                Err(why) => {
                    files.limitations.push(why.about(name));
                    continue;
                }
            };
            if entries.is_empty() != *source_missing {
                files.flags.push((*id, entries.is_empty()));
            }
            if entries.is_empty() {
                files.limitations.push(Unavailable::Missing.about(name));
            }

            entries.retain(|entry| taken.insert((repo, entry.path.clone())));
            let mut left_out = Vec::new();
            for entry in entries {
                match source.text(entry, &mut budget).await {
                    Ok(text) => files.remembered.push(Remembered {
                        context_id: context.id.clone(),
                        kind: ContextKind::File,
                        about: Some(text::one_line(&format!("{repo}: {}", entry.path), 500)),
                        text,
                    }),
                    Err(why) => {
                        left_out.push((why, if is_own { entry.path.as_str() } else { name }))
                    }
                }
            }
            files.limitations.extend(summarise(name, &left_out));
        }
        files
    }

    fn source<'a>(&'a self, org: &Org, config: &'a Config, repo: &'a RepoName) -> Source<'a> {
        let mirrors = self.resources.options.mirrors.as_ref();
        Source {
            cache: &self.objects,
            org: org.id,
            repo,
            mirror: mirrors.and_then(|folder| Mirror::find(&folder.join(&org.name), repo)),
            api: self.resources.api(config, repo),
        }
    }
}

/// Names the first few files that a pattern lost, and counts the rest.
fn summarise(pattern: &str, left_out: &[(Unavailable, &str)]) -> Vec<Limitation> {
    let (named, rest) = left_out.split_at(left_out.len().min(NAMED_PER_CONTEXT));
    let counted = rest.first().map(|(why, _)| {
        why.about(&format!("The rest of {pattern} ({})", text::count(rest.len(), "file")))
    });
    named.iter().map(|(why, path)| why.about(path)).chain(counted).collect()
}

impl Source<'_> {
    async fn text(&self, entry: &TreeEntry, budget: &mut Budget) -> Result<String, Unavailable> {
        budget.check(entry)?;
        let content = self.blob(entry.object.clone()).await?;
        budget.take(&content).map(str::to_owned)
    }

    async fn tree(&self, commit: ObjectId) -> Result<Arc<Tree>, Unavailable> {
        let read = async {
            let pinned = commit.clone();
            let tree = match (self.local(move |mirror| mirror.tree(&pinned)).await, &self.api) {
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
            let content = match (self.local(move |mirror| mirror.blob(&wanted)).await, &self.api) {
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
