//! The form that edits a rule, and its preview.

use actix_web::http::StatusCode;
use feedback_core::{Rule, RuleChanges, RuleScope, Severity};

use super::prelude::*;
use crate::layout::parts;

/// The fields of `shown`, and buttons to save and to preview. `id` tells it from others on the page.
pub fn editor(id: &str, stored: &StoredRule, shown: &Rule, label: &str) -> Html {
    let values = Form::of([
        ("title", or_blank(&shown.title)),
        ("description", or_blank(&shown.description)),
        ("lens", or_blank(&shown.lens)),
        ("severity", shown.severity.to_string()),
        ("enabled", shown.enabled.to_string()),
        ("requires_review", shown.requires_review.to_string()),
        ("excluded_paths", shown.excluded_paths.patterns().collect::<Vec<_>>().join("\n")),
    ]);
    html! {
        (hidden("revision", stored.revision))
        div.fields {
            (values.input("Title", "title")) (values.select("Severity", "severity", None, Severity::ALL))
            (values.input("Lens", "lens"))
            (values.area("Description", "description", 3))
            (values.area("Excluded paths, one pattern to a line", "excluded_paths", 2))
            (values.checkbox("Enabled", "enabled"))
            (values.checkbox("Holds the gate until reviewed", "requires_review"))
        }
        div id={ "preview-" (id) } {}
        div.row { button.primary { (label) } button name="preview" value=(id) { "Preview the cost" } }
    }
}

pub fn changes(form: &Form, stored: &Rule) -> Result<RuleChanges, Error> {
    let (paths, is_enabled) = (form.globs("excluded_paths")?, form.is_checked("enabled"));
    if stored.enabled && !is_enabled && !paths.is_empty() && paths != stored.excluded_paths {
        return Err(Error::invalid(
            "enabled",
            "is off, which mutes the rule in every path; tick it to mute only those",
        ));
    }
    Ok(RuleChanges {
        severity: form.optional("severity")?,
        title: Some(form.optional("title")?),
        description: Some(form.optional("description")?),
        lens: Some(form.optional("lens")?),
        enabled: Some(is_enabled),
        requires_review: Some(form.is_checked("requires_review")),
        excluded_paths: Some(paths),
    })
}

pub async fn preview(
    posted: &Posted,
    stored: &Rule,
    RuleScope { tool, repos }: RuleScope,
) -> Reply {
    let Posted { visit, form } = posted;
    let changes = changes(form, stored)?.differing_from(&stored.clone().into());
    let diff = field_diff(&json!(stored), &json!(stored.changed(changes.clone())));
    let edit = RuleEdit {
        rule_id: stored.rule_id.clone(),
        tool: tool.and_then(|tool| tool.parse().ok()),
        repos,
        changes,
    };
    let cost = visit.app.learning.preview_edit(&visit.viewer, edit).await?;
    let shown = html! { div id={ "preview-" (form.text("preview")) } role="status" {
        (diff) p { (super::proposals::effects(&cost)) " Nothing is saved yet." }
    } };
    parts(StatusCode::OK, "Preview", shown)
}
