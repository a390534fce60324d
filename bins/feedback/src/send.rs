//! Sending one tool's findings with what the checkout knows. `submit`, `review` and MCP all do it here.

use feedback_client::Client;
use feedback_core::RepoPath;
use feedback_core::diff::replace_patches;
use feedback_core::finding::{FailOn, Gate};
use feedback_formats::{Findings, Scan, ScanContext};
use feedback_wire::{Run, RunResult, Submission};

use crate::context::Context;
use crate::evidence;
use crate::exit::Exit;
use crate::locate::{SecretLines, from_the_root, read_code};

#[derive(Default, clap::Args)]
pub struct Options {
    /// The review stopped early, so nothing that it missed is resolved
    #[arg(long)]
    partial: bool,
    /// A file or folder that the review covered; may be repeated [default: everything]
    #[arg(long = "path", value_name = "PATH")]
    paths: Option<Vec<RepoPath>>,
    /// Send no code that the findings themselves do not hold
    #[arg(long)]
    no_snippets: bool,
    /// Exit with 3 unless the gate passes
    #[arg(long)]
    gate: bool,
    /// Like --gate, and an introduced finding of this severity or above holds it: LOW, MEDIUM, HIGH,
    /// CRITICAL or NEVER [default: the setting gate.fail_on]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
}

/// What holds for every scan of one file.
pub struct Sender<'a> {
    options: &'a Options,
    pub about: ScanContext,
    secrets: SecretLines,
}

impl Options {
    /// Makes the file's paths the checkout's, and takes its scans out.
    pub fn prepare(&self, mut file: Findings, context: &Context) -> (Sender<'_>, Vec<Scan>) {
        file.about.paths = self.paths.clone().or(file.about.paths);
        file.about.changes.iter_mut().for_each(replace_patches);
        context.checkout.iter().for_each(|checkout| from_the_root(&mut file, checkout));
        let secrets = SecretLines::of(&file);
        (Sender { options: self, about: file.about, secrets }, file.scans)
    }

    pub fn check_gate(&self, result: &RunResult) -> anyhow::Result<()> {
        if (self.gate || self.fail_on.is_some()) && result.gate != Gate::Pass {
            return Err(Exit::Gate.because(format!("the gate is {}", result.gate)));
        }
        Ok(())
    }
}

impl Sender<'_> {
    pub async fn send(
        &self,
        client: &Client,
        context: &Context,
        run: &Run,
        mut scan: Scan,
    ) -> anyhow::Result<RunResult> {
        let Self { options, about, secrets } = self;
        let kind = context.run.kind.or(about.kind).or(run.kind).or(scan.kind);
        let mut checkout = None;
        if let Some(here) = &context.checkout {
            let (found, key) = evidence::gather(client, context, here, run, &scan).await?;
            if let Some(key) = key {
                read_code(
                    &mut scan.findings,
                    here,
                    key,
                    kind,
                    (!options.no_snippets).then_some(secrets),
                );
            }
            checkout = Some(found);
        }
        let submission = Submission {
            findings: Some(scan.findings),
            complete: Some(scan.complete && !options.partial),
            paths: about.paths.clone(),
            skipped: Some(scan.skipped),
            changes: about.changes.clone(),
            changes_since: about.changes_since.clone(),
            kind,
            fail_on: options.fail_on.or(about.fail_on),
            tool: scan.tool,
            category: scan.category,
            tool_version: scan.tool_version,
            renamed_rules: Some(scan.renamed_rules),
            rules: Some(scan.rules),
            checkout,
            ..Submission::default()
        };
        Ok(client.submit(&run.id, &submission).await?)
    }
}
