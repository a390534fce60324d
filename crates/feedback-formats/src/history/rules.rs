//! Rules to store, one to a row.

use feedback_core::{Globs, Prose, RuleChanges, RuleId};

use super::{Column, Layout, Row};

/// A rule's id, and whichever of its fields the row gives.
#[derive(Debug, Clone, PartialEq)]
pub struct RuleRow {
    pub rule_id: RuleId,
    pub fields: RuleChanges,
}

impl Layout for RuleRow {
    const COLUMNS: &'static [Column] = &[
        Column::required(&["rule_id", "id", "rule"]),
        Column::optional(&["severity"]),
        Column::optional(&["title", "name"]),
        Column::optional(&["description"]),
        Column::optional(&["lens", "category"]),
        Column::optional(&["enabled", "enable", "is_enabled", "active", "is_active"]),
        Column::optional(&[
            "requires_review",
            "require_review",
            "needs_review",
            "need_review",
            "review_required",
            "review_needed",
        ]),
        Column::optional(&[
            "excluded_paths",
            "excluded_path",
            "exclude_paths",
            "exclude_path",
            "excluded",
            "exclude",
            "excludes",
            "ignored_paths",
            "ignore_paths",
        ]),
    ];
    // Ignoring one of these would change, unseen, what is shown or held.
    const NEAR_MISSES: &'static [&'static str] = &[
        "revie", "requir", "gate", "block", "enab", "disab", "activ", "exclu", "ignor", "path",
        "sever",
    ];

    fn from_row(mut row: Row<'_>) -> Result<Self, String> {
        let fields = RuleChanges {
            severity: row.optional("severity")?,
            title: row.optional("title")?.map(Some),
            description: row.prose("description")?.map(|text| Prose::try_from(text).ok()),
            lens: row.optional("lens")?.map(Some),
            enabled: row.flag("enabled")?,
            requires_review: row.flag("requires_review")?,
            excluded_paths: row
                .optional::<String>("excluded_paths")?
                .as_deref()
                .map(globs)
                .transpose()?,
        };
        Ok(Self { rule_id: row.id("rule_id")?.ok_or("rule_id is missing")?, fields })
    }
}

/// A JSON list, or patterns with spaces, semicolons or `, ` between them.
fn globs(cell: &str) -> Result<Globs, String> {
    let typed = || {
        cell.split([' ', ';', '\n'])
            .map(|part| part.trim_end_matches(',').to_owned())
            .filter(|part| !part.is_empty())
            .collect()
    };
    Globs::new(serde_json::from_str::<Vec<String>>(cell).unwrap_or_else(|_| typed()))
        .map_err(|cause| format!("excluded_paths: {cause}"))
}
