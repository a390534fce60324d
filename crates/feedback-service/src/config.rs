//! What nearly every use case needs to know about an organisation.

use std::collections::BTreeMap;
use std::sync::Arc;

use feedback_core::host::User;
use feedback_core::memory::ContextStatus;
use feedback_core::precedent::Withheld;
use feedback_core::run::Policy;
use feedback_core::{
    LayeredRule, RepoName, Rule, RuleChanges, RuleId, RuleOverride, RuleSeverities, Ruleset,
    Settings, Severity,
};
use feedback_store::{ContextQuery, ContextRecord, Org, OrgId, Reader, RunRecord, Tx};
use feedback_wire::StoredRule;

use crate::accounts::People;
use crate::hosts::Connections;
use crate::runtime::cache::Versioned;
use crate::{Error, Resources, Result};

pub(crate) type Cache = Versioned<OrgId, Config>;

pub(crate) struct Config {
    pub settings: Settings,
    pub rules: BTreeMap<RuleId, StoredRule>,
    pub overrides: BTreeMap<RuleId, Vec<RuleOverride>>,
    /// The active contexts, oldest first.
    pub memory: Vec<ContextRecord>,
    pub withheld: Withheld,
    pub people: People,
    pub connections: Connections,
}

impl Config {
    pub fn ruleset<'a>(&'a self, own: &'a [Rule]) -> Ruleset<'a> {
        Ruleset::overlay(own, self.rules.values().map(|stored| &stored.rule))
    }

    /// What the overrides change for this tool in this repository, by rule.
    pub fn overrides_in(
        &self,
        tool: &str,
        repo: &RepoName,
    ) -> impl Iterator<Item = (&RuleId, RuleChanges)> {
        let all = self.overrides.iter();
        all.map(|(id, all)| (id, RuleOverride::combined(all, Some(tool), Some(repo))))
            .filter(|(_, changes)| !changes.is_empty())
    }

    /// Overrides those rules that the set has.
    pub fn overridden<'a>(
        &'a self,
        mut rules: Ruleset<'a>,
        tool: &str,
        repo: &RepoName,
    ) -> Ruleset<'a> {
        for (id, changes) in self.overrides_in(tool, repo) {
            if rules.get(id).is_some() {
                rules.change(id, changes);
            }
        }
        rules
    }

    pub fn policy<'a>(&'a self, run: &'a RunRecord) -> Policy<'a> {
        let mut rules = self.ruleset(&run.details.own_rules);
        let mut edited =
            BTreeMap::from_iter(self.rules.iter().map(|(id, one)| (id, Some(one.rule.severity))));
        for (id, changes) in self.overrides_in(&run.group.tool, &run.repo.name) {
            let severity = edited.entry(id).or_default();
            *severity = changes.severity.or(*severity);
            rules.change(id, changes);
        }
        Policy { rules, edited, settings: &self.settings, fail_on: run.fail_on() }
    }

    /// `seen` is the severity for a rule that is not stored.
    pub fn layered(&self, id: &RuleId, seen: Option<Severity>) -> LayeredRule {
        let stored = self.rules.get(id).map(|stored| stored.rule.clone());
        LayeredRule {
            is_stored: stored.is_some(),
            base: stored.unwrap_or_else(|| Rule::new(id.clone(), seen.unwrap_or(Severity::Medium))),
            overrides: self.overrides.get(id).cloned().unwrap_or_default(),
        }
    }

    /// Whether an admin has ended this account's access, whatever its host says.
    pub fn is_removed(&self, host: &str, user: Option<&User>) -> bool {
        let known = user.and_then(|user| self.people.of(&user.account_on(host)?));
        known.is_some_and(|known| known.person.is_removed)
    }

    /// 0 for a rule that is not stored.
    pub fn revision(&self, id: &RuleId) -> u32 {
        self.rules.get(id).map_or(0, |stored| stored.revision)
    }

    pub fn severities(&self) -> RuleSeverities<'_> {
        self.rules.iter().map(|(id, stored)| (id, stored.rule.severity)).collect()
    }
}

impl Resources {
    pub(crate) async fn read(&self, org: &Org) -> Result<(Reader, Arc<Config>)> {
        let reader = self.store.read(org);
        let config = self.config(&reader).await?;
        Ok((reader, config))
    }

    /// For a route that takes no token, and names its organisation in its path.
    pub(crate) async fn org_in_path(&self, name: &str) -> Result<(Org, Arc<Config>)> {
        crate::accounts::check_org_name(name).map_err(|_| Error::not_found("organisation"))?;
        let org =
            self.store.org_named(name).await?.ok_or_else(|| Error::not_found("organisation"))?;
        let (_, config) = self.read(&org).await?;
        Ok((org, config))
    }

    /// Takes the organisation's write lock. The configuration is as it stands under that lock.
    pub(crate) async fn write(&self, org: OrgId) -> Result<(Tx, Arc<Config>)> {
        let tx = self.store.write(org).await?;
        let config = self.config(&tx).await?;
        Ok((tx, config))
    }

    async fn config(&self, reader: &Reader) -> Result<Arc<Config>> {
        let load = async {
            let stored = |(rule, revision): (Rule, u32)| {
                (rule.rule_id.clone(), StoredRule { rule, revision })
            };
            let active =
                ContextQuery { status: Some(ContextStatus::Active), ..ContextQuery::default() };
            let memory = reader.contexts(&active, None, None).await?.into_iter().rev().collect();
            let mut overrides: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for one in reader.rule_overrides().await? {
                overrides.entry(one.rule_id.clone()).or_default().push(one);
            }
            Ok(Config {
                overrides,
                settings: reader.settings().await?,
                rules: reader.rules().await?.into_iter().map(stored).collect(),
                memory,
                people: People::new(reader.people().await?),
                withheld: reader.withheld_precedents().await?,
                connections: self.host_connections(reader).await?,
            })
        };
        self.configs.get_or(reader.org().id, (0, reader.org().config_version), load).await
    }
}
