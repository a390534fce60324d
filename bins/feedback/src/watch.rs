//! The silence watch, and previews under other settings.

use feedback_core::text::one_line;
use feedback_core::watch::{Evidence, RateStatus};
use feedback_core::{RepoName, RuleId};
use feedback_wire::{Alert, SilenceWatch, WatchFilter, WhatIf};
use serde_json::json;

use crate::Session;
use crate::exit::Exit;
use crate::output::table;

#[derive(clap::Args)]
pub struct Watch {
    #[arg(long)]
    repo: Option<RepoName>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say that an alert has been looked at
    Acknowledge { id: String },
    /// Take a rule out of calibration
    TakeOut { rule_id: RuleId },
    /// Put a rule back in calibration
    PutBack { rule_id: RuleId },
}

impl Watch {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
        let (rule_id, is_calibrated) = match self.action {
            Some(Action::Acknowledge { id }) => {
                return session
                    .show(&client.acknowledge_alert(&id).await?, |_| "Acknowledged.\n".to_owned());
            }
            Some(Action::TakeOut { rule_id }) => (rule_id, false),
            Some(Action::PutBack { rule_id }) => (rule_id, true),
            None => {
                let watch = client
                    .silence_watch(&WatchFilter { repo: self.repo, acknowledged: None })
                    .await?;
                session.show(&watch, describe)?;
                return if watch.items.is_empty() {
                    Ok(())
                } else {
                    Err(Exit::Alerts.because("there are open alerts"))
                };
            }
        };
        let side = if is_calibrated { "in" } else { "out of" };
        session.show(&client.set_calibrated(&rule_id, is_calibrated).await?, |_| {
            format!("{rule_id} is {side} calibration.\n")
        })
    }
}

fn describe(watch: &SilenceWatch) -> String {
    let alert = |alert: &Alert| {
        let Alert { id, kind, rule_id, run_id, .. } = alert;
        let summary = one_line(&alert.summary, 400);
        let about = match &alert.evidence {
            Evidence::ConfirmedVanished { finding_id, .. } => format!(", {finding_id}"),
            Evidence::ControlOnly { finding_ids, .. } => {
                finding_ids.iter().map(|id| format!(", {id}")).collect()
            }
            Evidence::ExplanationOverturned { finding_id, .. } => format!(", {finding_id}"),
            Evidence::RateDrop { .. } => String::new(),
        };
        let repo = alert.repo.as_deref().unwrap_or("every repository");
        let snapshot = alert.snapshot_id.as_deref().unwrap_or("none");
        format!(
            "{id} {kind} {rule_id}\n    {summary}\n    {repo}, {run_id}, snapshot {snapshot}{about}\n"
        )
    };
    let unknown =
        watch.rates.iter().filter(|rate| rate.status == RateStatus::TooLittleData).count();
    let alerts: String = if watch.items.is_empty() {
        "There are no open alerts.\n".to_owned()
    } else {
        watch.items.iter().map(alert).collect()
    };
    format!(
        "{alerts}Of {} rates being watched, {unknown} have too little data.\n",
        watch.rates.len()
    )
}

#[derive(clap::Args)]
pub struct Preview {
    /// Such as feedback.min_samples=3
    #[arg(value_name = "SETTING=VALUE")]
    settings: Vec<String>,
    #[arg(long)]
    repo: Option<RepoName>,
}

impl Preview {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let mut request = WhatIf { repo: self.repo, ..WhatIf::default() };
        for setting in &self.settings {
            let parts = setting
                .split_once('=')
                .and_then(|(name, value)| Some((name.split_once('.')?, value)));
            let ((section, name), value) = parts.ok_or_else(|| {
                Exit::Usage.because(format!("{setting:?} is not SECTION.NAME=VALUE"))
            })?;
            request.settings.entry(section).or_insert_with(|| json!({}))[name] =
                value.parse().unwrap_or_else(|_| json!(value));
        }
        session.show(&session.client().await?.what_if(&request).await?, |preview| {
            let rows = preview.proposals.iter().map(|one| {
                [crate::proposals::rule(one), one.kind.to_string(), crate::proposals::cost(one)]
            });
            let proposals = table(
                ["RULE", "PROPOSAL", "WOULD HAVE HIDDEN OR LOWERED"],
                rows,
                "There would be no proposals.",
            );
            format!(
                "{}\n{proposals}\n{}",
                crate::health::health_table(&preview.health),
                preview.text.as_deref().unwrap_or("There would be no block.\n")
            )
        })
    }
}
