//! Values to columns and back.

use std::fmt::Display;
use std::str::FromStr;

use feedback_core::Time;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

fn corrupt(cause: impl Display) -> Error {
    Error::Corrupt(cause.to_string())
}

pub fn parse<T: FromStr<Err: Display>>(text: impl AsRef<str>) -> Result<T> {
    text.as_ref().parse().map_err(corrupt)
}

pub fn parse_some<T: FromStr<Err: Display>>(text: Option<impl AsRef<str>>) -> Result<Option<T>> {
    text.map(parse).transpose()
}

pub fn text_of<T: ToString>(value: &Option<T>) -> Option<String> {
    value.as_ref().map(T::to_string)
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have text keys")
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(corrupt)
}

pub fn bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("stored lists have known lengths")
}

pub fn from_bytes<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes_exact(bytes).map_err(corrupt)
}

pub fn micros(time: Time) -> i64 {
    time.timestamp_micros()
}

pub fn time(micros: i64) -> Time {
    Time::from_timestamp_micros(micros).unwrap_or_default()
}

pub fn small(number: i64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// Declares a table's row. The schema has no foreign keys, so there are no relations.
macro_rules! entity {
    ($module:ident = $table:tt { $($fields:tt)* }) => {
        pub(crate) mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $table)]
            pub struct Model { $($fields)* }

            #[derive(Debug, Clone, Copy, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}
pub(crate) use entity;
