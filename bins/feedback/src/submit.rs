//! `feedback submit`: a reviewer's file in, a report out.

use std::io::Read;
use std::path::{Path, PathBuf};

use feedback_core::diff::replace_patches;
use feedback_core::finding::{FailOn, Gate};
use feedback_core::{Group, RepoPath};
use feedback_formats::{Findings, Scan, ScanContext};
use feedback_wire::{RunResult, Submission};

use crate::context::Context;
use crate::exit::Exit;
use crate::locate::{SecretLines, from_the_root, read_code};
use crate::review::Ending;
use crate::{Session, evidence};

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
    /// Like --gate, and an introduced finding of this severity or above holds it: LOW, MEDIUM, HIGH,
    /// CRITICAL or NEVER [default: the setting gate.fail_on]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
}

impl Submit {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client()?;
        let context = self.ending.target.clone().resolve()?;
        let file = self.read(&context)?;
        let secrets = SecretLines::of(&file);
        let asked = Group::new(context.run.tool.clone(), context.run.category.clone());
        let parts = Scan::into_groups(file.scans, &asked);
        let is_merged = parts.len() > 1;

        let (mut runs, mut whole): (_, Option<RunResult>) = (Vec::new(), None);
        for (group, mut scan) in parts {
            let mut context = context.clone();
            context.run.category = group.category.as_deref().map(str::parse).transpose()?;
            if group.tool != asked.tool {
                context.run.tool = Some(group.tool.parse()?);
            }
            let stated_kind = context.run.kind.or(file.about.kind);
            context.run.kind = stated_kind.or(Some(scan.kind));
            let run = self
                .ending
                .find_run(session, &client, &mut context, scan.tool.clone(), is_merged)
                .await?;
            let kind = stated_kind.or(run.kind).unwrap_or(scan.kind);
            let mut checkout = None;
            if let Some(here) = &context.checkout {
                let (found, key) = evidence::gather(&client, &context, here, &run).await?;
                if let Some(key) = key {
                    read_code(
                        &mut scan.findings,
                        here,
                        key,
                        kind,
                        (!self.no_snippets).then_some(&secrets),
                    );
                }
                checkout = Some(found);
            }
            let submission =
                Submission { kind: Some(kind), checkout, ..self.submission(scan, &file.about) };
            let result = client.submit(&run.id, &submission).await?;
            match &mut whole {
                Some(whole) => whole.merge(result),
                None => whole = Some(result),
            }
            runs.push(run);
        }
        let Some(result) = whole else { return Ok(()) };
        self.ending.finish(session, &client, &runs, &result).await?;
        if (self.gate || self.fail_on.is_some()) && result.gate != Gate::Pass {
            return Err(Exit::Gate.because(format!("the gate is {}", result.gate)));
        }
        Ok(())
    }

    fn read(&self, context: &Context) -> anyhow::Result<Findings> {
        let root = self
            .root
            .clone()
            .or_else(|| Some(context.checkout.as_ref()?.root.display().to_string()));
        let named = |cause: &dyn std::fmt::Display| {
            Exit::Input.because(format!("{}: {cause}", self.file.display()))
        };
        let bytes = read(&self.file).map_err(|cause| named(&cause))?;
        let mut file = Findings::read(&bytes, root.as_deref()).map_err(|cause| named(&cause))?;
        file.about.paths = self.paths.clone().or(file.about.paths);
        file.about.changes.iter_mut().for_each(replace_patches);
        context.checkout.iter().for_each(|checkout| from_the_root(&mut file, checkout));
        Ok(file)
    }

    fn submission(&self, scan: Scan, about: &ScanContext) -> Submission {
        Submission {
            findings: Some(scan.findings),
            complete: Some(scan.complete && !self.partial),
            paths: about.paths.clone(),
            skipped: Some(scan.skipped),
            changes: about.changes.clone(),
            changes_since: about.changes_since.clone(),
            fail_on: self.fail_on.or(about.fail_on),
            tool: scan.tool,
            tool_version: scan.tool_version,
            renamed_rules: Some(scan.renamed_rules),
            ..Submission::default()
        }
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
