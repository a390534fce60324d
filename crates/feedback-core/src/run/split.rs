//! Undoing a match by wording, when a person says that the two findings differ.

use crate::finding::{Evolution, Extras, Occurrence};
use crate::{Digest, FindingId, Reference, Time};

/// The present wording as a new finding, and the earlier one as absent under the id that they
/// shared. `None` unless it was taken for an earlier wording.
pub fn split(joined: &Occurrence, seed: Digest, at: Time) -> Option<[Occurrence; 2]> {
    let message = joined.extras().taken_for.clone()?;
    let id =
        FindingId::from_digest(Digest::of("split 1", [&seed.bytes()[..], joined.id.as_bytes()]));
    let mut present = Occurrence {
        reference: Reference::shortest(&id),
        id,
        first_seen_at: at,
        resembles: None,
        doubt: None,
        evolution: if joined.evolution.is_raised() { Evolution::New } else { joined.evolution },
        ..joined.clone()
    };
    present.set_extras(Extras { taken_for: None, ..joined.extras().clone() });
    let last_seen_at = Some(joined.first_seen_at);
    let earlier = Occurrence {
        message,
        extras: None,
        evolution: Evolution::Vanished,
        last_seen_at,
        ..joined.clone()
    };
    Some([present, earlier])
}
