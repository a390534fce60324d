//! A team's own snapshot of what its reviewer is told, from a log that it exported.

use feedback_core::calibration::{self, Audience};
use feedback_core::text::Nonce;
use feedback_core::{FeedbackPolicy, RuleSeverities};
use feedback_formats::history::read_export;

#[test]
fn the_reviewer_is_told_what_we_expect() {
    let log = read_export("tests/feedback.jsonl".as_ref()).unwrap();
    let audience = Audience::Repos(["acme/shop".parse().unwrap()].into());
    let block =
        calibration::compose(&log, &audience, &RuleSeverities::new(), &FeedbackPolicy::default());
    // Only a test may fix the nonce.
    insta::assert_snapshot!(block.render(Nonce::from_random([0; 16])).unwrap());
}
