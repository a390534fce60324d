//! Closed vocabularies: enums that are written one way and read in any case.

/// A word that is not in its vocabulary.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown value {found:?}, expected one of: {}", expected.join(", "))]
pub struct UnknownWord {
    found: String,
    expected: &'static [&'static str],
}

/// Finds `text` among `words`, taking `False Positive` and `false-positive` for `false_positive`.
pub(crate) fn position(text: &str, words: &'static [&'static str]) -> Result<usize, UnknownWord> {
    let fold =
        |byte: u8| if matches!(byte, b' ' | b'-') { b'_' } else { byte.to_ascii_lowercase() };
    let text = text.trim();
    words
        .iter()
        .position(|word| word.bytes().map(fold).eq(text.bytes().map(fold)))
        .ok_or_else(|| UnknownWord { found: text.chars().take(64).collect(), expected: words })
}

macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub enum $name {
            $($(#[$doc])* #[doc = ""] #[doc = concat!("Written `", $word, "`.")] #[serde(rename = $word)] $variant),+
        }

        impl $name {
            /// Every value, in ascending order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];
            const WORDS: &'static [&'static str] = &[$($word),+];

            /// The spelling used in replies and in storage.
            pub const fn as_str(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        // By hand, because the derive does not see a `rename` that a macro wrote.
        #[cfg(feature = "schema")]
        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let text = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
                text.enum_values(Some(Self::WORDS.iter().copied())).into()
            }
        }

        #[cfg(feature = "schema")]
        impl utoipa::ToSchema for $name {}

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $crate::words::position(text, Self::WORDS).map(|index| Self::ALL[index])
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
