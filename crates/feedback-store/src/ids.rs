//! Ids. Each is an organisation's number above a counter of its own, so ids are unique across
//! organisations, rise in commit order, and move between databases unchanged.

use std::fmt;
use std::ops::RangeInclusive;

const COUNTER_BITS: u32 = 40;

/// An organisation's number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OrgId(pub(crate) i64);

impl OrgId {
    /// Every id that the organisation can have. As a filter, it is a range of the primary key.
    pub(crate) fn ids(self) -> RangeInclusive<i64> {
        self.0 << COUNTER_BITS..=((self.0 + 1) << COUNTER_BITS) - 1
    }
}

/// Text that is not an id of the expected kind.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("not an id of this kind")]
pub struct NotAnId;

macro_rules! ids {
    ($($name:ident = $prefix:literal),+ $(,)?) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub(crate) i64);

        impl From<Fresh> for $name {
            fn from(fresh: Fresh) -> Self {
                Self(fresh.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "_{:012x}"), self.0)
            }
        }

        impl std::str::FromStr for $name {
            type Err = NotAnId;

            fn from_str(text: &str) -> Result<Self, NotAnId> {
                let digits = text.strip_prefix(concat!($prefix, "_")).ok_or(NotAnId)?;
                i64::from_str_radix(digits, 16).map(Self).map_err(|_| NotAnId)
            }
        }
    )+};
}

/// A number that no row has had. Only [`Tx::new_id`](crate::Tx::new_id) makes one.
pub struct Fresh(pub(crate) i64);

ids! {
    AlertId = "alert",
    AuditSeq = "aud",
    ContextId = "ctx",
    DeliveryId = "dlv",
    FeedbackId = "fb",
    FindingSeq = "seq",
    PersonId = "per",
    ProposalId = "prop",
    RepoId = "repo",
    RunId = "run",
    TokenId = "tok",
    TrustId = "trust",
}

impl ProposalId {
    /// For a proposal that is only previewed.
    pub const UNSAVED: Self = Self(0);
}

impl TokenId {
    /// That of no token.
    pub const NONE: Self = Self(0);
}
