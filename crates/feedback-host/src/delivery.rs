//! A webhook request.

use aws_lc_rs::hmac;
use feedback_core::host::Event;
use serde::de::DeserializeOwned;

pub struct Delivery<'a> {
    /// The value of a header, or else nothing.
    pub header: &'a dyn Fn(&str) -> &'a str,
    pub body: &'a [u8],
}

/// A delivery that is rightly signed.
pub struct Incoming {
    /// The host's own id for it, and its name for the event. Neither is signed.
    pub guid: String,
    pub name: String,
    /// Or why it is of no use, which is never the sender's error.
    pub event: Result<Event, String>,
}

impl Delivery<'_> {
    /// Checks the body's HMAC-SHA256, given in hex, in constant time.
    ///
    /// ```
    /// let delivery = feedback_host::Delivery { header: &|_| "", body: b"Hello, World!" };
    /// let signature = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    /// assert!(delivery.is_signed("It's a Secret to Everybody", signature));
    /// assert!(!delivery.is_signed("another secret", signature));
    /// ```
    pub fn is_signed(&self, secret: &str, signature: &str) -> bool {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        hex::decode(signature).is_ok_and(|tag| hmac::verify(&key, self.body, &tag).is_ok())
    }

    /// Reads JSON, or a form that has JSON in its field `payload`.
    pub fn payload<T: DeserializeOwned>(&self) -> Result<T, String> {
        let is_form = self.body.starts_with(b"payload=");
        let form = is_form.then(|| form_urlencoded::parse(self.body).next()).flatten();
        let json = form.as_ref().map_or(self.body, |(_, json)| json.as_bytes());
        // The parser's own message could quote a comment.
        serde_json::from_slice(json).map_err(|error| {
            format!(
                "the payload cannot be read at line {}, column {}",
                error.line(),
                error.column()
            )
        })
    }
}
