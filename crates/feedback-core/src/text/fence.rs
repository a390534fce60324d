//! Fences that mark text in a prompt as data.

use std::fmt::{self, Write};

use super::is_invisible;

/// What makes a fence's closing line unguessable. Use a new one for each prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Nonce(u128);

impl Nonce {
    /// Wraps 16 bytes from a cryptographic random source.
    pub const fn from_random(bytes: [u8; 16]) -> Self {
        Self(u128::from_be_bytes(bytes))
    }
}

impl fmt::Display for Nonce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

pub(crate) struct Fence {
    label: &'static str,
    indent: &'static str,
    nonce: String,
}

impl Fence {
    pub fn new(label: &'static str, indent: &'static str, nonce: Nonce) -> Self {
        Self { label, indent, nonce: nonce.to_string() }
    }

    /// Appends `text` between the fence's lines. Even text that knows the nonce cannot close it.
    pub fn enclose(&self, text: &str, out: &mut String) {
        let Self { label, indent, nonce } = self;
        let _ = writeln!(out, "{indent}BEGIN {label} {nonce}");
        for line in text.lines() {
            let _ = writeln!(out, "{indent}{}", line.replace(nonce, "[nonce]"));
        }
        let _ = writeln!(out, "{indent}END {label} {nonce}");
    }
}

/// An id in backticks that nothing in it can close.
pub(crate) fn prompt_id(id: &str) -> String {
    let mut out = String::from('`');
    for c in id.chars() {
        if matches!(c, '`' | '<' | '>') || is_invisible(c) {
            out.extend(c.escape_unicode());
        } else {
            out.push(c);
        }
    }
    out + "`"
}
