//! Two tools' findings of one problem.

use super::Occurrence;
use crate::text::Likeness;
use crate::{FindingId, Reference, RuleId};

/// Another tool's finding of the same problem in the same code.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[doc(hidden)]
pub struct Twin {
    pub id: FindingId,
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub tool: String,
    pub rule_id: RuleId,
}

impl Occurrence {
    /// The nearest of one other tool's findings that states the same problem. With each comes
    /// whether it is on this pull request or branch, so that their lines can be compared.
    pub fn twin_among<'a>(
        &self,
        others: impl IntoIterator<Item = (&'a Self, bool)>,
    ) -> Option<&'a Self> {
        let lines = self.extent()?;
        let twins = others.into_iter().filter(|(other, is_same_scope)| {
            let hashes = self.code_hash.zip(other.code_hash);
            let is_same_code = self.snippet.is_some() && self.snippet == other.snippet;
            let overlaps = other.extent().is_some_and(|theirs| {
                (*is_same_scope || is_same_code)
                    && theirs.start < lines.end
                    && lines.start < theirs.end
            });
            other.path == self.path
                && other.evolution.is_unresolved() == self.evolution.is_unresolved()
                && (overlaps || hashes.is_some_and(|(ours, theirs)| ours == theirs))
                && self.states_same_problem(other)
        });
        twins.map(|(other, _)| other).min_by_key(|other| {
            (other.line.unwrap_or(0).abs_diff(lines.start), other.rule_id != self.rule_id)
        })
    }

    fn states_same_problem(&self, other: &Self) -> bool {
        let ids = [&self.rule_id, &other.rule_id];
        match ids.map(|id| bandit_check(id)) {
            [Some(ours), Some(theirs)] => ours == theirs,
            _ if ids[0] == ids[1] && !ids[0].is_free_text() => true,
            _ if self.is_advisory() || other.is_advisory() => false,
            _ => self.terms().likeness(&other.terms()) != Likeness::Unlike,
        }
    }
}

/// Ruff and Flake8 give Bandit's checks the same numbers, after `S` in place of `B`.
fn bandit_check(id: &str) -> Option<u16> {
    id.strip_prefix(['B', 'S']).filter(|number| number.len() == 3)?.parse().ok()
}
