//! What every posted form goes through: a repeat acts once, and a refusal loses nothing.

use std::sync::{Arc, LazyLock};

use actix_web::body::{BoxBody, MessageBody, to_bytes};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::error::ErrorInternalServerError;
use actix_web::http::header::HeaderMap;
use actix_web::http::{Method, StatusCode};
use actix_web::middleware::Next;
use actix_web::web::Bytes;
use actix_web::{HttpMessage, HttpResponse};
use feedback_core::Digest;
use quick_cache::sync::Cache;
use tokio::sync::Mutex;

use crate::form::Form;
use crate::reply::Failure;
use crate::session::SESSION;

type Answer = (StatusCode, HeaderMap, Bytes);

/// The replies to the latest forms that succeeded. A repeat waits for the first to end.
static ANSWERS: LazyLock<Cache<Digest, Arc<Mutex<Option<Answer>>>>> =
    LazyLock::new(|| Cache::new(1024));

pub async fn act_once(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    if request.method() != Method::POST {
        return Ok(next.call(request).await?.map_into_boxed_body());
    }
    let body = request.take_payload();
    let form = match Form::read(request.request(), body).await {
        Ok(form) => form,
        Err(error) => return Ok(request.error_response(Failure::from(error))),
    };
    let slot = match request.cookie(SESSION).filter(|_| !form.text("once").is_empty()) {
        Some(session) => {
            let parts = [session.value(), &request.uri().to_string(), &format!("{:?}", form.0)];
            let new = || Ok::<_, actix_web::Error>(Arc::default());
            ANSWERS.get_or_insert_with(&Digest::of("form 1", parts), new)?
        }
        None => Arc::default(),
    };
    let mut answer = slot.lock().await;
    if let Some(answer) = answer.clone() {
        return Ok(request.into_response(reply_of(answer)));
    }
    request.extensions_mut().insert(form.clone());
    let (request, reply) = next.call(request).await?.map_into_boxed_body().into_parts();
    if let Some(failure) = reply.error().and_then(|error| error.as_error::<Failure>()) {
        return Ok(ServiceResponse::new(request, failure.page(&form)));
    } else if reply.status() >= StatusCode::BAD_REQUEST {
        return Ok(ServiceResponse::new(request, reply));
    }
    let (status, headers) = (reply.status(), reply.headers().clone());
    let body = to_bytes(reply.into_body()).await.map_err(ErrorInternalServerError)?;
    Ok(ServiceResponse::new(request, reply_of(answer.insert((status, headers, body)).clone())))
}

fn reply_of((status, headers, body): Answer) -> HttpResponse {
    let mut reply = HttpResponse::with_body(status, BoxBody::new(body));
    *reply.headers_mut() = headers;
    reply
}
