//! The routes, by feature.

mod admin;
mod calibration;
mod connections;
mod feedback;
mod findings;
mod github;
mod memory;
mod notifications;
mod outcomes;
mod people;
mod precedents;
mod proposals;
mod rules;
mod runs;
mod slack;
mod summaries;
mod watch;
mod webhooks;

use utoipa_actix_web::service_config::ServiceConfig;

pub fn register(app: &mut ServiceConfig<'_>) {
    let features = [
        feedback::register,
        calibration::register,
        rules::register,
        proposals::register,
        runs::register,
        findings::register,
        outcomes::register,
        slack::register,
        memory::register,
        precedents::register,
        watch::register,
        summaries::register,
        notifications::register,
        connections::register,
        github::register,
        webhooks::register,
        people::register,
        admin::register,
    ];
    features.into_iter().for_each(|register: fn(&mut ServiceConfig<'_>)| register(app));
}

/// What every module of routes uses.
mod prelude {
    pub use actix_web::web::Path;
    pub use actix_web::{HttpRequest, HttpResponse, delete, get, patch, post, put};
    pub use feedback_service::{Admin, Analyzer, Member, Viewer};
    pub use feedback_wire::*;
    pub use utoipa_actix_web::service_config::ServiceConfig;

    pub use crate::extract::{Auth, IdempotencyKey, Json, MIB, Query, idempotency_key};

    pub type App = actix_web::web::Data<feedback_service::Service>;
    pub type Reply = Result<HttpResponse, crate::ApiError>;

    pub fn ok(body: impl serde::Serialize) -> Reply {
        Ok(HttpResponse::Ok().json(body))
    }

    pub fn no_content((): ()) -> Reply {
        Ok(HttpResponse::NoContent().finish())
    }

    pub fn created(body: impl serde::Serialize) -> Reply {
        Ok(HttpResponse::Created().json(body))
    }
}
