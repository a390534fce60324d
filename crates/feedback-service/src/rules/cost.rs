//! What an edit to a rule would cost.

use std::collections::HashSet;

use feedback_core::finding::FindingStatus;
use feedback_core::proposal::{Cost, Costing, Location};
use feedback_core::tally::Judged;
use feedback_core::{LayeredRule, RepoName, RuleChanges, RuleScope};
use feedback_store::{Reader, TallyScope};
use feedback_wire::RuleEdit;

use super::{Evidence, layered};
use crate::config::Config;
use crate::{Learning, Result, Viewer};

impl Learning {
    /// It stores nothing. A limited token is told of its own repositories alone.
    pub async fn preview_edit(&self, viewer: &Viewer, edit: RuleEdit) -> Result<Cost> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let mut scope = edit.scope();
        scope.repos.iter().try_for_each(|repo| viewer.must_reach(repo))?;
        if scope.repos.is_empty() {
            scope.repos = viewer.repos.clone().unwrap_or_default();
        }
        let rule = layered(&reader, &config, &edit.rule_id, &scope).await?;
        cost_of(&reader, &config, &rule, &scope, &edit.changes).await
    }
}

/// Counts every verdict and finding that is kept, however few a proposal's evidence rests on.
pub(crate) async fn cost_of(
    reader: &Reader,
    config: &Config,
    rule: &LayeredRule,
    scope: &RuleScope,
    changes: &RuleChanges,
) -> Result<Cost> {
    let mut costing = Costing::new(
        rule,
        scope,
        changes,
        config.settings.gate.fail_on,
        config.settings.feedback.severity_ceiling,
    );
    let repos: Option<&[RepoName]> = Some(&scope.repos[..]).filter(|repos| !repos.is_empty());
    let evidence = Evidence { reader, rule_id: &rule.base.rule_id, repos };
    if costing.is_uniform() {
        // Records that name no tool may be this one's.
        let tools =
            scope.tool.clone().map_or(vec![None], |tool| vec![Some(tool), Some(String::new())]);
        for tool in tools {
            let tallies = reader.tallies(&TallyScope { tool, ..TallyScope::default() }).await?;
            let judged = tallies.get(evidence.rule_id).map(|tally| tally.counts.judged);
            costing.add_verdicts(Location::default(), judged.unwrap_or_default());
        }
    } else {
        let mut counted = HashSet::new();
        let each = |record: &feedback_core::Feedback, subject| {
            if record.trusted().is_some() && counted.insert((subject, record.verdict)) {
                let mut judged = Judged::default();
                judged.note(record.verdict);
                let location = Location {
                    tool: record.tool.as_deref(),
                    repo: record.repo.as_ref(),
                    path: record.path.as_ref(),
                    pr_number: record.pr_number,
                    severity: record.severity,
                };
                costing.add_verdicts(location, judged);
            }
        };
        reader.each_feedback(&evidence.trusted(), each).await?;
    }
    evidence.fixes().await?.iter().for_each(|fix| costing.add_fix(fix.location()));
    for one in reader.findings_of_rule(evidence.rule_id).await? {
        let location = Location {
            tool: Some(&one.tool),
            repo: Some(&one.repo),
            path: one.path.as_ref(),
            pr_number: one.pr_number,
            severity: one.severity,
        };
        let is_open = one.is_unresolved
            && matches!(
                one.status,
                FindingStatus::Open | FindingStatus::NeedsReview | FindingStatus::Muted
            );
        let is_confirmed = one.is_unresolved && one.status == FindingStatus::Acknowledged;
        costing.add_finding(location, is_open, one.is_on_pull_request && (is_open || is_confirmed));
    }
    Ok(costing.total())
}
