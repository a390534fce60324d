//! The pages, by section. A page calls use cases and shows what they give.

mod account;
mod audit;
mod calibration;
mod feedback;
mod findings;
mod hosts;
mod inbox;
mod memory;
mod notifications;
mod outcomes;
mod people;
mod precedents;
mod proposals;
mod pulls;
mod rule_editor;
mod rules;
mod runs;
mod settings;
mod spot_checks;
mod start;
mod tokens;
mod triage;
mod watch;
mod what_if;

use actix_web::web;

pub fn register(app: &mut web::ServiceConfig) {
    let sections = [
        inbox::register,
        start::register,
        pulls::register,
        notifications::register,
        triage::register,
        watch::register,
        what_if::register,
        findings::register,
        rules::register,
        proposals::register,
        spot_checks::register,
        calibration::register,
        memory::register,
        precedents::register,
        outcomes::register,
        runs::register,
        feedback::register,
        settings::register,
        hosts::register,
        people::register,
        account::register,
        tokens::register,
        audit::register,
    ];
    sections.into_iter().for_each(|register: fn(&mut web::ServiceConfig)| register(app));
    app.default_service(web::to(async || -> prelude::Reply {
        Err(prelude::Error::not_found("page").into())
    }));
}

/// What every section uses.
mod prelude {
    pub use actix_web::web::{Path, ServiceConfig};
    pub use actix_web::{get, post};
    pub use feedback_core::Role;
    pub use feedback_core::text::{count, or_dash, percent};
    pub use feedback_service::Error;
    pub use feedback_wire::*;
    pub use maud::{Html, html};
    pub use serde_json::json;

    pub(crate) use crate::charts;
    pub use crate::form::Form;
    pub use crate::inputs::{filters, hidden, version};
    pub use crate::reply::{Failure, Reply};
    pub use crate::session::{Posted, Visit};
    pub use crate::widgets::*;
}
