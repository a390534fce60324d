//! The tools. Their schemas are the API's own.

use std::collections::BTreeMap;

use feedback_client::Client;
use feedback_core::finding::{FileChange, Reported};
use feedback_core::outcome::Outcome;
use feedback_core::{FindingId, ReasonCode, RepoName, RepoPath, RuleId};
use feedback_formats::Findings;
use feedback_formats::json::from_value;
use feedback_git::Checkout;
use feedback_wire::{
    NewContext, NewRun, NewSignal, OutcomeFilter, Page, RunResult, SignalKind, Submission,
};
use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::context::{Context, Where};
use crate::runs::start;
use crate::send;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Submit {
    /// The `id` that get_briefing gave.
    run_id: String,
    findings: Vec<Reported>,
    /// False if the review stopped early.
    complete: Option<bool>,
    /// The files and folders that it covered. Everything, unless given.
    paths: Option<Vec<RepoPath>>,
    /// Every file that changed since `previous_head_sha`. Not needed in a Git checkout.
    changes: Option<Vec<FileChange>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Update {
    finding_id: FindingId,
    state: State,
    /// With `dismissed`.
    reason_code: Option<ReasonCode>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Fixed,
    Dismissed,
    Confirmed,
    Reopened,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OfFinding {
    finding_id: FindingId,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OfRepo {
    repo: RepoName,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Outcomes {
    repo: Option<RepoName>,
    rule_id: Option<RuleId>,
    finding_id: Option<FindingId>,
    outcome: Option<Outcome>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

pub fn list() -> Vec<Tool> {
    vec![
        without_required(tool::<NewRun>(
            "get_briefing",
            "Start a review. Gives the run's id, and a briefing to follow. In a Git checkout no argument is needed.",
        )),
        tool::<Submit>(
            "submit_findings",
            "End a review with all of its findings. A second call replaces the first.",
        ),
        tool::<Update>(
            "update_finding",
            "Say what became of a finding. This is an outcome, never a verdict.",
        ),
        tool::<OfFinding>(
            "resolve_thread",
            "Note that a finding's thread is resolved. The finding stays open.",
        ),
        tool::<Outcomes>(
            "get_outcomes",
            "List what became of findings, the most recently active first.",
        ),
        tool::<OfRepo>(
            "get_refinement_brief",
            "Read a repository's review prompt, with confirmed and dismissed examples.",
        ),
        tool::<NewContext>(
            "suggest_memory",
            "Suggest guidance or a prompt. It does nothing until an admin approves it.",
        ),
    ]
}

pub async fn call(client: &Client, name: &str, arguments: Value) -> anyhow::Result<Value> {
    Ok(match name {
        "get_briefing" => json!(start(client, &briefing_context(arguments)?).await?),
        "submit_findings" => json!(submit(client, arguments).await?),
        "update_finding" => {
            let Update { finding_id, state, reason_code } = from_value(arguments)?;
            let kind = match state {
                State::Fixed => SignalKind::Fixed,
                State::Dismissed => SignalKind::Dismissed,
                State::Confirmed => SignalKind::Confirmed,
                State::Reopened => SignalKind::Reopened,
            };
            json!(
                client
                    .signal(&finding_id, &NewSignal { reason_code, ..NewSignal::of(kind) })
                    .await?
            )
        }
        "resolve_thread" => {
            let OfFinding { finding_id } = from_value(arguments)?;
            json!(client.signal(&finding_id, &NewSignal::of(SignalKind::ThreadResolved)).await?)
        }
        "get_outcomes" => {
            let Outcomes { repo, rule_id, finding_id, outcome, cursor } = from_value(arguments)?;
            let filter =
                OutcomeFilter { repo, rule_id, finding_id, outcome, ..OutcomeFilter::default() };
            json!(client.outcomes(&filter, &Page { cursor, limit: None }).await?)
        }
        "get_refinement_brief" => {
            json!(client.refinement_brief(from_value::<OfRepo>(arguments)?.repo).await?)
        }
        "suggest_memory" => json!(client.add_context(&from_value(arguments)?).await?),
        _ => anyhow::bail!("there is no tool named {name:?}"),
    })
}

/// The arguments, over what the checkout says if they are about its head.
fn briefing_context(arguments: Value) -> anyhow::Result<Context> {
    let named = |name: &str| arguments[name].as_str().map(str::to_owned);
    let here = Where { repo: named("repo").and_then(|repo| repo.parse().ok()), ..Where::default() }
        .resolve()
        .ok();
    let is_here =
        |here: &Context| named("head_sha").is_none_or(|head| here.run.head_sha.starts_with(&head));
    let mut all = here.filter(is_here).map_or_else(|| json!({}), |here| json!(here.run));
    for (name, value) in
        arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
    {
        all[name] = value.clone();
    }
    Ok(Context { run: from_value(all)?, checkout: Checkout::around(".".as_ref()).ok() })
}

async fn submit(client: &Client, arguments: Value) -> anyhow::Result<RunResult> {
    let Submit { run_id, findings, complete, paths, changes } = from_value(arguments)?;
    let run = client.run(&run_id).await?;
    let target = Where {
        repo: Some(run.repo.clone()),
        head: Some(run.head_sha.to_string()),
        ..Where::default()
    };
    let context = target.resolve()?;
    let body = serde_json::to_vec(&Submission {
        findings: Some(findings),
        complete,
        paths,
        changes,
        ..Submission::default()
    })?;
    let options = send::Options::default();
    let (sender, mut scans) =
        options.prepare(Findings::read(&body, context.root().as_deref())?, &context);
    sender.send(client, &context, &run, scans.remove(0)).await
}

fn without_required(mut tool: Tool) -> Tool {
    std::sync::Arc::make_mut(&mut tool.input_schema).remove("required");
    tool
}

fn tool<Arguments: ToSchema>(name: &'static str, description: &'static str) -> Tool {
    let mut schema = json!(Arguments::schema());
    let mut named = Vec::new();
    Arguments::schemas(&mut named);
    schema["$defs"] = json!(BTreeMap::from_iter(named));
    let standalone = schema.to_string().replace("#/components/schemas/", "#/$defs/");
    Tool::new(
        name,
        description,
        serde_json::from_str::<rmcp::model::JsonObject>(&standalone).expect("an object"),
    )
}
