//! A record's verdict, source and trust, as one indexed number.
//!
//! Every index of the log has the class just before the time. A page is the merge of a short index
//! scan for each class that the filter admits, so a rare combination costs no more than a common one.

use feedback_core::{Feedback, Source, Verdict};

#[derive(Debug, Clone, Copy)]
pub(super) struct Class {
    pub verdict: Verdict,
    pub source: Source,
    pub trusted: bool,
}

// Each class is one bit of a positive 64-bit number.
const _: () = assert!(Verdict::ALL.len() == 5 && Source::ALL.len() * 10 < 64);

impl Class {
    pub fn of(record: &Feedback) -> Self {
        Self { verdict: record.verdict, source: record.source, trusted: record.trust.is_granted() }
    }

    /// Those whose bits are set.
    pub fn among(bits: i64) -> impl Iterator<Item = Self> {
        let pairs = Verdict::ALL
            .iter()
            .flat_map(|verdict| Source::ALL.iter().map(move |source| (*verdict, *source)));
        let all = pairs.flat_map(|(verdict, source)| {
            [false, true].map(|trusted| Self { verdict, source, trusted })
        });
        all.filter(move |class| bits & class.bit() != 0)
    }

    /// This is stored, so a new source goes at the end of its enum.
    pub fn number(self) -> i64 {
        (self.source as i64 * 5 + self.verdict as i64) * 2 + i64::from(self.trusted)
    }

    pub fn bit(self) -> i64 {
        1 << self.number()
    }
}
