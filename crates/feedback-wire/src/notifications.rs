//! Where alerts and the weekly digest are sent.

use feedback_core::{Name, Prose};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DestinationKind {
    /// An incoming webhook.
    Slack,
    /// Any receiver of signed JSON.
    Webhook,
}

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDestination {
    pub kind: DestinationKind,
    pub url: Prose,
    /// A webhook's messages are signed with it.
    pub secret: Option<Name>,
}

/// Both are null if nothing is sent. The rest of the address is a secret.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Destination {
    pub kind: Option<DestinationKind>,
    pub host: Option<String>,
}
