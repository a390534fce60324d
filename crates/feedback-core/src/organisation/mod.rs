//! The whole loop in one type, for a program that has its own storage.

mod assessing;
mod proposing;
mod stored;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use assessing::Assessment;
pub use proposing::Proposed;
pub use stored::{Answer, Author, Judgement, Review, Run, Target};

use crate::briefing::{Briefing, EarlierFinding};
use crate::calibration::{Audience, Selection};
use crate::finding::{Changes, Decision, Occurrence, Reported};
use crate::precedent::{Withheld, digest_of};
use crate::report::Limitation;
use crate::run::{self, Base, BaseKind, Before, EarlierRun, Elsewhere, Policy, Stored, Submission};
use crate::tally::tally;
use crate::text::Nonce;
use crate::{Digest, Feedback, FindingId, ReviewerKind, Rule, Ruleset, Settings, Sha, Time};

/// What a team has stored. Make one for each request, ask it, and store the [`Run`] or
/// [`Judgement`] that you get.
#[derive(Debug, Clone, Copy)]
pub struct Organisation<'a> {
    settings: &'a Settings,
    rules: &'a [Rule],
    runs: &'a [Run],
    judgements: &'a [Judgement],
}

impl<'a> Organisation<'a> {
    /// `runs` and `judgements` are oldest first. Of the runs, each pull request's and each default
    /// branch's last for each tool are enough, with any that saw a finding fixed.
    pub fn new(
        settings: &'a Settings,
        rules: &'a [Rule],
        runs: &'a [Run],
        judgements: &'a [Judgement],
    ) -> Self {
        Self { settings, rules, runs, judgements }
    }

    /// What to tell the reviewer. `random` must be new each time, from a cryptographic source.
    pub fn brief(&self, review: &Review, random: [u8; 16]) -> Briefing {
        let (rules, nonce) = (Ruleset::overlay(self.rules, []), Nonce::from_random(random));
        let audience = Audience::Repos(self.settings.memory.cluster_of(&review.repo));
        let (decisions, withheld) = (self.decisions(), self.withheld(None));
        let (counted, quotable) =
            (tally(self.log()), tally(self.log().filter(|one| audience.may_read(one))));
        let is_own = |record: &&Feedback| {
            record.tool.as_ref().is_some_and(|tool| tool.eq_ignore_ascii_case(&review.tool))
        };
        let own_rules =
            BTreeSet::from_iter(self.log().filter(is_own).filter_map(|one| one.rule_id.as_ref()));
        let by_id = HashMap::<_, _>::from_iter(
            self.judgements.iter().map(|one| (one.record.id.as_str(), one)),
        );
        let findings = HashMap::<_, _>::from_iter(
            self.judgements.iter().map(|one| (&one.finding.id, &one.finding)),
        );
        let quote = |id: &str| {
            by_id
                .get(id)
                .and_then(|one| withheld.quotable(&one.record, decisions.get(&one.finding.id)))
        };
        let block = Selection::new(
            counted.iter().filter(|(id, _)| own_rules.contains(id)),
            &rules.severities(),
            &self.settings.feedback,
        )
        .with_quotes_and_findings(&quotable, quote, |id| findings.get(id).copied());

        let briefing = Briefing::of_rules(&rules).with_calibration(&block, nonce);
        if review.kind == ReviewerKind::Scanner {
            return briefing;
        }
        let earlier = self.previous(review).map(unresolved).unwrap_or_default();
        let raised = self.runs_of(review).flat_map(|run| &run.findings).map(|one| &one.rule_id);
        let in_use = BTreeSet::from_iter(raised.filter(|id| !id.is_free_text()).cloned());
        briefing
            .with_earlier_findings(EarlierFinding::list(earlier), nonce)
            .with_format(&Vec::from_iter(in_use))
    }

