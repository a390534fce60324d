//! How long a backfill holds the write lock: long when it is alone, briefly while others write too.

use std::time::{Duration, Instant};

use feedback_store::Watermark;

use crate::runtime::let_others_write;

/// Long transactions are faster, since each writes a tally or an index page once.
pub(super) const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// For how long after another's write it commits every batch, and rests in between.
const COURTESY: Duration = Duration::from_secs(2);
const REST: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Pace {
    began_at: Option<Instant>,
    left_at: Option<Watermark>,
    met_another_at: Option<Instant>,
}

impl Pace {
    pub fn begin(&mut self, watermark: Watermark) {
        self.began_at = Some(Instant::now());
        if self.left_at.is_some_and(|left_at| left_at != watermark) {
            self.met_another_at = self.began_at;
        }
    }

    pub fn is_due(&self) -> bool {
        self.has_company() || self.began_at.is_some_and(|at| at.elapsed() >= LONGEST_HOLD)
    }

    pub async fn rest(&mut self, watermark: Watermark) {
        self.left_at = Some(watermark);
        if self.has_company() { tokio::time::sleep(REST).await } else { let_others_write().await }
    }

    fn has_company(&self) -> bool {
        self.met_another_at.is_some_and(|at| at.elapsed() < COURTESY)
    }
}
