//! Which tool and which repositories each proposal is for.

use std::collections::{BTreeMap, BTreeSet};

use super::subject::{SubjectVerdicts, sum};
use super::{Case, Proposal, ProposalKind};
use crate::overrides::is_same_tool;
use crate::stats::wilson;
use crate::tally::Judged;
use crate::{FeedbackPolicy, Group, LayeredRule, RepoName, Rule, RuleScope};

/// How many repositories' evidence speaks for all of them.
const SEVERAL: usize = 3;

type Subjects<'a> = Vec<&'a SubjectVerdicts>;
/// `None` holds the subjects that name no repository.
type ByRepo<'a> = BTreeMap<Option<&'a RepoName>, Subjects<'a>>;
/// No repository means all of them.
type Scoped = (Vec<RepoName>, Proposal);

impl Case {
    /// At most one proposal for each tool and repository. `raised_by` names the tools whose runs
    /// have raised the rule.
    pub fn proposals(
        &self,
        rule: &LayeredRule,
        raised_by: &[&str],
        policy: &FeedbackPolicy,
    ) -> Vec<(RuleScope, Proposal)> {
        let mut proposals = Vec::new();
        for (tool, subjects) in by_tool(self.subjects(), rule, raised_by) {
            let mut repos = ByRepo::new();
            subjects
                .into_iter()
                .for_each(|one| repos.entry(one.repo.as_ref()).or_default().push(one));
            // Only repositories where the rule stands the same can share an edit.
            let mut versions: Vec<(Rule, ByRepo<'_>)> = vec![(rule.at(tool, None), ByRepo::new())];
            for (repo, subjects) in repos {
                let own = rule.at(tool, repo);
                match versions.iter_mut().find(|(version, _)| *version == own) {
                    Some((_, repos)) => drop(repos.insert(repo, subjects)),
                    None => versions.push((own, [(repo, subjects)].into())),
                }
            }
            for (number, (version, repos)) in versions.iter().enumerate() {
                let (is_usual, is_alone) = (number == 0, versions.len() == 1);
                let pool = Pool { case: self, rule: version, policy, is_usual, is_alone };
                proposals.extend(pool.proposals(repos).into_iter().map(|(repos, proposal)| {
                    (RuleScope { tool: tool.map(str::to_owned), repos }, proposal)
                }));
            }
        }
        proposals
    }
}

/// A subject that names no tool counts only where one tool can be meant.
fn by_tool<'a>(
    subjects: Subjects<'a>,
    rule: &LayeredRule,
    raised_by: &[&'a str],
) -> Vec<(Option<&'a str>, Subjects<'a>)> {
    let named = BTreeSet::from_iter(subjects.iter().filter_map(|one| one.tool.as_deref()));
    let mut tools =
        if named.is_empty() { raised_by.to_vec() } else { Vec::from_iter(named.clone()) };
    tools.sort_by_key(|tool| tool.to_lowercase());
    tools.dedup_by(|one, other| is_same_tool(one, other));
    let is_unnamed = tools.iter().chain(raised_by).all(|tool| *tool == Group::DEFAULT_TOOL);
    match tools[..] {
        _ if rule.joins_tools() || is_unnamed => vec![(None, subjects)],
        [tool] => vec![(Some(tool), subjects)],
        _ if named.is_empty() => vec![(None, subjects)],
        _ => Vec::from_iter(tools.into_iter().map(|tool| {
            let is_its = |one: &&SubjectVerdicts| {
                one.tool.as_deref().is_some_and(|own| is_same_tool(own, tool))
            };
            (Some(tool), subjects.iter().copied().filter(is_its).collect())
        })),
    }
}

/// Repositories where the rule stands the same.
struct Pool<'a> {
    case: &'a Case,
    rule: &'a Rule,
    policy: &'a FeedbackPolicy,
    /// Whether no repository's override makes it so.
    is_usual: bool,
    /// Whether it holds every repository with a verdict.
    is_alone: bool,
}

