//! The form that edits a rule, and its preview.

use feedback_core::proposal::Cost;
use feedback_core::{Rule, RuleChanges, RuleScope, Severity};

use super::prelude::*;

/// What was typed, and what it would cost.
pub type Previewed = (RuleChanges, Cost);

/// The fields of `shown`. After a refusal they hold what was typed, under how that differs from the stored rule.
pub fn editor(stored: &StoredRule, shown: &Rule, refused: Option<&Refused<'_>>) -> Html {
    let untouched = Form::of([
        ("title", or_blank(&shown.title)),
        ("description", or_blank(&shown.description)),
        ("lens", or_blank(&shown.lens)),
        ("severity", shown.severity.to_string()),
        ("enabled", shown.enabled.to_string()),
        ("requires_review", shown.requires_review.to_string()),
        ("excluded_paths", shown.excluded_paths.patterns().collect::<Vec<_>>().join("\n")),
    ]);
    let values = refused.map_or(&untouched, |refused| refused.typed);
    html! {
        @if let Some(Ok(changes)) = refused.map(|refused| changes(refused.typed)) {
            p { "Saving again would change the rule, as it now is, like this:" }
            (field_diff(&json!(stored.rule), &json!(stored.rule.changed(changes))))
        }
        (hidden("revision", stored.revision))
        div.fields {
            (values.input("Title", "title")) (values.select("Severity", "severity", None, Severity::ALL))
            (values.input("Lens", "lens"))
            (values.area("Description", "description", 3))
            (values.area("Excluded paths, one pattern to a line", "excluded_paths", 2))
            (values.checkbox("Enabled", "enabled"))
            (values.checkbox("Holds the gate until reviewed", "requires_review"))
        }
    }
}

pub fn changes(form: &Form) -> Result<RuleChanges, Error> {
    Ok(RuleChanges {
        severity: form.optional("severity")?,
        title: Some(form.optional("title")?),
        description: Some(form.optional("description")?),
        lens: Some(form.optional("lens")?),
        enabled: Some(form.is_checked("enabled")),
        requires_review: Some(form.is_checked("requires_review")),
        excluded_paths: Some(form.globs("excluded_paths")?),
    })
}

pub fn preview_button() -> Html {
    html! { button name="preview" value="true" { "Preview the cost" } }
}

pub async fn preview(
    visit: &Visit,
    stored: &StoredRule,
    RuleScope { tool, repos }: RuleScope,
    typed: RuleChanges,
) -> Result<Previewed, Error> {
    let edit = RuleEdit {
        rule_id: stored.rule.rule_id.clone(),
        tool: tool.and_then(|tool| tool.parse().ok()),
        repos,
        changes: typed.differing_from(&stored.rule.clone().into()),
    };
    Ok((typed, visit.app.learning.preview_edit(&visit.viewer, edit).await?))
}
