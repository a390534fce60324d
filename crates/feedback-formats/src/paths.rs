//! Turning a reviewer's file locations into paths within the repository.

use std::collections::HashMap;
use std::sync::LazyLock;

use feedback_core::{InvalidText, RepoPath};
use percent_encoding::percent_decode_str;
use regex::Regex;

/// Where GitHub Actions checks a repository out: on a hosted runner, in a container job, and in a
/// container action.
static CI_CHECKOUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:/home/runner/work|/Users/runner/work|/__w|[A-Z]:/a)/[^/]+/[^/]+|/github/workspace)/")
        .expect("a valid pattern")
});

/// Folders at the top of a machine. After any other, a leading slash stands for the repository's root.
const MACHINE_FOLDERS: [&str; 16] = [
    "Users",
    "Volumes",
    "builds",
    "etc",
    "home",
    "mnt",
    "nix",
    "opt",
    "private",
    "root",
    "srv",
    "tmp",
    "usr",
    "var",
    "work",
    "workspace",
];

/// The file path that a URI reference spells.
pub(crate) fn from_uri(uri: &str) -> String {
    let path =
        ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme));
    let path = percent_decode_str(path.unwrap_or(uri)).decode_utf8_lossy().replace('\\', "/");
    match path.strip_prefix('/') {
        Some(on_drive) if has_drive(on_drive) => on_drive.to_owned(),
        _ => path,
    }
}

fn has_drive(path: &str) -> bool {
    path.get(1..3) == Some(":/")
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || has_drive(path)
}

/// With forward slashes, a capital drive letter, and no `.` or `..` that can be left out.
fn normalise(path: &str) -> String {
    let path = path.trim();
    let path = if path.starts_with("file:/") { from_uri(path) } else { path.replace('\\', "/") };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(last) if part == ".." && *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let mut joined = parts.join("/");
    if path.starts_with('/') {
        joined.insert(0, '/');
    } else if has_drive(&joined) {
        joined[..1].make_ascii_uppercase();
    }
    joined
}

fn top_folder(path: &str) -> Option<&str> {
    path.strip_prefix('/')?.split('/').next()
}

/// Makes paths relative to the checkout. Findings in one file share their path.
pub(crate) struct Paths {
    given_root: Option<String>,
    declared_roots: Vec<String>,
    known: HashMap<String, Option<RepoPath>>,
}

impl Paths {
    /// `given` is the checkout's folder on the reviewer's machine. `declared` are the folders that
    /// the file names, which may be below it.
    pub fn new(given: Option<&str>, declared: Vec<String>) -> Self {
        let declared_roots = declared.iter().map(|root| normalise(root)).collect();
        Self { given_root: given.map(normalise), declared_roots, known: HashMap::new() }
    }

    /// `None` for the root itself. A path outside the checkout stays absolute.
    pub fn resolve(&mut self, path: &str) -> Result<Option<RepoPath>, InvalidText> {
        if let Some(known) = self.known.get(path) {
            return Ok(known.clone());
        }
        let resolved = match self.relative(&normalise(path)).parse() {
            Err(InvalidText::Empty) => None,
            parsed => Some(parsed?),
        };
        self.known.insert(path.to_owned(), resolved.clone());
        Ok(resolved)
    }

    fn relative<'a>(&self, path: &'a str) -> &'a str {
        let under = |root: &String| {
            let (start, rest) = path.split_at_checked(root.trim_end_matches('/').len())?;
            let is_root = start == root.trim_end_matches('/')
                || (has_drive(root) && start.eq_ignore_ascii_case(root));
            rest.strip_prefix('/').or(rest.is_empty().then_some(rest)).filter(|_| is_root)
        };
        let from_leading_slash = || {
            let top = top_folder(path)?;
            let mut roots = self.given_root.iter().chain(&self.declared_roots);
            let is_on_machine =
                MACHINE_FOLDERS.contains(&top) || roots.any(|root| top_folder(root) == Some(top));
            (!is_on_machine).then(|| &path[1..])
        };
        (self.given_root.as_ref().and_then(under))
            .or_else(|| CI_CHECKOUT.find(path).map(|checkout| &path[checkout.end()..]))
            .or_else(|| self.declared_roots.iter().find_map(under))
            .or_else(from_leading_slash)
            .unwrap_or(path)
    }
}
