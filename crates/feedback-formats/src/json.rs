//! Reading JSON so that an error names its field.

use std::borrow::Cow;

use serde::Deserialize;

/// Input that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("malformed JSON: {0}")]
    Malformed(String),
    #[error("the file holds over {0} objects and list entries; split it by category")]
    TooMany(usize),
    #[error("{field}: {cause}")]
    Field { field: String, cause: String },
}

impl Unreadable {
    pub(crate) fn field(field: impl Into<String>, cause: impl ToString) -> Self {
        Self::Field { field: field.into(), cause: cause.to_string() }
    }

    /// The same error, about a value that is itself at `path`.
    pub(crate) fn within(self, path: &str) -> Self {
        match self {
            Self::Field { field, cause } if field == "body" => Self::field(path, cause),
            Self::Field { field, cause } => Self::field(format!("{path}.{field}"), cause),
            Self::Malformed(cause) => Self::Malformed(format!("{path}: {cause}")),
            Self::TooMany(_) => self,
        }
    }

    /// Names the field that `error` is about, even one that is missing.
    pub fn at<E: std::fmt::Display>(error: &serde_path_to_error::Error<E>) -> Self {
        let cause = error.inner().to_string();
        let missing = cause.strip_prefix("missing field `").and_then(|rest| rest.split('`').next());
        let field = match (error.path().to_string().as_str(), missing) {
            ("." | "?", missing) => missing.unwrap_or("body").to_owned(),
            (path, Some(missing)) => format!("{path}.{missing}"),
            (path, None) => path.to_owned(),
        };
        Self::field(field, feedback_core::text::head(&cause, 500))
    }
}

/// UTF-8, or whatever a byte-order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Unreadable> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Unreadable::Malformed("the text is not valid UTF-8".to_owned())),
    }
}

pub fn parse<'de, T: Deserialize<'de>>(text: &'de str) -> Result<T, Unreadable> {
    // Tracking the path costs time, so only input that fails is read again with it.
    serde_json::from_str(text).map_err(|error| {
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(
            text,
        )) {
            Err(located) if error.is_data() => Unreadable::at(&located),
            _ => Unreadable::Malformed(error.to_string()),
        }
    })
}

pub fn from_value<T: serde::de::DeserializeOwned>(
    value: serde_json::Value,
) -> Result<T, Unreadable> {
    serde_path_to_error::deserialize(value).map_err(|error| Unreadable::at(&error))
}
