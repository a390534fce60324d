//! Giving each tool and category of a submitted file a run of its own.

use feedback_core::{Digest, Group, RunStatus};
use feedback_formats::Scan;
use feedback_store::{RunDetails, RunRecord, Tx};
use feedback_wire::ErrorCode;

use crate::{Analyzer, Error, Result, Runs};

/// More tools and categories than any merged file has.
const MAX_GROUPS: usize = 64;

impl Runs {
    /// Each group's run and scan. `run` is the first of them, unless it has another group's result.
    pub(super) async fn runs_for(
        &self,
        analyzer: &Analyzer,
        run: RunRecord,
        scans: Vec<Scan>,
    ) -> Result<Vec<(RunRecord, Scan)>> {
        let asked = run
            .details
            .asked_group
            .clone()
            .map_or_else(|| run.group.clone(), |(tool, category)| Group { tool, category });
        let mut parts = Scan::into_groups(scans, &asked);
        if parts.len() > MAX_GROUPS {
            let detail =
                format!("a file may hold {MAX_GROUPS} tools and categories, not {}", parts.len());
            return Err(Error::new(ErrorCode::TooLarge, detail));
        }
        let is_settled = |(group, scan): &(Group, Scan)| {
            group.is_same(&run.group) && (group.tool != Group::DEFAULT_TOOL || scan.tool.is_none())
        };
        if parts.iter().all(is_settled) {
            return Ok(parts.into_iter().map(|(_, scan)| (run.clone(), scan)).collect());
        }

        let mut tx = self.resources.store.write(analyzer.org.id).await?;
        for (group, scan) in &mut parts {
            group.tool = tool_of(&tx, &run, group, scan).await?;
        }
        let own = parts.iter().position(|(group, _)| *group == run.group);
        let own = own.or((run.status == RunStatus::Started).then_some(0));
        parts[..=own.unwrap_or(0)].rotate_right(1);
        let mut runs = Vec::new();
        for (group, scan) in parts {
            let mut part = if runs.is_empty() && own.is_some() {
                RunRecord { group, ..run.clone() }
            } else {
                sibling(&mut tx, &run, group).await?
            };
            part.details.asked_group = Some((asked.tool.clone(), asked.category.clone()));
            if part.status == RunStatus::Started {
                tx.save_run(&part).await?;
            }
            runs.push((part, scan));
        }
        tx.commit().await?;
        Ok(runs)
    }
}

/// Runs that name no tool belong to the first scanner whose file they got. Any other scanner
/// takes its own name, so that the two never share a finding.
async fn tool_of(tx: &Tx, run: &RunRecord, group: &Group, scan: &Scan) -> Result<String> {
    let mut name = group.tool.as_str();
    if let Some(own) = scan.tool.as_ref().filter(|_| name == Group::DEFAULT_TOOL) {
        let claim = |state: &mut feedback_store::RepoState| {
            state.default_scanner.get_or_insert_with(|| own.clone());
        };
        let first = tx.update_repo_state(run.repo.id, claim).await?.default_scanner;
        if first.is_some_and(|first| !first.eq_ignore_ascii_case(own)) {
            name = own;
        }
    }
    Ok(tx.ensure_tool(name).await?)
}

/// The same one each time that the file is submitted.
async fn sibling(tx: &mut Tx, run: &RunRecord, group: Group) -> Result<RunRecord> {
    let key = Digest::of("sibling 1", [run.id.to_string(), group.namespace_prefix()]).to_string();
    Ok(tx.run_with_key(&key).await?.unwrap_or_else(|| RunRecord {
        id: tx.new_id(),
        group,
        status: RunStatus::Started,
        idempotency_key: Some(key),
        submitted_at: None,
        details: RunDetails {
            request: None,
            submission: None,
            result_limitations: Vec::new(),
            ..run.details.clone()
        },
        ..run.clone()
    }))
}
