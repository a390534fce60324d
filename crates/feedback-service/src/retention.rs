//! Purging what is past retention, in pieces small enough for live traffic to get between.

use feedback_store::{Org, Tx};
use feedback_wire::Purged;

use crate::audit::Audit;
use crate::runtime::let_others_write;
use crate::{Accounts, Actor, Admin, Result, now};

const PIECE: u64 = 2048;

impl Accounts {
    /// Does now what the server does every hour.
    pub async fn purge_now(&self, admin: &Admin) -> Result<Purged> {
        self.purge(&admin.org).await
    }

    pub(crate) async fn purge(&self, org: &Org) -> Result<Purged> {
        let (reader, config) = self.resources.read(org).await?;
        let retention = &config.settings.retention;
        let feedback_horizon = retention.feedback_horizon(now());
        let finding_horizon = retention.finding_horizon(now());
        let (mut total, mut after) = (Purged::default(), None);
        let mut has_stale_findings = true;
        loop {
            let mut stale = Vec::new();
            if has_stale_findings {
                stale =
                    reader.stale_findings(finding_horizon, feedback_horizon, after, PIECE).await?;
                has_stale_findings = stale.len() as u64 == PIECE;
                after = stale.last().copied();
            }
            let mut tx = self.resources.store.write(org.id).await?;
            let piece = Purged {
                feedback: tx.purge_feedback(feedback_horizon, PIECE).await?,
                outcomes: tx.purge_outcomes(feedback_horizon, PIECE).await?,
                findings: tx.purge_findings(&stale, finding_horizon, feedback_horizon).await?,
                runs: tx.purge_runs(finding_horizon, PIECE).await?,
            };
            if piece == Purged::default() && !has_stale_findings {
                // Only now is no run left that refers to them.
                if tx.purge_blocks(finding_horizon, PIECE).await? == PIECE {
                    tx.commit().await?;
                    let_others_write().await;
                    continue;
                }
                tx.purge_full_runs(finding_horizon).await?;
                tx.purge_snapshots(now() - chrono::Duration::days(30)).await?;
                tx.purge_deliveries(now() - chrono::Duration::days(30)).await?;
                tx.purge_tokens(now()).await?;
                tx.purge_proofs(now() - chrono::Duration::hours(1)).await?;
                tx.purge_alerts(finding_horizon).await?;
                tx.purge_citations(feedback_horizon).await?;
                tx.purge_unlinked_alerts(feedback_horizon).await?;
                tx.purge_messages(feedback_horizon).await?;
                tx.commit().await?;
                return Ok(total);
            }
            audited_commit(tx, org, &piece).await?;
            total.feedback += piece.feedback;
            total.findings += piece.findings;
            total.outcomes += piece.outcomes;
            total.runs += piece.runs;
            let_others_write().await;
        }
    }
}

async fn audited_commit(mut tx: Tx, org: &Org, piece: &Purged) -> Result<()> {
    Audit::new("retention.purge", &org.name).after(piece).write(&mut tx, &Actor::system()).await?;
    Ok(tx.commit().await?)
}
