//! Keyed hashes of a finding's code, which match it without revealing it.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::credentials::may_hold_credential;
use super::{Line, Syntax, Token};
use crate::Digest;

/// The most lines of one finding that are hashed or quoted.
const MAX_LINES: usize = 40;
/// The most tokens that are hashed, so that a minified line costs little for each finding on it.
const MAX_TOKENS: usize = 500;
/// The most characters of a line that are searched for brackets or quoted.
const MAX_CHARS: usize = 4000;

/// Stands for a finding's code, whatever its layout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CodeHash {
    pub code: u64,
    pub tokens: u16,
    /// Of the blocks around the code, such as its function and class.
    pub enclosing: u32,
}

impl From<CodeHash> for String {
    fn from(hash: CodeHash) -> Self {
        format!("{:016x}{:04x}{:08x}", hash.code, hash.tokens, hash.enclosing)
    }
}

impl TryFrom<String> for CodeHash {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        let all = u128::from_str_radix(&hex, 16).ok().filter(|_| hex.len() == 28);
        let all = all.ok_or("must be 28 hex digits")?;
        Ok(Self { code: (all >> 48) as u64, tokens: (all >> 32) as u16, enclosing: all as u32 })
    }
}

/// One file of a checkout. Lines are numbered from 1.
///
/// ```
/// use feedback_core::{Digest, code::SourceFile};
///
/// let key = Digest::of("example", ["key"]);
/// let before = SourceFile::new("a.py", "run('ls', shell=True)", key);
/// let after = SourceFile::new("a.py", "import os\nrun(\n  \"ls\",\n  shell=True,\n)  # nosec", key);
/// let hash = before.hash(before.extent(1, None).unwrap());
/// assert_eq!(after.hash(after.extent(2, None).unwrap()), hash);
/// ```
pub struct SourceFile<'a> {
    syntax: Syntax,
    texts: Vec<&'a str>,
    lines: Vec<Line>,
    enclosing: Vec<u32>,
}

impl<'a> SourceFile<'a> {
    pub fn new(path: &str, content: &'a str, key: Digest) -> Self {
        let mut padded = [0; 16];
        padded[..12].copy_from_slice(&key.bytes());
        let syntax = Syntax::of(Some(path)).keyed(SipHasher13::new_with_key(&padded));
        let texts: Vec<&str> = content.lines().collect();
        let lines: Vec<Line> = texts.iter().map(|text| syntax.line(text)).collect();
        Self { enclosing: enclosing(&syntax, &texts, &lines), syntax, texts, lines }
    }

    /// The lines from `line` to `end_line`, and on to the end of any call that they leave open.
    /// `execute(` alone would match every other call.
    pub fn extent(&self, line: u32, end_line: Option<u32>) -> Option<RangeInclusive<u32>> {
        let texts = self.texts.get((line as usize).checked_sub(1)?..)?;
        let stated = end_line.unwrap_or(line).max(line);
        let (mut open, mut last) = (0, None);
        for (number, text) in (line..).zip(texts).take(MAX_LINES) {
            let text = crate::text::head(text, MAX_CHARS);
            open += text.matches(['(', '[']).count() as i64;
            open -= text.matches([')', ']']).count() as i64;
            last = Some(number);
            if open <= 0 && number >= stated {
                break;
            }
        }
        Some(line..=last?.max(stated))
    }

    /// `None` if it is empty, or may hold a credential that some other tool will mask.
    pub fn snippet(&self, extent: RangeInclusive<u32>) -> Option<String> {
        let texts = extent.take(MAX_LINES).filter_map(|line| self.texts.get(line as usize - 1));
        let texts: Vec<&str> = texts.map(|text| crate::text::head(text, MAX_CHARS)).collect();
        let code = crate::text::head(&texts.join("\n"), MAX_CHARS).to_owned();
        (!code.is_empty() && !may_hold_credential(&code)).then_some(code)
    }

    /// `None` for lines that are all layout.
    pub fn hash(&self, extent: RangeInclusive<u32>) -> Option<CodeHash> {
        let first = (*extent.start() as usize).checked_sub(1)?;
        let lines = extent.count().min(MAX_LINES);
        let count = self.ends_from(first).take(lines).last().filter(|count| *count > 0)?;
        let code = self.hash_from(first, count);
        Some(CodeHash { code, tokens: count as u16, enclosing: self.enclosing[first] })
    }

    /// How many times the file holds each of these pieces of code.
    pub fn count(&self, wanted: &[CodeHash]) -> Vec<u32> {
        let lengths: foldhash::HashSet<usize> =
            wanted.iter().map(|one| one.tokens.into()).collect();
        let mut counts: HashMap<u64, u32> = wanted.iter().map(|one| (one.code, 0)).collect();
        for first in (0..self.lines.len()).filter(|first| !self.lines[*first].tokens.is_empty()) {
            let mut ends: Vec<usize> = self.ends_from(first).take(2 * MAX_LINES).collect();
            ends.dedup();
            for count in ends.into_iter().filter(|count| lengths.contains(count)) {
                counts.entry(self.hash_from(first, count)).and_modify(|found| *found += 1);
            }
        }
        wanted.iter().map(|one| counts[&one.code]).collect()
    }

    /// The number of tokens up to the end of each line, from line `first` on.
    fn ends_from(&self, first: usize) -> impl Iterator<Item = usize> {
        self.tokens_from(first).scan(0, |total, tokens| {
            *total += tokens.len();
            Some(MAX_TOKENS.min(*total))
        })
    }

    fn hash_from(&self, first: usize, count: usize) -> u64 {
        self.syntax.hash(self.tokens_from(first).flatten().take(count))
    }

    /// A comment counts only where the finding starts on it.
    fn tokens_from(&self, first: usize) -> impl Iterator<Item = &[Token]> {
        let lines = self.lines.get(first..).unwrap_or_default().iter().enumerate();
        lines.map(|(offset, line)| if offset == 0 { &line.tokens[..] } else { line.code() })
    }
}

/// For each line, a hash of how the less indented lines above it begin: `class Shop`, `def pay`.
fn enclosing(syntax: &Syntax, texts: &[&str], lines: &[Line]) -> Vec<u32> {
    let mut open: Vec<(usize, u32)> = Vec::new();
    let of_line = |(text, line): (&&str, &Line)| {
        let code = text.trim_start();
        let indent = text.len() - code.len();
        let depth = open.partition_point(|(outer, _)| *outer < indent);
        let around = depth.checked_sub(1).map_or(0, |parent| open[parent].1);
        // A closing bracket ends a signature, and the block is still that signature's.
        if !line.code().is_empty() && !code.starts_with([')', ']', '{']) {
            let name = syntax.line(code.split(['(', '=', ':']).next().unwrap_or_default());
            open.truncate(depth);
            open.push((indent, around.rotate_left(5) ^ syntax.hash(name.code()) as u32));
        }
        around
    };
    texts.iter().zip(lines).map(of_line).collect()
}