    /// Matches what a complete review found with earlier findings, and sees what was fixed.
    ///
    /// `id` is yours, and unique. `diff_since` gives `git diff COMMIT HEAD`, or `None` if you cannot
    /// tell; then nothing counts as fixed.
    pub fn reconcile(
        &self,
        id: &str,
        review: &Review,
        briefing: &Briefing,
        findings: &[Reported],
        diff_since: impl Fn(&Sha) -> Option<String>,
        at: Time,
    ) -> Run {
        let changes_since = |commit: &Sha| match commit == &review.head {
            true => Changes::whole([]),
            false => diff_since(commit)
                .map(|diff| Changes::whole(crate::diff::files_in(&diff)))
                .unwrap_or_default(),
        };
        let load = |run: &'a Run| (run, unresolved(run), changes_since(&run.review.head));
        let (previous, base) = (self.previous(review).map(load), self.base(review).map(load));
        let own_changes =
            review.merge_base().map(changes_since).filter(|changes| !changes.is_empty());
        let before = Before {
            previous: previous.as_ref().map(|loaded| earlier(loaded, review)),
            base: base.as_ref().map(|loaded| {
                let is_merge_base = review.merge_base() == Some(&loaded.0.review.head);
                Base {
                    run: earlier(loaded, review),
                    kind: if is_merge_base { BaseKind::MergeBase } else { BaseKind::TargetBranch },
                }
            }),
            since_merge_base: own_changes.as_ref(),
            ..Before::default()
        };
        let precedents = briefing.precedents.iter().map(|one| one.id.clone()).collect();
        let seed = Digest::of("seed 1", [id, &review.repo.key()]);
        let submission = Submission {
            precedents: &precedents,
            ..Submission::new(findings, &review.tool, review.kind, review.scope(), seed, at)
        };
        let policy = Policy {
            rules: Ruleset::overlay(self.rules, []),
            edited: self.rules.iter().map(|rule| (&rule.rule_id, Some(rule.severity))).collect(),
            ..Policy::new(self.settings)
        };
        let latest = BTreeMap::from_iter(
            self.runs_of(review)
                .flat_map(|run| run.findings.iter().map(move |one| (&one.id, (run, one)))),
        );
        let elsewhere = latest
            .into_values()
            .map(|(run, one)| Elsewhere { scope: run.review.scope(), occurrence: one.clone() });
        let stored = Stored {
            elsewhere: elsewhere.collect(),
            decisions: self.decisions(),
            bases: HashMap::new(),
        };
        let effects = run::reconcile(&before, &submission, &policy, &stored);
        let is_rejected =
            |one: &&Occurrence| stored.decisions.get(&one.id).is_some_and(Decision::dismisses);
        let lost = effects.lost.iter().map(|at| &effects.occurrences[*at]).filter(is_rejected);
        let unknown =
            findings.iter().filter_map(Reported::cited).filter(|id| !precedents.contains(*id));
        let limitations = [
            Limitation::of_unknown_precedents(unknown),
            Limitation::of_unexplained(&effects.occurrences),
        ];
        let limitations = limitations
            .into_iter()
            .flatten()
            .chain(lost.filter_map(Limitation::of_grave_loss))
            .collect();
        Run {
            id: id.to_owned(),
            review: review.clone(),
            findings: effects.occurrences,
            limitations,
            at,
        }
    }

    fn log(&self) -> impl Iterator<Item = &'a Feedback> + use<'a> {
        self.judgements.iter().map(|one| &one.record)
    }

    fn runs_of(&self, review: &Review) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.runs.iter().filter(|run| {
            run.review.repo == review.repo && run.review.tool.eq_ignore_ascii_case(&review.tool)
        })
    }

    fn previous(&self, review: &Review) -> Option<&'a Run> {
        self.runs_of(review).rfind(|run| run.review.scope() == review.scope())
    }

    /// The default branch's run on the merge base, or else its latest.
    fn base(&self, review: &Review) -> Option<&'a Run> {
        let merge_base = review.merge_base()?;
        let on_default =
            self.runs_of(review).filter(|run| run.review.target == Target::DefaultBranch);
        on_default.max_by_key(|run| run.review.head == *merge_base)
    }

    fn decisions(&self) -> HashMap<FindingId, Decision> {
        let mut latest: HashMap<FindingId, Option<Decision>> = HashMap::new();
        for one in self.judgements {
            one.decision()
                .into_iter()
                .for_each(|new| new.supersede(latest.entry(one.finding.id.clone()).or_default()));
        }
        latest.into_iter().filter_map(|(id, decision)| Some((id, decision?))).collect()
    }

    /// The precedents that explained a finding which was then confirmed or fixed.
    fn withheld(&self, not_yet_stored: Option<&Run>) -> Withheld {
        let confirmed =
            self.judgements.iter().filter(|one| one.decision().is_some_and(|own| own.confirms()));
        let fixed = self.runs.iter().chain(not_yet_stored).flat_map(Run::fixes).map(|(_, one)| one);
        let real = confirmed.map(|one| &one.finding).chain(fixed);
        let cited =
            BTreeSet::from_iter(real.filter_map(|one| one.extras().explained_by.as_deref()));
        let overturned = self.log().filter(|record| cited.contains(record.id.as_str()));
        Withheld(
            overturned
                .filter_map(|one| Some((one.id.clone(), digest_of(&one.trusted()?.reason()?))))
                .collect(),
        )
    }
}

fn unresolved(run: &Run) -> Vec<Occurrence> {
    run.findings.iter().filter(|one| one.evolution.is_unresolved()).cloned().collect()
}

fn earlier<'a>(
    (run, occurrences, changes): &'a (&Run, Vec<Occurrence>, Changes),
    review: &Review,
) -> EarlierRun<'a> {
    EarlierRun {
        occurrences,
        changes,
        is_same_commit: run.review.head == review.head,
        is_other_version: false,
        at: run.at,
    }
}
