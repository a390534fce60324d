//! Short hashes of chosen fields.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The first 96 bits of a BLAKE3 hash, written as 24 hex digits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u128);

impl Digest {
    /// Hashes `fields` under a versioned `recipe`. Each is length-prefixed, so none can pose as two.
    pub fn of<F: AsRef<[u8]>>(recipe: &str, fields: impl IntoIterator<Item = F>) -> Self {
        let mut hasher = blake3::Hasher::new();
        let mut add = |bytes: &[u8]| {
            hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
        };
        add(recipe.as_bytes());
        fields.into_iter().for_each(|field| add(field.as_ref()));
        Self::from_bytes(*hasher.finalize().as_bytes().first_chunk().expect("32 bytes"))
    }

    /// For storage.
    pub fn bytes(self) -> [u8; 12] {
        let [_, _, _, _, bytes @ ..] = self.0.to_be_bytes();
        bytes
    }

    /// As [`bytes`](Self::bytes) gave them.
    pub fn from_bytes(bytes: [u8; 12]) -> Self {
        Self(bytes.iter().fold(0, |sum, byte| sum << 8 | u128::from(*byte)))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:024x}", self.0)
    }
}

impl std::str::FromStr for Digest {
    type Err = std::num::ParseIntError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(hex, 16).map(Self)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
    }
}
