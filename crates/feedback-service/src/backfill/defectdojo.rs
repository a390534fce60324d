//! DefectDojo's rulings. One that has changed since the last import takes the old one back.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use feedback_core::{Feedback, Revocation, RevocationKind, Source, Trust, Writer};
use feedback_formats::history::DojoFinding;
use feedback_store::Org;

use super::{Backfill, Candidate};
use crate::audit::SYSTEM;
use crate::verdicts::take_back;
use crate::{Result, now};

pub(super) fn candidate(item: DojoFinding) -> Option<Candidate<DojoFinding>> {
    Some(Candidate { org: None, item })
}

fn finding_id(finding: &DojoFinding) -> String {
    format!("defectdojo:{}", finding.id)
}

fn event_id(finding: &DojoFinding) -> Option<String> {
    let (verdict, reason_code) = finding.statement?;
    let reason = reason_code.map_or("", |code| code.as_str());
    Some(format!("{}:{}:{verdict}:{reason}", finding_id(finding), finding.at.timestamp()))
}

/// Whether a row says more than `latest`, the last record of its finding.
fn is_news(finding: &DojoFinding, latest: &Feedback) -> bool {
    let was_superseded =
        latest.revocation.as_ref().is_some_and(|taken| taken.kind == RevocationKind::Superseded);
    let is_repeat = finding.statement == Some((latest.verdict, latest.reason_code));
    finding.at >= latest.occurred_at && (was_superseded || !is_repeat)
}

impl Backfill<'_> {
    pub(super) async fn take_dojo_findings(
        &mut self,
        name: &str,
        org: Option<&Org>,
        mut findings: Vec<DojoFinding>,
    ) -> Result<()> {
        let rulings = |findings: &[DojoFinding]| {
            findings.iter().filter(|finding| finding.statement.is_some()).count() as u64
        };
        let read = rulings(&findings);
        self.summary.skipped += findings.len() as u64 - read;

        // Exports that were joined may hold a finding twice.
        findings.sort_by_key(|finding| Reverse(finding.at));
        let mut ids = HashSet::new();
        findings.retain(|finding| ids.insert(finding_id(finding)));
        if let Some(org) = org {
            self.commit().await?;
            let ids = ids.iter().map(String::as_str).collect();
            let mut known = self.service.resources.store.read(org).feedback_on(ids).await?;
            known.sort_by_key(|record| (record.occurred_at, record.created_at));
            let latest: HashMap<&str, &Feedback> = known
                .iter()
                .filter_map(|record| Some((record.finding_id.as_deref()?, record)))
                .collect();
            let before = |finding: &DojoFinding| latest.get(finding_id(finding).as_str()).copied();
            let events: HashSet<_> = known.iter().filter_map(|one| one.event_id.as_ref()).collect();
            findings.retain(|one| event_id(one).is_none_or(|event| !events.contains(&event)));
            findings.retain(|one| before(one).is_none_or(|latest| is_news(one, latest)));
            self.supersede(org, findings.iter().filter_map(before).collect()).await?;
        }
        self.summary.duplicates += read - rulings(&findings);
        self.take_records(name, org, findings.into_iter().filter_map(record).collect()).await
    }

    async fn supersede(&self, org: &Org, records: Vec<&Feedback>) -> Result<()> {
        if records.is_empty() || self.pretended.is_some() {
            return Ok(());
        }
        let ids = Vec::from_iter(records.iter().filter_map(|record| record.id.parse().ok()));
        let revocation =
            Revocation { kind: RevocationKind::Superseded, actor: SYSTEM.to_owned(), at: now() };
        let (mut tx, config) = self.service.resources.write(org.id).await?;
        take_back(&mut tx, &config, &ids, &revocation).await?;
        Ok(tx.commit().await?)
    }
}

fn record(finding: DojoFinding) -> Option<Feedback> {
    let (verdict, reason_code) = finding.statement?;
    Some(Feedback {
        event_id: event_id(&finding),
        finding_id: finding_id(&finding).parse().ok(),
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
