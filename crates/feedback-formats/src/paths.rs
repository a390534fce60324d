//! Turning a scanner's file locations into paths within the repository.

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

/// The file path that a URI reference spells.
pub(crate) fn from_uri(uri: &str) -> String {
    let path = uri
        .strip_prefix("file://localhost")
        .or(uri.strip_prefix("file://"))
        .or(uri.strip_prefix("file:"));
    let path = percent_decode_str(path.unwrap_or(uri)).decode_utf8_lossy().replace('\\', "/");
    match path.strip_prefix('/') {
        Some(on_drive) if on_drive.get(1..3) == Some(":/") => on_drive.to_owned(),
        _ => path,
    }
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.get(1..3) == Some(":/")
}

/// `path` relative to the first of `roots` that holds it. Outside them all it stays as it is.
pub(crate) fn within(path: &str, roots: &[String]) -> Result<Option<RepoPath>, InvalidText> {
    let under = |root: &String| path.strip_prefix(root.trim_end_matches('/'))?.strip_prefix('/');
    let in_ci = || CI_CHECKOUT.find(path).map(|checkout| &path[checkout.end()..]);
    match roots.iter().find_map(under).or_else(in_ci).unwrap_or(path).parse() {
        Err(InvalidText::Empty) => Ok(None),
        parsed => parsed.map(Some),
    }
}
