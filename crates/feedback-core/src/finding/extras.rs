//! What a model's finding has beyond a scanner's.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Name, Prose};

/// Kept apart, so that the many findings with none of it stay small.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Extras {
    /// A short heading for it.
    pub title: Option<Prose>,
    /// How sure the reviewer said that it was.
    pub confidence: Option<Certainty>,
    /// Code to put in place of its lines.
    pub suggestion: Option<Prose>,
    /// The precedent that the reviewer cited, which was in its briefing.
    pub explained_by: Option<Name>,
    /// The earlier wording that it was taken for.
    pub taken_for: Option<Prose>,
}

/// How sure a reviewer is, in hundredths. It is written as a number from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Certainty(u8);

impl Certainty {
    /// From 0 to 100.
    pub fn from_percent(percent: u8) -> Self {
        Self(percent.min(100))
    }

    /// From 0 to 100.
    pub fn percent(self) -> u8 {
        self.0
    }
}

impl Serialize for Certainty {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_f64(f64::from(self.0) / 100.0)
    }
}

impl<'de> Deserialize<'de> for Certainty {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a number from 0 to 1")]
        enum Written {
            Number(f64),
            Text(String),
        }
        let number = match Written::deserialize(input)? {
            Written::Number(number) => number,
            Written::Text(text) => match text.trim().to_lowercase().as_str() {
                "low" => 0.25,
                "medium" => 0.5,
                "high" => 0.9,
                other => other.trim_end_matches('%').parse().unwrap_or(f64::NAN),
            },
        };
        match number {
            0.0..=1.0 => Ok(Self((number * 100.0).round() as u8)),
            // Up to 10 may be out of ten or a percentage.
            11.0..=100.0 => Ok(Self(number.round() as u8)),
            _ => Err(D::Error::custom("expected a number from 0 to 1")),
        }
    }
}
