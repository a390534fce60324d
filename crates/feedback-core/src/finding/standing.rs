//! Whether a person's decision still holds, and what that means for the gate.

use super::Occurrence;
use crate::{Digest, FindingId, ReasonCode, RepoPath, Rule, Severity, Time, TriageStatus};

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
    MuteReason {
        RuleDisabled = "rule_disabled", PathExcluded = "path_excluded",
        SuppressedByTool = "suppressed_by_tool"
    }
}

words! {
    /// Why an earlier decision is only a hint now.
    Lapse {
        Expired = "expired",
        SeverityRose = "severity_rose",
        CodeChanged = "code_changed",
        /// It was marked fixed, and a later run raised it.
        RaisedAgain = "raised_again",
        /// Nothing shows that it is the same code, or the same one of several identical findings.
        Unproven = "unproven",
        /// It was made on another tool's finding of the same problem.
        OtherTool = "other_tool",
    }
}

words! {
    /// Whether a run lets its pull request through.
    Gate { Pass = "pass", Hold = "hold", Incomplete = "incomplete" }
}

words! {
    /// The least severity at which an introduced finding holds the gate.
    FailOn { Low = "LOW", Medium = "MEDIUM", High = "HIGH", Critical = "CRITICAL", Never = "NEVER" }
}

impl FailOn {
    pub(crate) fn includes(self, severity: Severity) -> bool {
        Severity::ALL.get(self as usize).is_some_and(|least| severity >= *least)
    }
}

/// The occurrence that a person was looking at when they decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Reviewed {
    /// Of the code that they saw.
    pub revision: Digest,
    /// As the reviewer reported it, so that editing a rule's severity reopens nothing.
    pub severity: Severity,
}

/// A trusted person's latest word on a finding.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Decision {
    /// What they chose.
    pub status: TriageStatus,
    /// Why, if they said.
    pub reason_code: Option<ReasonCode>,
    /// Who did it.
    pub actor: String,
    /// When.
    pub at: Time,
    /// When it stops holding.
    pub expires_at: Option<Time>,
    /// The record that holds their words.
    pub feedback_id: Option<String>,
    /// Each version of the finding that it holds for.
    pub reviewed: Vec<Reviewed>,
}

