//! What may enter the block.

use crate::tally::{Counts, Judged};
use crate::{Feedback, FeedbackPolicy, RuleId, RuleSeverities, scanner};

words! {
    /// Why a rule or a record is not in the block.
    Exclusion {
        CalibrationDisabled = "calibration_disabled",
        TakenOut = "taken_out",
        Revoked = "revoked",
        Untrusted = "untrusted",
        NotDecisive = "not_decisive",
        NoRule = "no_rule",
        UnknownSeverity = "unknown_severity",
        AboveCeiling = "above_ceiling",
        BelowFloor = "below_floor",
        SuspiciousRuleId = "suspicious_rule_id",
        OverBudget = "over_budget",
    }
}

impl Exclusion {
    /// The reason as a clause for people.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::CalibrationDisabled => "calibration is turned off",
            Self::TakenOut => "an admin took the rule out",
            Self::Revoked => "it was taken back",
            Self::Untrusted => "it is not trusted",
            Self::NotDecisive => "it neither confirms nor rejects",
            Self::NoRule => "it names no rule",
            Self::UnknownSeverity => "its severity is unknown, so it counts in health only",
            Self::AboveCeiling => "it is above the severity ceiling, or of unknown severity",
            Self::BelowFloor => "too few findings have been judged",
            Self::SuspiciousRuleId => "the rule's id reads like an instruction",
            Self::OverBudget => "the block is full",
        }
    }
}

/// A rule that has passed the ceiling, the floor and the scanner. Only [`Eligible::check`] makes one.
#[derive(Debug, Clone, Copy)]
pub(super) struct Eligible<'a> {
    rule_id: &'a RuleId,
    judged: Judged,
}

impl<'a> Eligible<'a> {
    pub fn check(
        rule_id: &'a RuleId,
        counts: &Counts,
        severities: &RuleSeverities<'_>,
        policy: &FeedbackPolicy,
    ) -> Result<Self, Exclusion> {
        let judged = counts.within(policy.severity_ceiling);
        if !policy.calibration_enabled {
            Err(Exclusion::CalibrationDisabled)
        } else if policy.uncalibrated_rules.contains(rule_id) {
            Err(Exclusion::TakenOut)
        } else if severities.get(rule_id).is_some_and(|now| *now > policy.severity_ceiling) {
            Err(Exclusion::AboveCeiling)
        } else if !policy.clears_floor(counts.judged.samples) {
            Err(Exclusion::BelowFloor)
        } else if !policy.clears_floor(judged.samples) {
            Err(Exclusion::AboveCeiling)
        } else if scanner::scan_identifier(rule_id).is_some() {
            Err(Exclusion::SuspiciousRuleId)
        } else {
            Ok(Self { rule_id, judged })
        }
    }

    pub fn rule_id(self) -> &'a RuleId {
        self.rule_id
    }

    pub fn judged(self) -> Judged {
        self.judged
    }
}

/// Why this record can never count toward a block, however many others join it.
pub fn why_record_is_left_out(record: &Feedback, policy: &FeedbackPolicy) -> Option<Exclusion> {
    let reasons = [
        (record.revocation.is_some(), Exclusion::Revoked),
        (!record.trust.is_granted(), Exclusion::Untrusted),
        (!record.verdict.is_decisive(), Exclusion::NotDecisive),
        (record.rule_id.is_none(), Exclusion::NoRule),
        (record.severity.is_none(), Exclusion::UnknownSeverity),
        (!policy.severity_ceiling.admits(record.severity), Exclusion::AboveCeiling),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}
