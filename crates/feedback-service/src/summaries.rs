//! What needs a person, and what review has been worth. The dashboard and the digest both show these.

use feedback_core::finding::{FindingStatus, Gate};
use feedback_core::memory::ContextStatus;
use feedback_core::outcome::Grouping;
use feedback_core::proposal::ProposalStatus;
use feedback_wire::{
    Attention, FindingFilter, List, MemoryFilter, Page, ProposalFilter, RateFilter, RepoFilter,
    ReviewValue, Total, WatchFilter,
};

use crate::outcomes::period;
use crate::{Admin, Result, Service, Viewer, now};

const PULL_REQUESTS_READ: u32 = 50;
const COUNTED: u32 = 100;
/// With no code host, nothing says that a pull request was closed.
const HELD_FOR: chrono::Duration = chrono::Duration::days(30);
const BROKEN_FOR: chrono::Duration = chrono::Duration::days(1);

impl Service {
    pub async fn attention(&self, viewer: &Viewer) -> Result<Attention> {
        let (page, pulls) = (&Page::first(COUNTED), &Page::first(PULL_REQUESTS_READ));
        let with_status = |status| {
            let filter = FindingFilter {
                status: Some(status),
                unresolved: Some(true),
                ..FindingFilter::default()
            };
            self.findings.count_findings(viewer, filter)
        };
        let open = ProposalFilter { status: Some(ProposalStatus::Open), rule_id: None };
        let suggested =
            MemoryFilter { status: Some(ContextStatus::Suggested), ..MemoryFilter::default() };
        let (pulls, findings, reviews_asked) = tokio::try_join!(
            Box::pin(self.runs.pull_requests(viewer, RepoFilter::default(), pulls)),
            with_status(FindingStatus::Open),
            with_status(FindingStatus::NeedsReview),
        )?;
        let watch = self.learning.silence_watch(viewer, WatchFilter::default(), page).await?;
        let checks = self.findings.spot_checks(viewer, RepoFilter::default()).await?;
        Ok(Attention {
            held: pulls
                .items
                .into_iter()
                .filter(|pull| pull.gate != Gate::Pass && now() - pull.reviewed_at < HELD_FOR)
                .collect(),
            findings,
            reviews_asked,
            proposals: Total::from(&self.learning.proposals(viewer, open, page).await?),
            suggestions: Total::from(&self.memory.memory(viewer, suggested, page).await?),
            spot_checks: Total { count: checks.items.len() as u64, has_more: false },
            alerts: Total::from(&List { items: watch.items, next_cursor: watch.next_cursor }),
            broken_connections: match viewer.require() {
                Ok(admin) => self.broken_connections(&admin).await?,
                Err(_) => Vec::new(),
            },
        })
    }

    async fn broken_connections(&self, admin: &Admin) -> Result<Vec<String>> {
        let connections = self.hosts.connections(admin).await?.items.into_iter();
        let broken = connections
            .filter(|one| one.failures.iter().any(|failure| now() - failure.at < BROKEN_FOR));
        let unsent = self.notification_failure(admin).await?.map(|_| "notifications".to_owned());
        Ok(broken.map(|one| one.name).chain(unsent).collect())
    }

    /// The filter's grouping is not used.
    pub async fn review_value(&self, viewer: &Viewer, filter: RateFilter) -> Result<ReviewValue> {
        let by = |by| {
            self.findings.addressed_rate(viewer, RateFilter { by: Some(by), ..filter.clone() })
        };
        let (weeks, tools) = tokio::try_join!(by(Grouping::Week), by(Grouping::Tool))?;
        let checks =
            self.findings.spot_checks(viewer, RepoFilter { repo: filter.repo.clone() }).await?;
        let reader = self.resources.store.read(&viewer.org);
        Ok(ReviewValue {
            overall: weeks.overall,
            weeks: weeks.items,
            tools: tools.items,
            comments_saved: reader.count_explained(&period(viewer, filter)?).await?,
            hidden: checks.overall,
        })
    }
}
