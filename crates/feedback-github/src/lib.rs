//! GitHub, translated: signed deliveries in, API calls out. It accepts unknown fields, actions and
//! values, and keeps nothing.

mod alerts;
mod api;
pub mod app;
mod client;
mod error;
mod model;
mod objects;
mod publish;
mod threads;
pub mod webhook;

pub use alerts::Alert;
pub use api::{Comparison, Listing, RepoApi};
pub use client::{Credential, Github};
pub use error::{Error, Result};
pub use model::*;
pub use publish::Published;
