//! Turning a request into checked values, with errors that name the field.

use actix_web::dev::Payload;
use actix_web::http::header;
use actix_web::rt::time::timeout;
use actix_web::web::{Bytes, BytesMut, Data};
use actix_web::{FromRequest, HttpRequest};
use feedback_core::Name;
use feedback_formats::json::{self, Unreadable};
use feedback_service::{Error, Granted, Service};
use feedback_wire::{ErrorCode, Page};
use futures_util::future::{LocalBoxFuture, Ready, ready};
use futures_util::{FutureExt, Stream, StreamExt};
use serde::de::DeserializeOwned;

use crate::ApiError;

pub const MIB: usize = 1 << 20;
/// A sender that stalls must not keep its share of memory for ever.
const LONGEST_SILENCE: std::time::Duration = std::time::Duration::from_secs(30);

/// A caller whose bearer token has the role that `T` names.
pub struct Auth<T>(pub T);

impl<T> std::ops::Deref for Auth<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<const ROLE: usize> FromRequest for Auth<Granted<ROLE>> {
    type Error = ApiError;
    type Future = LocalBoxFuture<'static, Result<Self, ApiError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        async move {
            let header =
                request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
            let bearer = header
                .and_then(|value| value.split_once(' '))
                .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            let (_, secret) = bearer.ok_or_else(|| {
                Error::new(
                    ErrorCode::Unauthenticated,
                    "send a token as `Authorization: Bearer TOKEN`",
                )
            })?;
            let service = request.app_data::<Data<Service>>().expect("the app holds a Service");
            let caller: Granted<ROLE> = service.accounts.authenticate(secret.trim()).await?;
            request.match_info().get("org_id").map_or(Ok(()), |org| caller.belongs_to(org))?;
            let Some(role) = request.headers().get(feedback_wire::ACT_AS) else {
                return Ok(Self(caller));
            };
            let role = String::from_utf8_lossy(role.as_bytes()).parse();
            Ok(Self(
                caller
                    .at_most(role.map_err(|cause| Error::invalid(feedback_wire::ACT_AS, cause))?)?,
            ))
        }
        .boxed_local()
    }
}

/// A JSON body that has not been read. It is read by awaiting [`read`](Self::read) in the handler,
/// so that nobody makes the server buffer a body before their token is checked.
pub struct Json<T>(HttpRequest, Payload, std::marker::PhantomData<T>);

impl<T> FromRequest for Json<T> {
    type Error = ApiError;
    type Future = Ready<Result<Self, ApiError>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        ready(Ok(Self(request.clone(), payload.take(), std::marker::PhantomData)))
    }
}

impl<T: DeserializeOwned> Json<T> {
    pub async fn read(self) -> Result<T, ApiError> {
        self.read_up_to(MIB).await
    }

    /// An empty body is an empty object.
    pub async fn read_up_to(self, limit: usize) -> Result<T, ApiError> {
        let body = self.bytes(limit).await?;
        let text = json::decode(if body.is_empty() { b"{}" } else { &body })?;
        // serde would take a list for a struct's fields in order.
        if text.trim_start().starts_with('[') {
            return Err(Error::invalid("body", "must be a JSON object").into());
        }
        Ok(json::parse(&text)?)
    }

    pub fn declared_length(&self) -> Option<usize> {
        declared_length(&self.0)
    }

    /// Most clients read no reply until they have sent their whole body.
    pub async fn discard(mut self, mut limit: usize) {
        while let Ok(Some(Ok(chunk))) = timeout(LONGEST_SILENCE, self.1.next()).await
            && let Some(left) = limit.checked_sub(chunk.len())
        {
            limit = left;
        }
    }

    pub async fn bytes(self, limit: usize) -> Result<Bytes, ApiError> {
        read_body(&self.0, self.1, limit).await
    }
}

fn declared_length(request: &HttpRequest) -> Option<usize> {
    request.headers().get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// This server's address as the caller wrote it, if that is a plain host and port.
pub fn origin(request: &HttpRequest) -> Option<String> {
    let called = request.connection_info();
    let (scheme, host) = (called.scheme(), called.host());
    let is_plain = host.len() <= 255
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-:".contains(&byte));
    (is_plain && matches!(scheme, "http" | "https")).then(|| format!("{scheme}://{host}"))
}

/// Refuses a body over `limit` bytes as soon as that is known.
pub async fn read_body<E: std::fmt::Display>(
    request: &HttpRequest,
    mut payload: impl Stream<Item = Result<Bytes, E>> + Unpin,
    limit: usize,
) -> Result<Bytes, ApiError> {
    let too_large = || {
        Error::new(
            ErrorCode::TooLarge,
            format!("the body is too large: the limit is {} MiB", limit / MIB),
        )
    };
    let declared = declared_length(request);
    if declared.is_some_and(|length: usize| length > limit) {
        return Err(too_large().into());
    }
    let mut body = BytesMut::with_capacity(declared.unwrap_or(0).min(MIB));
    let stalled = |_| Error::new(ErrorCode::MalformedJson, "the body stopped arriving");
    while let Some(chunk) = timeout(LONGEST_SILENCE, payload.next()).await.map_err(stalled)? {
        let chunk = chunk.map_err(|cause| {
            Error::new(ErrorCode::MalformedJson, format!("the body was cut short: {cause}"))
        })?;
        if body.len() + chunk.len() > limit {
            return Err(too_large().into());
        }
        // Past the first MiB the sender is believed, so that the buffer is not copied as it grows.
        if body.len() + chunk.len() > body.capacity() {
            body.reserve(declared.unwrap_or(0).saturating_sub(body.len()));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.freeze())
}

/// A query string that has not been read: a filter `T`, and beside it the page that a list takes.
pub struct Query<T>(String, std::marker::PhantomData<T>);

impl<T> FromRequest for Query<T> {
    type Error = ApiError;
    type Future = Ready<Result<Self, ApiError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(Self(request.query_string().to_owned(), std::marker::PhantomData)))
    }
}

impl<T: DeserializeOwned> Query<T> {
    pub fn filter(&self) -> Result<T, Error> {
        self.part(false)
    }

    pub fn page(&self) -> Result<Page, Error> {
        self.part(true)
    }

    /// A parameter with no value is as good as absent, as forms send them.
    fn part<P: DeserializeOwned>(&self, of_page: bool) -> Result<P, Error> {
        let pairs = form_urlencoded::parse(self.0.as_bytes());
        let wanted = pairs.filter(|(name, value)| {
            !value.is_empty() && matches!(name.as_ref(), "limit" | "cursor") == of_page
        });
        let encoded = form_urlencoded::Serializer::new(String::new()).extend_pairs(wanted).finish();
        let input = serde_urlencoded::Deserializer::new(form_urlencoded::parse(encoded.as_bytes()));
        Ok(serde_path_to_error::deserialize(input).map_err(|error| Unreadable::at(&error))?)
    }
}

/// The header, for the OpenAPI document.
#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Header, names("Idempotency-Key"))]
pub struct IdempotencyKey(
    /// Makes the request safe to repeat.
    #[expect(dead_code, reason = "only its schema is used")]
    Option<String>,
);

pub fn idempotency_key(request: &HttpRequest) -> Result<Option<Name>, Error> {
    let key = request
        .headers()
        .get("idempotency-key")
        .map(|value| String::from_utf8_lossy(value.as_bytes()).parse());
    key.transpose().map_err(|cause| Error::invalid("Idempotency-Key", cause))
}
