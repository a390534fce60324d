//! What nearly every use case needs to know about an organisation.

use std::collections::BTreeMap;
use std::sync::Arc;

use feedback_core::memory::ContextStatus;
use feedback_core::precedent::Withheld;
use feedback_core::run::Policy;
use feedback_core::{Rule, RuleId, RuleSeverities, Ruleset, Settings};
use feedback_store::{ContextQuery, ContextRecord, Org, OrgId, Reader, RunRecord, Tx};
use feedback_wire::StoredRule;

use crate::hosts::Connections;
use crate::runtime::cache::Versioned;
use crate::{Error, Resources, Result};

pub(crate) type Cache = Versioned<OrgId, Config>;

pub(crate) struct Config {
    pub settings: Settings,
    pub rules: BTreeMap<RuleId, StoredRule>,
    /// The active contexts, oldest first.
    pub memory: Vec<ContextRecord>,
    pub withheld: Withheld,
    pub connections: Connections,
}

impl Config {
    pub fn ruleset<'a>(&'a self, own: &'a [Rule]) -> Ruleset<'a> {
        Ruleset::overlay(own, self.rules.values().map(|stored| &stored.rule))
    }

    pub fn policy<'a>(&'a self, run: &'a RunRecord) -> Policy<'a> {
        Policy {
            rules: self.ruleset(&run.details.own_rules),
            stored_severities: self.severities(),
            settings: &self.settings,
            fail_on: run.fail_on(),
        }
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
            Ok(Config {
                settings: reader.settings().await?,
                rules: reader.rules().await?.into_iter().map(stored).collect(),
                memory,
                withheld: reader.withheld_precedents().await?,
                connections: self.host_connections(reader).await?,
            })
        };
        self.configs.get_or(reader.org().id, (0, reader.org().config_version), load).await
    }
}
