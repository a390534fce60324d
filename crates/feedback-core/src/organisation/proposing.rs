//! The edits to rules that people's answers support.

use std::collections::BTreeMap;

use super::{Judgement, Organisation, Run};
use crate::proposal::{Case, Location, Proposal};
use crate::{LayeredRule, Rule, RuleId, RuleScope, Severity, Time};

/// An edit for a person to decide.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Proposed {
    /// The rule as it would be. To apply the edit, store this, and pass it to [`Organisation::new`].
    pub rule: Rule,
    /// The tool and repositories whose evidence supports it. No repository means all of them.
    pub scope: RuleScope,
    /// What sort of edit it is, with its evidence and its cost.
    pub proposal: Proposal,
}

impl Organisation<'_> {
    /// The edits to rules that the evidence supports. `decided_at` says when a person last applied
    /// or dismissed one for a rule; what was said before that supports no other.
    pub fn propose(&self, decided_at: impl Fn(&RuleId) -> Option<Time>) -> Vec<Proposed> {
        let mut cases: BTreeMap<&RuleId, (Case, Severity)> = BTreeMap::new();
        for Judgement { record, finding, .. } in self.judgements {
            let decided = decided_at(&finding.rule_id).map(|at| (RuleScope::default(), at));
            let new = || (Case::after(Vec::from_iter(decided)), finding.severity);
            let (case, severity) = cases.entry(&finding.rule_id).or_insert_with(new);
            *severity = finding.severity.max(*severity);
            record.trusted().inspect(|trusted| case.add(*trusted, record.subject()));
        }
        for (run, fixed) in self.runs.iter().flat_map(Run::fixes) {
            let (tool, repo) = (Some(run.review.tool.as_str()), Some(&run.review.repo));
            let location =
                Location { tool, repo, path: fixed.path.as_ref(), ..Location::default() };
            cases
                .entry(&fixed.rule_id)
                .and_modify(|(case, _)| case.note_fix(fixed.id.clone(), location, run.at));
        }
        let mut proposals = Vec::new();
        for (id, (mut case, severity)) in cases {
            let muted = self
                .judgements
                .iter()
                .filter(|one| one.finding.rule_id == *id && one.is_real_and_muted());
            muted.for_each(|one| case.note_muted(one.finding.id.clone()));
            let rule = match self.rules.iter().find(|rule| rule.rule_id == *id) {
                Some(stored) => LayeredRule::stored(stored.clone()),
                None => LayeredRule {
                    is_stored: false,
                    ..LayeredRule::stored(Rule::new(id.clone(), severity))
                },
            };
            let found = case.proposals(&rule, &[], &self.settings.feedback);
            proposals.extend(found.into_iter().map(|(scope, proposal)| Proposed {
                rule: rule.base.changed(proposal.changes.clone()),
                scope,
                proposal,
            }));
        }
        proposals
    }
}
