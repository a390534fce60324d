//! Findings as format 1 stored them, and what they are in format 2.

use feedback_core::finding::{
    CodeState, Decision, Evolution, Lapse, MuteReason, Occurrence, Reviewed,
};
use feedback_core::{
    Digest, FindingId, Prose, ReasonCode, RepoPath, RuleId, Severity, Time, TriageStatus,
};
use serde::Deserialize;

use crate::Result;
use crate::codec::{entity, from_json, parse, time};

entity!(finding = "findings_1" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub seq: i64,
    pub org_id: i64,
    pub id: String,
    pub repo_id: i64,
    pub reference: String,
    pub tool: String,
    pub place: String,
    pub first_seen_at: i64,
    pub last_seen_at: i64,
    pub lens: Option<String>,
    pub message: String,
    pub snippet: Option<String>,
    pub sighting: String,
    pub decision: Option<String>,
});

entity!(sightings = "run_sightings" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub sightings: String,
});

#[derive(Deserialize)]
pub(super) struct Sighting {
    pub id: FindingId,
    rule_id: RuleId,
    path: Option<RepoPath>,
    line: Option<u32>,
    severity: Severity,
    #[serde(default)]
    severity_unknown: bool,
    marks: Marks,
    muted: Option<MuteReason>,
    requires_review: bool,
    evolution: Evolution,
    /// What happened to its file.
    drift: CodeState,
}

#[derive(Clone, Copy, Deserialize)]
struct Marks {
    /// Of its fingerprint if it had one.
    anchor: Digest,
    code: Option<Digest>,
    fingerprinted: bool,
    among_twins: Option<Digest>,
}

#[derive(Deserialize)]
struct OldDecision {
    status: TriageStatus,
    reason_code: Option<ReasonCode>,
    actor: String,
    at: Time,
    expires_at: Option<Time>,
    feedback_id: Option<String>,
    witness: Witness,
}

#[derive(Deserialize)]
struct Witness {
    marks: Marks,
    severity: Severity,
    places: Vec<String>,
}

impl Witness {
    /// Why format 1 did not apply the decision to a sighting.
    fn lapse(&self, now: &Marks, place: &str) -> Option<Lapse> {
        let then = &self.marks;
        let is_same_code = self.places.iter().any(|known| known == place)
            || (then.fingerprinted && then.anchor == now.anchor)
            || (then.code.is_some() && then.code == now.code);
        if then.code.zip(now.code).is_some_and(|(then, now)| then != now) {
            Some(Lapse::CodeChanged)
        } else {
            (!is_same_code || then.among_twins != now.among_twins).then_some(Lapse::Unproven)
        }
    }
}

/// A finding's row, which alone held its words.
pub(super) struct Finding {
    pub row: finding::Model,
    pub sighting: Sighting,
    decision: Option<OldDecision>,
}

impl Finding {
    pub fn read(row: finding::Model) -> Result<Self> {
        let decision = row.decision.as_deref().map(from_json).transpose()?;
        Ok(Self { sighting: from_json(&row.sighting)?, decision, row })
    }

    /// The revision of every sighting that the decision held for.
    fn decided_revision(&self) -> Digest {
        Digest::of("decided in format 1", [&self.row.id])
    }

    pub fn decision(&self) -> Option<Decision> {
        let old = self.decision.as_ref()?;
        Some(Decision {
            status: old.status,
            reason_code: old.reason_code,
            actor: old.actor.clone(),
            at: old.at,
            expires_at: old.expires_at,
            feedback_id: old.feedback_id.clone(),
            reviewed: vec![Reviewed {
                revision: self.decided_revision(),
                severity: old.witness.severity,
            }],
        })
    }

    pub fn occurrence(&self, seen: &Sighting, place: &str) -> Result<Occurrence> {
        let Self { row, decision, .. } = self;
        let marks = &seen.marks;
        let doubt = decision.as_ref().map(|decision| decision.witness.lapse(marks, place));
        let proof = marks.code.or(marks.fingerprinted.then_some(marks.anchor));
        let evidence = proof.map_or_else(|| place.to_owned(), |digest| digest.to_string());
        // The row quotes the code as last seen, which may not be this sighting's.
        let snippet = row.snippet.as_deref().filter(|_| marks.code == self.sighting.marks.code);
        let is_raised = seen.evolution.is_raised();
        Ok(Occurrence {
            id: seen.id.clone(),
            reference: parse(&row.reference)?,
            first_seen_at: time(row.first_seen_at),
            revision: match doubt {
                Some(None) => self.decided_revision(),
                _ => Digest::of("seen in format 1", [&row.id, &evidence]),
            },
            resembles: None,
            doubt: doubt.flatten(),
            rule_id: seen.rule_id.clone(),
            path: seen.path.clone(),
            line: seen.line,
            column: None,
            lines: snippet.map_or(1, |code| code.trim_end().lines().count().max(1) as u32),
            message: Prose::lossy(&row.message),
            snippet: snippet.map(Prose::lossy),
            lens: row.lens.as_ref().and_then(|lens| lens.parse().ok()),
            reported_severity: (!seen.severity_unknown).then_some(seen.severity),
            fingerprints: marks.fingerprinted.then_some(marks.anchor).into_iter().collect(),
            code_hash: None,
            is_secret: false,
            is_untracked: false,
            extras: None,
            severity: seen.severity,
            muted: seen.muted,
            requires_review: seen.requires_review,
            introduced: true,
            evolution: seen.evolution,
            // A change somewhere in its file says nothing of its own code.
            code: if seen.drift == CodeState::Changed && !is_raised {
                CodeState::Unknown
            } else {
                seen.drift
            },
            last_seen_at: (!is_raised).then(|| time(row.last_seen_at)),
        })
    }
}
