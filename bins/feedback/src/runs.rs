//! Starting a run, finding it again, and failing it.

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
        match start(&session.client().await?, &context).await {
            Ok(started) => {
                context.note_run(&session.url, &started.run)?;
                warn_of_limitations(&started.run);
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

pub fn warn_of_limitations(run: &Run) {
    run.limitations.iter().for_each(|limit| eprintln!("warning: {}: {}", limit.code, limit.detail));
}

pub async fn start(client: &Client, context: &Context) -> anyhow::Result<StartedRun> {
    let mut run = context.run.clone();
    let changed =
        || context.checkout.as_ref()?.changed_paths(&context.fork_point()?, &run.head_sha);
    run.changed_paths = run.changed_paths.clone().or_else(changed);
    Ok(client.start_run(&run).await?)
}

pub fn own_rules(path: &Path) -> anyhow::Result<Vec<Rule>> {
    rules::read(path)?.iter().map(rules::new_rule).collect()
}

impl Fail {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
        let context = self.ending.target.clone().resolve()?;
        let run = match self.ending.find_run(session, &client, &context, &context, false).await? {
            Some(run) => run,
            None => start(&client, &context).await?.run,
        };
        let result = client.fail_run(&run.id, &FailRun { reason: self.reason }).await?;
        self.ending.finish(session, &client, &[run], &result).await
    }
}

impl Ending {
    /// The run that `--run` names or that `start` began. `stated` is what the flags and CI say, and
    /// `own` also has what the file says. `is_part` says that the file holds other groups' findings too.
    pub async fn find_run(
        &self,
        session: &Session,
        client: &Client,
        stated: &Context,
        own: &Context,
        is_part: bool,
    ) -> anyhow::Result<Option<Run>> {
        let (stated, own_run) = (&stated.run, &own.run);
        let group_of = |run: &Run| Group { tool: run.tool.clone(), category: run.category.clone() };
        let is_own_group = |run: &Run| {
            group_of(run).is_same(&Group::new(own_run.tool.clone(), own_run.category.clone()))
        };
        if let Some(id) = &self.run {
            let run = client.run(id).await?;
            if !is_part || is_own_group(&run) {
                return Ok(Some(run));
            }
        }
        let mut noted = Vec::new();
        for id in own.noted_runs(&session.url) {
            noted.extend(client.run(&id).await.ok());
        }
        noted.retain(|run| {
            // A scanner's file must not go to a run that was started for a model of another name.
            let is_tool = match (&stated.tool, &own_run.tool) {
                (Some(named), _) => named.eq_ignore_ascii_case(&run.tool),
                (None, Some(in_file)) => {
                    run.tool == Group::DEFAULT_TOOL && run.status == RunStatus::Started
                        || in_file.to_lowercase().contains(&run.tool.to_lowercase())
                }
                (None, None) => true,
            };
            let is_category = match (&stated.category, &own_run.category, &run.category) {
                (_, own, started) if own.as_deref() == started.as_deref() => true,
                (None, None, _) | (None, _, None) => run.status == RunStatus::Started,
                _ => false,
            };
            let is_pull_request = stated.pr_number == run.pr_number
                || (stated.pr_number.is_none() && run.status == RunStatus::Started);
            is_tool && is_category && is_pull_request
        });
        // One that still waits for its findings comes first, and of those one whose names all agree.
        Ok(noted
            .into_iter()
            .min_by_key(|run| (run.status != RunStatus::Started, !is_own_group(run))))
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
