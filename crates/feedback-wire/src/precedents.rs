//! Precedents, and how they have fared.

use chrono::{DateTime, Utc};
use feedback_core::precedent::PrecedentKind;
use feedback_core::{FindingId, RepoName};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PrecedentRecord {
    /// The id of its feedback record, or of its context.
    pub id: String,
    pub kind: PrecedentKind,
    pub text: String,
    pub actor: String,
    pub repo: Option<RepoName>,
    /// The finding whose rejection it comes from.
    pub finding_id: Option<FindingId>,
    /// The findings that it explained, and that nobody then confirmed or fixed.
    pub comments_saved: u64,
    pub overturned: u64,
    pub last_cited_at: Option<DateTime<Utc>>,
    /// It was overturned, and is in no briefing until an admin restores it.
    pub withheld: bool,
    /// Guidance that nothing has cited for 90 days.
    pub unused: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PrecedentFilter {
    pub repo: Option<RepoName>,
    pub id: Option<String>,
}
