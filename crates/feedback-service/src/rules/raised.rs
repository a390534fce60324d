//! The rules that each tool has raised.

use std::collections::{BTreeSet, HashMap};

use feedback_core::{Rule, RuleId};
use feedback_formats::Scan;
use feedback_store::{RaisedRule, RunRecord, Tx};
use feedback_wire::{List, ToolRulesFilter};

use crate::{Learning, Result, Viewer};

/// A pull request's author can edit its scan, so that adds descriptions and replaces none.
pub(crate) async fn note_raised_rules(tx: &Tx, run: &RunRecord, scan: &Scan) -> Result<()> {
    let tool = &run.group.tool;
    let mut ids = BTreeSet::from_iter(scan.findings.iter().map(|finding| &finding.rule_id));
    ids.retain(|id| !id.is_free_text());
    let known = tx.raised_rules(ids.iter().copied().collect()).await?;
    let known = HashMap::<_, _>::from_iter(
        known.iter().filter(|one| one.tool == *tool).map(|one| (&one.rule_id, &one.description)),
    );
    let changed = ids.into_iter().filter_map(|id| {
        let description = scan.rules.get(id);
        let is_news = known.get(id).is_none_or(|old| {
            let may_replace = run.details.pr_number.is_none() || **old == Default::default();
            may_replace && description.is_some_and(|new| new != *old)
        });
        is_news.then(|| RaisedRule {
            rule_id: id.clone(),
            tool: tool.clone(),
            description: description.cloned().unwrap_or_default(),
        })
    });
    Ok(tx.save_raised_rules(changed.collect()).await?)
}

impl Learning {
    /// Each stored or overridden rule of a tool, as it stands for that tool. Any other tool's id
    /// would make a scanner refuse its configuration.
    pub async fn tool_rules(&self, viewer: &Viewer, filter: ToolRulesFilter) -> Result<List<Rule>> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        filter.repo.iter().try_for_each(|repo| viewer.must_reach(repo))?;
        let tool = reader.tool_name(&filter.tool).await?;
        let edited = Vec::from_iter(config.rules.keys().chain(config.overrides.keys()));
        let raised = reader.raised_rules(edited).await?;
        let named =
            config.overrides.values().flatten().filter(|one| one.tool.as_ref() == Some(&tool));
        let ids: BTreeSet<&RuleId> = (raised.iter().filter(|one| one.tool == tool))
            .map(|one| &one.rule_id)
            .chain(named.map(|one| &one.rule_id))
            .collect();
        let rule = |id| config.layered(id, None).at(Some(&tool), filter.repo.as_ref());
        Ok(List { items: ids.into_iter().map(rule).collect(), next_cursor: None })
    }
}
