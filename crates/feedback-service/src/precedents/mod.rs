//! Precedents: listing them, and restoring one that was overturned.

mod citing;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

pub(crate) use citing::{overturn, record_citations, republish_cited};
use feedback_core::precedent::{Explanation, Withheld, digest_of};
use feedback_core::{FindingId, RepoName, Time};
use feedback_store::Reader;
use feedback_wire::{List, Page, PrecedentFilter, PrecedentRecord};

use crate::audit::Audit;
use crate::calibration::audience;
use crate::config::Config;
use crate::paging::Paging;
use crate::verdicts::records_with_ids;
use crate::{Admin, Caller, Error, Learning, Result, Viewer, now};

const UNUSED_AFTER: Duration = Duration::from_hours(90 * 24);

/// A precedent that has not been revoked, redacted or retired.
pub(crate) struct Found {
    pub explanation: Explanation,
    repo: Option<RepoName>,
    finding_id: Option<FindingId>,
    /// When guidance was last saved.
    saved_at: Option<Time>,
}

/// Those of the precedents that stand and are not `withheld`, without any words that `caller` may not read.
pub(crate) async fn look_up(
    reader: &Reader,
    config: &Config,
    caller: Option<&Caller>,
    ids: &BTreeSet<&str>,
    withheld: &Withheld,
) -> Result<HashMap<String, Found>> {
    let mut found = HashMap::new();
    if ids.is_empty() {
        return Ok(found);
    }
    for (id, record) in records_with_ids(reader, ids.iter().copied().collect()).await? {
        let Some(mut explanation) = Explanation::of_quote(&record, withheld) else { continue };
        explanation.reason.take_if(|_| caller.is_some_and(|caller| !caller.may_read(&record)));
        found.insert(
            id,
            Found { explanation, repo: record.repo, finding_id: record.finding_id, saved_at: None },
        );
    }
    for record in config.memory.iter().filter(|record| ids.contains(record.context.id.as_str())) {
        let context = &record.context;
        let Some(mut explanation) = Explanation::of_guidance(context, &record.actor, withheld)
        else {
            continue;
        };
        explanation.reason.take_if(|_| {
            caller.zip(context.repo.as_ref()).is_some_and(|(caller, repo)| !caller.reaches(repo))
        });
        let (repo, finding_id) = (context.repo.clone(), context.finding_id.clone());
        found.insert(
            context.id.clone(),
            Found { explanation, repo, finding_id, saved_at: Some(record.saved_at) },
        );
    }
    Ok(found)
}

impl Learning {
    /// Those that are offered now or were ever cited: the withheld first, then by comments saved.
    pub async fn precedents(
        &self,
        viewer: &Viewer,
        filter: PrecedentFilter,
        page: &Page,
    ) -> Result<List<PrecedentRecord>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let paging = Paging::<usize>::of(page)?;
        let audience = audience(viewer, &config, filter.repo.as_ref())?;
        let block = self.composed(&reader, &config, audience, None, &config.severities()).await?;
        let quoted = Vec::from_iter(block.calibration.precedents());
        let counts = reader.citation_counts(viewer.narrow(filter.repo.clone())?.as_deref()).await?;
        let guidance = config.memory.iter().map(|record| &record.context);
        let guidance = guidance.filter(|context| {
            filter.repo.as_ref().is_none_or(|repo| context.applies_to(repo, None))
        });
        let ids = counts
            .keys()
            .chain(quoted.iter().map(|one| &one.id))
            .chain(guidance.map(|context| &context.id));
        let ids = filter
            .id
            .as_ref()
            .map_or_else(|| ids.map(String::as_str).collect(), |id| BTreeSet::from([id.as_str()]));

        let found = look_up(&reader, &config, Some(viewer), &ids, &Withheld::default()).await?;
        let view = |(id, found): (String, Found)| {
            let (text, counts) =
                (found.explanation.reason?, counts.get(&id).copied().unwrap_or_default());
            Some(PrecedentRecord {
                withheld: config.withheld.includes(&id, &text),
                unused: found
                    .saved_at
                    .is_some_and(|at| counts.last_at.unwrap_or(at).max(at) + UNUSED_AFTER < now()),
                kind: found.explanation.kind,
                actor: found.explanation.actor,
                repo: found.repo,
                finding_id: found.finding_id,
                comments_saved: counts.standing,
                overturned: counts.overturned,
                last_cited_at: counts.last_at,
                id,
                text,
            })
        };
        let mut all = Vec::from_iter(found.into_iter().filter_map(view));
        all.sort_by_cached_key(|one| {
            (!one.withheld, Reverse(one.comments_saved), !one.unused, one.id.clone())
        });
        let numbered = (1..).zip(all).skip(paging.after.unwrap_or(0)).take(paging.limit + 1);
        Ok(paging.list(numbered.collect(), |(number, _)| *number).map(|(_, one)| one))
    }

    /// What it explained before, and nobody contested, is folded again.
    pub async fn restore_precedent(&self, admin: &Admin, id: &str) -> Result<PrecedentRecord> {
        let filter = PrecedentFilter { repo: None, id: Some(id.to_owned()) };
        let listed =
            self.precedents(&admin.require()?, filter, &Page::default()).await?.items.pop();
        let precedent = listed.ok_or_else(|| Error::not_found("precedent"))?;
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let words = digest_of(&precedent.text);
        let copies =
            config.withheld.0.iter().filter(|(other, digest)| *other == id || **digest == words);
        let copies = Vec::from_iter(copies.map(|(id, _)| id.as_str()));
        if !copies.is_empty() {
            tx.restore_precedents(copies.clone()).await?;
            republish_cited(&tx, copies).await?;
            Audit::new("precedent.restore", id).write(&mut tx, &admin.actor).await?;
            tx.commit().await?;
        }
        Ok(PrecedentRecord { withheld: false, ..precedent })
    }
}