impl Pool<'_> {
    fn proposals(&self, repos: &ByRepo<'_>) -> Vec<Scoped> {
        let all = everything(repos);
        if let Some(restore) = self.case.restore(self.rule, &all, self.policy) {
            // It undoes the edit wherever that edit was made.
            let muted = all.iter().filter(|one| one.is_muted && !self.is_usual);
            let places = BTreeSet::from_iter(muted.filter_map(|one| one.repo.clone()));
            return vec![(Vec::from_iter(places), restore)];
        }
        if repos.get(&None).is_some_and(|unplaced| self.propose(unplaced).is_some())
            && let Some(proposal) = self.propose(&all)
        {
            return vec![(Vec::new(), proposal)];
        }
        let whole = self.judged(&all);
        let is_typical = |subjects: &Subjects<'_>| {
            let own = self.judged(subjects);
            let (confirmed, rejected) =
                (whole.confirmed - own.confirmed, whole.rejected - own.rejected);
            let intervals = own.interval().zip(wilson(confirmed, confirmed + rejected));
            intervals.is_none_or(|(own, rest)| own.low <= rest.high && rest.low <= own.high)
        };
        let mut typical = repos.clone();
        typical.retain(|repo, subjects| repo.is_none() || is_typical(subjects));
        let shared = self.shared(&typical, typical.len() == repos.len());
        let is_covered = |repo: &RepoName| {
            shared.as_ref().is_some_and(|(repos, _)| repos.is_empty() || repos.contains(repo))
        };
        let own = repos.iter().filter_map(|(repo, subjects)| {
            let repo = repo.filter(|repo| !is_covered(repo))?;
            // Among many repositories, chance gives some a poor share. It seldom gives noise alone.
            let is_clear = |proposal: &Proposal| {
                matches!(proposal.kind, ProposalKind::Disable | ProposalKind::ExcludePaths)
                    || !typical.contains_key(&Some(repo))
            };
            Some((vec![repo.clone()], self.propose(subjects).filter(is_clear)?))
        });
        Vec::from_iter(own).into_iter().chain(shared).collect()
    }

    /// One proposal for the repositories whose verdicts support it.
    fn shared(&self, repos: &ByRepo<'_>, is_undisputed: bool) -> Option<Scoped> {
        let proposal = self.propose(&everything(repos))?;
        let mut supporting = repos.clone();
        supporting.retain(|repo, subjects| repo.is_none() || self.supports(subjects, &proposal));
        let names = Vec::from_iter(supporting.keys().flatten().map(|repo| (*repo).clone()));
        if supporting.len() < repos.len() {
            return self.shared(&supporting, false);
        }
        match names.len() {
            0 => None,
            SEVERAL.. if self.is_alone && is_undisputed => Some((Vec::new(), proposal)),
            _ => Some((names, proposal)),
        }
    }

    fn supports(&self, subjects: &[&SubjectVerdicts], proposal: &Proposal) -> bool {
        let paths = proposal.changes.excluded_paths.as_ref();
        self.case.fresh(self.rule, subjects).iter().any(|one| match proposal.kind {
            ProposalKind::StopRequiringReview => one.judged.confirmed > 0,
            _ => {
                let is_inside = |paths: &crate::Globs| {
                    one.path.as_ref().is_some_and(|path| paths.matches(path))
                };
                one.judged.rejected > 0 && paths.is_none_or(is_inside)
            }
        })
    }

    fn judged(&self, subjects: &[&SubjectVerdicts]) -> Judged {
        sum(&self.case.fresh(self.rule, subjects))
    }

    fn propose(&self, subjects: &[&SubjectVerdicts]) -> Option<Proposal> {
        self.case.propose(self.rule, subjects, self.policy)
    }
}

fn everything<'a>(repos: &ByRepo<'a>) -> Subjects<'a> {
    repos.values().flatten().copied().collect()
}
