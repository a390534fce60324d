//! Editing a rule within a scope, and undoing that.

use feedback_core::{LayeredRule, RepoName, RuleChanges, RuleId, RuleOverride, RuleScope};
use feedback_store::{ProposalRecord, Tx};
use feedback_wire::{ErrorCode, List, OverrideKey, RuleEdit, StoredRule};
use serde_json::json;

use super::{edit, layered, save};
use crate::audit::Audit;
use crate::config::Config;
use crate::hosts::Cause;
use crate::runtime::Task;
use crate::{Admin, Error, Learning, Maintainer, Result, Viewer};

impl Learning {
    /// By rule.
    pub async fn rule_overrides(&self, viewer: &Viewer) -> Result<List<RuleOverride>> {
        let (_, config) = self.resources.read(&viewer.org).await?;
        let is_visible =
            |one: &&RuleOverride| one.repo.as_ref().is_none_or(|repo| viewer.reaches(repo));
        let items = config.overrides.values().flatten().filter(is_visible).cloned().collect();
        Ok(List { items, next_cursor: None })
    }

    /// With each, whether it is off for every tool and repository.
    pub async fn disabled_rules(
        &self,
        viewer: &Viewer,
    ) -> Result<std::collections::BTreeMap<RuleId, bool>> {
        let (_, config) = self.resources.read(&viewer.org).await?;
        let layers = self.rule_overrides(viewer).await?.items.into_iter();
        let in_places =
            layers.filter(|one| one.changes.enabled == Some(false)).map(|one| (one.rule_id, false));
        let stored = config.rules.iter().filter(|(_, stored)| !stored.rule.enabled);
        Ok(in_places.chain(stored.map(|(id, _)| (id.clone(), true))).collect())
    }

    /// The rule as it stands in a scope, whether or not it is stored.
    pub async fn rule_in(
        &self,
        viewer: &Viewer,
        id: &RuleId,
        scope: &RuleScope,
    ) -> Result<StoredRule> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        scope.repos.iter().try_for_each(|repo| viewer.must_reach(repo))?;
        let rule = layered(&reader, &config, id, scope)
            .await?
            .at(scope.tool.as_deref(), scope.repos.first());
        Ok(StoredRule { rule, revision: config.revision(id) })
    }

    /// Gives the rule's overrides as they then are.
    pub async fn edit_rule(&self, admin: &Admin, request: RuleEdit) -> Result<List<RuleOverride>> {
        if request.changes.is_empty() {
            return Err(Error::invalid("changes", "must set at least one field"));
        }
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let scope = request.scope();
        let rule = layered(&tx, &config, &request.rule_id, &scope).await?;
        apply_edit(&mut tx, &admin.everywhere(), &config, &rule, &scope, &request.changes).await?;
        tx.commit().await?;
        Ok(List { items: rule.edited(&scope, &request.changes).overrides, next_cursor: None })
    }

    pub async fn remove_override(&self, admin: &Admin, key: OverrideKey) -> Result<()> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let (rule, place) =
            (config.layered(&key.rule_id, None), (key.tool.as_deref(), key.repo.as_ref()));
        if rule.layer(place.0, place.1).is_empty() {
            return Err(Error::not_found("override"));
        }
        set_layer(&mut tx, &admin.everywhere(), &rule, place, RuleChanges::default()).await?;
        Ok(tx.commit().await?)
    }
}

/// Gives the values that it replaced in each of the scope's places.
pub(crate) async fn apply_edit(
    tx: &mut Tx,
    by: &Maintainer<'_>,
    config: &Config,
    rule: &LayeredRule,
    scope: &RuleScope,
    changes: &RuleChanges,
) -> Result<Vec<RuleChanges>> {
    if scope.is_everywhere() {
        match config.rules.get(&rule.base.rule_id) {
            Some(stored) => edit(tx, by, stored, None, changes.clone()).await?,
            None => save(tx, by, None, rule.base.changed(changes.clone())).await?,
        };
        return Ok(vec![RuleChanges::from(rule.base.clone()).within(changes)]);
    }
    let (tool, mut replaced) = (scope.tool.as_deref(), Vec::new());
    for repo in scope.places() {
        let old = rule.layer(tool, repo);
        set_layer(tx, by, rule, (tool, repo), old.then(changes)).await?;
        replaced.push(old.within(changes));
    }
    Ok(replaced)
}

/// Puts back the fields that a proposal set, and leaves any later edit of the others.
pub(crate) async fn undo_edit(
    tx: &mut Tx,
    by: &Maintainer<'_>,
    config: &Config,
    applied: &ProposalRecord,
) -> Result<()> {
    let ProposalRecord { rule_id, scope, proposal, replaced, .. } = applied;
    let conflict =
        |why| Error::new(ErrorCode::StaleRevision, format!("{why}; edit the rule instead"));
    let replaced = replaced.as_ref().ok_or_else(|| conflict("what it replaced was not kept"))?;
    let (rule, tool) = (config.layered(rule_id, None), scope.tool.as_deref());
    for (repo, old) in scope.places().into_iter().zip(replaced) {
        let stored = config.rules.get(rule_id).filter(|_| scope.is_everywhere());
        let present = stored.map_or_else(|| rule.layer(tool, repo), |one| one.rule.clone().into());
        if !proposal.changes.differing_from(&present).is_empty() {
            return Err(conflict("what it set has been changed since"));
        }
        match stored {
            // The proposal stored it, and nobody has edited it since.
            Some(stored) if (applied.rule_revision, stored.revision) == (0, 1) => {
                tx.delete_rule(rule_id).await?;
                announce(
                    tx,
                    by,
                    rule_id,
                    Audit::new("rule.delete", rule_id).before(stored),
                    Cause::Removal,
                )
                .await?;
            }
            Some(stored) => drop(edit(tx, by, stored, None, old.clone()).await?),
            None => {
                let restored = present.without(&proposal.changes).then(old);
                set_layer(tx, by, &rule, (tool, repo), restored).await?;
            }
        }
    }
    Ok(())
}

async fn set_layer(
    tx: &mut Tx,
    by: &Maintainer<'_>,
    rule: &LayeredRule,
    (tool, repo): (Option<&str>, Option<&RepoName>),
    changes: RuleChanges,
) -> Result<()> {
    let id = &rule.base.rule_id;
    tx.save_override(id, tool, repo, &changes).await?;
    let cause = if changes.is_empty() { Cause::Removal } else { Cause::Policy };
    let state = |changes| json!({ "tool": tool, "repo": repo, "changes": changes });
    let mut audit =
        Audit::new("rule.update", id).before(state(rule.layer(tool, repo))).after(state(changes));
    audit.change.repo = repo.cloned();
    announce(tx, by, id, audit, cause).await
}

/// Audits a change to a rule, and has the reports that it alters published again.
pub(super) async fn announce(
    tx: &mut Tx,
    by: &Maintainer<'_>,
    id: &RuleId,
    mut audit: Audit,
    cause: Cause,
) -> Result<()> {
    Task::Recheck { repo: None, cause }.enqueue(tx).await?;
    audit.change.rule_id = Some(id.clone());
    audit.write(tx, &by.actor).await
}
