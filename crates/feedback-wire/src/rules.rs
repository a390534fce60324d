//! Stored rules, and proposals to change them.

use chrono::{DateTime, Utc};
use feedback_core::proposal::{Caution, Cost, Folder, ProposalKind, ProposalStatus};
use feedback_core::stats::Interval;
use feedback_core::{
    Name, RepoName, Rule, RuleChanges, RuleDescription, RuleId, RuleScope, Verdict,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct StoredRule {
    #[serde(flatten)]
    pub rule: Rule,
    pub revision: u32,
}

/// An edit to a rule.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct RulePatch {
    #[serde(flatten)]
    pub changes: RuleChanges,
    /// The revision that the edit replaces. If given, a stale one is a 409.
    pub revision: Option<u32>,
}

/// Reads an object that is a `T` with a `revision` beside its fields. Unlike `#[serde(flatten)]`,
/// this refuses an unknown field and names a wrong one.
fn beside_revision<'de, T: serde::de::DeserializeOwned, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<(T, Option<u32>), D::Error> {
    use serde::de::Error;
    let mut fields = serde_json::Map::deserialize(input)?;
    let revision = Option::deserialize(fields.remove("revision").unwrap_or_default());
    let revision = revision.map_err(|cause| Error::custom(format!("revision: {cause}")))?;
    Ok((serde_path_to_error::deserialize(fields).map_err(Error::custom)?, revision))
}

impl<'de> Deserialize<'de> for RulePatch {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        beside_revision(input).map(|(changes, revision)| Self { changes, revision })
    }
}

impl<'de> Deserialize<'de> for StoredRule {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        beside_revision(input)
            .map(|(rule, revision)| Self { rule, revision: revision.unwrap_or_default() })
    }
}

/// An edit to a rule, stored or not, for one tool or some repositories.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleEdit {
    pub rule_id: RuleId,
    /// Every tool, unless given.
    pub tool: Option<Name>,
    /// Every repository, if empty.
    #[serde(default)]
    pub repos: Vec<RepoName>,
    pub changes: RuleChanges,
}

impl RuleEdit {
    pub fn scope(&self) -> RuleScope {
        let repos = std::collections::BTreeSet::from_iter(self.repos.iter().cloned());
        RuleScope { tool: self.tool.clone().map(String::from), repos: Vec::from_iter(repos) }
    }
}

/// Names one override.
#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OverrideKey {
    pub rule_id: RuleId,
    pub tool: Option<Name>,
    pub repo: Option<RepoName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ToolRulesFilter {
    pub tool: Name,
    /// Without one, only the edits that hold in every repository.
    pub repo: Option<RepoName>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ProposalFilter {
    pub status: Option<ProposalStatus>,
    pub rule_id: Option<RuleId>,
}

/// A proposed edit to a rule, with its evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RuleProposal {
    pub id: String,
    pub rule_id: RuleId,
    /// Null if it is for every tool.
    pub tool: Option<String>,
    /// Empty if it is for every repository.
    pub repos: Vec<RepoName>,
    #[serde(flatten)]
    pub description: RuleDescription,
    pub status: ProposalStatus,
    pub kind: ProposalKind,
    pub changes: RuleChanges,
    pub confirmed: u64,
    pub rejected: u64,
    pub samples: u64,
    pub precision_interval: Option<Interval>,
    pub people: usize,
    pub quotes: Vec<QuotedReason>,
    pub folders: Vec<Folder>,
    pub cost: Cost,
    pub cautions: Vec<Caution>,
    /// The revision of the rule that `changes` were worked out for; 0 if it is not stored.
    pub rule_revision: u32,
    pub created_at: DateTime<Utc>,
    pub decided_at: Option<DateTime<Utc>>,
    pub decided_by: Option<String>,
}

impl RuleProposal {
    pub fn scope(&self) -> RuleScope {
        RuleScope { tool: self.tool.clone(), repos: self.repos.clone() }
    }
}

/// A reviewer's own words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QuotedReason {
    pub feedback_id: String,
    pub actor: String,
    pub verdict: Verdict,
    pub text: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyProposal {
    /// Applied in place of the proposal's own.
    pub changes: Option<RuleChanges>,
    /// The revision of the rule that the acceptor read. The proposal's own, unless given.
    pub rule_revision: Option<u32>,
}

/// What a refresh did, and the proposals that are open after it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Refreshed {
    pub created: u32,
    pub updated: u32,
    pub withdrawn: u32,
    pub items: Vec<RuleProposal>,
}
