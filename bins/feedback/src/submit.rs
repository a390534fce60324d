//! `feedback submit`: a reviewer's file in, a report out.

use std::io::Read;
use std::path::{Path, PathBuf};

use feedback_core::Group;
use feedback_formats::{Findings, Scan};
use feedback_wire::RunResult;

use crate::exit::Exit;
use crate::runs::{Ending, start};
use crate::{Session, send};

#[derive(clap::Args)]
pub struct Submit {
    /// `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    ending: Ending,
    /// The checkout's folder where the scanner ran [default: this checkout's]
    #[arg(long, value_name = "FOLDER")]
    root: Option<String>,
    #[command(flatten)]
    options: send::Options,
}

impl Submit {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
        let context = self.ending.target.clone().resolve()?;
        let named = |cause: &dyn std::fmt::Display| {
            Exit::Input.because(format!("{}: {cause}", self.file.display()))
        };
        let bytes = read(&self.file).map_err(|cause| named(&cause))?;
        let root = self.root.clone().or_else(|| context.root());
        let file = Findings::read(&bytes, root.as_deref()).map_err(|cause| named(&cause))?;
        drop(bytes);
        let (sender, scans) = self.options.prepare(file, &context);
        let asked = Group::new(context.run.tool.clone(), context.run.category.clone());
        let parts = Scan::into_groups(scans, &asked);
        let is_merged = parts.len() > 1;

        let (mut runs, mut whole): (_, Option<RunResult>) = (Vec::new(), None);
        for (group, scan) in parts {
            let mut own = context.clone();
            own.run.category = group.category.as_deref().map(str::parse).transpose()?;
            own.run.tool = if group.tool == asked.tool {
                own.run.tool.or(scan.tool.clone())
            } else {
                Some(group.tool.parse()?)
            };
            own.run.kind = own.run.kind.or(sender.about.kind).or(scan.kind);
            // A part of a merged file goes only to a run of its very own group.
            let wanted = if is_merged { &own } else { &context };
            let run = match self.ending.find_run(session, &client, wanted, &own, is_merged).await? {
                Some(run) => run,
                None => start(&client, &own).await?.run,
            };
            let result = sender.send(&client, &context, &run, scan).await?;
            match &mut whole {
                Some(whole) => whole.merge(result),
                None => whole = Some(result),
            }
            runs.push(run);
        }
        let Some(result) = whole else { return Ok(()) };
        self.ending.finish(session, &client, &runs, &result).await?;
        self.options.check_gate(&result)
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
