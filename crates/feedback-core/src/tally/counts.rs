//! What one subject adds to its rule's counts.

use std::ops::{AddAssign, SubAssign};

use serde::{Deserialize, Serialize};

use crate::stats::{self, Interval};
use crate::{Feedback, Severity, Verdict};

/// All that counting needs from a record. What an untrusted record said is not part of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VerdictClass {
    /// With the severity that the finding had.
    Trusted(Verdict, Option<Severity>),
    /// Whatever it says.
    Untrusted,
}

impl VerdictClass {
    /// `None` for a record that was taken back.
    pub fn of(record: &Feedback) -> Option<Self> {
        match record.trusted() {
            Some(trusted) => Some(Self::Trusted(trusted.verdict, trusted.severity)),
            None => record.revocation.is_none().then_some(Self::Untrusted),
        }
    }
}

/// Distinct subjects with a decisive verdict. One judged both ways is in both counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Judged {
    /// Subjects that someone confirmed.
    pub confirmed: u64,
    /// Subjects that someone rejected.
    pub rejected: u64,
    /// Subjects with either verdict. One may have both.
    pub samples: u64,
}

impl Judged {
    /// Subjects that were both confirmed and rejected.
    pub fn both_ways(self) -> u64 {
        (self.confirmed + self.rejected).saturating_sub(self.samples)
    }

    /// Of the confirmations and rejections together. `None` if there are none.
    pub fn confirmed_share(self) -> Option<f64> {
        stats::share(self.confirmed, self.confirmed + self.rejected)
    }

    /// Of the confirmations and rejections together. `None` if there are none.
    pub fn rejected_share(self) -> Option<f64> {
        stats::share(self.rejected, self.confirmed + self.rejected)
    }

    /// The interval around the confirmed share.
    pub fn interval(self) -> Option<Interval> {
        stats::wilson(self.confirmed, self.confirmed + self.rejected)
    }

    /// Notes a verdict in the counts of a single subject.
    pub fn note(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Confirmed => self.confirmed = 1,
            Verdict::Rejected => self.rejected = 1,
            Verdict::SeverityWrong | Verdict::Missed | Verdict::Unclear => return,
        }
        self.samples = 1;
    }

    fn combine(&mut self, other: Self, op: fn(u64, u64) -> u64) {
        self.confirmed = op(self.confirmed, other.confirmed);
        self.rejected = op(self.rejected, other.rejected);
        self.samples = op(self.samples, other.samples);
    }
}

impl AddAssign for Judged {
    fn add_assign(&mut self, other: Self) {
        self.combine(other, u64::saturating_add);
    }
}

/// A rule's counts. Each is of subjects, except `untrusted`, which is of records.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
pub struct Counts {
    /// The decisive verdicts, at any severity.
    pub judged: Judged,
    /// Subjects whose severity someone disputed.
    pub severity_wrong: u64,
    /// Subjects on which someone said that it missed a problem.
    pub missed: u64,
    /// Subjects with a comment that states no verdict.
    pub unclear: u64,
    /// Records that count for nothing, because of their writer or their words.
    pub untrusted: u64,
    /// Kept for every possible ceiling, so that moving the ceiling needs no recount.
    within: [Judged; 4],
}

impl Counts {
    /// What one subject adds, from its classes and how many records bear each.
    pub fn of_subject(classes: impl IntoIterator<Item = (VerdictClass, u32)>) -> Self {
        let mut counts = Self::default();
        for (class, records) in classes {
            match class {
                VerdictClass::Untrusted => counts.untrusted += u64::from(records),
                VerdictClass::Trusted(Verdict::SeverityWrong, _) => counts.severity_wrong = 1,
                VerdictClass::Trusted(Verdict::Missed, _) => counts.missed = 1,
                VerdictClass::Trusted(Verdict::Unclear, _) => counts.unclear = 1,
                VerdictClass::Trusted(verdict, severity) => {
                    counts.judged.note(verdict);
                    for ceiling in Severity::ALL.iter().filter(|ceiling| ceiling.admits(severity)) {
                        counts.within[*ceiling as usize].note(verdict);
                    }
                }
            }
        }
        counts
    }

    /// The counts of feedback whose severity is known and no higher than `ceiling`.
    pub fn within(&self, ceiling: Severity) -> Judged {
        self.within[ceiling as usize]
    }

    /// Whether nothing is counted.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn combine(&mut self, other: &Self, op: fn(u64, u64) -> u64) {
        self.judged.combine(other.judged, op);
        self.severity_wrong = op(self.severity_wrong, other.severity_wrong);
        self.missed = op(self.missed, other.missed);
        self.unclear = op(self.unclear, other.unclear);
        self.untrusted = op(self.untrusted, other.untrusted);
        self.within
            .iter_mut()
            .zip(other.within)
            .for_each(|(ours, theirs)| ours.combine(theirs, op));
    }
}

impl AddAssign<&Self> for Counts {
    fn add_assign(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }
}

impl SubAssign<&Self> for Counts {
    fn sub_assign(&mut self, other: &Self) {
        self.combine(other, u64::saturating_sub);
    }
}

/// Bare numbers, because a store rewrites counts with every record.
type Packed = ([u64; 3], [u64; 4], [[u64; 3]; 4]);

impl From<Counts> for Packed {
    fn from(counts: Counts) -> Self {
        let pack = |judged: Judged| [judged.confirmed, judged.rejected, judged.samples];
        let others = [counts.severity_wrong, counts.missed, counts.unclear, counts.untrusted];
        (pack(counts.judged), others, counts.within.map(pack))
    }
}

impl From<Packed> for Counts {
    fn from((judged, [severity_wrong, missed, unclear, untrusted], within): Packed) -> Self {
        let unpack =
            |[confirmed, rejected, samples]: [u64; 3]| Judged { confirmed, rejected, samples };
        Self {
            judged: unpack(judged),
            severity_wrong,
            missed,
            unclear,
            untrusted,
            within: within.map(unpack),
        }
    }
}
