//! All that a run puts on its pull request.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{Item, Report, rule_of};
use crate::comments::marker;
use crate::finding::{Gate, Occurrence};
use crate::text::markdown::{block, code, plain};
use crate::text::one_line;
use crate::{FindingId, RepoPath, Sha, Time};

const MAX_SUGGESTION_BYTES: usize = 20_000;

/// What to publish, whether the server does it or a CI job does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Publication {
    /// Nothing is published unless this is still the pull request's head.
    pub head_sha: Sha,
    /// How the group's report comment opens, whichever run wrote it.
    pub report_opening: String,
    /// Markdown, for one comment.
    pub report: String,
    /// The most severe first. Each is posted once, and only if its line is changed.
    pub inline: Vec<InlineComment>,
    /// When the first decision that it rests on expires.
    #[cfg_attr(feature = "schema", schema(value_type = Option<String>))]
    pub valid_until: Option<Time>,
    /// Whether the change may merge.
    pub gate: Gate,
    /// The name of the commit status.
    pub status_context: String,
}

/// A comment on one added line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct InlineComment {
    /// The finding that it presents.
    pub finding_id: FindingId,
    /// Its file, from the repository's root.
    pub path: RepoPath,
    /// In the file as the head has it.
    pub line: u32,
    /// Its first line is a marker that names the finding.
    pub body: String,
    /// The same comment for a host that can apply a change.
    pub suggestion: Option<Suggestion>,
    /// Other tools' findings of the same problem. A comment on one of them serves for this one.
    #[serde(default)]
    pub twins: Vec<FindingId>,
}

/// The comment with a suggested change, to post instead if all its lines are changed ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Suggestion {
    /// The last line that it replaces.
    pub end_line: u32,
    /// The comment, with the replacement in a `suggestion` block.
    pub body: String,
}

impl Report<'_> {
    /// The report, status and inline comments to post.
    pub fn publication(&self) -> Publication {
        let wants_answer = |item: &&Item<'_>| {
            item.occurrence.evolution.is_raised()
                && item.occurrence.introduced
                && !item.is_quiet()
                && item.standing.decision.is_none()
        };
        let mut items: Vec<&Item<'_>> = self.items.iter().filter(wants_answer).collect();
        items.sort_by_key(|item| Reverse((item.holds_gate, item.occurrence.severity)));
        Publication {
            valid_until: self
                .items
                .iter()
                .filter_map(|item| item.standing.decision?.expires_at)
                .min(),
            head_sha: self.head_sha.clone(),
            report_opening: marker::report_opening(self.handle, &self.group.namespace_prefix()),
            report: self.render(),
            inline: items.into_iter().filter_map(|item| self.inline(item)).collect(),
            gate: self.gate,
            status_context: format!("{} / {}", self.handle, one_line(&self.group.to_string(), 180)),
        }
    }

    fn inline(&self, item: &Item<'_>) -> Option<InlineComment> {
        let occurrence = item.occurrence;
        let Occurrence { reference, message, .. } = occurrence;
        let path = occurrence.path.clone()?;
        let line = occurrence.line?;
        let handle = self.handle;
        let extras = occurrence.extras();
        let title = extras
            .title
            .as_ref()
            .map(|title| format!("**{}**\n\n", plain(title, 200)))
            .unwrap_or_default();
        let body = |block: &str| {
            format!(
                "{}\n**{}** {}{}: {title}{}\n\n{block}\
                 <sub>To answer, reply `@{handle} WORD: reason`, where WORD is `confirm`, \
                 `false-positive`, `not-applicable` or `accept-risk`.</sub>",
                marker::finding(handle, reference),
                occurrence.severity,
                code(reference),
                rule_of(occurrence),
                plain(message, 2000),
            )
        };
        // Code cannot be escaped, so any that could pass for one of our markers is left out.
        let is_safe = |code: &&str| {
            code.len() <= MAX_SUGGESTION_BYTES && !code.contains(&format!("<!-- {handle}"))
        };
        let replacement = extras.suggestion.as_deref().filter(is_safe);
        let end_line = line.saturating_add(occurrence.lines - 1);
        Some(InlineComment {
            finding_id: occurrence.id.clone(),
            twins: item.twins.iter().map(|twin| twin.id.clone()).collect(),
            path,
            line,
            body: body(&replacement.map(|code| block("", code)).unwrap_or_default()),
            suggestion: replacement
                .map(|code| Suggestion { end_line, body: body(&block("suggestion", code)) }),
        })
    }
}
