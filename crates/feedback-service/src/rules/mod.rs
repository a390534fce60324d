//! Stored rules.

mod cost;
mod evidence;
mod overrides;
mod raised;

use std::ops::Bound;

pub(crate) use cost::cost_of;
pub(crate) use evidence::{Evidence, layered};
use feedback_core::{Rule, RuleChanges, RuleId};
use feedback_store::Tx;
use feedback_wire::{ErrorCode, List, Page, RulePatch, StoredRule};
pub(crate) use overrides::{apply_edit, undo_edit};
pub(crate) use raised::note_raised_rules;

use crate::audit::Audit;
use crate::config::Config;
use crate::error::parse_id;
use crate::hosts::Cause;
use crate::paging::Paging;
use crate::{Admin, Error, Learning, Maintainer, Result, Viewer};

impl Learning {
    /// By id.
    pub async fn rules(&self, viewer: &Viewer, page: &Page) -> Result<List<StoredRule>> {
        let (_, config) = self.resources.read(&viewer.org).await?;
        let paging = Paging::<RuleId>::of(page)?;
        let rest = config.rules.range((
            paging.after.as_ref().map_or(Bound::Unbounded, Bound::Excluded),
            Bound::Unbounded,
        ));
        let rules = rest.take(paging.fetch() as usize).map(|(_, stored)| stored.clone()).collect();
        Ok(paging.list(rules, |stored| stored.rule.rule_id.clone()))
    }

    pub async fn rule(&self, viewer: &Viewer, id: &str) -> Result<StoredRule> {
        self.resources.read(&viewer.org).await?.1.rule(&parse_id(id, "rule")?).cloned()
    }

    pub async fn create_rule(&self, admin: &Admin, rule: Rule) -> Result<StoredRule> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        if config.rules.contains_key(&rule.rule_id) {
            return Err(Error::new(
                ErrorCode::AlreadyExists,
                format!("the rule {} is already stored", rule.rule_id),
            ));
        }
        let stored = save(&mut tx, &admin.everywhere(), None, rule).await?;
        tx.commit().await?;
        Ok(stored)
    }

    pub async fn update_rule(
        &self,
        admin: &Admin,
        id: &str,
        patch: RulePatch,
    ) -> Result<StoredRule> {
        let (mut tx, config) = self.resources.write(admin.org.id).await?;
        let stored = edit(
            &mut tx,
            &admin.everywhere(),
            config.rule(&parse_id(id, "rule")?)?,
            patch.revision,
            patch.changes,
        )
        .await?;
        tx.commit().await?;
        Ok(stored)
    }
}

impl Config {
    pub fn rule(&self, id: &RuleId) -> Result<&StoredRule> {
        self.rules.get(id).ok_or_else(|| Error::not_found("rule"))
    }
}

pub(crate) fn check_revision(read: Option<u32>, present: u32) -> Result<()> {
    let Some(stale) = read.filter(|read| *read != present) else { return Ok(()) };
    let detail = format!("the rule has changed since revision {stale}; it is now at {present}");
    Err(Error::new(ErrorCode::StaleRevision, detail))
}

async fn edit(
    tx: &mut Tx,
    by: &Maintainer<'_>,
    stored: &StoredRule,
    revision: Option<u32>,
    changes: RuleChanges,
) -> Result<StoredRule> {
    check_revision(revision, stored.revision)?;
    let rule = stored.rule.changed(changes);
    if rule == stored.rule { Ok(stored.clone()) } else { save(tx, by, Some(stored), rule).await }
}

/// Like all that changes a rule, it takes a [`Maintainer`], so only a person can get here.
async fn save(
    tx: &mut Tx,
    by: &Maintainer<'_>,
    before: Option<&StoredRule>,
    rule: Rule,
) -> Result<StoredRule> {
    let stored = StoredRule { rule, revision: before.map_or(1, |before| before.revision + 1) };
    tx.save_rule(&stored.rule, stored.revision).await?;
    let action = if before.is_some() { "rule.update" } else { "rule.create" };
    let audit = Audit::new(action, &stored.rule.rule_id).before(before).after(&stored);
    overrides::announce(tx, by, &stored.rule.rule_id, audit, Cause::Policy).await?;
    Ok(stored)
}
