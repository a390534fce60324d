//! DefectDojo's findings, from its CSV export or from `/api/v2/findings/`.

use feedback_core::{Name, ReasonCode, RepoPath, RuleId, Severity, Time, Verdict};

use super::{Column, Layout, Row};

/// Of several flags on one finding, the first here stands. `is_mitigated` is no verdict: a new scan sets it.
const FLAGS: [(&str, Verdict, Option<ReasonCode>); 4] = [
    ("false_p", Verdict::Rejected, Some(ReasonCode::FalsePositive)),
    ("out_of_scope", Verdict::Rejected, Some(ReasonCode::NotApplicableHere)),
    ("risk_accepted", Verdict::Confirmed, Some(ReasonCode::AcceptedRisk)),
    ("verified", Verdict::Confirmed, None),
];

/// A status that was last set this soon after the finding was created came with the import: from
/// its options, from the scanner's report or from an earlier false positive. `last_reviewed_by`
/// does not tell, because an import fills it in too.
const IMPORT_TIME: chrono::Duration = chrono::Duration::seconds(60);

#[derive(Debug, Clone, PartialEq)]
pub struct DojoFinding {
    pub id: Name,
    /// `None` for a duplicate, or a finding that nobody has ruled on.
    pub statement: Option<(Verdict, Option<ReasonCode>)>,
    pub rule_id: RuleId,
    pub severity: Option<Severity>,
    pub path: Option<RepoPath>,
    pub actor: Option<Name>,
    pub at: Time,
}

impl Layout for DojoFinding {
    const COLUMNS: &'static [Column] = &[
        Column::required(&["id"]),
        Column::required(&["false_p", "false_positive"]),
        Column::required(&["last_status_update", "last_reviewed", "date"]).time(),
        Column::optional(&["created"]).time(),
        Column::optional(&["out_of_scope"]),
        Column::optional(&["risk_accepted"]),
        Column::optional(&["verified"]),
        Column::optional(&["duplicate"]),
        Column::optional(&["vuln_id_from_tool"]),
        Column::optional(&["cwe"]),
        Column::optional(&["title"]),
        Column::optional(&["severity"]),
        Column::optional(&["file_path"]),
        Column::optional(&["last_reviewed_by", "last_reviewed_by_id"]),
    ];
    const HOW_TO_FETCH_ALL: Option<&'static str> = Some(
        "fetch /api/v2/findings/?limit=N, with N at least the reply's `count`, or use the CSV export",
    );

    fn from_row(mut row: Row<'_>) -> Result<Self, String> {
        let id = row.id("id")?.ok_or("id is missing")?;
        let mut statement = None;
        for (flag, verdict, reason_code) in FLAGS {
            statement =
                statement.or((row.flag(flag)? == Some(true)).then_some((verdict, reason_code)));
        }
        let is_duplicate = row.flag("duplicate")? == Some(true);
        let cwe = row
            .id::<u32>("cwe")?
            .filter(|number| *number > 0)
            .map(|number| format!("CWE-{number}"));
        let rule = row.optional("vuln_id_from_tool")?.or(cwe).or(row.optional("title")?);
        let severity = |word: String| {
            if word.to_lowercase().starts_with("info") { Ok(Severity::Low) } else { word.parse() }
        };
        let (changed, created) = (row.time("last_status_update")?, row.time("created")?);
        let came_with_import = changed
            .zip(created)
            .is_some_and(|(changed, created)| (changed - created).abs() < IMPORT_TIME);
        Ok(Self {
            id,
            statement: statement.filter(|_| !is_duplicate && !came_with_import),
            rule_id: feedback_core::text::one_line(&rule.unwrap_or_default(), 250)
                .parse()
                .map_err(|_| "vuln_id_from_tool, cwe and title are all missing")?,
            severity: row
                .optional("severity")?
                .map(severity)
                .transpose()
                .map_err(|cause| format!("severity: {cause}"))?,
            path: row.optional("file_path")?,
            actor: row.id("last_reviewed_by")?,
            at: super::row::not_future(
                "last_status_update",
                changed.or(created).ok_or("last_status_update is missing")?,
            )?,
        })
    }
}
