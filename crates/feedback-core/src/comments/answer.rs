//! The short reply that a writer's command gets.

use serde::{Deserialize, Serialize};

use super::Mistake;
use crate::calibration::{Exclusion, why_record_is_left_out};
use crate::memory::guidance_in;
use crate::text::count;
use crate::text::markdown::code;
use crate::{Feedback, FeedbackPolicy, ReasonCode, Verdict};

/// What there is to tell the writer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[doc(hidden)]
pub enum Answer {
    Recorded { feedback_id: String, reference: Option<String> },
    Reopened { reference: String },
    Mistaken(Mistake),
}

/// A record, and how its rule stands now.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Progress<'a> {
    pub record: &'a Feedback,
    /// The rule's subjects that are within the ceiling.
    pub samples: u64,
    pub exclusion: Option<Exclusion>,
    pub policy: &'a FeedbackPolicy,
}

impl Answer {
    /// Holds nothing that could be run as a command, even if it is quoted back.
    pub fn render(&self, handle: &str, progress: Option<Progress<'_>>) -> String {
        let syntax = format!(
            "Write `@{handle} WORD TARGET: reason`, where TARGET is a finding's ref or a rule's id, \
             and WORD is `confirm`, \
             `false-positive`, `not-applicable`, `accept-risk`, `severity`, `missed` or `reopen`."
        );
        match (self, progress) {
            (Self::Reopened { reference }, _) => format!("Reopened {}.", code(reference)),
            (Self::Mistaken(Mistake::Prose), _) => {
                format!(
                    "The words after the verb name no finding or rule here, so this was recorded as unclear. {syntax}"
                )
            }
            (Self::Mistaken(Mistake::NoSingleFinding), _) => {
                format!(
                    "It is not clear which finding you mean, so this was recorded as unclear. {syntax}"
                )
            }
            (Self::Recorded { reference, .. }, Some(progress)) => {
                format!(
                    "{} {}{}",
                    progress.what(reference.as_deref()),
                    progress.effect(),
                    progress.tip()
                )
            }
            (Self::Recorded { .. }, None) => "Recorded.".to_owned(),
        }
    }
}

impl Progress<'_> {
    fn what(&self, reference: Option<&str>) -> String {
        let reason = match self.record.reason_code {
            Some(ReasonCode::FalsePositive) => " (false positive)",
            Some(ReasonCode::NotApplicableHere) => " (not applicable here)",
            Some(ReasonCode::AcceptedRisk) => " (accepted risk)",
            _ => "",
        };
        let subject = match (reference, self.record.rule_id.as_deref().map(code)) {
            (Some(reference), Some(rule)) => format!("{} of {rule}", code(reference)),
            (_, Some(rule)) => {
                format!("{rule} on this pull request; no single finding was triaged")
            }
            (_, None) => "this pull request, where nothing has that name".to_owned(),
        };
        format!(
            "Recorded **{}**{reason} for {subject}.",
            self.record.verdict.as_str().replace('_', " ")
        )
    }

    fn tip(&self) -> &'static str {
        let rejection = self.record.trusted().filter(|record| record.verdict == Verdict::Rejected);
        match rejection.filter(|record| guidance_in(*record).is_none()) {
            Some(_) => {
                " To suggest your reason as guidance for every review, add a line that starts with `remember:`."
            }
            None => "",
        }
    }

    fn effect(&self) -> String {
        let samples = self.samples;
        let floor = u64::from(self.policy.min_samples);
        match (why_record_is_left_out(self.record, self.policy), self.exclusion) {
            (Some(Exclusion::Untrusted), _) => {
                "It does not count, because its text reads like an instruction to a model. Edit it to try \
                 again.".to_owned()
            }
            (Some(why), _) => format!("It does not count toward calibration: {}.", why.explanation()),
            (None, None) => format!("It counts. With {} judged, the rule is calibrated.", count(samples, "finding")),
            (None, Some(_)) if samples < floor => {
                format!(
                    "It counts: {samples} of {floor} findings judged, {} more before the rule can be \
                     calibrated.",
                    floor - samples
                )
            }
            (None, Some(why)) => format!("It counts, but the rule is not calibrated: {}.", why.explanation()),
        }
    }
}
