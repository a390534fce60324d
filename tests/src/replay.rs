//! Labelled warnings replayed through the core, accepting every proposal that hides findings.

use std::collections::BTreeMap;
use std::path::Path;

use feedback_core::proposal::{ProposalKind, propose};
use feedback_core::{
    Feedback, FeedbackPolicy, Globs, Rule, RuleChanges, RuleId, Time, Trust, Verdict, Writer,
};

/// Warnings after a project's first revision.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Hidden {
    pub noise: u64,
    pub noise_hidden: u64,
    pub real: u64,
    pub real_hidden: u64,
}

impl Hidden {
    pub fn total<'a>(projects: impl IntoIterator<Item = &'a Self>) -> Self {
        projects.into_iter().fold(Self::default(), |sum, one| Self {
            noise: sum.noise + one.noise,
            noise_hidden: sum.noise_hidden + one.noise_hidden,
            real: sum.real + one.real,
            real_hidden: sum.real_hidden + one.real_hidden,
        })
    }

    pub fn noise_per_real(self) -> f64 {
        self.noise_hidden as f64 / self.real_hidden as f64
    }
}

/// The edit that hides findings, if any, from the verdicts since a rule's last one.
pub type Method = fn(&Rule, &[Feedback]) -> Option<RuleChanges>;

pub fn product(rule: &Rule, log: &[Feedback]) -> Option<RuleChanges> {
    let proposal = propose(rule, log, None, &FeedbackPolicy::default())?;
    matches!(proposal.kind, ProposalKind::Disable | ProposalKind::ExcludePaths)
        .then_some(proposal.changes)
}

/// Excludes each folder with five verdicts of which 90% reject, unless the rest of the rule is
/// noise too. Otherwise it disables a rule with such verdicts.
pub fn plain(rule: &Rule, log: &[Feedback]) -> Option<RuleChanges> {
    let rejected =
        |log: &[&Feedback]| log.iter().filter(|one| one.verdict == Verdict::Rejected).count();
    let is_noise = |log: &[&Feedback]| log.len() >= 5 && rejected(log) * 10 >= log.len() * 9;
    let mut folders: BTreeMap<&str, Vec<&Feedback>> = BTreeMap::new();
    for one in log {
        let names = one.path.iter().flat_map(|path| path.ancestors().skip(1));
        names.for_each(|name| folders.entry(name).or_default().push(one));
    }
    folders.retain(|_, inside| inside.len() < log.len() && is_noise(inside));
    let patterns = folders.keys().map(|name| format!("{name}/**"));
    let paths =
        Globs::new(patterns.chain(rule.excluded_paths.patterns().map(str::to_owned))).ok()?;
    let rest = Vec::from_iter(
        log.iter().filter(|one| one.path.as_ref().is_none_or(|path| !paths.matches(path))),
    );
    if !folders.is_empty() && !rest.is_empty() && rejected(&rest) * 5 <= rest.len() * 4 {
        return Some(RuleChanges { excluded_paths: Some(paths), ..RuleChanges::default() });
    }
    is_noise(&Vec::from_iter(log))
        .then(|| RuleChanges { enabled: Some(false), ..RuleChanges::default() })
}

struct Learner {
    rule: Rule,
    shown: Vec<Feedback>,
}

/// By project. The file's columns are project, order, rule, category, severity, path and label.
pub fn replay(file: &Path, method: Method) -> BTreeMap<String, Hidden> {
    let text = std::fs::read_to_string(file).expect("a readable file");
    let mut projects: BTreeMap<String, BTreeMap<i64, Vec<Feedback>>> = BTreeMap::new();
    for (number, line) in text.lines().enumerate().skip(1) {
        let [project, order, rule, _, severity, path, label] =
            line.split(',').collect::<Vec<_>>()[..]
        else {
            panic!("line {number} is not of seven cells")
        };
        let order = order.parse().expect("a number");
        let verdict = if label == "actionable" { Verdict::Confirmed } else { Verdict::Rejected };
        let warning = Feedback::new(
            number.to_string(),
            verdict,
            Trust::decide(Writer::Member, None),
            Time::UNIX_EPOCH + chrono::Duration::days(order),
        );
        let warning = Feedback {
            rule_id: rule.parse().ok(),
            severity: severity.parse().ok(),
            path: path.parse().ok(),
            ..warning
        };
        projects.entry(project.to_owned()).or_default().entry(order).or_default().push(warning);
    }
    projects
        .into_iter()
        .map(|(name, revisions)| (name, project(revisions.into_values(), method)))
        .collect()
}

fn project(revisions: impl Iterator<Item = Vec<Feedback>>, method: Method) -> Hidden {
    let (mut learners, mut counts) = (BTreeMap::<RuleId, Learner>::new(), Hidden::default());
    for (index, warnings) in revisions.enumerate() {
        for warning in warnings {
            let (id, severity) =
                warning.rule_id.clone().zip(warning.severity).expect("a rule and a severity");
            let Learner { rule, shown, .. } = learners
                .entry(id.clone())
                .or_insert(Learner { rule: Rule::new(id, severity), shown: Vec::new() });
            let is_hidden = !rule.enabled
                || warning.path.as_ref().is_some_and(|path| rule.excluded_paths.matches(path));
            let (all, hidden) = match warning.verdict {
                Verdict::Confirmed => (&mut counts.real, &mut counts.real_hidden),
                _ => (&mut counts.noise, &mut counts.noise_hidden),
            };
            *all += u64::from(index > 0);
            *hidden += u64::from(is_hidden);
            shown.extend((!is_hidden).then_some(warning));
        }
        for Learner { rule, shown } in learners.values_mut() {
            if let Some(changes) = method(rule, shown) {
                *rule = rule.changed(changes);
                shown.clear();
            }
        }
    }
    counts
}
