//! A run in the formats that other tools read.

use feedback_core::RunStatus;
use feedback_core::finding::Evolution;
use feedback_formats::{SarifFinding, code_quality_entry, write_sarif};
use feedback_wire::{Finding, Page, SarifOptions};
use serde::Serialize;

use crate::{Result, RunOrder, Runs, Viewer};

impl Runs {
    /// The findings that a run raised, under people's decisions as they stand now.
    pub async fn run_as_sarif(
        &self,
        viewer: &Viewer,
        id: &str,
        options: SarifOptions,
    ) -> Result<impl Serialize + use<>> {
        let run = self.run(viewer, id).await?;
        let result = self.run_result(viewer, id, &Page::default(), RunOrder::AsSent).await?;
        let mut findings: Vec<_> = result.findings.iter().map(for_sarif).collect();
        findings.retain(|finding| {
            finding.justification.is_none() || options.omit_settled != Some(true)
        });
        let is_complete = run.status == RunStatus::Complete
            && result.absent.iter().all(|one| one.evolution != Evolution::NotAnalysed);
        Ok(write_sarif(&run.tool, run.category.as_deref(), is_complete, &findings))
    }

    /// The format cannot mark a finding as settled, and needs a path. So it has only the open ones in files.
    pub async fn run_as_code_quality(
        &self,
        viewer: &Viewer,
        id: &str,
    ) -> Result<Vec<serde_json::Value>> {
        let result = self.run_result(viewer, id, &Page::default(), RunOrder::AsSent).await?;
        let is_open = |one: &&Finding| {
            one.settled.is_none() && one.muted_reason.is_none() && one.explained.is_none()
        };
        let entry = |one: &Finding| {
            Some(code_quality_entry(
                &one.id,
                &one.rule_id,
                one.severity,
                &one.message,
                (one.path.as_ref()?, one.line),
            ))
        };
        Ok(result.findings.iter().filter(is_open).filter_map(entry).collect())
    }
}

fn for_sarif(finding: &Finding) -> SarifFinding<'_> {
    let settled = finding.settled.as_ref().map(|decision| {
        let reason = decision.reason_code.map_or(decision.status.as_str(), |code| code.as_str());
        format!("{reason}, by {}", decision.actor)
    });
    SarifFinding {
        id: &finding.id,
        reference: &finding.reference,
        rule_id: &finding.rule_id,
        severity: finding.severity,
        message: &finding.message,
        path: finding.path.as_ref(),
        line: finding.line,
        justification: settled.or(finding.muted_reason.map(|why| why.to_string())),
    }
}
