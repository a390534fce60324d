//! The OpenAPI document, collected from the routes themselves, and its page.

use std::sync::LazyLock;

use actix_web::http::header::{self, ContentType};
use actix_web::{App, HttpRequest, HttpResponse, ResponseError, web};
use feedback_service::Error;
use feedback_wire::{ErrorCode, Problem};
use utoipa::OpenApi;
use utoipa::openapi::path::{Operation, PathItem};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder, Schema};
use utoipa_actix_web::AppExt;
use utoipa_swagger_ui::{Config, SwaggerUi};

use crate::{ApiError, routes};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Review Feedback Loop",
        description = "Verdicts on findings in; rule health, proposals and calibration out. \
                       Each operation's security entry names the least role that may call it.",
        license(name = "Apache-2.0", identifier = "Apache-2.0")
    ),
    components(schemas(Problem))
)]
struct Base;

static DOCUMENT: LazyLock<utoipa::openapi::OpenApi> = LazyLock::new(|| {
    let (_, mut document) = App::new()
        .into_utoipa_app()
        .openapi(Base::openapi())
        .configure(routes::register)
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    // A stored rule is a rule and its revision, which a closed schema would refuse.
    let rule = document.components.as_mut().and_then(|named| named.schemas.get_mut("Rule"));
    if let Some(RefOr::T(Schema::Object(rule))) = rule {
        rule.additional_properties = None;
    }
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let error = ResponseBuilder::new()
        .description("An error")
        .content("application/problem+json", problem)
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete]
                .into_iter()
                .flatten()
        {
            operation.responses.responses.insert("default".to_owned(), error.clone().into());
        }
    }
    document
});

pub fn register(app: &mut web::ServiceConfig) {
    static JSON: LazyLock<String> =
        LazyLock::new(|| DOCUMENT.to_json().expect("the document has text keys"));
    // With no validator, the page calls no other host.
    let page =
        SwaggerUi::new("/docs/{_:.*}").config(Config::from("/openapi.json").validator_url("none"));
    app.route(
        "/openapi.json",
        web::get()
            .to(async || HttpResponse::Ok().content_type(ContentType::json()).body(JSON.as_str())),
    )
    .service(web::redirect("/docs", "/docs/"))
    .service(page);
}

/// A 405 for a known path, with the methods that it takes; otherwise a 404.
pub async fn no_such_route(request: HttpRequest) -> HttpResponse {
    let fits = |template: &str| {
        let wanted = template.split('/');
        let given = request.path().split('/');
        wanted.clone().count() == given.clone().count()
            && wanted
                .zip(given)
                .all(|(want, got)| want == got || (want.starts_with('{') && !got.is_empty()))
    };
    let known = DOCUMENT.paths.paths.iter().filter(|(template, _)| fits(template));
    let Some((_, item)) = known.min_by_key(|(template, _)| template.matches('{').count()) else {
        return ApiError(Error::not_found("route; /docs lists them")).error_response();
    };
    let allowed = methods(item).join(", ");
    let mut reply =
        ApiError(Error::new(ErrorCode::MethodNotAllowed, format!("this route takes {allowed}")))
            .error_response();
    reply.headers_mut().insert(header::ALLOW, allowed.try_into().expect("method names are ASCII"));
    reply
}

fn methods(item: &PathItem) -> Vec<&'static str> {
    let all: [(_, &Option<Operation>); 5] = [
        ("GET", &item.get),
        ("POST", &item.post),
        ("PUT", &item.put),
        ("PATCH", &item.patch),
        ("DELETE", &item.delete),
    ];
    all.into_iter().filter(|(_, operation)| operation.is_some()).map(|(method, _)| method).collect()
}
