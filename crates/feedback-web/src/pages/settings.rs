//! The organisation's settings.

use feedback_core::finding::FailOn;
use feedback_core::{Settings, Severity};
use serde_json::{Map, Value};

use super::prelude::*;

/// Each group's heading, and its settings by name and label. A setting's type says which control it gets.
pub type Group = (&'static str, &'static [(&'static str, &'static str)]);

pub const EVIDENCE: Group = (
    "Calibration and proposals",
    &[
        ("feedback.min_samples", "Sample floor, in findings"),
        ("feedback.severity_ceiling", "Severity ceiling"),
        ("feedback.calibration_enabled", "Calibrate briefings"),
        ("feedback.proposal_disable_threshold", "Propose disabling at rejected share"),
        ("feedback.proposal_rejection_threshold", "Propose lowering at rejected share"),
        ("feedback.proposal_confirm_threshold", "Propose no review at confirmed share"),
    ],
);

const GROUPS: &[Group] = &[
    EVIDENCE,
    ("Gate", &[("gate.fail_on", "Hold a pull request that introduces a finding of at least")]),
    ("Silence watch", &[("feedback.control_share", "Share of pull requests with a control run")]),
    (
        "Priors",
        &[
            ("priors.min_samples", "Decided outcomes needed"),
            ("priors.suppress_below", "Suppress under addressed rate"),
            ("priors.enabled", "Use priors in briefings"),
        ],
    ),
    (
        "GitHub",
        &[
            ("github.handle", "Handle for commands"),
            ("github.poll_seconds", "Seconds between polls"),
            ("github.review_bots", "Other review bots to watch, by login"),
        ],
    ),
    (
        "Retention",
        &[
            ("retention.feedback_days", "Days to keep feedback and outcomes"),
            ("retention.finding_days", "Days to keep findings"),
        ],
    ),
    (
        "Clusters",
        &[(
            "memory.clusters",
            "Repositories that may read each other's words and files, as NAME: owner/one owner/two",
        )],
    ),
];

pub fn register(app: &mut ServiceConfig) {
    app.service(page).service(save);
}

fn setting(settings: &Settings, name: &str) -> Value {
    name.split('.').fold(json!(settings), |mut value, part| value[part].take())
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(" "),
        Value::Object(lists) => {
            lists.iter().map(|(name, list)| format!("{name}: {}\n", as_text(list))).collect()
        }
        other => other.to_string(),
    }
}

pub fn controls((_, names): &Group, settings: &Settings, typed: Option<&Form>) -> Html {
    let stored = Form(
        names
            .iter()
            .map(|(name, _)| ((*name).to_owned(), as_text(&setting(settings, name))))
            .collect(),
    );
    let values = typed.unwrap_or(&stored);
    html! { div.fields { @for (name, label) in *names { @match setting(settings, name) {
        Value::Bool(_) => (values.checkbox(label, name)),
        Value::Number(_) => (values.typed_input("number", label, name)),
        Value::Object(_) => (values.area(label, name, 3)),
        _ if name.ends_with("ceiling") => (values.select(label, name, None, Severity::ALL)),
        _ if name.ends_with("fail_on") => (values.select(label, name, None, FailOn::ALL)),
        _ => (values.input(label, name)),
    } } } }
}

/// The merge patch that makes the groups' settings what the form says.
pub fn patch(groups: &[Group], settings: &Settings, form: &Form) -> Map<String, Value> {
    let mut patch = Map::new();
    for (name, _) in groups.iter().flat_map(|(_, names)| *names) {
        let value = match setting(settings, name) {
            Value::Bool(_) => json!(form.is_checked(name)),
            Value::Number(_) => form.text(name).parse().unwrap_or_else(|_| json!(form.text(name))),
            Value::Array(_) => {
                json!(form.text(name).replace(',', " ").split_whitespace().collect::<Vec<_>>())
            }
            Value::Object(old) => {
                let lines = form.lines(name).map(|line| line.split_once(':').unwrap_or((line, "")));
                let new = lines.map(|(name, list)| {
                    (
                        name.trim().to_owned(),
                        json!(list.replace(',', " ").split_whitespace().collect::<Vec<_>>()),
                    )
                });
                Value::Object(
                    old.into_iter().map(|(name, _)| (name, Value::Null)).chain(new).collect(),
                )
            }
            _ => json!(form.text(name)),
        };
        let (section, key) = name.split_once('.').unwrap_or_default();
        patch.entry(section).or_insert_with(|| json!({}))[key] = value;
    }
    patch
}

#[get("/settings")]
async fn page(visit: Visit) -> Reply {
    show(&visit, None).await
}

async fn show(visit: &Visit, refused: Option<Refused<'_>>) -> Reply {
    let settings = visit.app.accounts.settings(&visit.viewer).await?;
    let is_admin = visit.is(Role::Admin);
    let form = html! {
        @for group in GROUPS {
            fieldset.card disabled[!is_admin] aria-label=(group.0) {
                h2 { (group.0) } (controls(group, &settings, refused.as_ref().map(|refused| refused.typed)))
            }
        }
        @if is_admin { button.primary { "Save" } }
    };
    let lead = if is_admin {
        "They apply to the whole organisation, and each change is audited."
    } else {
        "Only an admin can change these."
    };
    visit.page_after(refused.as_ref(), "Settings", lead, visit.form("/ui/settings", form))
}

#[post("/settings")]
async fn save(posted: Posted) -> Reply {
    let Posted { visit, form } = &posted;
    let admin = posted.visit.proof()?;
    match visit
        .app
        .accounts
        .update_settings(
            &admin,
            patch(GROUPS, &visit.app.accounts.settings(&visit.viewer).await?, form),
        )
        .await
    {
        Ok(_) => posted.done("The settings are saved."),
        Err(error) => show(visit, Some(Refused { typed: form, error })).await,
    }
}
