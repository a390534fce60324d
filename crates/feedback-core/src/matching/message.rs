//! Comparing two messages, without the parts that change while the problem stays the same.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashSet;
use foldhash::quality::FixedState;

use crate::finding::Occurrence;

const QUOTES: [char; 5] = ['`', '\'', '"', '‘', '“'];
/// A number or hash after one of these says where the finding was seen, not what it is.
const POSITION_WORDS: [&str; 9] =
    ["line", "lines", "column", "col", "offset", "commit", "revision", "sha", "l"];
/// The most words of a message that are compared one by one.
const MAX_WORDS: usize = 400;

/// Hashes of one message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Wording {
    /// Without line numbers, commits, versions and the finding's own path.
    pub stable: u64,
    /// Also without any other unquoted number, such as a complexity.
    pub template: u64,
}

/// How two messages with different templates relate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rewording {
    /// Each names something that the other does not, such as a package or a variable.
    NamesAnother,
    /// They differ in one or two words, which may be a name.
    Substituted,
    /// They share their names, or at least half of their words.
    Close,
    Distant,
}

#[derive(Debug, Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    is_number: bool,
    is_name: bool,
}

impl Wording {
    pub fn of(finding: &Occurrence) -> Self {
        let mut stable = FixedState::default().build_hasher();
        let mut template = stable.clone();
        for word in words(finding) {
            word.text.hash(&mut stable);
            if !word.is_number {
                word.text.hash(&mut template);
            }
        }
        Self { stable: stable.finish(), template: template.finish() }
    }
}

impl Rewording {
    pub fn of(one: &Occurrence, other: &Occurrence) -> Self {
        let (one, other) = (Vocabulary::of(one), Vocabulary::of(other));
        let [only_one, only_other] = [(&one, &other), (&other, &one)]
            .map(|(these, those)| Vec::from_iter(these.words.difference(&those.words)));
        let names =
            |words: &[&String], of: &Vocabulary| words.iter().any(|word| of.names.contains(*word));
        let content = |words: &HashSet<String>| words.iter().filter(|word| word.len() > 3).count();
        let shared: HashSet<String> = one.words.intersection(&other.words).cloned().collect();
        let shorter = content(&one.words).min(content(&other.words));
        if names(&only_one, &one) && names(&only_other, &other) {
            Self::NamesAnother
        } else if !one.names.is_empty()
            && one.names == other.names
            && only_one.len() != only_other.len()
        {
            Self::Close
        } else if [&only_one, &only_other].iter().all(|words| (1..=2).contains(&words.len())) {
            Self::Substituted
        } else if shorter > 0 && 2 * content(&shared) >= shorter {
            Self::Close
        } else {
            Self::Distant
        }
    }
}

/// Whether the message quotes or names something, and so is unlikely to fit another line.
pub(super) fn is_specific(finding: &Occurrence) -> bool {
    words(finding).any(|word| word.is_name)
}

/// A message's words in lower case, and those of them that name something.
struct Vocabulary {
    words: HashSet<String>,
    names: HashSet<String>,
}

impl Vocabulary {
    fn of(finding: &Occurrence) -> Self {
        let code = finding.quoted_code().unwrap_or_default();
        let in_code: HashSet<&str> =
            code.split(|c: char| !is_word(c)).filter(|word| word.len() > 2).collect();
        let all = || words(finding).take(MAX_WORDS).filter(|word| !word.is_number);
        let names = all().filter(|word| word.is_name || in_code.contains(word.text));
        Self {
            words: all().map(|word| word.text.to_lowercase()).collect(),
            names: names.map(|word| word.text.to_lowercase()).collect(),
        }
    }
}

/// The words that are not volatile.
fn words(finding: &Occurrence) -> impl Iterator<Item = Word<'_>> {
    let path = finding.path.as_deref().unwrap_or_default();
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_advisory = finding.is_advisory();
    let mut is_position = false;
    finding.message.lines().flat_map(labelled).filter_map(move |(raw, is_value)| {
        let is_quoted = raw.trim_start_matches(['(', '[']).starts_with(QUOTES);
        let trimmed = raw.trim_matches(|c| !is_word(c));
        let text = if trimmed.is_empty() && is_quoted { raw } else { trimmed };
        let is_own_path =
            !name.is_empty() && text.ends_with(name) && (text == name || text.ends_with(path));
        let is_number = is_number(text);
        let follows_position = is_position;
        is_position =
            is_own_path || POSITION_WORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
        let is_volatile = is_own_path
            || (is_number && follows_position)
            || is_version(text, is_advisory || !is_quoted, is_advisory);
        let text = without_version(text);
        let is_identifier = text.contains(['_', '.', '/'])
            || text.chars().skip(1).any(|c| !c.is_lowercase() && c != '-' && c != '\'');
        (!text.is_empty() && !is_volatile).then_some(Word {
            text,
            is_number: is_number && !is_quoted,
            is_name: is_quoted || is_value || (is_identifier && !is_number),
        })
    })
}

/// A line's words, each with whether it is the value of a line such as `Package: zlib`.
fn labelled(line: &str) -> impl Iterator<Item = (&str, bool)> {
    let value = line.rsplit_once(": ").map(|(_, value)| value.trim());
    let words = line.split(|c: char| c.is_whitespace() || matches!(c, '@' | ':'));
    words.flat_map(|word| word.split("==")).map(move |word| (word, Some(word) == value))
}

/// A count, a position or a commit.
fn is_number(text: &str) -> bool {
    let is_hash = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b",-".contains(&byte));
    (is_hash || is_decimal) && text.bytes().any(|byte| byte.is_ascii_digit())
}

/// `1.2.3` and `v1.2.3-r1` are versions. `0.5` may be a value, and `10.0.0.1` an address.
fn is_version(text: &str, with_one_dot: bool, with_three: bool) -> bool {
    text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
        && match text.matches('.').count() {
            0 => false,
            1 => with_one_dot,
            2 => true,
            _ => with_three,
        }
}

/// `log4j-core` of `log4j-core-2.14.1.jar`.
fn without_version(text: &str) -> &str {
    let mut dashes = text.match_indices('-').map(|(at, _)| at);
    let starts_version = |at: &usize| {
        let rest = &text[at + 1..];
        is_version(rest, true, true)
            && rest.split('.').next().is_some_and(|major| !major.contains('-'))
    };
    &text[..dashes.find(starts_version).unwrap_or(text.len())]
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
