//! A team's rule edits in a scanner's own terms, as far as the scanner can express them.
//! The result never hides more than the rules do.

mod bandit;
mod edits;
mod eslint;
mod golangci;
mod pattern;
mod ruff;
mod semgrep;
#[cfg(test)]
mod tests;
mod toml_lists;

use feedback_core::Rule;

use edits::Edits;

/// A scanner whose configuration can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scanner {
    Ruff,
    Bandit,
    Eslint,
    Semgrep,
    GolangciLint,
}

/// A configuration with the edits in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Written {
    pub text: String,
    /// One sentence for each edit that the tool cannot express.
    pub left_out: Vec<String>,
}

impl Scanner {
    /// From a tool's name as its SARIF gives it or a person types it, ignoring case.
    pub fn named(name: &str) -> Option<Self> {
        match name.trim().to_lowercase().as_str() {
            "ruff" => Some(Self::Ruff),
            "bandit" => Some(Self::Bandit),
            "eslint" => Some(Self::Eslint),
            "semgrep" | "semgrep oss" | "semgrep pro" => Some(Self::Semgrep),
            "golangci-lint" | "golangci" => Some(Self::GolangciLint),
            _ => None,
        }
    }

    /// The file to edit: the existing one that the tool would use, else the usual one to create.
    /// `None` if the tool has no file that can hold rule edits. `read` gives a file's text by its
    /// name at the checkout's root.
    ///
    /// An existing file is named even if [`write`](Self::write) refuses its form, because a new
    /// one beside it would either replace it or have no effect.
    pub fn file(self, read: impl Fn(&str) -> Option<String>) -> Option<&'static str> {
        let (names, usual): (&[&str], _) = match self {
            Self::Ruff => (&[".ruff.toml", "ruff.toml", "pyproject.toml"], "ruff.toml"),
            Self::Bandit => (&[], "pyproject.toml"),
            Self::Eslint => (&eslint::FILES, "eslint.config.mjs"),
            Self::GolangciLint => (&golangci::FILES, ".golangci.yml"),
            Self::Semgrep => return None,
        };
        Some(names.iter().copied().find(|name| read(name).is_some()).unwrap_or(usual))
    }

    /// `old` is the text of the file called `file_name`: empty if it is new, or if the result is
    /// only printed. `Err` says why the file cannot be edited.
    pub fn write(self, rules: &[Rule], file_name: &str, old: &str) -> Result<Written, String> {
        let name = file_name.rsplit(['/', '\\']).next().unwrap_or_default();
        let mut edits = Edits::of(rules);
        let text = match self {
            Self::Ruff => ruff::write(&mut edits, name, old),
            Self::Bandit => bandit::write(&mut edits, name, old),
            Self::Eslint => eslint::write(&mut edits, name, old),
            Self::Semgrep => semgrep::write(&mut edits, old),
            Self::GolangciLint => golangci::write(&mut edits, name, old),
        }?;
        Ok(Written { text, left_out: edits.left_out })
    }
}

/// Refuses a file of another form. No name means that the result is only printed.
fn require_ending(name: &str, endings: &[&str]) -> Result<(), String> {
    if name.is_empty() || endings.iter().any(|ending| name.ends_with(ending)) {
        return Ok(());
    }
    Err(format!("only a file whose name ends in {} can be edited", endings.join(" or ")))
}
