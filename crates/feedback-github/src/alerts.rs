//! Code scanning alerts, as the API, a webhook or a saved file gives them.

use feedback_core::{Prose, ReasonCode, RepoName, RepoPath, RuleId, Severity, Time, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Listing, RepoApi, Result, User};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub number: u64,
    url: Option<String>,
    state: Option<String>,
    pub updated_at: Option<Time>,
    pub dismissed_at: Option<Time>,
    pub dismissed_by: Option<User>,
    dismissed_reason: Option<String>,
    pub dismissed_comment: Option<Prose>,
    pub rule: AlertRule,
    tool: Option<AlertTool>,
    most_recent_instance: Option<Instance>,
    /// Older payloads list these instead.
    instances: Option<Vec<Instance>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AlertRule {
    pub id: Option<RuleId>,
    severity: Option<String>,
    security_severity_level: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct AlertTool {
    name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Instance {
    location: Option<Location>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Location {
    path: Option<String>,
    start_line: Option<u32>,
}

impl Alert {
    /// One alert, a list, or pages as `gh api --paginate` saves them, with or without `--slurp`.
    pub fn saved_in(text: &str) -> Result<Vec<Result<Self, String>>, String> {
        fn flatten(value: Value, alerts: &mut Vec<Result<Alert, String>>) {
            match value {
                Value::Array(items) => items.into_iter().for_each(|item| flatten(item, alerts)),
                Value::Object(mut payload) if payload.contains_key("alert") => {
                    flatten(payload["alert"].take(), alerts)
                }
                alert => {
                    alerts.push(serde_json::from_value(alert).map_err(|cause| cause.to_string()))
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

    pub fn repo(&self) -> Option<RepoName> {
        self.url.as_ref()?.split_once("/repos/")?.1.rsplit_once("/code-scanning/")?.0.parse().ok()
    }

    pub fn tool_name(&self) -> Option<&str> {
        self.tool.as_ref()?.name.as_deref()
    }

    pub fn is_open(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.eq_ignore_ascii_case("open"))
    }

    /// What its dismissal states. "Won't fix" and "mitigated" do not say whether it was right.
    pub fn statement(&self) -> (Verdict, Option<ReasonCode>) {
        match self
            .dismissed_reason
            .as_deref()
            .unwrap_or_default()
            .trim()
            .to_lowercase()
            .replace('_', " ")
            .as_str()
        {
            "false positive" => (Verdict::Rejected, Some(ReasonCode::FalsePositive)),
            "used in tests" => (Verdict::Rejected, Some(ReasonCode::NotApplicableHere)),
            _ => (Verdict::Unclear, None),
        }
    }

    pub fn severity(&self) -> Option<Severity> {
        let by_level = || Severity::of_level(self.rule.severity.as_ref()?);
        self.rule
            .security_severity_level
            .as_ref()
            .and_then(|level| level.parse().ok())
            .or_else(by_level)
    }

    pub fn place(&self) -> (Option<RepoPath>, Option<u32>) {
        let mut instances = self.most_recent_instance.iter().chain(self.instances.iter().flatten());
        let location = instances.find_map(|instance| instance.location.as_ref());
        location.map_or((None, None), |at| {
            (at.path.as_ref().and_then(|path| path.parse().ok()), at.start_line)
        })
    }
}

impl RepoApi<'_> {
    /// The default branch's, in every state, so that a reopened one is seen too.
    pub async fn alerts_page(&self, page: u32) -> Result<Listing<Alert>> {
        self.page(self.url(&["code-scanning", "alerts"]), page).await
    }
}
