//! From a finding's signals to its one outcome.

use std::collections::BTreeMap;

use super::{Observed, Signal, SignalAuthor, Topic};
use crate::ReasonCode;

words! {
    /// What became of a finding.
    Outcome {
        Fixed = "fixed", Acknowledged = "acknowledged", Dismissed = "dismissed", Ignored = "ignored",
        Unknown = "unknown"
    }
}

words! {
    /// What an outcome rests on. It fixes both the outcome and the confidence.
    Basis {
        FalsePositive = "false_positive",
        NotApplicableHere = "not_applicable_here",
        AcceptedRisk = "accepted_risk",
        DismissedWithoutReason = "dismissed_without_reason",
        MarkedFixed = "marked_fixed",
        ResolvedNearChange = "resolved_near_change",
        Resolved = "resolved",
        ThumbsDown = "thumbs_down",
        DismissiveReply = "dismissive_reply",
        ChangedNearby = "changed_nearby",
        FileChangedAndThreadResolved = "file_changed_and_thread_resolved",
        Confirmed = "confirmed",
        ThumbsUp = "thumbs_up",
        AgreeingReply = "agreeing_reply",
        ThreadResolved = "thread_resolved",
        ClosedUnanswered = "closed_unanswered",
        Undecided = "undecided",
    }
}

impl Outcome {
    /// Every basis that gives this outcome.
    pub fn bases(self) -> Vec<Basis> {
        Basis::ALL.iter().copied().filter(|basis| basis.outcome() == self).collect()
    }
}

impl Basis {
    /// Whether it says that the finding was real. An accepted risk was.
    pub fn is_real(self) -> bool {
        matches!(self.outcome(), Outcome::Fixed | Outcome::Acknowledged)
            || self == Self::AcceptedRisk
    }

    /// Whether it says that the finding should not have been raised.
    pub fn is_noise(self) -> bool {
        self.outcome() == Outcome::Dismissed && !self.is_real()
    }

    /// The outcome that it supports.
    pub fn outcome(self) -> Outcome {
        self.weighed().0
    }

    /// A fixed weight, and no measured probability. `None` if nothing is decided.
    pub fn confidence(self) -> Option<f64> {
        (self != Self::Undecided).then(|| self.weighed().1)
    }

    fn weighed(self) -> (Outcome, f64) {
        match self {
            Self::FalsePositive
            | Self::NotApplicableHere
            | Self::AcceptedRisk
            | Self::DismissedWithoutReason => (Outcome::Dismissed, 1.0),
            Self::MarkedFixed => (Outcome::Fixed, 1.0),
            Self::ResolvedNearChange => (Outcome::Fixed, 0.95),
            Self::Resolved => (Outcome::Fixed, 0.8),
            Self::ThumbsDown | Self::DismissiveReply => (Outcome::Dismissed, 0.7),
            Self::ChangedNearby | Self::FileChangedAndThreadResolved => (Outcome::Fixed, 0.6),
            Self::Confirmed => (Outcome::Acknowledged, 1.0),
            Self::ThumbsUp | Self::AgreeingReply | Self::ThreadResolved => {
                (Outcome::Acknowledged, 0.5)
            }
            Self::ClosedUnanswered => (Outcome::Ignored, 0.5),
            Self::Undecided => (Outcome::Unknown, 0.0),
        }
    }
}

/// A finding's outcome, and the signal that decided it.
#[derive(Debug, Clone, PartialEq)]
pub struct Judgement<'a> {
    /// What the outcome rests on.
    pub basis: Basis,
    /// The signal that decided it.
    pub signal: Option<&'a Signal>,
    /// Whoever resolved it. That shows on the finding, and settles nothing.
    pub thread_resolved: bool,
}

