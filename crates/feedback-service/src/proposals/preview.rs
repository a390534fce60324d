//! What would follow from other settings.

use feedback_core::health;
use feedback_store::TallyScope;
use feedback_wire::{Health, Preview, RuleProposal, WhatIf};

use super::refresh::open_record;
use super::views;
use crate::calibration::{audience, compose};
use crate::{Learning, Result, Viewer, nonce, settings};

impl Learning {
    /// Health, proposals and the block under other settings. It stores nothing.
    pub async fn what_if(&self, viewer: &Viewer, request: WhatIf) -> Result<Preview> {
        let (reader, config) = self.resources.read(&viewer.org).await?;
        let policy = settings::patched(&config.settings, request.settings)?.feedback;
        let severities = config.severities();
        let block = compose(
            &reader,
            &config,
            audience(viewer, &config, request.repo.as_ref())?,
            &Default::default(),
            &severities,
            &policy,
        )
        .await?;
        let whole = reader.tallies(&TallyScope::default()).await?;
        let shown = reader
            .tallies(&TallyScope { repos: viewer.repos.clone(), with_unplaced: true, tool: None })
            .await?;

        let drafts = self.draft(&reader, &config, &policy, None).await?.proposals.into_iter();
        let unsaved = drafts.map(|(id, scope, proposal)| open_record(&config, id, scope, proposal));
        let proposals = views(&reader, viewer, unsaved.collect())
            .await?
            .into_iter()
            .map(|one| RuleProposal { id: String::new(), ..one })
            .collect();
        let health = Health {
            next_cursor: None,
            items: health::assess(&shown, &whole, &severities, &policy),
            thresholds: policy,
        };
        Ok(Preview {
            health,
            proposals,
            text: block.render(nonce()),
            entries: block.entries().to_vec(),
            cut: block.cut().clone(),
        })
    }
}
