//! Which finding or rule a comment is about.

use serde::{Deserialize, Serialize};

use super::{Command, Target, Word};
use crate::finding::Occurrence;
use crate::{FindingId, ReasonCode, Reference, RepoPath, RuleId, Severity, Source, Verdict};

/// Where a comment was written, and the report as it stood then.
#[derive(Debug, Clone, Copy, Default)]
pub struct Candidates<'a> {
    /// Each finding once.
    pub report: &'a [Occurrence],
    /// The finding in whose thread it is.
    pub thread: Option<&'a Occurrence>,
    /// The file that it is on.
    pub path: Option<&'a RepoPath>,
    /// The finding whose ref is the command's target, if there is one in the repository.
    pub referenced: Option<&'a FindingId>,
}

/// What a comment is about.
#[derive(Debug, Clone, PartialEq)]
pub enum Attribution<'a> {
    /// This finding.
    Finding(&'a Occurrence),
    /// Several findings at the highest of their severities, or none at an unknown one.
    Rule(RuleId, Option<Severity>),
    /// The pull request, and no rule or finding.
    PullRequest,
}

/// What is wrong with a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mistake {
    /// Its verb was followed by ordinary words.
    Prose,
    /// It needs one finding, and names none.
    NoSingleFinding,
}

/// How a comment was understood.
#[derive(Debug, Clone, PartialEq)]
pub struct Reading<'a> {
    /// `None` for a comment that gave no command.
    pub command: Option<Result<Word, Mistake>>,
    /// What the comment is taken to be about.
    pub about: Attribution<'a>,
}

impl<'a> Reading<'a> {
    /// Reads a comment, with its command if it has one, against the findings that it could mean.
    pub fn of(command: Option<&Command>, candidates: Candidates<'a>) -> Self {
        let nearby =
            candidates.thread.or_else(|| {
                sole(candidates.report.iter().filter(|one| {
                    candidates.path.is_some() && one.path.as_ref() == candidates.path
                }))
            });
        let fallback = nearby.map_or(Attribution::PullRequest, Attribution::Finding);
        let Some(Command { word, target, .. }) = command else {
            return Self { command: None, about: fallback };
        };
        let about = match target {
            Target::None => match nearby.or_else(|| sole(candidates.report.iter())) {
                Some(finding) => Ok(Attribution::Finding(finding)),
                None if *word == Word::Missed => Ok(Attribution::PullRequest),
                None => Err(Mistake::NoSingleFinding),
            },
            Target::Stated(name) => {
                Ok(candidates.look_up(name).unwrap_or_else(|| match target.reference() {
                    Some(_) => Attribution::PullRequest,
                    None => Attribution::Rule(name.clone(), None),
                }))
            }
            Target::Possible(name) => candidates.look_up(name).ok_or(Mistake::Prose),
            Target::Prose => Err(Mistake::Prose),
        };
        match about {
            Ok(Attribution::Rule(..) | Attribution::PullRequest) if *word == Word::Reopen => {
                Self { command: Some(Err(Mistake::NoSingleFinding)), about: fallback }
            }
            Ok(about) => Self { command: Some(Ok(*word)), about },
            Err(mistake) => Self { command: Some(Err(mistake)), about: fallback },
        }
    }

    /// What to record. Only a command gives a verdict; `reopen` records nothing.
    pub fn statement(&self) -> Option<(Source, Verdict, Option<ReasonCode>)> {
        match self.command {
            Some(Ok(word)) => {
                word.statement().map(|(verdict, reason)| (Source::Command, verdict, reason))
            }
            Some(Err(_)) | None => Some((Source::ReviewComment, Verdict::Unclear, None)),
        }
    }

    /// The finding that it is about, if it is about one.
    pub fn finding(&self) -> Option<&'a Occurrence> {
        if let Attribution::Finding(finding) = self.about { Some(finding) } else { None }
    }
}

impl<'a> Candidates<'a> {
    fn look_up(&self, name: &str) -> Option<Attribution<'a>> {
        if let Some(finding) =
            self.thread.into_iter().chain(self.report).find(|one| Some(&one.id) == self.referenced)
        {
            return Some(Attribution::Finding(finding));
        }
        let is_exact = |one: &&Occurrence| one.rule_id.as_str() == name;
        let is_loose =
            |one: &&Occurrence| one.rule_id.eq_ignore_ascii_case(name.trim_end_matches(['.', '!']));
        let mut matching: Vec<&Occurrence> = self.report.iter().filter(is_exact).collect();
        if matching.is_empty() {
            matching = self.report.iter().filter(is_loose).collect();
        }
        match (self.thread.filter(is_loose), matching.as_slice()) {
            (Some(finding), _) | (None, &[finding]) => Some(Attribution::Finding(finding)),
            (None, []) => None,
            (None, [first, ..]) => Some(Attribution::Rule(
                first.rule_id.clone(),
                matching.iter().map(|one| one.severity).max(),
            )),
        }
    }
}

fn sole<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

impl Target {
    /// The target in a ref's own spelling, if it has the form of one.
    pub fn reference(&self) -> Option<Reference> {
        match self {
            Self::Stated(name) | Self::Possible(name) => {
                Reference::read(name.trim_end_matches(['.', '!']))
            }
            Self::None | Self::Prose => None,
        }
    }
}
