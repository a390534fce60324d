//! Whether a person's decision still holds, and what that means for the gate.

use serde::{Deserialize, Serialize};

use super::{Marks, Sighting};
use crate::{ReasonCode, RepoPath, Rule, Severity, Time, TriageStatus};

words! {
    /// A finding's status: one that a person gave, or `muted`.
    FindingStatus {
        Open = "open",
        NeedsReview = "needs_review",
        Acknowledged = "acknowledged",
        FalsePositive = "false_positive",
        Suppressed = "suppressed",
        Muted = "muted",
    }
}

words! {
    /// Why a finding that nobody judged is folded away.
    MuteReason { RuleDisabled = "rule_disabled", PathExcluded = "path_excluded", SuppressedByTool = "suppressed_by_tool" }
}

words! {
    /// Why an earlier decision is only a hint now.
    Lapse {
        Expired = "expired",
        SeverityRose = "severity_rose",
        CodeChanged = "code_changed",
        /// It was marked fixed, and a later run raised it.
        RaisedAgain = "raised_again",
        /// Nothing shows that it is the same code, or the same one of several twins.
        Unproven = "unproven",
    }
}

words! {
    /// Whether a run lets its pull request through.
    Gate { Pass = "pass", Hold = "hold", Incomplete = "incomplete" }
}

/// The finding as the person saw it when they decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub marks: Marks,
    pub severity: Severity,
    /// The pull requests or branches on which this was decided.
    pub places: Vec<String>,
}

/// A trusted person's latest word on a finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub status: TriageStatus,
    pub reason_code: Option<ReasonCode>,
    pub actor: String,
    pub at: Time,
    pub expires_at: Option<Time>,
    /// The record that holds their words.
    pub feedback_id: Option<String>,
    pub witness: Witness,
}

impl Decision {
    /// Takes the place of `current` unless that was made later, so that arrival order is no matter.
    pub fn supersede(mut self, current: &mut Option<Self>) {
        if current.as_ref().is_none_or(|current| current.at <= self.at) {
            // Dismissing it here too does not undo its dismissal there.
            let agreeing = current.take().filter(|old| {
                old.settles() && self.settles() && old.witness.marks == self.witness.marks
            });
            self.witness.places.extend(agreeing.into_iter().flat_map(|old| old.witness.places));
            self.witness.places.sort();
            self.witness.places.dedup();
            *current = Some(self);
        }
    }

    /// Its record was taken back: the finding is open again.
    pub fn void(&mut self) {
        self.status = TriageStatus::Open;
        self.reason_code = None;
        self.expires_at = None;
        self.feedback_id = None;
    }

    pub fn says_fixed(&self) -> bool {
        self.reason_code == Some(ReasonCode::Fixed)
            && matches!(self.status, TriageStatus::Suppressed | TriageStatus::Acknowledged)
    }

    /// Whether it dismisses the finding or accepts it as a risk.
    pub fn settles(&self) -> bool {
        match self.status {
            TriageStatus::FalsePositive => true,
            TriageStatus::Suppressed => !self.says_fixed(),
            TriageStatus::Acknowledged => self.reason_code == Some(ReasonCode::AcceptedRisk),
            TriageStatus::Open | TriageStatus::NeedsReview => false,
        }
    }

    fn lapse(&self, seen: &Sighting, place: &str, seen_at: Time, now: Time) -> Option<Lapse> {
        let then = &self.witness.marks;
        let marks = &seen.marks;
        let same_code =
            self.witness.places.iter().any(|known| known == place) || then.proves_same_code(marks);
        let lapses = [
            (self.expires_at.is_some_and(|expiry| expiry <= now), Lapse::Expired),
            (seen.severity > self.witness.severity, Lapse::SeverityRose),
            (then.code.zip(marks.code).is_some_and(|(then, now)| then != now), Lapse::CodeChanged),
            (
                self.says_fixed() && seen.evolution.is_raised() && seen_at > self.at,
                Lapse::RaisedAgain,
            ),
            (!same_code || then.among_twins != marks.among_twins, Lapse::Unproven),
        ];
        lapses.into_iter().find_map(|(holds, lapse)| holds.then_some(lapse))
    }
}

/// Where a finding stands.
#[derive(Debug, Clone, PartialEq)]
pub struct Standing<'a> {
    pub status: FindingStatus,
    /// The decision that holds.
    pub decision: Option<&'a Decision>,
    /// A decision that no longer holds, to show beside the open finding.
    pub hint: Option<(&'a Decision, Lapse)>,
    pub muted: Option<MuteReason>,
    pub holds_gate: bool,
}

impl<'a> Standing<'a> {
    /// Of a sighting made at `seen_at`, on the pull request or branch that `place` names.
    pub fn of(
        sighting: &Sighting,
        place: &str,
        seen_at: Time,
        decision: Option<&'a Decision>,
        now: Time,
    ) -> Self {
        let asked = decision.is_some_and(|decision| decision.status == TriageStatus::NeedsReview);
        let decision = decision.filter(|decision| decision.status.verdict(None).is_some());
        let hint = decision
            .and_then(|decision| Some((decision, decision.lapse(sighting, place, seen_at, now)?)));
        let decision = decision.filter(|_| hint.is_none());
        let muted = sighting.muted;
        let status = match (decision.map(|decision| decision.status), muted) {
            (Some(TriageStatus::Acknowledged), _) => FindingStatus::Acknowledged,
            (Some(TriageStatus::FalsePositive), _) => FindingStatus::FalsePositive,
            (Some(_), _) | (None, Some(MuteReason::SuppressedByTool)) => FindingStatus::Suppressed,
            (None, Some(_)) => FindingStatus::Muted,
            (None, None) if asked => FindingStatus::NeedsReview,
            (None, None) => FindingStatus::Open,
        };
        // An author's own `nosec` comment is not the review that the rule asks for.
        let holds_gate = decision.is_none()
            && status != FindingStatus::Muted
            && sighting.evolution.is_unresolved()
            && sighting.requires_review;
        Self { status, decision, hint, muted, holds_gate }
    }

    /// The decision that settles it, if one does.
    pub fn settled(&self) -> Option<&'a Decision> {
        self.decision.filter(|decision| decision.settles())
    }
}

impl MuteReason {
    pub(super) fn of(rule: &Rule, path: Option<&RepoPath>) -> Option<Self> {
        if rule.enabled {
            path.filter(|path| rule.excluded_paths.matches(path)).map(|_| Self::PathExcluded)
        } else {
            Some(Self::RuleDisabled)
        }
    }
}

impl Gate {
    pub fn of<'a>(complete: bool, standings: impl IntoIterator<Item = &'a Standing<'a>>) -> Self {
        if !complete {
            Self::Incomplete
        } else if standings.into_iter().any(|standing| standing.holds_gate) {
            Self::Hold
        } else {
            Self::Pass
        }
    }
}

impl Lapse {
    /// The reason as a clause for people.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Expired => "that decision has expired",
            Self::SeverityRose => "its severity has risen since",
            Self::CodeChanged => "its code has changed since",
            Self::RaisedAgain => "it has been raised again since",
            Self::Unproven => "nothing shows that this is the same code",
        }
    }
}
