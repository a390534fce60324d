//! Slack's Events API, translated: signatures, and thumbs on messages.

use aws_lc_rs::hmac;
use feedback_core::Time;
use feedback_core::outcome::Observed;
use serde::Deserialize;

/// An older request may be a replay.
const MAX_AGE_SECONDS: u64 = 300;

/// Checks `X-Slack-Signature` in constant time, and that `X-Slack-Request-Timestamp` is recent.
pub fn is_signed(secret: &str, timestamp: &str, body: &[u8], signature: &str, now: Time) -> bool {
    let is_recent =
        timestamp.parse().is_ok_and(|sent: i64| sent.abs_diff(now.timestamp()) <= MAX_AGE_SECONDS);
    let signed = [format!("v0:{timestamp}:").as_bytes(), body].concat();
    let tag = signature.strip_prefix("v0=").and_then(|digits| hex::decode(digits).ok());
    is_recent
        && tag.is_some_and(|tag| {
            hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), &signed, &tag)
                .is_ok()
        })
}

/// Names a message. `ts` stays text, because as a number it would lose digits.
pub fn message_key(channel: &str, ts: &str) -> String {
    format!("slack:{channel}:{ts}")
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// Slack is checking the address, and wants this echoed.
    Challenge(String),
    Thumb(Thumb),
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Thumb {
    pub message_key: String,
    pub user: String,
    /// Up or down.
    pub kind: Observed,
    pub is_removed: bool,
    pub at: Time,
}

#[derive(Deserialize)]
struct Envelope {
    challenge: Option<String>,
    event: Option<Reaction>,
}

#[derive(Deserialize)]
struct Reaction {
    #[serde(rename = "type")]
    kind: String,
    user: feedback_core::Name,
    reaction: String,
    item: Item,
    event_ts: String,
}

#[derive(Deserialize)]
struct Item {
    channel: feedback_core::Name,
    ts: feedback_core::Name,
}

impl Event {
    pub fn parse(body: &[u8]) -> Self {
        match serde_json::from_slice(body) {
            Ok(Envelope { challenge: Some(challenge), .. }) => Self::Challenge(challenge),
            Ok(Envelope { event: Some(reaction), .. }) => {
                reaction.thumb().map_or(Self::Other, Self::Thumb)
            }
            _ => Self::Other,
        }
    }
}

impl Reaction {
    fn thumb(self) -> Option<Thumb> {
        let kind = match self.reaction.split("::").next()? {
            "+1" | "thumbsup" => Observed::ThumbsUp,
            "-1" | "thumbsdown" => Observed::ThumbsDown,
            _ => return None,
        };
        let is_removed = match self.kind.as_str() {
            "reaction_added" => false,
            "reaction_removed" => true,
            _ => return None,
        };
        let (seconds, fraction) = self.event_ts.split_once('.').unwrap_or((&self.event_ts, ""));
        let at = Time::from_timestamp_micros(format!("{seconds}{fraction:0<6.6}").parse().ok()?)?;
        Some(Thumb {
            message_key: message_key(&self.item.channel, &self.item.ts),
            user: self.user.into(),
            kind,
            is_removed,
            at,
        })
    }
}
