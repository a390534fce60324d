//! Code scanning alerts, as the API, a webhook or a saved file gives them.

use feedback_core::comments::marker;
use feedback_core::host::{AlertSubject, Dismissal, ScanAlert};
use feedback_core::{Prose, ReasonCode, RepoName, RuleId, Severity, Time, Verdict};
use serde::Deserialize;
use serde_json::Value;

use crate::model::{User, user};

#[derive(Deserialize)]
pub struct Alert {
    number: u64,
    url: Option<String>,
    state: Option<String>,
    updated_at: Option<Time>,
    dismissed_at: Option<Time>,
    dismissed_by: Option<User>,
    dismissed_reason: Option<String>,
    dismissed_comment: Option<Prose>,
    rule: Rule,
    tool: Option<Tool>,
    most_recent_instance: Option<Instance>,
    /// Older payloads list these instead.
    instances: Option<Vec<Instance>>,
}

#[derive(Deserialize)]
struct Rule {
    id: Option<RuleId>,
    severity: Option<String>,
    security_severity_level: Option<String>,
}

#[derive(Deserialize)]
struct Tool {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Instance {
    location: Option<Location>,
    #[serde(default)]
    message: Value,
}

#[derive(Deserialize)]
struct Location {
    path: Option<String>,
    start_line: Option<u32>,
}

/// An alert with the repository that its address names, or why it cannot be read.
type Saved = Result<(Option<RepoName>, ScanAlert), String>;

/// One alert, a list, or pages as `gh api --paginate` saves them, with or without `--slurp`.
pub fn saved_alerts(text: &str) -> Result<Vec<Saved>, String> {
    fn flatten(value: Value, alerts: &mut Vec<Saved>) {
        match value {
            Value::Array(items) => items.into_iter().for_each(|item| flatten(item, alerts)),
            Value::Object(mut payload) if payload.contains_key("alert") => {
                flatten(payload["alert"].take(), alerts)
            }
            alert => {
                let alert =
                    serde_json::from_value::<Alert>(alert).map_err(|cause| cause.to_string());
                alerts.push(alert.map(|alert| (alert.repo(), alert.into())))
            }
        }
    }
    if text.trim().is_empty() {
        return Err("the file is empty".to_owned());
    }
    let mut alerts = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        flatten(value.map_err(|cause| format!("malformed JSON: {cause}"))?, &mut alerts);
    }
    Ok(alerts)
}

impl Alert {
    fn repo(&self) -> Option<RepoName> {
        self.url.as_ref()?.split_once("/repos/")?.1.rsplit_once("/code-scanning/")?.0.parse().ok()
    }
}

impl From<Alert> for ScanAlert {
    fn from(alert: Alert) -> Self {
        // "Won't fix" and "mitigated" do not say whether it was right.
        let reason = alert.dismissed_reason.unwrap_or_default().to_lowercase().replace('_', " ");
        let (verdict, reason_code) = match reason.trim() {
            "false positive" => (Verdict::Rejected, Some(ReasonCode::FalsePositive)),
            "used in tests" => (Verdict::Rejected, Some(ReasonCode::NotApplicableHere)),
            _ => (Verdict::Unclear, None),
        };
        let is_open = alert.state.is_some_and(|state| state.eq_ignore_ascii_case("open"));
        let (by, comment) = (user(alert.dismissed_by), alert.dismissed_comment);
        let mut instances =
            alert.most_recent_instance.into_iter().chain(alert.instances.into_iter().flatten());
        let (location, message) =
            instances.find_map(|one| Some((one.location?, one.message))).unzip();
        let Rule { id, severity, security_severity_level } = alert.rule;
        Self {
            number: alert.number,
            updated_at: alert.updated_at,
            dismissal: (alert.dismissed_at.filter(|_| !is_open)).map(|at| Dismissal {
                at,
                by,
                verdict,
                reason_code,
                comment,
            }),
            tool: alert.tool.and_then(|tool| tool.name),
            severity: (security_severity_level.and_then(|level| level.parse().ok()))
                .or_else(|| Severity::of_level(&severity?)),
            subject: AlertSubject {
                rule_id: id,
                line: location.as_ref().and_then(|at| at.start_line),
                path: location.and_then(|at| at.path?.parse().ok()),
                reference: message
                    .and_then(|message| marker::exported_reference(message["text"].as_str()?)),
            },
        }
    }
}
