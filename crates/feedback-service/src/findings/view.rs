//! Findings as replies show them.

use std::collections::{HashMap, HashSet};

use feedback_core::finding::{Decision, Lapse, Sighting, Standing};
use feedback_core::{Feedback, FindingId};
use feedback_store::{FindingRecord, Reader};
use feedback_wire::{Finding, FindingDecision};

use crate::Result;
use crate::verdicts::records_with_ids;

/// What people said when they decided, and whose threads they resolved. The words are read from the
/// log each time, so that redaction reaches them.
pub(crate) struct Reasons {
    words: HashMap<String, String>,
    resolved_threads: HashSet<FindingId>,
}

impl Reasons {
    pub async fn load(reader: &Reader, findings: Vec<&FindingRecord>) -> Result<Self> {
        let ids =
            findings.iter().filter_map(|finding| finding.decision.as_ref()?.feedback_id.as_deref());
        let reason = |(id, record): (String, Feedback)| Some((id, record.trusted()?.quote()?));
        let words =
            records_with_ids(reader, ids.collect()).await?.into_iter().filter_map(reason).collect();
        Ok(Self {
            words,
            resolved_threads: reader
                .with_resolved_threads(findings.iter().map(|finding| finding.id()).collect())
                .await?,
        })
    }

    pub fn of(&self, decision: &Decision) -> Option<&str> {
        self.words.get(decision.feedback_id.as_ref()?).map(String::as_str)
    }

    /// The finding as `sighting` saw it.
    pub fn view(
        &self,
        finding: &FindingRecord,
        sighting: &Sighting,
        standing: &Standing<'_>,
    ) -> Finding {
        Finding {
            id: sighting.id.clone(),
            reference: finding.reference.clone(),
            repo: finding.repo.name.clone(),
            pr_number: finding.pr_number,
            tool: finding.tool.clone(),
            rule_id: sighting.rule_id.clone(),
            lens: finding.lens.clone(),
            path: sighting.path.clone(),
            line: sighting.line,
            severity: sighting.stated_severity(),
            message: finding.message.clone(),
            snippet: finding.snippet.clone(),
            status: standing.status,
            evolution: sighting.evolution,
            settled: standing.settled().map(|decision| self.decision(decision, None)),
            hint: standing.hint.map(|(decision, lapse)| self.decision(decision, Some(lapse))),
            muted_reason: standing.muted,
            thread_resolved: self.resolved_threads.contains(&sighting.id),
            first_seen_at: finding.first_seen_at,
            last_seen_at: finding.last_seen_at,
        }
    }

    fn decision(&self, decision: &Decision, lapse: Option<Lapse>) -> FindingDecision {
        FindingDecision {
            status: decision.status,
            reason_code: decision.reason_code,
            note: self.of(decision).map(str::to_owned),
            actor: decision.actor.clone(),
            at: decision.at,
            expires_at: decision.expires_at,
            feedback_id: decision.feedback_id.clone(),
            lapse,
        }
    }
}
