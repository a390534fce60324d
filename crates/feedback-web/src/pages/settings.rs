//! The organisation's settings.

use feedback_core::finding::FailOn;
use feedback_core::{Settings, Severity};
use serde_json::{Map, Value};

use super::prelude::*;
use crate::form::repo_in;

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
    (
        "Gate",
        &[(
            "gate.fail_on",
            "From its next run, hold a pull request that introduces a finding of at least",
        )],
    ),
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
        "Code hosts",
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

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

/// What the form says of one setting, as its part of a merge patch.
fn typed(settings: &Settings, form: &Form, name: &str) -> Result<Value, Error> {
    let text = form.text(name).trim();
    Ok(match setting(settings, name) {
        Value::Bool(_) => json!(form.is_checked(name)),
        Value::Number(old) if old.is_f64() => {
            json!(
                text.parse::<f64>()
                    .ok()
                    .filter(|share| share.is_finite())
                    .ok_or_else(|| Error::invalid(name, "must be a number, such as 0.8"))?
            )
        }
        Value::Number(_) => {
            json!(text.parse::<u32>().map_err(|_| Error::invalid(name, "must be a whole number"))?)
        }
        Value::Array(_) => json!(Vec::from_iter(words(text))),
        Value::Object(old) => {
            let mut clusters = Map::new();
            for line in form.lines(name) {
                let wrong = |why| Error::invalid(name, format!("“{line}” {why}"));
                let (cluster, members) =
                    line.split_once(':').ok_or_else(|| wrong("needs a colon after its name"))?;
                let members = words(members)
                    .map(|repo| repo_in(name, repo))
                    .collect::<Result<Vec<_>, _>>()?;
                if members.is_empty() {
                    return Err(wrong("names no repository"));
                } else if clusters.insert(cluster.trim().to_owned(), json!(members)).is_some() {
                    return Err(wrong("repeats an earlier line's name"));
                }
            }
            // In a merge patch, only `null` removes what is there.
            Value::Object(
                old.into_iter().map(|(name, _)| (name, Value::Null)).chain(clusters).collect(),
            )
        }
        _ => json!(text),
    })
}

/// The merge patch that makes the groups' settings what the form says, or all that is wrong with it.
pub async fn patch(
    visit: &Visit,
    groups: &[Group],
    settings: &Settings,
    form: &Form,
) -> Result<Map<String, Value>, Failure> {
    let (mut patch, mut errors) = (Map::new(), Vec::new());
    for (name, _) in groups.iter().flat_map(|(_, names)| *names) {
        let (section, key) = name.split_once('.').unwrap_or_default();
        let checked = async {
            let value = typed(settings, form, name)?;
            let alone = Map::from_iter([(section.to_owned(), json!({ key: value }))]);
            visit.app.accounts.check_settings(&visit.viewer, alone).await.map(|()| value)
        };
        match checked.await {
            Ok(value) => patch.entry(section).or_insert_with(|| json!({}))[key] = value,
            Err(error) => errors.push(error),
        }
    }
    Failure::of_all(errors).map(|()| patch)
}

#[get("/settings")]
async fn page(visit: Visit) -> Reply {
    let settings = visit.app.accounts.settings(&visit.viewer).await?;
    let is_admin = visit.is(Role::Admin);
    let form = html! {
        (version(&json!(settings)))
        @for group in GROUPS {
            fieldset.card disabled[!is_admin] aria-label=(group.0) { h2 { (group.0) } (controls(group, &settings, None)) }
        }
        @if is_admin { button.primary { "Save" } }
    };
    let lead = if is_admin {
        "They apply to the whole organisation, and each change is audited."
    } else {
        "Only an admin can change these."
    };
    visit.page("Settings", lead, visit.form("/ui/settings", form))
}

pub async fn save_groups(Posted { visit, form }: &Posted, groups: &[Group]) -> Result<(), Failure> {
    let (admin, settings) = (visit.proof()?, visit.app.accounts.settings(&visit.viewer).await?);
    form.must_be_of(&json!(settings))?;
    let patch = patch(visit, groups, &settings, form).await?;
    Ok(visit.app.accounts.update_settings_from(&admin, Some(&settings), patch).await.map(drop)?)
}

#[post("/settings")]
async fn save(posted: Posted) -> Reply {
    save_groups(&posted, GROUPS).await?;
    posted.done("The settings are saved.")
}
