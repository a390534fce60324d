//! A run under what people have said so far.

use std::collections::HashMap;

use super::{Organisation, Run};
use crate::Group;
use crate::finding::{FindingStatus, Gate, Occurrence, Standing};
use crate::precedent::Explanation;
use crate::report::{Item, Report};

/// What to show for a run. It changes as people answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Assessment<'a> {
    /// Whether the change may merge.
    pub gate: Gate,
    /// Markdown, for one comment on the pull request.
    pub report: String,
    /// The findings worth a comment of their own: introduced, undecided and not explained.
    pub open: Vec<&'a Occurrence>,
}

impl Organisation<'_> {
    /// The run's gate and report as they stand at `now`. The run need not be stored yet.
    pub fn assess<'r>(&self, run: &'r Run, now: crate::Time) -> Assessment<'r> {
        let (decisions, withheld) = (self.decisions(), self.withheld(Some(run)));
        let quotable = || {
            self.judgements.iter().filter_map(|one| {
                withheld.quotable(&one.record, decisions.get(&one.finding.id)).map(|_| &one.record)
            })
        };
        let precedents = HashMap::<_, _>::from_iter(
            quotable()
                .filter_map(|one| Some((one.id.as_str(), Explanation::of_quote(one, &withheld)?))),
        );
        let reasons = HashMap::<_, _>::from_iter(
            self.log().filter_map(|one| Some((&one.id, one.trusted()?.quote()?))),
        );
        let ceiling = self.settings.feedback.severity_ceiling;
        let introduced = || run.findings.iter().filter(|one| one.introduced);
        let items = Vec::from_iter(introduced().map(|occurrence| {
            let standing = Standing::of(occurrence, run.at, |id| decisions.get(id), now);
            let cited =
                occurrence.extras().explained_by.as_deref().and_then(|id| precedents.get(id));
            Item {
                occurrence,
                holds_gate: standing.holds_gate(occurrence, self.settings.gate.fail_on),
                explained: cited
                    .filter(|one| one.explains(occurrence, &run.review.repo, &standing, ceiling)),
                reason: standing
                    .decision
                    .and_then(|one| reasons.get(one.feedback_id.as_ref()?))
                    .map(String::as_str),
                twins: &[],
                standing,
            }
        }));
        let (gate, group) = (
            Gate::of(true, items.iter().any(|item| item.holds_gate)),
            Group::new(Some(run.review.tool.clone()), None),
        );
        let report = Report {
            handle: &self.settings.hosts.handle,
            namespace: &group.namespace(&run.id),
            group: &group,
            head_sha: &run.review.head,
            gate,
            ceiling,
            limitations: &run.limitations,
            items: &items,
            older: run
                .findings
                .iter()
                .filter(|one| one.evolution.is_raised() && !one.introduced)
                .count(),
            url: None,
            precedent_url: None,
        };
        let is_open = |item: &Item<'_>| {
            item.occurrence.evolution.is_raised()
                && item.standing.status == FindingStatus::Open
                && item.explained.is_none()
        };
        let open = introduced().zip(&items).filter(|(_, item)| is_open(item)).map(|(one, _)| one);
        Assessment { gate, report: report.render(), open: open.collect() }
    }
}
