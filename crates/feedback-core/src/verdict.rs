//! What people can say about a finding.

words! {
    /// What a person stated.
    Verdict {
        Confirmed = "confirmed",
        Rejected = "rejected",
        SeverityWrong = "severity_wrong",
        Missed = "missed",
        Unclear = "unclear",
    }
}

words! {
    /// Why they stated it.
    ReasonCode {
        FalsePositive = "false_positive",
        AcceptedRisk = "accepted_risk",
        Fixed = "fixed",
        NotApplicableHere = "not_applicable_here",
        Other = "other",
    }
}

words! {
    /// Where they stated it.
    Source {
        DashboardTriage = "dashboard_triage",
        Command = "github_command",
        ReviewComment = "github_review_comment",
        Api = "api",
        CodeScanning = "code_scanning",
    }
}

words! {
    /// How bad a finding would be if real.
    Severity { Low = "LOW", Medium = "MEDIUM", High = "HIGH", Critical = "CRITICAL" }
}

words! {
    /// A status that a person can give to a finding.
    TriageStatus {
        Open = "open",
        NeedsReview = "needs_review",
        Acknowledged = "acknowledged",
        FalsePositive = "false_positive",
        Suppressed = "suppressed",
    }
}

impl Verdict {
    /// Whether it says that the finding was right or wrong.
    pub fn is_decisive(self) -> bool {
        matches!(self, Self::Confirmed | Self::Rejected)
    }

    /// The status that this verdict gives to the finding it names, if it gives one.
    pub fn status(self, reason: Option<ReasonCode>) -> Option<TriageStatus> {
        use ReasonCode::{AcceptedRisk, Fixed, NotApplicableHere};
        match (self, reason) {
            (Self::Confirmed, Some(AcceptedRisk | Fixed))
            | (Self::Rejected, Some(NotApplicableHere)) => Some(TriageStatus::Suppressed),
            (Self::Confirmed, _) => Some(TriageStatus::Acknowledged),
            (Self::Rejected, _) => Some(TriageStatus::FalsePositive),
            (Self::SeverityWrong | Self::Missed | Self::Unclear, _) => None,
        }
    }
}

impl TriageStatus {
    /// The verdict that choosing this status states, if any.
    ///
    /// ```
    /// use feedback_core::{ReasonCode, TriageStatus, Verdict};
    ///
    /// let suppressed = TriageStatus::Suppressed;
    /// assert_eq!(suppressed.verdict(Some(ReasonCode::AcceptedRisk)), Some(Verdict::Confirmed));
    /// assert_eq!(suppressed.verdict(None), Some(Verdict::Unclear));
    /// assert_eq!(TriageStatus::Open.verdict(None), None);
    /// ```
    pub fn verdict(self, reason: Option<ReasonCode>) -> Option<Verdict> {
        match self {
            Self::Open | Self::NeedsReview => None,
            Self::Acknowledged => Some(Verdict::Confirmed),
            Self::FalsePositive => Some(Verdict::Rejected),
            Self::Suppressed => Some(match reason {
                Some(ReasonCode::AcceptedRisk | ReasonCode::Fixed) => Verdict::Confirmed,
                Some(ReasonCode::FalsePositive | ReasonCode::NotApplicableHere) => {
                    Verdict::Rejected
                }
                Some(ReasonCode::Other) | None => Verdict::Unclear,
            }),
        }
    }
}

impl Severity {
    /// Whether `severity` is known and no higher than this ceiling.
    pub fn admits(self, severity: Option<Severity>) -> bool {
        severity.is_some_and(|severity| severity <= self)
    }

    /// What a SARIF `level` stands for.
    pub fn of_level(level: &str) -> Option<Self> {
        match level.trim().to_lowercase().as_str() {
            "error" => Some(Self::High),
            "warning" => Some(Self::Medium),
            "note" | "none" => Some(Self::Low),
            _ => None,
        }
    }

    /// One step down, if there is one.
    pub fn lower(self) -> Option<Self> {
        (self as usize).checked_sub(1).map(|index| Self::ALL[index])
    }
}
