//! What became of a finding that a run did not raise again.

use foldhash::HashMap;

use super::{EarlierRun, Policy, ReviewerKind, Stored, Submission};
use crate::diff::CodeState;
use crate::finding::{Coverage, Decision, Evolution, MuteReason, Occurrence, Standing};
use crate::matching::Matcher;
use crate::{RepoPath, RuleId};

pub(super) struct Absences<'a> {
    submission: &'a Submission<'a>,
    policy: &'a Policy<'a>,
    stored: &'a Stored,
    /// How many times the checkout holds each piece of code, or `None` if its file is gone.
    in_checkout: HashMap<(&'a RepoPath, u64), Option<u32>>,
    /// How many of those have a raised finding of a rule.
    raised: HashMap<(&'a RepoPath, u64, &'a RuleId), u32>,
}

impl<'a> Absences<'a> {
    pub fn new(
        submission: &'a Submission<'a>,
        policy: &'a Policy<'a>,
        stored: &'a Stored,
        raised: &'a [Occurrence],
    ) -> Self {
        let counts = submission.code_counts.iter();
        let in_checkout =
            HashMap::from_iter(counts.map(|one| ((&one.path, one.code_hash.code), one.count)));
        let mut lines = foldhash::HashSet::default();
        let mut counted = HashMap::default();
        for finding in raised.iter().filter(|_| !in_checkout.is_empty()) {
            let Some((path, hash)) = finding.path.as_ref().zip(finding.code_hash) else { continue };
            if lines.insert((path, finding.line, &finding.rule_id)) {
                *counted.entry((path, hash.code, &finding.rule_id)).or_default() += 1;
            }
        }
        Self { submission, policy, stored, in_checkout, raised: counted }
    }

    /// The earlier occurrence as this run leaves it.
    pub fn carry(
        &self,
        earlier: &Occurrence,
        run: &EarlierRun<'_>,
        matcher: &Matcher<'_>,
    ) -> Occurrence {
        let trace = matcher.trace(earlier);
        let mut absent = Occurrence {
            path: trace.path.cloned(),
            last_seen_at: earlier.last_seen_at.or(Some(run.at)),
            ..earlier.clone()
        };
        if trace.state == CodeState::Unchanged && !trace.start.is_empty() {
            absent.line = Some(trace.start.start);
            absent.lines = trace.lines().len().max(1) as u32;
        }
        let is_covered = self.covers(&absent, trace.state);
        let proves_changes = is_covered && !self.submission.is_dirty;
        let is_scanner = self.submission.kind == ReviewerKind::Scanner;
        absent.code = match (trace.state, earlier.code) {
            _ if earlier.is_outside_repository()
                && is_scanner
                && proves_changes
                && !run.is_same_commit =>
            {
                CodeState::Changed
            }
            (CodeState::Unknown, CodeState::Changed | CodeState::Deleted) => earlier.code,
            (CodeState::Unknown, _) => self.look_for_code(&absent),
            (state, _) => state,
        };
        let rule = self.policy.rules.get(&earlier.rule_id);
        let is_turned_off =
            rule.is_some_and(|rule| MuteReason::of(rule, absent.path.as_ref()).is_some());
        absent.evolution = match absent.code {
            _ if !is_covered => Evolution::NotAnalysed,
            _ if is_turned_off => Evolution::Removed,
            CodeState::Deleted => Evolution::Removed,
            CodeState::Changed => Evolution::Resolved,
            _ if is_scanner && !self.needs_a_person(earlier) => Evolution::Removed,
            CodeState::Unchanged => Evolution::Vanished,
            CodeState::Unknown => Evolution::NotAnalysed,
        };
        absent
    }

    pub fn covers(&self, absent: &Occurrence, code: CodeState) -> bool {
        let coverage = &self.submission.coverage;
        // No run lists a deleted file among those that it covered.
        coverage.includes(absent.path.as_ref())
            || (code == CodeState::Deleted && *coverage != Coverage::Partial)
    }

    /// Whether it was confirmed or held the gate, so that it may not just leave.
    pub fn needs_a_person(&self, earlier: &Occurrence) -> bool {
        let decisions = &self.stored.decisions;
        let at = self.submission.at;
        let standing = Standing::of(earlier, earlier.first_seen_at, |id| decisions.get(id), at);
        decisions.get(&earlier.id).is_some_and(Decision::confirms)
            || standing.holds_gate(earlier, self.policy.fail_on)
    }

    fn look_for_code(&self, absent: &Occurrence) -> CodeState {
        let Some((path, hash)) = absent.path.as_ref().zip(absent.code_hash) else {
            return CodeState::Unknown;
        };
        let raised = self.raised.get(&(path, hash.code, &absent.rule_id)).copied().unwrap_or(0);
        match self.in_checkout.get(&(path, hash.code)) {
            Some(None) => CodeState::Deleted,
            Some(Some(_)) if absent.extent().is_none() => CodeState::Unknown,
            Some(Some(count)) if *count > raised => CodeState::Unchanged,
            Some(Some(_)) => CodeState::Changed,
            None => CodeState::Unknown,
        }
    }
}
