//! Things that were seen to happen to a finding.

use serde::{Deserialize, Serialize};

use super::{Outcome, Topic};
use crate::finding::{Changes, CodeState, Decision, Occurrence};
use crate::text::Visible;
use crate::{Digest, ReasonCode, Sha, Time, TriageStatus};

/// Openings of a reply. They give an outcome at low confidence, and never a verdict.
const DISMISSIVE: [&str; 16] = [
    "false positive",
    "not an issue",
    "not a bug",
    "not a problem",
    "not applicable",
    "not relevant",
    "won't fix",
    "wont fix",
    "wontfix",
    "by design",
    "intentional",
    "intended",
    "works as intended",
    "this is intentional",
    "this is a false positive",
    "disagree",
];
const AGREEING: [&str; 14] = [
    "good catch",
    "nice catch",
    "great catch",
    "good point",
    "agreed",
    "i agree",
    "you're right",
    "you are right",
    "makes sense",
    "will fix",
    "fixed",
    "done",
    "addressed",
    "thanks, fixed",
];

words! {
    /// What was seen. Of two on one topic at one instant, the later in this list stands.
    Observed {
        Confirmed = "confirmed",
        Dismissed = "dismissed",
        Fixed = "fixed",
        Resolved = "resolved",
        ResolvedNearChange = "resolved_near_change",
        /// Absent from a run, but not resolved.
        Absent = "absent",
        Raised = "raised",
        /// A commit changed its own code, and no run has looked since.
        ChangedNearby = "changed_nearby",
        /// Its file changed, and there is no line or patch to say more.
        FileChanged = "file_changed",
        ThumbsUp = "thumbs_up",
        ThumbsDown = "thumbs_down",
        Reply = "reply",
        AgreeingReply = "agreeing_reply",
        DismissiveReply = "dismissive_reply",
        ThreadResolved = "thread_resolved",
        Merged = "merged",
        Closed = "closed",
        /// What was last seen on its topic no longer stands.
        Cancelled = "cancelled",
    }
}

words! {
    /// Whose doing a signal is.
    SignalAuthor {
        /// A person with write access.
        Person = "person",
        /// A reviewer or another agent, through the API.
        Agent = "agent",
        /// A run, a commit or a merge.
        Fact = "fact",
        /// Stored and shown, but it decides nothing.
        Outsider = "outsider",
    }
}

/// One observation. It holds nobody's words.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Signal {
    /// When it happened, not when we heard.
    #[cfg_attr(feature = "schema", schema(value_type = String, format = DateTime))]
    pub at: Time,
    /// What was seen.
    pub kind: Observed,
    /// What it is news of: the decision, one reaction, one thread. The latest on each topic stands.
    pub topic: String,
    /// How far its source is believed.
    pub voice: SignalAuthor,
    /// The name of whoever did it.
    pub actor: Option<String>,
    /// Why, if they said.
    pub reason_code: Option<ReasonCode>,
    /// The pull request that it was on.
    pub pr_number: Option<u32>,
    /// The head that was observed when it happened.
    pub observed_sha: Option<Sha>,
}

impl Signal {
    /// A later signal with the same `topic` can cancel it.
    pub fn new(kind: Observed, topic: Topic<'_>, voice: SignalAuthor, at: Time) -> Self {
        Self {
            at,
            kind,
            topic: topic.to_string(),
            voice,
            actor: None,
            reason_code: None,
            pr_number: None,
            observed_sha: None,
        }
    }

    /// A decision as a signal. One that was voided keeps its time, and so cancels only itself.
    pub fn of_decision(decision: &Decision) -> Self {
        let (kind, reason_code) = match decision.status {
            TriageStatus::Open | TriageStatus::NeedsReview => (Observed::Cancelled, None),
            TriageStatus::FalsePositive => (Observed::Dismissed, Some(ReasonCode::FalsePositive)),
            _ if decision.says_fixed() => (Observed::Fixed, None),
            _ if decision.settles() => (Observed::Dismissed, decision.reason_code),
            _ => (Observed::Confirmed, None),
        };
        Self {
            actor: Some(decision.actor.clone()),
            reason_code,
            ..Self::new(kind, Topic::Decision, SignalAuthor::Person, decision.at)
        }
    }

    /// A pull request was merged, closed or reopened.
    pub fn of_closing(pr_number: u32, kind: Observed, at: Time, head: Option<Sha>) -> Self {
        Self {
            pr_number: Some(pr_number),
            observed_sha: head,
            ..Self::new(kind, Topic::PullRequest(pr_number), SignalAuthor::Fact, at)
        }
    }

    /// An outcome that another system recorded. They share a topic, so the latest wins.
    pub fn of_recorded(outcome: Outcome, at: Time) -> Self {
        let kind = match outcome {
            Outcome::Fixed => Observed::Fixed,
            Outcome::Acknowledged => Observed::Confirmed,
            Outcome::Dismissed => Observed::Dismissed,
            Outcome::Ignored => Observed::Closed,
            Outcome::Unknown => Observed::Cancelled,
        };
        Self::new(kind, Topic::Decision, SignalAuthor::Person, at)
    }

    /// The same for a repeat of the signal about `subject`, whatever head was known by then.
    pub fn identity(&self, subject: &str) -> Digest {
        let at = self.at.timestamp_micros().to_string();
        Digest::of("signal 1", [subject, &self.topic, self.kind.as_str(), self.voice.as_str(), &at])
    }
}

impl Observed {
    /// Reads how a reply opens.
    ///
    /// ```
    /// use feedback_core::outcome::Observed;
    ///
    /// assert_eq!(Observed::of_reply("Won’t fix: it is by design"), Observed::DismissiveReply);
    /// assert_eq!(Observed::of_reply("> false positive\n\nGood catch!"), Observed::AgreeingReply);
    /// assert_eq!(Observed::of_reply("False positive? I am not sure"), Observed::Reply);
    /// ```
    pub fn of_reply(comment: &str) -> Self {
        let opening = crate::text::one_line(Visible::of(comment).text(), 60)
            .to_lowercase()
            .replace('’', "'")
            .replace("false-positive", "false positive");
        let opening = opening.trim_start_matches(['*', '_', ' ']);
        let opens_with = |phrases: &[&str]| {
            phrases.iter().any(|phrase| {
                let Some(rest) = opening.strip_prefix(phrase) else { return false };
                // One word may just begin a sentence: "Intended behaviour is…", "Fixed-size buffers…".
                let goes_on = rest.starts_with(" in ")
                    || rest.starts_with(" - ")
                    || (phrase.contains(' ') && rest.starts_with(' '));
                goes_on || rest.chars().next().is_none_or(|next| ".,:;!*_".contains(next))
            })
        };
        match (opens_with(&DISMISSIVE), opens_with(&AGREEING)) {
            (true, _) => Self::DismissiveReply,
            (_, true) => Self::AgreeingReply,
            _ => Self::Reply,
        }
    }

    /// What later `changes` show about a finding, if anything.
    pub fn of_changes(finding: &Occurrence, changes: &Changes) -> Option<Self> {
        let path = finding.path.as_ref().filter(|path| changes.lists(path))?;
        // After a change that was not followed, a finding's line no longer says where it is.
        let lines = finding.extent().filter(|_| finding.code == CodeState::Unchanged);
        match changes.trace(Some(path), lines.clone()).state {
            CodeState::Changed if lines.is_some() => Some(Self::ChangedNearby),
            CodeState::Changed | CodeState::Unknown => Some(Self::FileChanged),
            CodeState::Unchanged | CodeState::Deleted => None,
        }
    }
}
