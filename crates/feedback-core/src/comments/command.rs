//! Commands in pull-request comments: `@HANDLE WORD [TARGET][: reason]`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::Visible;
use crate::{ReasonCode, RuleId, Verdict};

/// A mention, or a slash at the start of a line, and the word after it.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?m-u)(?:^[ \t]*/|\B@)(?<handle>[\w-]+)(?:\[bot\])?[,:]?(?u:[ \t\xA0])+(?<word>[\w-]+)",
    )
    .expect("a valid pattern")
});

words! {
    /// A command's verb.
    Word {
        FalsePositive = "false-positive",
        Wrong = "wrong",
        NotApplicable = "not-applicable",
        Confirm = "confirm",
        Real = "real",
        AcceptRisk = "accept-risk",
        Severity = "severity",
        Missed = "missed",
        Reopen = "reopen",
    }
}

impl Word {
    /// What the word states. `reopen` states nothing.
    pub fn statement(self) -> Option<(Verdict, Option<ReasonCode>)> {
        Some(match self {
            Self::FalsePositive | Self::Wrong => {
                (Verdict::Rejected, Some(ReasonCode::FalsePositive))
            }
            Self::NotApplicable => (Verdict::Rejected, Some(ReasonCode::NotApplicableHere)),
            Self::Confirm | Self::Real => (Verdict::Confirmed, None),
            Self::AcceptRisk => (Verdict::Confirmed, Some(ReasonCode::AcceptedRisk)),
            Self::Severity => (Verdict::SeverityWrong, None),
            Self::Missed => (Verdict::Missed, None),
            Self::Reopen => return None,
        })
    }
}

/// What follows a command's verb.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    /// It names nothing.
    None,
    /// One word, or anything in backticks, ended by a colon: a target even if nothing matches it.
    Stated(RuleId),
    /// A target if it names a finding or rule; otherwise the start of a sentence.
    Possible(RuleId),
    /// Words that name no finding or rule.
    Prose,
}

/// A command, before its target is looked up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    /// What it says of its target.
    pub word: Word,
    /// What it names.
    pub target: Target,
    span: Range<usize>,
}

impl Command {
    /// The first command addressed to `handle`.
    ///
    /// ```
    /// use feedback_core::comments::{Command, Target, Word};
    /// use feedback_core::text::Visible;
    ///
    /// let comment = Visible::of("@Feedback wrong java:S2095: closed by the caller");
    /// let command = Command::first(&comment, "feedback").expect("a command");
    /// assert_eq!((command.word, command.target), (Word::Wrong, Target::Stated("java:S2095".parse()?)));
    /// # Ok::<(), feedback_core::InvalidText>(())
    /// ```
    pub fn first(comment: &Visible, handle: &str) -> Option<Self> {
        commands(comment)
            .find(|(to, _)| to.eq_ignore_ascii_case(handle))
            .map(|(_, command)| command)
    }
}

fn commands(comment: &Visible) -> impl Iterator<Item = (&str, Command)> {
    let text = comment.text();
    ADDRESS.captures_iter(text).filter_map(move |found| {
        let handle = found.name("handle")?;
        let word = found.name("word")?;
        if comment.is_code(handle.start()) || text[..handle.start()].ends_with("/@") {
            return None;
        }
        let verb = word.as_str().parse().ok()?;
        // No target is longer than this, and the bound keeps a line of many mentions linear.
        let ahead = crate::text::head(&text[word.end()..], 2 * RuleId::LIMIT);
        let (target, length) = target(ahead.lines().next().unwrap_or_default());
        let span = found.get_match().start()..word.end() + length;
        Some((handle.as_str(), Command { word: verb, target, span }))
    })
}

/// Reads the rest of a command's line. Returns the target and how many bytes the command goes on.
fn target(rest: &str) -> (Target, usize) {
    if rest.trim().trim_end_matches(['.', '!', '*']).is_empty() {
        return (Target::None, rest.len());
    }
    if let Some(reason) = rest.trim_start().strip_prefix(':') {
        return (Target::None, rest.len() - reason.len());
    }
    let Some(words) = rest.strip_prefix([' ', '\t']).map(str::trim_start) else {
        return (Target::Prose, 0);
    };
    let (name, after, delimited) =
        match words.strip_prefix('`').and_then(|open| open.split_once('`')) {
            Some((name, after)) => (name, after.trim_start(), true),
            None => {
                let ends_target = |(at, _): &(usize, &str)| {
                    !words[at + 1..].starts_with(|c: char| !c.is_whitespace())
                };
                let end =
                    words.match_indices(':').find(ends_target).map_or(words.len(), |(at, _)| at);
                let name = undecorated(words[..end].trim_end());
                (name, &words[end..], !name.contains(char::is_whitespace))
            }
        };
    match (name.parse(), after.strip_prefix(':')) {
        (Ok(id), Some(reason)) if delimited => (Target::Stated(id), rest.len() - reason.len()),
        (Ok(id), Some(reason)) => (Target::Possible(id), rest.len() - reason.len()),
        (Ok(id), None) if after.trim_end_matches(['.', '!', ' ']).is_empty() => {
            (Target::Possible(id), rest.len())
        }
        _ => (Target::Prose, 0),
    }
}

/// A name without the bold marks or the link that Markdown put around it.
fn undecorated(name: &str) -> &str {
    let linked =
        name.strip_prefix('[').and_then(|open| open.split_once("](")).map(|(label, _)| label);
    linked.unwrap_or(name).trim_matches(['*', '`'])
}

/// The comment less its commands. If it was `obeyed`, its first command was ours, under whatever
/// handle we had then; any other is one only if it is addressed to the default handle.
pub(crate) fn without_commands(comment: &Visible, obeyed: bool) -> String {
    let (mut reason, mut done, mut ours) = (String::new(), 0, None);
    let default = crate::HostSettings::default().handle;
    for (handle, command) in
        commands(comment).filter(|(_, command)| command.target != Target::Prose)
    {
        let is_ours = handle.eq_ignore_ascii_case(&default)
            || (obeyed && *ours.get_or_insert(handle) == handle);
        if is_ours && command.span.start >= done {
            reason.push_str(&comment.text()[done..command.span.start]);
            done = command.span.end;
        }
    }
    reason + &comment.text()[done..]
}
