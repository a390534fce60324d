//! Reading a submission, in whichever format it came.

use feedback_core::finding::{FileChange, Reported};
use feedback_core::{Digest, RepoPath, Sha};
use feedback_formats::Findings;
use feedback_wire::{ErrorCode, SubmitOptions};
use serde::Serialize;

use crate::{Error, Result};

const MAX_FINDINGS: usize = 200_000;

/// What a reviewer submitted.
#[derive(Debug, Clone, Serialize)]
pub struct Submitted {
    pub findings: Vec<Reported>,
    pub complete: bool,
    pub paths: Option<Vec<RepoPath>>,
    pub skipped: Vec<RepoPath>,
    pub changes: Option<Vec<FileChange>>,
    pub changes_since: Option<Sha>,
}

impl Submitted {
    pub(super) fn parse(body: &[u8], options: &SubmitOptions) -> Result<Self> {
        let Findings { scan, paths, changes, changes_since } =
            Findings::read(body, options.root.as_deref())?;
        if scan.findings.len() > MAX_FINDINGS {
            let detail = format!(
                "a run may hold {MAX_FINDINGS} findings, not {}; split it by category",
                scan.findings.len()
            );
            return Err(Error::new(ErrorCode::TooLarge, detail));
        }
        // Whoever says that the run was not complete is believed.
        let complete = scan.complete && options.complete != Some(false);
        Ok(Self {
            findings: scan.findings,
            complete,
            paths,
            skipped: scan.skipped,
            changes,
            changes_since,
        })
    }
}

/// Tells a repeated request from a different one.
pub(super) fn digest(request: &impl Serialize) -> Digest {
    Digest::of("request 1", serde_json::to_vec(request))
}
