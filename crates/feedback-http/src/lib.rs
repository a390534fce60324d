//! The REST API. A handler translates, calls the service once, and translates back.

mod anonymous;
mod download;
mod extract;
mod large;
mod observe;
mod openapi;
mod problem;
mod routes;

use actix_web::web;
pub use anonymous::limit_anonymous;
pub use download::download;
pub use extract::{MIB, Query, origin, read_body};
pub use observe::{metrics, observe};
pub use problem::ApiError;

/// Adds every route, the OpenAPI document and its page. The app must hold a
/// [`Service`](feedback_service::Service) as `web::Data`.
pub fn configure(app: &mut web::ServiceConfig) {
    routes::register(&mut utoipa_actix_web::service_config::ServiceConfig::new(app));
    openapi::register(app);
    app.default_service(web::to(openapi::no_such_route));
}