impl Decision {
    /// Takes the place of `current` unless that was made later, so that arrival order is no matter.
    pub fn supersede(mut self, current: &mut Option<Self>) {
        if current.as_ref().is_none_or(|current| current.at <= self.at) {
            // Dismissing it here too does not undo its dismissal there.
            let agreeing = current.take().filter(|old| {
                old.settles() && self.settles() && old.expires_at.is_none_or(|at| at > self.at)
            });
            let mut earlier = agreeing.map(|old| old.reviewed).unwrap_or_default();
            earlier.retain(|one| !self.reviewed.contains(one));
            self.reviewed.extend(earlier);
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

    /// Whether it says that the finding has been fixed.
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

    /// Whether it settles the finding as noise. An accepted risk was real.
    pub fn dismisses(&self) -> bool {
        self.settles() && self.reason_code != Some(ReasonCode::AcceptedRisk)
    }

    /// Whether it says that the finding is real and still there.
    pub fn confirms(&self) -> bool {
        (self.status == TriageStatus::Acknowledged && !self.says_fixed())
            || (self.status == TriageStatus::Suppressed
                && self.reason_code == Some(ReasonCode::AcceptedRisk))
    }

    fn states_verdict(&self) -> bool {
        self.status.verdict(None).is_some()
    }

    fn lapse(&self, occurrence: &Occurrence, seen_at: Time, now: Time) -> Option<Lapse> {
        let present = occurrence.reviewed();
        let same_code = self.reviewed.iter().filter(|one| one.revision == present.revision);
        let severity = same_code.map(|one| one.severity).max();
        let is_raised = occurrence.evolution.is_raised();
        let lapses = [
            (self.expires_at.is_some_and(|expiry| expiry <= now), Lapse::Expired),
            (severity.is_some_and(|severity| present.severity > severity), Lapse::SeverityRose),
            (self.says_fixed() && is_raised && seen_at > self.at, Lapse::RaisedAgain),
            (severity.is_none(), occurrence.doubt.unwrap_or(Lapse::CodeChanged)),
        ];
        lapses.into_iter().find_map(|(holds, lapse)| holds.then_some(lapse))
    }
}

/// Where a finding stands.
#[derive(Debug, Clone, PartialEq)]
pub struct Standing<'a> {
    /// What lists show.
    pub status: FindingStatus,
    /// The decision that holds.
    pub decision: Option<&'a Decision>,
    /// A decision that no longer holds, to show beside the open finding.
    pub hint: Option<(&'a Decision, Lapse)>,
    /// Why it is folded away although nobody judged it.
    pub muted: Option<MuteReason>,
    /// A person reopened it, or called it real on any version of its code.
    pub is_contested: bool,
}

impl<'a> Standing<'a> {
    /// Of an occurrence in a run that ended at `seen_at`. `decision_on` looks a finding up by its id.
    pub fn of(
        occurrence: &Occurrence,
        seen_at: Time,
        decision_on: impl Fn(&FindingId) -> Option<&'a Decision>,
        now: Time,
    ) -> Self {
        let own = decision_on(&occurrence.id);
        let asked = own.is_some_and(|decision| decision.status == TriageStatus::NeedsReview);
        let decision = own.filter(|decision| decision.states_verdict());
        let hint = match own {
            Some(_) => decision.and_then(|own| Some((own, own.lapse(occurrence, seen_at, now)?))),
            None => (occurrence.resembles.as_ref().and_then(decision_on))
                .filter(|decision| decision.states_verdict())
                .zip(occurrence.doubt),
        };
        let decision = decision.filter(|_| hint.is_none());
        let muted = occurrence.muted;
        let status = match (decision.map(|decision| decision.status), muted) {
            (Some(TriageStatus::Acknowledged), _) => FindingStatus::Acknowledged,
            (Some(TriageStatus::FalsePositive), _) => FindingStatus::FalsePositive,
            (Some(_), _) | (None, Some(MuteReason::SuppressedByTool)) => FindingStatus::Suppressed,
            (None, Some(_)) => FindingStatus::Muted,
            (None, None) if asked => FindingStatus::NeedsReview,
            (None, None) => FindingStatus::Open,
        };
        Self { status, decision, hint, muted, is_contested: own.is_some_and(|own| !own.settles()) }
    }

    /// A decision on another tool's finding of the same problem is a hint, where there is nothing else.
    pub fn beside_twin(self, decision: Option<&'a Decision>) -> Self {
        let is_untouched = self.decision.is_none() && !self.is_contested;
        let hint = decision.filter(|_| is_untouched).map(|decision| (decision, Lapse::OtherTool));
        Self { hint: hint.or(self.hint), ..self }
    }

    /// Only a fix, a rejection or an accepted risk releases the gate. Confirming the finding does
    /// not, and nor does its author's own `nosec` comment.
    pub fn holds_gate(&self, occurrence: &Occurrence, fail_on: FailOn) -> bool {
        occurrence.is_gated(fail_on)
            && !self.decision.is_some_and(|decision| decision.settles() || decision.says_fixed())
    }

    /// The decision that settles it, if one does.
    pub fn settled(&self) -> Option<&'a Decision> {
        self.decision.filter(|decision| decision.settles())
    }
}

impl MuteReason {
    pub(crate) fn of(rule: &Rule, path: Option<&RepoPath>) -> Option<Self> {
        if rule.enabled {
            path.filter(|path| rule.excluded_paths.matches(path)).map(|_| Self::PathExcluded)
        } else {
            Some(Self::RuleDisabled)
        }
    }
}

impl Gate {
    /// An incomplete run never passes.
    pub fn of(is_complete: bool, is_held: bool) -> Self {
        match (is_complete, is_held) {
            (false, _) => Self::Incomplete,
            (true, true) => Self::Hold,
            (true, false) => Self::Pass,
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
            Self::Unproven => "nothing shows that this is the same finding",
            Self::OtherTool => "that was on another tool's finding of this problem",
        }
    }
}
