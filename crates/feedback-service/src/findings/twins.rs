//! Finding where other tools raised the same problem.

use std::collections::{BTreeMap, HashMap};

use feedback_core::finding::{Decision, FindingStatus, Occurrence, Twin};
use feedback_core::outcome::Outcome;
use feedback_core::{FindingId, Scope};
use feedback_store::{FindingQuery, FindingRecord, OutcomeQuery, Reader, RepoId};
use feedback_wire::{List, RepoFilter, ToolOverlap};

use crate::{Findings, Result, Viewer, now};

/// How many of the latest confirmed findings, and of the latest fixed ones, tools are compared on.
const COMPARED: u64 = 2000;

/// An occurrence, and who saw it where.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub repo: RepoId,
    pub tool: &'a str,
    pub scope: &'a Scope,
    pub occurrence: &'a Occurrence,
}

impl<'a> From<&'a FindingRecord> for Placed<'a> {
    fn from(FindingRecord { repo, tool, scope, occurrence, .. }: &'a FindingRecord) -> Self {
        Self { repo: repo.id, tool, scope, occurrence }
    }
}

/// A finding's twins, at most one from each other tool.
#[derive(Default)]
pub(crate) struct Twins {
    pub all: Vec<Twin>,
    /// The latest decision that holds on one of them.
    pub decision: Option<Decision>,
}

/// Only the findings that have a twin.
pub(crate) async fn twins_of(
    reader: &Reader,
    findings: Vec<Placed<'_>>,
) -> Result<HashMap<FindingId, Twins>> {
    let mut found: HashMap<FindingId, Twins> = HashMap::new();
    if findings.is_empty() || !reader.has_several_tools().await? {
        return Ok(found);
    }
    let mut groups: HashMap<_, Vec<Placed<'_>>> = HashMap::new();
    findings.into_iter().for_each(|one| groups.entry((one.repo, one.tool)).or_default().push(one));
    for ((repo, tool), group) in groups {
        let paths = Vec::from_iter(group.iter().filter_map(|one| one.occurrence.path.as_ref()));
        let others = reader.findings_of_other_tools(repo, tool, paths).await?;
        let mut by_file: HashMap<_, BTreeMap<&str, Vec<&FindingRecord>>> = HashMap::new();
        for other in &others {
            by_file
                .entry(&other.occurrence.path)
                .or_default()
                .entry(&other.tool)
                .or_default()
                .push(other);
        }
        for Placed { scope, occurrence, .. } in group {
            for records in by_file.get(&occurrence.path).into_iter().flat_map(BTreeMap::values) {
                let candidates = records.iter().map(|one| (&one.occurrence, one.scope == *scope));
                let Some(twin) = occurrence.twin_among(candidates) else { continue };
                let record = records.iter().find(|one| *one.id() == twin.id);
                record.inspect(|one| found.entry(occurrence.id.clone()).or_default().add(one));
            }
        }
    }
    Ok(found)
}

impl Twins {
    fn add(&mut self, twin: &FindingRecord) {
        self.all.push(Twin {
            id: twin.id().clone(),
            reference: twin.occurrence.reference.clone(),
            tool: twin.tool.clone(),
            rule_id: twin.occurrence.rule_id.clone(),
        });
        let decisions =
            self.decision.take().into_iter().chain(twin.standing(now()).decision.cloned());
        self.decision = decisions.max_by_key(|decision| decision.at);
    }
}

impl Findings {
    /// By tool.
    pub async fn tool_overlap(
        &self,
        viewer: &Viewer,
        filter: RepoFilter,
    ) -> Result<List<ToolOverlap>> {
        let (reader, repos) = (self.resources.store.read(&viewer.org), viewer.narrow(filter.repo)?);
        let bases = Some(Outcome::Fixed.bases());
        let fixed = OutcomeQuery { repos: repos.clone(), bases, ..OutcomeQuery::default() };
        let fixed = reader.outcomes(&fixed, None, COMPARED).await?;
        let mut useful =
            reader.findings_with_ids(fixed.iter().map(|one| &one.finding_id).collect()).await?;
        let status = Some((FindingStatus::Acknowledged, now()));
        let confirmed = FindingQuery { repos, status, ..FindingQuery::default() };
        let confirmed = reader.findings(&confirmed, None, COMPARED).await?;
        useful.extend(confirmed.into_iter().map(|one| (one.id().clone(), one)));

        let twins = twins_of(&reader, useful.values().map(Placed::from).collect()).await?;
        // A finding is as real as its twin, whether or not anyone said so of both.
        let mut tools: BTreeMap<&str, HashMap<&FindingId, bool>> = BTreeMap::new();
        for (id, finding) in &useful {
            let others = twins.get(id).map_or(&[][..], |twins| &twins.all);
            *tools.entry(&finding.tool).or_default().entry(id).or_insert(true) &= others.is_empty();
            for twin in others {
                tools.entry(&twin.tool).or_default().insert(&twin.id, false);
            }
        }
        let items = tools.into_iter().map(|(tool, findings)| ToolOverlap {
            tool: tool.to_owned(),
            useful: findings.len() as u64,
            unique: findings.values().filter(|is_unique| **is_unique).count() as u64,
        });
        Ok(List { items: items.collect(), next_cursor: None })
    }
}
