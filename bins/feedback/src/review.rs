//! One review: start, then submit or fail.

use std::io::Read;
use std::path::{Path, PathBuf};

use feedback_client::Client;
use feedback_core::briefing::Briefing;
use feedback_core::finding::Gate;
use feedback_core::{Group, Prose, RepoPath, Rule, RunStatus};
use feedback_formats::Findings;
use feedback_wire::{FailRun, Run, RunResult, StartedRun, Submission};
use serde_json::json;

use crate::context::{Context, Where};
use crate::enrich::enrich;
use crate::exit::Exit;
use crate::{Session, post, rules};

#[derive(clap::Args)]
pub struct Start {
    #[command(flatten)]
    place: Where,
    /// The reviewer's own rules, as JSON or CSV
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Brief with the rules alone, to compare with a calibrated run
    #[arg(long)]
    control: bool,
}

/// What `submit` and `fail` share.
#[derive(clap::Args)]
struct Ending {
    #[command(flatten)]
    place: Where,
    /// The run's id [default: the one that `start` began here, or a new one]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Publish on the pull request with GITHUB_TOKEN, unless the server does
    #[arg(long)]
    post: bool,
}

#[derive(clap::Args)]
pub struct Submit {
    /// `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    ending: Ending,
    /// The review stopped early, so nothing that it missed is resolved
    #[arg(long)]
    partial: bool,
    /// A file or folder that the review covered; may be repeated [default: everything]
    #[arg(long = "path", value_name = "PATH")]
    paths: Option<Vec<RepoPath>>,
    /// The checkout's folder where the scanner ran [default: this checkout's]
    #[arg(long, value_name = "FOLDER")]
    root: Option<String>,
    /// Send no code that the file itself does not hold
    #[arg(long)]
    no_snippets: bool,
    /// Exit with 3 unless the gate passes
    #[arg(long)]
    gate: bool,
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
        let mut context = self.place.resolve()?;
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
    let changes = context
        .fork_point()
        .and_then(|from| context.checkout.as_ref()?.changes(&from, &run.head_sha));
    run.changed_paths = changes.map(|files| {
        files
            .into_iter()
            .flat_map(|file| file.renamed_from.into_iter().chain([file.path]))
            .collect()
    });
    Ok(client.start_run(&run).await?)
}

fn own_rules(path: &Path) -> anyhow::Result<Vec<Rule>> {
    rules::read(path)?.iter().map(rules::new_rule).collect()
}

impl Submit {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client()?;
        let mut context = self.ending.place.clone().resolve()?;
        let root =
            self.root.or_else(|| Some(context.checkout.as_ref()?.root.display().to_string()));
        let named = |cause: &dyn std::fmt::Display| {
            Exit::Input.because(format!("{}: {cause}", self.file.display()))
        };
        let bytes = read(&self.file).map_err(|cause| named(&cause))?;
        let Findings { scan, paths, changes, changes_since } =
            Findings::read(&bytes, root.as_deref()).map_err(|cause| named(&cause))?;

        let run = self.ending.find_run(session, &client, &mut context, scan.tool).await?;
        let complete = Some(scan.complete && !self.partial);
        let mut submission = Submission {
            findings: Some(scan.findings),
            complete,
            paths: self.paths.or(paths),
            skipped: Some(scan.skipped),
            changes,
            changes_since,
            ..Submission::default()
        };
        enrich(&mut submission, &context, &run, !self.no_snippets);
        let result = client.submit(&run.id, &submission).await?;
        self.ending.finish(session, &client, &run, &result).await?;
        if self.gate && result.gate != Gate::Pass {
            return Err(Exit::Gate.because(format!("the gate is {}", result.gate)));
        }
        Ok(())
    }
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path == "-" {
        std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    }
}

impl Fail {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client()?;
        let mut context = self.ending.place.clone().resolve()?;
        let run = self.ending.find_run(session, &client, &mut context, None).await?;
        let result = client.fail_run(&run.id, &FailRun { reason: self.reason }).await?;
        self.ending.finish(session, &client, &run, &result).await
    }
}

impl Ending {
    async fn find_run(
        &self,
        session: &Session,
        client: &Client,
        context: &mut Context,
        tool: Option<feedback_core::Name>,
    ) -> anyhow::Result<Run> {
        if let Some(id) = &self.run {
            return Ok(client.run(id).await?);
        }
        for id in context.noted_runs(&session.url) {
            let Ok(run) = client.run(&id).await else { continue };
            // Another tool's findings in this run would resolve the ones that it left out.
            let is_meant = match (&context.run.tool, &tool) {
                (Some(named), _) => **named == run.tool,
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

    async fn finish(
        &self,
        session: &Session,
        client: &Client,
        run: &Run,
        result: &RunResult,
    ) -> anyhow::Result<()> {
        session.show(result, |result| result.report.clone())?;
        if self.post { post::publish(client, run).await } else { Ok(()) }
    }
}
