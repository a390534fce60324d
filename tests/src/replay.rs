//! Labelled warnings replayed through the core, accepting every proposal that hides findings.

use std::collections::BTreeMap;
use std::path::Path;

use feedback_core::proposal::{ProposalKind, propose};
use feedback_core::{Feedback, FeedbackPolicy, Rule, RuleId, Time, Trust, Verdict, Writer};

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

    pub fn share_of_noise(self) -> f64 {
        self.noise_hidden as f64 / self.noise as f64
    }

    pub fn noise_per_real(self) -> f64 {
        self.noise_hidden as f64 / self.real_hidden as f64
    }
}

struct Learner {
    rule: Rule,
    shown: Vec<Feedback>,
    decided_at: Option<Time>,
}

/// By project. The file's columns are project, order, rule, category, severity, path and label.
pub fn replay(file: &Path) -> BTreeMap<String, Hidden> {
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
    projects.into_iter().map(|(name, revisions)| (name, project(revisions.into_values()))).collect()
}

fn project(revisions: impl Iterator<Item = Vec<Feedback>>) -> Hidden {
    let (mut learners, mut counts) = (BTreeMap::<RuleId, Learner>::new(), Hidden::default());
    for (index, warnings) in revisions.enumerate() {
        let now = warnings[0].occurred_at;
        for warning in warnings {
            let (id, severity) =
                warning.rule_id.clone().zip(warning.severity).expect("a rule and a severity");
            let Learner { rule, shown, .. } = learners.entry(id.clone()).or_insert(Learner {
                rule: Rule::new(id, severity),
                shown: Vec::new(),
                decided_at: None,
            });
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
        for Learner { rule, shown, decided_at } in learners.values_mut() {
            let proposal = propose(rule, shown, *decided_at, &FeedbackPolicy::default());
            if let Some(proposal) = proposal.filter(|one| {
                matches!(one.kind, ProposalKind::Disable | ProposalKind::ExcludePaths)
            }) {
                *rule = rule.changed(proposal.changes);
                *decided_at = Some(now);
            }
        }
    }
    counts
}
