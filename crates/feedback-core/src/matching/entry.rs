//! One finding, with the evidence about it that the passes compare.

use super::Matcher;
use super::message::Wording;
use crate::code::Syntax;
use crate::diff::{CodeState, Trace};
use crate::finding::Occurrence;

pub(super) struct Entry<'a> {
    /// Its position in the caller's list.
    pub index: usize,
    pub finding: &'a Occurrence,
    /// The rule's present id. Empty if it has none, whatever its lens.
    pub rule: &'a str,
    pub wording: Wording,
    /// A hash of the snippet's tokens.
    pub snippet: Option<u64>,
    /// For an earlier finding, where the diff puts it.
    pub trace: Option<Trace<'a>>,
    /// For a present one, whether the diff wrote its first line.
    pub is_added: bool,
}

impl<'a> Entry<'a> {
    pub fn earlier(matcher: &Matcher<'a>, index: usize, finding: &'a Occurrence) -> Self {
        Self { trace: Some(matcher.trace(finding)), ..Self::new(matcher, index, finding) }
    }

    pub fn present(matcher: &Matcher<'a>, index: usize, finding: &'a Occurrence) -> Self {
        let first_line = finding.extent().map(|lines| lines.start..lines.start.saturating_add(1));
        let position = finding.path.as_ref().zip(first_line);
        let is_added = position.and_then(|(path, line)| matcher.changes.adds(path, Some(line)));
        Self { is_added: is_added == Some(true), ..Self::new(matcher, index, finding) }
    }

    fn new(matcher: &Matcher<'a>, index: usize, finding: &'a Occurrence) -> Self {
        let tokens = snippet_tokens(finding);
        Self {
            index,
            finding,
            rule: if finding.rule_id.is_free_text() {
                ""
            } else {
                matcher.aliases.present_id(&finding.rule_id)
            },
            wording: Wording::of(finding),
            snippet: (!tokens.is_empty()).then(|| Syntax::of(None).hash(&tokens)),
            trace: None,
            is_added: false,
        }
    }

    pub fn line(&self) -> u32 {
        self.finding.line.unwrap_or(0)
    }

    /// Whether its message is all that identifies it, because it is about no particular code.
    pub fn has_no_code(&self) -> bool {
        self.finding.is_advisory() || self.finding.line.is_none()
    }

    pub fn code_hash(&self) -> Option<u64> {
        self.finding.code_hash.filter(|_| !self.has_no_code()).map(|hash| hash.code)
    }

    /// Its trace, if the diff gives its lines this state.
    pub fn traced(&self, state: CodeState) -> Option<&Trace<'a>> {
        self.trace.as_ref().filter(|trace| trace.state == state && !trace.start.is_empty())
    }

    /// Whether a line map says what became of it.
    pub fn is_mapped(&self) -> bool {
        self.trace.as_ref().is_some_and(|trace| trace.is_mapped)
    }

    /// `None` if there is nothing to compare. The checkout's hash outranks the tool's snippet.
    pub fn has_same_code(&self, other: &Self) -> Option<bool> {
        let hashes = self.code_hash().zip(other.code_hash());
        hashes.or(self.snippet.zip(other.snippet)).map(|(one, other)| one == other)
    }

    /// Whether the checkout shows them in different functions or classes.
    pub fn is_in_another_block(&self, other: &Self) -> bool {
        let hashes = self.finding.code_hash.zip(other.finding.code_hash);
        hashes.is_some_and(|(one, other)| one.enclosing != other.enclosing)
    }

    /// Whether one snippet is part of the other, as when a tool quotes more or fewer lines.
    pub fn snippets_overlap(&self, other: &Self) -> bool {
        let mut both = [self, other].map(|entry| snippet_tokens(entry.finding));
        both.sort_by_key(Vec::len);
        let [short, long] = both;
        !short.is_empty() && long.windows(short.len()).any(|part| part == short)
    }

    /// Whether the diff shows that this earlier finding's code stands elsewhere, so that `present`
    /// can only be a copy of it.
    pub fn stands_apart_from(&self, present: &Self) -> bool {
        self.traced(CodeState::Unchanged).is_some_and(|trace| {
            let is_copy = self.code_hash().is_some() && self.code_hash() == present.code_hash();
            !trace.lines().contains(&present.line()) && (present.is_added || is_copy)
        })
    }
}

/// The snippet's tokens, without the line numbers and commits that some tools print in it.
fn snippet_tokens(finding: &Occurrence) -> Vec<crate::code::Token> {
    /// Enough to tell any two pieces of code apart.
    const MAX_CHARS: usize = 4000;
    let Some((code, line)) = finding.quoted_code().zip(finding.line) else {
        return Syntax::of(None).tokens(finding.quoted_code().unwrap_or_default());
    };
    if finding.is_advisory() {
        return Vec::new();
    }
    let code = crate::text::head(code, MAX_CHARS);
    let number = |text: &str| {
        let text = text.trim_start_matches([' ', '>']);
        text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())].parse::<u32>().ok()
    };
    let is_numbered = code.lines().any(|text| number(text) == Some(line))
        && code.lines().all(|text| number(text).is_some() || text.trim().is_empty());
    let syntax = Syntax::of(finding.path.as_deref());
    if !is_numbered && !code.contains("ommit") {
        return syntax.tokens(code);
    }
    let margin = |c: char| is_numbered && (c.is_ascii_digit() || " >:|│\t".contains(c));
    let mut plain = String::new();
    for text in code.lines() {
        let mut follows_commit = false;
        for word in text.trim_start_matches(margin).split_inclusive(' ') {
            let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
            if !(follows_commit
                && bare.len() >= 7
                && bare.bytes().all(|byte| byte.is_ascii_hexdigit()))
            {
                plain.push_str(word);
            }
            follows_commit = bare.eq_ignore_ascii_case("commit");
        }
        plain.push('\n');
    }
    syntax.tokens(&plain)
}
