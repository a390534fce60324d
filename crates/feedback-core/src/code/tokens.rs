//! Splitting a line of code into the tokens that a formatter leaves alone.
//!
//! Whitespace, commas, semicolons, parentheses, quotes and comments are layout. One lexer serves
//! every language: a file's extension only chooses how comments start.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

/// Attributes that silence a scanner from inside the code. They are read as comments.
const SUPPRESSIONS: [&str; 3] = ["#[allow(", "#[expect(", "@Suppress"];

/// How one file's lines are read.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Syntax {
    comments: &'static [&'static str],
    /// In a shell, adding quotes is a fix.
    keeps_quotes: bool,
    hasher: SipHasher13,
}

/// One line's tokens.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Line {
    /// The line's code or, if it has none, its comment.
    pub tokens: Vec<Token>,
    pub is_comment: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct Token {
    pub hash: u64,
    /// How many letters and digits it has. Punctuation has none.
    pub letters: u8,
}

impl Line {
    /// The tokens outside comments.
    pub fn code(&self) -> &[Token] {
        if self.is_comment { &[] } else { &self.tokens }
    }
}

impl Syntax {
    pub fn of(path: Option<&str>) -> Self {
        let name = path.unwrap_or_default().rsplit('/').next().unwrap_or_default();
        let extension = name.rsplit('.').next().unwrap_or_default();
        let is_shell = matches!(extension, "sh" | "bash" | "zsh" | "Dockerfile" | "Makefile");
        let comments: &[&str] = match extension {
            _ if is_shell => &["#"],
            "py" | "pyi" | "rb" | "pl" | "r" | "ex" | "exs" | "yml" | "yaml" | "toml" => &["#"],
            "c" | "h" | "cc" | "cpp" | "hpp" | "cs" | "go" | "java" | "kt" | "scala" | "swift"
            | "rs" | "js" | "jsx" | "mjs" | "ts" | "tsx" | "css" | "scss" | "dart" => &["//", "/*"],
            "sql" | "lua" | "hs" => &["--", "/*"],
            "html" | "xml" | "md" | "vue" => &["<!--", "//", "/*"],
            _ => &["#", "//", "/*"],
        };
        Self { comments, keeps_quotes: is_shell, hasher: SipHasher13::new() }
    }

    pub fn keyed(self, hasher: SipHasher13) -> Self {
        Self { hasher, ..self }
    }

    pub fn line(&self, text: &str) -> Line {
        let mut tokens = Vec::new();
        let comment = self.read(text, &mut tokens);
        let is_comment = tokens.is_empty();
        if is_comment {
            // Read as code, so that a suppression appended to the comment is left out.
            self.read(comment.trim_start_matches(['#', '/', '*', '-', '<', '!']), &mut tokens);
        }
        Line { tokens, is_comment }
    }

    /// The tokens of several lines, without comments unless there is nothing else.
    pub fn tokens(&self, text: &str) -> Vec<Token> {
        let mut tokens = Vec::new();
        text.lines().for_each(|line| _ = self.read(line, &mut tokens));
        if tokens.is_empty() { self.line(text).tokens } else { tokens }
    }

    /// Appends the line's code to `tokens`, and returns its last comment.
    fn read<'a>(&self, text: &'a str, tokens: &mut Vec<Token>) -> &'a str {
        let (mut rest, mut comment) = (text.trim(), "");
        let (mut quote, mut previous) = (None, ' ');
        while let Some(first) = rest.chars().next() {
            let mut length = first.len_utf8();
            if is_word(first) {
                length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
                tokens.extend(self.word(&rest[..length], rest[length..].starts_with(['"', '\''])));
            } else if let Some(end) =
                self.comment_length(rest, previous).filter(|_| quote.is_none())
            {
                (comment, length) = (&rest[..end], end);
            } else if matches!(first, '"' | '\'') {
                quote = match quote {
                    Some(open) if open == first && previous != '\\' => None,
                    None if rest[1..].contains(first) => Some(first),
                    other => other,
                };
                tokens.extend(self.keeps_quotes.then(|| self.token(&rest[..1], 0)));
            } else if !is_layout(first, &rest[length..]) {
                tokens.push(self.token(&rest[..length], 0));
            }
            previous = first;
            rest = &rest[length..];
        }
        comment
    }

    /// The length of the comment that `text` starts with, if it starts with one.
    fn comment_length(&self, text: &str, previous: char) -> Option<usize> {
        if !text.starts_with(['#', '/', '-', '<', '@']) {
            return None;
        }
        let through = |end: &str| Some(text.find(end).map_or(text.len(), |at| at + end.len()));
        if SUPPRESSIONS.iter().any(|attribute| text.starts_with(attribute)) {
            return through(if text.starts_with('#') { ")]" } else { ")" });
        }
        match *self.comments.iter().find(|opener| text.starts_with(**opener))? {
            "/*" => through("*/"),
            "<!--" => through("-->"),
            // Not the `//` of a URL, or the `#` of `$#`.
            _ => (previous.is_whitespace() || ";,)]}".contains(previous)).then_some(text.len()),
        }
    }

    /// Formatters change the case of numbers and of string prefixes, and drop Python's `u`.
    fn word(&self, word: &str, is_before_quote: bool) -> Option<Token> {
        let is_prefix = is_before_quote && word.len() <= 2;
        let letters = word.len().try_into().unwrap_or(u8::MAX);
        if is_prefix || word.starts_with(|c: char| c.is_ascii_digit()) {
            Some(word.to_ascii_lowercase())
                .filter(|word| word != "u")
                .map(|w| self.token(&w, letters))
        } else {
            Some(self.token(word, letters))
        }
    }

    fn token(&self, text: &str, letters: u8) -> Token {
        Token { hash: self.hasher.hash(text.as_bytes()), letters }
    }

    pub fn hash<'a>(&self, tokens: impl IntoIterator<Item = &'a Token>) -> u64 {
        let mut hasher = self.hasher;
        tokens.into_iter().for_each(|token| hasher.write(&token.hash.to_le_bytes()));
        hasher.finish()
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A backslash is layout where it continues the line or escapes a quote.
fn is_layout(c: char, rest: &str) -> bool {
    c.is_whitespace()
        || matches!(c, ',' | ';' | '(' | ')' | '\u{FEFF}')
        || (c == '\\' && (rest.is_empty() || rest.starts_with(['"', '\''])))
}
