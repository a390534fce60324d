//! DefectDojo's rulings. One that has changed since the last import takes the old one back.

use std::collections::HashMap;

use feedback_core::{Feedback, Revocation, RevocationKind, Source, Trust, Verdict, Writer};
use feedback_formats::history::DojoFinding;
use feedback_store::Org;

use super::{Backfill, Candidate};
use crate::audit::SYSTEM;
use crate::verdicts::take_back;
use crate::{Result, now};

pub(super) fn candidate(item: DojoFinding) -> Option<Candidate<DojoFinding>> {
    Some(Candidate { org: None, item })
}

fn event_id(finding: &DojoFinding, verdict: Verdict) -> String {
    format!("defectdojo:{}:{verdict}", finding.id)
}

impl Backfill<'_> {
    pub(super) async fn take_dojo_findings(
        &mut self,
        name: &str,
        org: Option<&Org>,
        findings: Vec<DojoFinding>,
    ) -> Result<()> {
        if let Some(org) = org.filter(|_| self.pretended.is_none()) {
            let mut overruled = HashMap::new();
            for finding in &findings {
                let others = [Verdict::Confirmed, Verdict::Rejected]
                    .into_iter()
                    .filter(|verdict| finding.statement.is_none_or(|(own, _)| own != *verdict));
                overruled.extend(others.map(|verdict| (event_id(finding, verdict), finding.at)));
            }
            let (mut tx, config) = self.service.write(org.id).await?;
            let mut earlier = tx.feedback_from_events(overruled.keys().cloned().collect()).await?;
            earlier.retain(|record| {
                record.event_id.as_ref().is_some_and(|event| record.occurred_at <= overruled[event])
            });
            let ids = Vec::from_iter(earlier.iter().filter_map(|record| record.id.parse().ok()));
            take_back(
                &mut tx,
                &config,
                &ids,
                &Revocation {
                    kind: RevocationKind::Superseded,
                    actor: SYSTEM.to_owned(),
                    at: now(),
                },
            )
            .await?;
            tx.commit().await?;
        }
        self.summary.skipped +=
            findings.iter().filter(|finding| finding.statement.is_none()).count() as u64;
        self.take_records(name, org, findings.into_iter().filter_map(record).collect()).await
    }
}

fn record(finding: DojoFinding) -> Option<Feedback> {
    let (verdict, reason_code) = finding.statement?;
    Some(Feedback {
        event_id: Some(event_id(&finding, verdict)),
        finding_id: format!("defectdojo:{}", finding.id).parse().ok(),
        rule_id: Some(finding.rule_id),
        path: finding.path,
        reason_code,
        source: Source::DashboardTriage,
        backfilled: true,
        severity: finding.severity,
        actor: finding.actor.map_or_else(|| "unknown".to_owned(), String::from),
        created_at: now(),
        ..Feedback::new(String::new(), verdict, Trust::decide(Writer::Member, None), finding.at)
    })
}