/// The same signals give the same judgement, in any order and however often repeated.
///
/// ```
/// use feedback_core::Time;
/// use feedback_core::outcome::{Observed, Outcome, Signal, Topic, SignalAuthor, judge};
///
/// let reaction = |kind| Signal::new(kind, Topic::Reaction("7".into()), SignalAuthor::Person, Time::UNIX_EPOCH);
/// let signals = [reaction(Observed::ThumbsDown), reaction(Observed::Cancelled)];
/// assert_eq!(judge(&signals[..1]).basis.outcome(), Outcome::Dismissed);
/// assert_eq!(judge(&signals).basis.outcome(), Outcome::Unknown);
/// ```
pub fn judge(signals: &[Signal]) -> Judgement<'_> {
    let thread_resolved =
        standing(signals.iter()).iter().any(|signal| signal.kind == Observed::ThreadResolved);
    // Whoever takes a thing away, it is gone: an outsider can reopen a thread, but not a decision.
    let heard = signals.iter().filter(|signal| {
        signal.voice != SignalAuthor::Outsider
            || (signal.kind == Observed::Cancelled && signal.topic != Topic::Decision.to_string())
    });
    let live = standing(heard);
    let raises: Vec<&Signal> = signals
        .iter()
        .filter(|signal| signal.kind == Observed::Raised && signal.voice == SignalAuthor::Fact)
        .collect();
    let seen = |kind| live.iter().copied().rfind(|signal| signal.kind == kind);
    let unrefuted = |kind| {
        live.iter().copied().rfind(|signal| {
            signal.kind == kind && !raises.iter().any(|raise| refutes(raise, signal))
        })
    };
    let unless_confirmed = |kind| seen(kind).filter(|_| seen(Observed::Confirmed).is_none());
    let is_unanswered = live.iter().all(|signal| {
        matches!(
            signal.kind,
            Observed::Raised
                | Observed::Merged
                | Observed::Closed
                | Observed::FileChanged
                | Observed::ChangedNearby
        )
    });

    let dismissal = seen(Observed::Dismissed);
    let rows = [
        (dismissal_basis(dismissal), dismissal),
        (Basis::MarkedFixed, unrefuted(Observed::Fixed)),
        (Basis::ResolvedNearChange, unrefuted(Observed::ResolvedNearChange)),
        (
            Basis::ResolvedNearChange,
            unrefuted(Observed::Resolved).filter(|_| unrefuted(Observed::ChangedNearby).is_some()),
        ),
        (Basis::Resolved, unrefuted(Observed::Resolved)),
        (Basis::ThumbsDown, unless_confirmed(Observed::ThumbsDown)),
        (Basis::DismissiveReply, unless_confirmed(Observed::DismissiveReply)),
        (Basis::ChangedNearby, unrefuted(Observed::ChangedNearby)),
        (
            Basis::FileChangedAndThreadResolved,
            unrefuted(Observed::FileChanged).filter(|_| seen(Observed::ThreadResolved).is_some()),
        ),
        (Basis::Confirmed, seen(Observed::Confirmed)),
        (Basis::ThumbsUp, seen(Observed::ThumbsUp)),
        (Basis::AgreeingReply, seen(Observed::AgreeingReply)),
        (Basis::ThreadResolved, seen(Observed::ThreadResolved)),
        (
            Basis::ClosedUnanswered,
            seen(Observed::Merged).or(seen(Observed::Closed)).filter(|_| is_unanswered),
        ),
    ];
    let (basis, signal) =
        rows.into_iter().find(|(_, signal)| signal.is_some()).unwrap_or((Basis::Undecided, None));
    Judgement { basis, signal, thread_resolved }
}

/// The latest signal on each topic that has not been cancelled, oldest first.
fn standing<'a>(signals: impl Iterator<Item = &'a Signal>) -> Vec<&'a Signal> {
    let mut latest: BTreeMap<&str, &Signal> = BTreeMap::new();
    for signal in signals {
        latest
            .entry(&signal.topic)
            .and_modify(|known| *known = signal.max(known))
            .or_insert(signal);
    }
    let mut live: Vec<&Signal> =
        latest.into_values().filter(|signal| signal.kind != Observed::Cancelled).collect();
    live.sort();
    live
}

/// A run on the same pull request that raised the finding later, or at the very head that seemed to fix it.
fn refutes(raise: &Signal, fix: &Signal) -> bool {
    let is_commit = matches!(fix.kind, Observed::ChangedNearby | Observed::FileChanged);
    raise.pr_number == fix.pr_number
        && (raise.at > fix.at || (is_commit && raise.observed_sha == fix.observed_sha))
}

fn dismissal_basis(dismissal: Option<&Signal>) -> Basis {
    match dismissal.and_then(|signal| signal.reason_code) {
        Some(ReasonCode::FalsePositive) => Basis::FalsePositive,
        Some(ReasonCode::NotApplicableHere) => Basis::NotApplicableHere,
        Some(ReasonCode::AcceptedRisk) => Basis::AcceptedRisk,
        _ => Basis::DismissedWithoutReason,
    }
}
