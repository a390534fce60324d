//! `feedback review`: a whole review by any command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context as _, bail};
use feedback_client::Client;
use feedback_core::briefing::Briefing;
use feedback_core::text::Nonce;
use feedback_core::{Prose, ReviewerKind, RunStatus, text};
use feedback_formats::{Findings, reply};
use feedback_wire::{FailRun, RunResult, StartedRun};

use crate::context::{Context, Where};
use crate::exit::Exit;
use crate::runs::{own_rules, start, warn_of_limitations};
use crate::{Session, post, send};

#[derive(clap::Args)]
pub struct Review {
    #[command(flatten)]
    target: Where,
    /// The reviewer's own rules, as JSON or CSV
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    #[command(flatten)]
    options: send::Options,
    /// Publish on the pull request with GITHUB_TOKEN, unless the server does
    #[arg(long)]
    post: bool,
    /// Fail the run if the command takes longer
    #[arg(long, value_name = "SECONDS", default_value_t = 1800)]
    timeout: u64,
    /// It gets the briefing, the output format and the diff on standard input, and prints its findings
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Review {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
        let mut context = self.target.clone().resolve()?;
        context.run.kind.get_or_insert(ReviewerKind::Model);
        context.run.rules = self.rules.as_deref().map(own_rules).transpose()?;
        let diff = context.diff().ok_or_else(|| {
            Exit::Usage.because(
                "the change cannot be read here; run this in a Git checkout that has the head and its base"
            )
        })?;

        let started = start(&client, &context).await?;
        warn_of_limitations(&started.run);
        let (result, failure) = self.review(&client, &context, &started, &diff).await?;
        session.show(&result, |result| result.report.clone())?;
        if self.post {
            post::publish(&client, &started.run).await?;
        }
        if let Some(failure) = failure {
            return Err(failure);
        }
        if started.control_requested {
            context.run.control = true;
            let control = async {
                self.review(&client, &context, &start(&client, &context).await?, &diff).await
            };
            if let Some(error) = control.await.map_or_else(Some, |(_, failure)| failure) {
                eprintln!("warning: the control run failed: {error:#}");
            }
        }
        self.options.check_gate(&result)
    }

    /// Ends the run, one way or the other. If it failed, also says why.
    async fn review(
        &self,
        client: &Client,
        context: &Context,
        started: &StartedRun,
        diff: &str,
    ) -> anyhow::Result<(RunResult, Option<anyhow::Error>)> {
        let run = &started.run;
        let submit = async {
            let output = self.ask(&started.briefing, diff).await?;
            let scan = reply::read(&output, context.root().as_deref()).map_err(|cause| {
                Exit::Input.because(format!("the reviewer's output was not understood: {cause}"))
            })?;
            let (sender, mut scans) = self
                .options
                .prepare(Findings { scans: vec![scan], about: Default::default() }, context);
            sender.send(client, context, run, scans.remove(0)).await
        };
        let error = match submit.await {
            Ok(result) => return Ok((result, None)),
            Err(error) => error,
        };
        // The findings may have arrived although the reply did not.
        if Exit::of(&error) == Exit::Unavailable
            && client.run(&run.id).await?.status != RunStatus::Started
        {
            return Err(error);
        }
        let reason = Some(Prose::lossy(&text::one_line(&format!("{error:#}"), 500)));
        Ok((client.fail_run(&run.id, &FailRun { reason }).await?, Some(error)))
    }

    async fn ask(&self, briefing: &Briefing, diff: &str) -> anyhow::Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let write = |name: &str, content: &str| {
            let path = folder.path().join(name);
            std::fs::write(&path, content).map(|()| path)
        };
        let prompt = briefing.prompt(diff, Nonce::from_random(rand::random()));
        let name = self.command[0].display();
        let mut command = tokio::process::Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env("FEEDBACK_BRIEFING", write("briefing.md", briefing.without_format())?)
            .env("FEEDBACK_DIFF", write("change.diff", diff)?)
            .env("FEEDBACK_SCHEMA", write("schema.json", &reply::schema().to_string())?)
            // The reviewer reads other people's code, and needs no access to the server.
            .env_remove("FEEDBACK_TOKEN")
            .stdin(std::fs::File::open(write("prompt.md", &prompt)?)?)
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        let running = command
            .spawn()
            .with_context(|| format!("{name} could not be started"))?
            .wait_with_output();
        let Ok(output) = tokio::time::timeout(Duration::from_secs(self.timeout), running).await
        else {
            bail!("{name} did not end within {}", text::count(self.timeout, "second"));
        };
        let output = output?;
        if !output.status.success() {
            bail!("{name} failed ({})", output.status);
        }
        Ok(output.stdout)
    }
}
