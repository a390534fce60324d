//! The short name by which people and models point at a finding.

use crate::FindingId;

/// The refs that a finding may take, shortest first. It takes the first that is free in its repository.
pub fn reference_candidates(id: &FindingId) -> impl Iterator<Item = String> {
    let hex = id.trim_start_matches("fnd_");
    (6..=hex.len()).step_by(2).filter_map(move |digits| Some(format!("F-{}", hex.get(..digits)?)))
}

/// The text in a ref's own spelling, if it has the form of one: `f-3FA9C1` is `F-3fa9c1`.
pub fn as_reference(text: &str) -> Option<String> {
    let hex = text.strip_prefix(['F', 'f'])?.strip_prefix('-')?;
    (hex.len() >= 6 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| format!("F-{}", hex.to_ascii_lowercase()))
}
