//! The dashboard: pages rendered on the server, over the same use cases as the API.
//!
//! All text reaches a page through `maud`, which escapes it, and the content security policy allows
//! no inline script or style even if some did not.

mod charts;
mod form;
mod inputs;
mod layout;
mod markdown;
mod pages;
mod reply;
mod session;
mod sign_in;
mod submit;
mod widgets;

use actix_web::http::header;
use actix_web::middleware::{DefaultHeaders, from_fn};
use actix_web::{HttpResponse, web};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
     img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Adds the dashboard under `/ui`. The app must hold a [`Service`](feedback_service::Service) as `web::Data`.
pub fn configure(app: &mut web::ServiceConfig) {
    let headers = DefaultHeaders::new()
        .add((header::CONTENT_SECURITY_POLICY, POLICY))
        .add((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .add((header::REFERRER_POLICY, "same-origin"))
        .add((header::CACHE_CONTROL, "no-store"));
    let dashboard = web::scope("/ui")
        .wrap(from_fn(submit::act_once))
        .wrap(headers)
        .route("/app.css", asset("text/css", include_str!("../assets/app.css")))
        .route("/forms.js", asset("text/javascript", include_str!("../assets/forms.js")))
        .route("/keys.js", asset("text/javascript", include_str!("../assets/keys.js")))
        .configure(sign_in::register)
        .configure(pages::register);
    app.service(web::redirect("/", "/ui")).service(dashboard);
}

fn asset(content_type: &'static str, content: &'static str) -> actix_web::Route {
    web::get().to(move || async move {
        HttpResponse::Ok()
            .content_type(content_type)
            .insert_header((header::CACHE_CONTROL, "max-age=600"))
            .body(content)
    })
}
