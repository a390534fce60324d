//! Reading what was said and done about one rule's findings.

use feedback_core::outcome::Outcome;
use feedback_core::proposal::Location;
use feedback_core::{Feedback, LayeredRule, RepoName, RepoPath, RuleId, RuleScope};
use feedback_store::{FindingQuery, LogQuery, OutcomeQuery, OutcomeRecord, Reader};

use crate::Result;
use crate::config::Config;

/// Of a rule's fixed findings, how many of the latest are read.
const FIXES_READ: u64 = 10_000;
/// How many of its latest verdicts and findings give the severity of a rule that is not stored.
const SEVERITIES_READ: u64 = 20;

/// One rule's records, in these repositories or in all.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub reader: &'a Reader,
    pub rule_id: &'a RuleId,
    pub repos: Option<&'a [RepoName]>,
}

pub(crate) struct Fix {
    pub outcome: OutcomeRecord,
    path: Option<RepoPath>,
}

impl Fix {
    pub fn location(&self) -> Location<'_> {
        let OutcomeRecord { tool, repo, severity, signal, .. } = &self.outcome;
        Location {
            tool: Some(tool),
            repo: Some(&repo.name),
            path: self.path.as_ref(),
            pr_number: signal.as_ref().and_then(|signal| signal.pr_number),
            severity: *severity,
        }
    }
}

impl Evidence<'_> {
    pub fn trusted(&self) -> LogQuery {
        LogQuery {
            rule_id: Some(self.rule_id.clone()),
            repos: self.repos.map(<[_]>::to_vec),
            trusted: Some(true),
            ..LogQuery::default()
        }
    }

    pub async fn latest(&self, count: u64) -> Result<Vec<Feedback>> {
        let query = LogQuery { decisive: true, ..self.trusted() };
        Ok(self.reader.feedback(&query, None, count).await?)
    }

    pub async fn fixes(&self) -> Result<Vec<Fix>> {
        let query = OutcomeQuery {
            rule_id: Some(self.rule_id.clone()),
            repos: self.repos.map(<[_]>::to_vec),
            bases: Some(Outcome::Fixed.bases()),
            ..OutcomeQuery::default()
        };
        let fixes = self.reader.outcomes(&query, None, FIXES_READ).await?;
        let ids = fixes.iter().map(|fix| &fix.finding_id).collect();
        let mut findings = self.reader.findings_with_ids(ids).await?;
        let fix = |outcome: OutcomeRecord| Fix {
            path: findings.remove(&outcome.finding_id).and_then(|found| found.occurrence.path),
            outcome,
        };
        Ok(fixes.into_iter().map(fix).collect())
    }
}

/// The rule with its overrides. If it is not stored, it has the highest severity seen lately in `scope`.
pub(crate) async fn layered(
    reader: &Reader,
    config: &Config,
    rule_id: &RuleId,
    scope: &RuleScope,
) -> Result<LayeredRule> {
    if config.rules.contains_key(rule_id) {
        return Ok(config.layered(rule_id, None));
    }
    let repos = Some(&scope.repos[..]).filter(|repos| !repos.is_empty());
    let query = FindingQuery {
        rule_id: Some(rule_id.clone()),
        tool: scope.tool.clone(),
        repos: repos.map(<[_]>::to_vec),
        ..FindingQuery::default()
    };
    let findings = reader.findings(&query, None, SEVERITIES_READ).await?;
    let mut seen = findings.iter().filter_map(|one| one.occurrence.reported_severity).max();
    if seen.is_none() {
        let records = Evidence { reader, rule_id, repos }.latest(SEVERITIES_READ).await?;
        let own =
            records.iter().filter(|one| scope.may_cover(one.tool.as_deref(), one.repo.as_ref()));
        seen = own.filter_map(|record| record.severity).max();
    }
    Ok(config.layered(rule_id, seen))
}
