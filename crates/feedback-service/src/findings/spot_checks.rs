//! Measuring how many hidden findings are real, from a weekly random sample of them.

use std::collections::{BTreeMap, HashMap};

use chrono::Duration;
use feedback_core::outcome::iso_week;
use feedback_core::{FindingId, Verdict};
use feedback_store::{Org, Reader, SpotCheck};
use feedback_wire::{PrecedentEstimate, RepoFilter, RuleEstimate, SpotChecks};
use rand::seq::SliceRandom;

use super::{Annotations, Origin, Placed};
use crate::{Findings, Result, Viewer, now};

const EACH_WEEK: usize = 10;
/// How many are read to fill a sample, since a finding that was explained may be no longer.
const CANDIDATES: usize = 200;
const COUNTED_FOR: Duration = Duration::days(365);

fn is_this_weeks(check: &SpotCheck) -> bool {
    iso_week(check.drawn_at) == iso_week(now())
}

async fn counted(reader: &Reader) -> Result<Vec<SpotCheck>> {
    Ok(reader.spot_checks(now() - COUNTED_FOR).await?)
}

impl Findings {
    /// The first call of a week draws that week's sample.
    pub async fn spot_checks(&self, viewer: &Viewer, filter: RepoFilter) -> Result<SpotChecks> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let repos = viewer.narrow(filter.repo)?;
        let mut checks = counted(&reader).await?;
        if !checks.iter().any(is_this_weeks) {
            self.draw(&viewer.org).await?;
            checks = counted(&reader).await?;
        }
        checks.retain(|one| repos.as_ref().is_none_or(|repos| repos.contains(&one.repo.name)));

        let mut records =
            reader.feedback_on(checks.iter().map(|one| one.finding_id.as_str()).collect()).await?;
        records.retain(|record| record.trusted().is_some() && record.verdict.is_decisive());
        records.sort_by_key(|record| record.occurred_at);
        let is_real: HashMap<FindingId, bool> = (records.into_iter())
            .filter_map(|record| Some((record.finding_id?, record.verdict == Verdict::Confirmed)))
            .collect();
        let (mut rules, mut precedents) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        let mut waiting = Vec::new();
        for check in &checks {
            match (is_real.get(&check.finding_id), &check.precedent_id) {
                (Some(is_real), Some(id)) => {
                    precedents.entry(id.clone()).or_default().push(*is_real)
                }
                (Some(is_real), None) => {
                    rules
                        .entry((check.rule_id.clone(), check.tool.clone()))
                        .or_default()
                        .push(*is_real);
                }
                (None, _) => waiting.extend(is_this_weeks(check).then_some(&check.finding_id)),
            }
        }
        let mut waiting = Vec::from_iter(reader.findings_with_ids(waiting).await?.into_values());
        waiting.sort_by_key(|finding| finding.seq);
        let annotations =
            Annotations::of_records(&reader, &config, viewer, waiting.iter().collect()).await?;
        Ok(SpotChecks {
            items: (waiting.into_iter())
                .map(|one| annotations.view(&Origin::of_record(&one), one.occurrence))
                .collect(),
            overall: rules.values().chain(precedents.values()).flatten().copied().collect(),
            rules: Vec::from_iter(rules.into_iter().map(|((rule_id, tool), answers)| {
                RuleEstimate { rule_id, tool, estimate: answers.into_iter().collect() }
            })),
            precedents: Vec::from_iter(precedents.into_iter().map(|(precedent_id, answers)| {
                PrecedentEstimate { precedent_id, estimate: answers.into_iter().collect() }
            })),
        })
    }

    async fn draw(&self, org: &Org) -> Result<()> {
        let (reader, config) = self.resources.read(org).await?;
        let mut ids = reader.hidden_findings().await?;
        ids.shuffle(&mut rand::rng());
        ids.truncate(CANDIDATES);
        let found = reader.findings_with_ids(ids.iter().collect()).await?;
        let annotations =
            Annotations::load(&reader, &config, None, found.values().map(Placed::from).collect())
                .await?;
        let check = |id: &FindingId| {
            let finding = found.get(id)?;
            let explained =
                annotations.explanation(&Origin::of_record(finding), &finding.occurrence);
            (explained.is_some() || finding.occurrence.muted.is_some()).then(|| SpotCheck {
                finding_id: id.clone(),
                repo: finding.repo.clone(),
                rule_id: finding.occurrence.rule_id.clone(),
                tool: finding.tool.clone(),
                precedent_id: explained.map(|why| why.precedent_id.to_string()),
                drawn_at: now(),
            })
        };
        let sample = Vec::from_iter(ids.iter().filter_map(check).take(EACH_WEEK));
        if sample.is_empty() {
            return Ok(());
        }
        let tx = self.resources.store.write(org.id).await?;
        if !counted(&tx).await?.iter().any(is_this_weeks) {
            tx.save_spot_checks(sample).await?;
        }
        Ok(tx.commit().await?)
    }
}
