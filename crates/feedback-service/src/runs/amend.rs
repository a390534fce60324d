//! Correcting a run that is already stored.

use feedback_core::Time;
use feedback_core::finding::Occurrence;
use feedback_store::{Blocks, Packing, RunRecord, Tx};

use crate::Result;
use crate::config::Config;

pub(crate) async fn amend(
    tx: &mut Tx,
    config: &Config,
    run: &RunRecord,
    now: Time,
    change: impl FnOnce(&mut Vec<Occurrence>),
) -> Result<()> {
    // A submission that is being worked out from this run must be worked out again.
    tx.update_repo_state(run.repo.id, |state| state.submissions += 1).await?;
    let mut blocks = Blocks::default();
    let mut occurrences = tx.unpack(&tx.spans(run.id).await?, &mut blocks).await?;
    change(&mut occurrences);
    let packing = Packing {
        org: tx.org().id,
        run: run.id,
        fail_on: run.fail_on(),
        now,
        reuse_for: config.settings.retention.refresh_period(),
        is_default_branch: false,
    };
    Ok(tx.save_occurrences(blocks.pack(&occurrences, packing)).await?)
}
