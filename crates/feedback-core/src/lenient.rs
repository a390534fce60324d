//! Reading fields as models and tools really write them.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// With `#[serde(default)]`, tells a field that is `null` from one that is left out.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

/// An empty text is no text.
pub fn blank<'de, T: TryFrom<String, Error: std::fmt::Display>, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    Option::<String>::deserialize(input)?
        .filter(|text| !text.trim().is_empty())
        .map(T::try_from)
        .transpose()
        .map_err(D::Error::custom)
}

/// With `#[serde(default = "RuleId::none")]`, a rule that is null or empty is none.
pub fn rule<'de, D: Deserializer<'de>>(input: D) -> Result<crate::RuleId, D::Error> {
    Ok(blank(input)?.unwrap_or_else(crate::RuleId::none))
}

/// A line's number as `3`, `3.0` or `"3"`. Zero or less is none.
pub fn line<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a line number")]
    enum Written {
        Number(f64),
        Text(String),
    }
    let number = match Option::deserialize(input)? {
        Some(Written::Number(number)) => number,
        Some(Written::Text(text)) if !text.trim().is_empty() => {
            text.trim().parse().unwrap_or(f64::NAN)
        }
        _ => return Ok(None),
    };
    if number.fract() != 0.0 || number > f64::from(u32::MAX) {
        return Err(D::Error::custom("expected a line number"));
    }
    Ok((number >= 1.0).then_some(number as u32))
}

/// Code as a scanner quotes it, which may be a minified line or part of a binary file.
pub fn snippet<'de, D: Deserializer<'de>>(input: D) -> Result<Option<crate::Prose>, D::Error> {
    Ok(Option::<String>::deserialize(input)?.map(|text| crate::Prose::lossy(&text)))
}
