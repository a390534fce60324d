//! Checking a delivery, and keeping only what we need of it.
//!
//! A delivery does not say who may write or which note opens a thread, so each one only says that
//! its merge request must be read.

use std::time::SystemTime;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use feedback_core::comments::marker;
use feedback_core::host::{Event, EventKind, Repository};
use feedback_host::Delivery;
use serde_json::Value;

const LONGEST_DELAY_SECONDS: u64 = 300;

/// A secret that begins with `whsec_` is a signing token. Any other comes back as it is.
pub fn is_authentic(delivery: &Delivery<'_>, secret: &str) -> bool {
    let header = delivery.header;
    let Some(key) = secret.strip_prefix("whsec_").and_then(|key| STANDARD.decode(key).ok()) else {
        let [ours, theirs] =
            [secret, header("x-gitlab-token")].map(|text| digest(&SHA256, text.as_bytes()));
        return verify_slices_are_equal(ours.as_ref(), theirs.as_ref()).is_ok();
    };
    let (id, sent_at) = (header("webhook-id"), header("webhook-timestamp"));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let signed = [id.as_bytes(), b".", sent_at.as_bytes(), b".", delivery.body].concat();
    let tags = header("webhook-signature").split(' ');
    let mut tags = tags.filter_map(|tag| STANDARD.decode(tag.strip_prefix("v1,")?).ok());
    let key = hmac::Key::new(hmac::HMAC_SHA256, &key);
    sent_at.parse().is_ok_and(|at: u64| at.abs_diff(now) <= LONGEST_DELAY_SECONDS)
        && tags.any(|tag| hmac::verify(&key, &signed, &tag).is_ok())
}

pub fn event(delivery: &Delivery<'_>) -> Result<Event, String> {
    let payload: Value = delivery.payload()?;
    let object = &payload["object_attributes"];
    let changes_state =
        matches!(object["action"].as_str(), Some("open" | "close" | "reopen" | "merge"));
    let number = match payload["object_kind"].as_str() {
        Some("note") if object["note"].as_str().is_some_and(marker::is_ours) => {
            Err("the note is one of ours")
        }
        Some("note") if object["internal"] == true => Err("the note is internal"),
        Some("note") => Ok(&payload["merge_request"]["iid"]),
        Some("merge_request") if changes_state || object["oldrev"].is_string() => {
            Ok(&object["iid"])
        }
        Some("merge_request") => Err("this action changes nothing that is used"),
        _ => Err("this event is not used"),
    };
    let pr_number = number?.as_u64().and_then(|number| number.try_into().ok());
    let pr_number = pr_number.ok_or("it is not on a merge request")?;
    let project = &payload["project"];
    let name = project["path_with_namespace"].as_str().and_then(|path| path.parse().ok());
    let id = project["id"].as_i64().or(payload["project_id"].as_i64());
    let repository = Repository { id, name: name.ok_or("it names no project")? };
    Ok(Event { repository, kind: EventKind::Activity { pr_number, edit: None } })
}
