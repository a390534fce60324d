//! Stored rules.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use feedback_core::text::or_dash;
use feedback_core::{Rule, RuleOverride};
use feedback_formats::history::{RuleRow, Table};
use feedback_wire::{List, RulePatch, StoredRule};
use serde_json::json;

use crate::Session;
use crate::exit::Exit;
use crate::output::table;
use crate::rule_edit::Edit;

#[derive(clap::Subcommand)]
pub enum Rules {
    /// List the stored rules
    List,
    /// List where rules differ by tool or repository
    Overrides,
    /// Edit any rule, everywhere or for one tool or some repositories
    Edit(Edit),
    /// Store the rules in a JSON, JSON Lines or CSV file; of a stored rule, only the given fields change
    Import { file: PathBuf },
}

impl Rules {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
        let file = match self {
            Self::Edit(edit) => return edit.run(session, &client).await,
            Self::Overrides => return session.show(&client.rule_overrides().await?, overrides),
            Self::Import { file } => Some(file),
            Self::List => None,
        };
        let org = client.me().await?.org_id;
        let stored = client.rules(&org).await?;
        let Some(file) = file else {
            let row = |StoredRule { rule, .. }: &StoredRule| {
                [
                    rule.rule_id.to_string(),
                    rule.severity.to_string(),
                    rule.enabled.to_string(),
                    or_dash(rule.lens.as_ref()),
                    or_dash(rule.title.as_ref()),
                ]
            };
            let header = ["RULE", "SEVERITY", "ENABLED", "LENS", "TITLE"];
            return session.show(&json!({ "items": stored }), |_| {
                table(header, stored.iter().map(row), "No rule is stored.")
            });
        };

        // The whole file is checked before anything is stored.
        let stored: HashMap<_, _> = stored.iter().map(|one| (&one.rule.rule_id, one)).collect();
        let (known, new): (Vec<RuleRow>, Vec<RuleRow>) =
            read(&file)?.into_iter().partition(|row| stored.contains_key(&row.rule_id));
        let new: Vec<Rule> = new.iter().map(new_rule).collect::<Result<_, _>>()?;
        for rule in &new {
            client.create_rule(&org, rule).await?;
        }
        let differs = |row: &&RuleRow| {
            stored[&row.rule_id].rule.changed(row.fields.clone()) != stored[&row.rule_id].rule
        };
        let changed: Vec<&RuleRow> = known.iter().filter(differs).collect();
        for row in &changed {
            client
                .update_rule(
                    &org,
                    &row.rule_id,
                    &RulePatch { changes: row.fields.clone(), revision: None },
                )
                .await?;
        }
        let created = new.len();
        let updated = changed.len();
        let unchanged = known.len() - changed.len();
        let counts = json!({ "created": created, "updated": updated, "unchanged": unchanged });
        session.show(&counts, |_| {
            format!("{created} created, {updated} updated, {unchanged} unchanged\n")
        })
    }
}

fn overrides(all: &List<RuleOverride>) -> String {
    let row = |RuleOverride { rule_id, tool, repo, changes }: &RuleOverride| {
        [
            rule_id.to_string(),
            or_dash(tool.as_ref()),
            or_dash(repo.as_ref()),
            json!(changes).to_string(),
        ]
    };
    table(
        ["RULE", "TOOL", "REPOSITORY", "CHANGES"],
        all.items.iter().map(row),
        "No rule is overridden.",
    )
}

pub fn read(path: &Path) -> anyhow::Result<Vec<RuleRow>> {
    let (mut rows, mut problems, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
    let outcome = Table { path, syntax: None, date_order: None }.read::<RuleRow>(|entry| {
        match entry.parsed.map(|row| (lines.insert(row.rule_id.clone(), entry.line), row)) {
            Ok((None, row)) => rows.push(row),
            Ok((Some(first), row)) => problems
                .push(format!("line {}: {} is also on line {first}", entry.line, row.rule_id)),
            Err(cause) => problems.push(format!("line {}: {cause}", entry.line)),
        }
        ControlFlow::Continue(())
    });
    problems.extend(outcome.err().map(|error| error.to_string()));
    if problems.is_empty() {
        Ok(rows)
    } else {
        Err(Exit::Input.because(format!("{}: {}", path.display(), problems.join("\n"))))
    }
}

pub fn new_rule(RuleRow { rule_id, fields }: &RuleRow) -> anyhow::Result<Rule> {
    let severity = fields
        .severity
        .ok_or_else(|| Exit::Input.because(format!("the rule {rule_id} needs a severity")))?;
    Ok(Rule::new(rule_id.clone(), severity).changed(fields.clone()))
}
