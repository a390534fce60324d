//! Counting a large JSON text's objects and list entries before any is built.
//!
//! The three bytes `{},` can become a struct of 200, so a limit on bytes does not bound memory.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::json::Unreadable;

/// Twenty for each finding of the largest run.
const MAX_ITEMS: usize = 4_000_000;

pub(crate) fn check(text: &str) -> Result<(), Unreadable> {
    // No item is shorter than two bytes.
    if text.len() <= 2 * MAX_ITEMS {
        return Ok(());
    }
    let mut items = 0;
    let mut input = serde_json::Deserializer::from_str(text);
    let mut counted = Ok(());
    // rdjsonl is one value after another.
    while counted.is_ok() && input.end().is_err() {
        counted = Census { items: &mut items, is_entry: true }.deserialize(&mut input);
    }
    match counted {
        Ok(()) => Ok(()),
        Err(_) if items > MAX_ITEMS => Err(Unreadable::TooMany(MAX_ITEMS)),
        Err(error) => Err(Unreadable::Malformed(error.to_string())),
    }
}

struct Census<'a> {
    items: &'a mut usize,
    is_entry: bool,
}

impl Census<'_> {
    fn count<E: Error>(&mut self, is_item: bool) -> Result<(), E> {
        *self.items += usize::from(is_item);
        if *self.items > MAX_ITEMS { Err(E::custom("too many items")) } else { Ok(()) }
    }

    fn scalar<E: Error>(mut self) -> Result<(), E> {
        self.count(self.is_entry)
    }
}

impl<'de> DeserializeSeed<'de> for Census<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Census<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        self.count(true)?;
        while map.next_key::<IgnoredAny>()?.is_some() {
            map.next_value_seed(Census { items: self.items, is_entry: false })?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        self.count(self.is_entry)?;
        while list.next_element_seed(Census { items: self.items, is_entry: true })?.is_some() {}
        Ok(())
    }

    fn visit_str<E: Error>(self, _: &str) -> Result<(), E> {
        self.scalar()
    }

    fn visit_u64<E: Error>(self, _: u64) -> Result<(), E> {
        self.scalar()
    }

    fn visit_i64<E: Error>(self, _: i64) -> Result<(), E> {
        self.scalar()
    }

    fn visit_f64<E: Error>(self, _: f64) -> Result<(), E> {
        self.scalar()
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        self.scalar()
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.scalar()
    }
}
