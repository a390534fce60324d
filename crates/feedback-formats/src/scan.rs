//! One tool's findings, in whichever format they came.

use std::collections::BTreeMap;

use feedback_core::finding::Reported;
use feedback_core::{Group, Name, RepoPath, ReviewerKind, RuleAliases, RuleDescription, RuleId};

/// Tools that report nothing but secrets.
const SECRET_SCANNERS: [&str; 7] =
    ["leaks", "trufflehog", "secret", "ggshield", "gitguardian", "noseyparker", "kingfisher"];

/// What one tool found.
#[derive(Debug, Clone, PartialEq)]
pub struct Scan {
    /// The tool's own name.
    pub tool: Option<Name>,
    pub tool_version: Option<Name>,
    pub category: Option<Name>,
    /// `None` for an empty list, which either kind of reviewer may have written.
    pub kind: Option<ReviewerKind>,
    pub findings: Vec<Reported>,
    /// False if the file itself says that the tool failed.
    pub complete: bool,
    /// Files that the tool says it could not read.
    pub skipped: Vec<RepoPath>,
    pub renamed_rules: RuleAliases,
    /// What the file says about the rules that it raised.
    pub rules: BTreeMap<RuleId, RuleDescription>,
}

impl Scan {
    /// A complete scan.
    pub fn new(kind: ReviewerKind, tool: Option<Name>, mut findings: Vec<Reported>) -> Self {
        let name = tool.as_deref().unwrap_or_default().to_lowercase();
        if SECRET_SCANNERS.iter().any(|word| name.contains(word)) {
            findings.iter_mut().for_each(|finding| finding.secret = true);
        }
        Self {
            tool,
            tool_version: None,
            category: None,
            kind: Some(kind),
            findings,
            complete: true,
            skipped: Vec::new(),
            renamed_rules: RuleAliases::default(),
            rules: BTreeMap::new(),
        }
    }

    /// Sorts the scans of a file that was submitted for `asked` into their groups, each group once.
    pub fn into_groups(scans: Vec<Self>, asked: &Group) -> Vec<(Group, Self)> {
        let tools = Vec::from_iter(scans.iter().filter_map(|scan| scan.tool.clone()));
        let mut groups: Vec<(Group, Self)> = Vec::new();
        for mut scan in scans {
            let group = asked.of_part(scan.tool.as_ref(), scan.category.as_ref(), &tools);
            let Some((_, whole)) = groups.iter_mut().find(|(other, _)| other.is_same(&group))
            else {
                groups.push((group, scan));
                continue;
            };
            whole.findings.append(&mut scan.findings);
            whole.skipped.append(&mut scan.skipped);
            whole.renamed_rules.0.append(&mut scan.renamed_rules.0);
            whole.rules.append(&mut scan.rules);
            whole.complete &= scan.complete;
        }
        groups
    }
}
