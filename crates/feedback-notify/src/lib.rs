//! Sending a message to a Slack incoming webhook, or to any receiver of signed JSON.

mod address;

use std::time::{Duration, SystemTime};

pub use address::{Address, host_of};
use aws_lc_rs::hmac;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use serde_json::{Value, json};

/// Neither holds the address, which can be a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Refused(&'static str),
    #[error("{0}")]
    Failed(String),
}

pub struct Message {
    /// The same each time that it is tried.
    pub id: String,
    pub event: &'static str,
    /// Plain text.
    pub text: String,
    pub data: Value,
}

impl Address {
    pub async fn send_to_slack(&self, message: &Message) -> Result<(), Error> {
        // Slack reads mentions and links between angle brackets, even with `mrkdwn` off.
        let text = message.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let body =
            json!({ "text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false });
        self.post(body.to_string(), &[]).await
    }

    pub async fn send_signed(&self, message: &Message, secret: &str) -> Result<(), Error> {
        let Message { id, event, text, data } = message;
        let body = json!({ "id": id, "event": event, "text": text, "data": data }).to_string();
        let sent_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().to_string();
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let tag = hex::encode(hmac::sign(&key, format!("{sent_at}.{body}").as_bytes()));
        let headers =
            [("Feedback-Timestamp", sent_at), ("Feedback-Signature", format!("sha256={tag}"))];
        self.post(body, &headers).await
    }

    /// It goes only to what was checked: the name is not resolved again, and no redirect is followed.
    async fn post(&self, body: String, headers: &[(&str, String)]) -> Result<(), Error> {
        let failed = |error: reqwest::Error| Error::Failed(error.without_url().to_string());
        let client = reqwest::Client::builder()
            .resolve_to_addrs(self.url.host_str().unwrap_or_default(), &self.resolved)
            .redirect(Policy::none())
            .timeout(Duration::from_secs(10));
        let request = client.build().map_err(failed)?.post(self.url.clone());
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let reply = request.header(CONTENT_TYPE, "application/json").body(body).send().await;
        match reply.map_err(failed)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(Error::Failed(format!("it answered {status}"))),
        }
    }
}
