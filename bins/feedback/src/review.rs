//! One review: starting its run, finding that again, and failing it.

use std::path::{Path, PathBuf};

use feedback_client::Client;
use feedback_core::briefing::Briefing;
use feedback_core::{Group, Prose, Rule, RunStatus};
use feedback_wire::{FailRun, Run, RunResult, StartedRun};
use serde_json::json;

use crate::context::{Context, Where};
use crate::exit::Exit;
use crate::{Session, post, rules};

#[derive(clap::Args)]
pub struct Start {
    #[command(flatten)]
    target: Where,
    /// The reviewer's own rules, as JSON or CSV
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Brief with the rules alone, to compare with a calibrated run
    #[arg(long)]
    control: bool,
}

/// What `submit` and `fail` share.
#[derive(clap::Args)]
pub struct Ending {
    #[command(flatten)]
    pub target: Where,
    /// The run's id [default: the one that `start` began here, or a new one]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Publish on the pull request with GITHUB_TOKEN, unless the server does
    #[arg(long)]
    post: bool,
}

#[derive(clap::Args)]
pub struct Fail {
    #[command(flatten)]
    ending: Ending,
    #[arg(long)]
    reason: Option<Prose>,
}

impl Start {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let mut context = self.target.resolve()?;
        context.run.control = self.control;
        context.run.rules = self.rules.as_deref().map(own_rules).transpose()?;
        match start(&session.client()?, &context).await {
            Ok(started) => {
                context.note_run(&session.url, &started.run)?;
                started
                    .run
                    .limitations
                    .iter()
                    .for_each(|limit| eprintln!("warning: {}: {}", limit.code, limit.detail));
                if started.control_requested {
                    eprintln!(
                        "note: a control run is wanted on this head; review again after `feedback start --control`"
                    );
                }
                session.show(&started, |started| started.briefing.text.clone())
            }
            Err(error) if Exit::of(&error) == Exit::Unavailable => {
                eprintln!("warning: {error}; the review goes on without a briefing");
                session.show(&json!({ "id": null, "briefing": Briefing::default() }), |_| {
                    String::new()
                })
            }
            Err(error) => Err(error),
        }
    }
}

pub async fn start(client: &Client, context: &Context) -> anyhow::Result<StartedRun> {
    let mut run = context.run.clone();
    run.changed_paths = context
        .fork_point()
        .and_then(|from| context.checkout.as_ref()?.changed_paths(&from, &run.head_sha));
    Ok(client.start_run(&run).await?)
}

fn own_rules(path: &Path) -> anyhow::Result<Vec<Rule>> {
    rules::read(path)?.iter().map(rules::new_rule).collect()
}

impl Fail {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client()?;
        let mut context = self.ending.target.clone().resolve()?;
        let run = self.ending.find_run(session, &client, &mut context, None, false).await?;
        let result = client.fail_run(&run.id, &FailRun { reason: self.reason }).await?;
        self.ending.finish(session, &client, &[run], &result).await
    }
}

impl Ending {
    /// `is_part` says that the file holds other tools' or categories' findings too.
    pub async fn find_run(
        &self,
        session: &Session,
        client: &Client,
        context: &mut Context,
        tool: Option<feedback_core::Name>,
        is_part: bool,
    ) -> anyhow::Result<Run> {
        if let Some(id) = &self.run {
            let run = client.run(id).await?;
            let named = Group { tool: run.tool.clone(), category: run.category.clone() };
            let tool = context.run.tool.clone().or(tool.clone());
            if !is_part || named.is_same(&Group::new(tool, context.run.category.clone())) {
                return Ok(run);
            }
        }
        for id in context.noted_runs(&session.url) {
            let Ok(run) = client.run(&id).await else { continue };
            // Another tool's findings in this run would resolve the ones that it left out.
            let is_meant = match (&context.run.tool, &tool) {
                (Some(named), _) => named.eq_ignore_ascii_case(&run.tool),
                (None, Some(tool))
                    if run.tool == Group::new(None, None).tool
                        && run.status == RunStatus::Started =>
                {
                    eprintln!(
                        "note: the file is {tool}'s, so it gets a run of its own; name the tool to `start` with --tool"
                    );
                    context.run.control = run.control;
                    false
                }
                (None, Some(tool)) => tool.to_lowercase().contains(&run.tool.to_lowercase()),
                (None, None) => true,
            };
            if is_meant {
                return Ok(run);
            }
        }
        context.run.tool = context.run.tool.take().or(tool);
        Ok(start(client, context).await?.run)
    }

    pub async fn finish(
        &self,
        session: &Session,
        client: &Client,
        runs: &[Run],
        result: &RunResult,
    ) -> anyhow::Result<()> {
        session.show(result, |result| result.report.clone())?;
        for run in runs.iter().filter(|_| self.post) {
            post::publish(client, run).await?;
        }
        Ok(())
    }
}
