//! Errors as RFC 9457 replies.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use feedback_service::Error;
use feedback_wire::{ErrorCode, Problem};

/// A service error on its way to a client.
#[derive(Debug)]
pub struct ApiError(pub Error);

impl<E: Into<Error>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

fn status_of(code: ErrorCode) -> StatusCode {
    match code {
        ErrorCode::MalformedJson => StatusCode::BAD_REQUEST,
        ErrorCode::InvalidField => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorCode::Unauthenticated => StatusCode::UNAUTHORIZED,
        ErrorCode::Forbidden => StatusCode::FORBIDDEN,
        ErrorCode::NotFound => StatusCode::NOT_FOUND,
        ErrorCode::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        ErrorCode::AlreadyExists
        | ErrorCode::StaleRevision
        | ErrorCode::ProposalNotOpen
        | ErrorCode::LastAdmin
        | ErrorCode::IdempotencyKeyReused => StatusCode::CONFLICT,
        ErrorCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorCode::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        ErrorCode::StorageFull => StatusCode::INSUFFICIENT_STORAGE,
        ErrorCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorCode::HostFailed => StatusCode::BAD_GATEWAY,
        ErrorCode::WrongSecretKey | ErrorCode::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl ApiError {
    /// What the client may be told. The cause of a fault on our side goes to the log alone.
    pub fn public_detail(&self) -> String {
        if self.status_code().is_server_error() {
            tracing::error!(error = %self.0, "a request failed");
        }
        match self.0.code {
            ErrorCode::Internal => {
                "something went wrong; the server's log has the cause".to_owned()
            }
            ErrorCode::Unavailable => "the database is unavailable; try again shortly".to_owned(),
            _ => self.0.detail.clone(),
        }
    }
}

impl ResponseError for ApiError {
    fn status_code(&self) -> StatusCode {
        status_of(self.0.code)
    }

    fn error_response(&self) -> HttpResponse {
        let status = self.status_code();
        let mut reply = HttpResponse::build(status);
        match self.0.code {
            ErrorCode::Unauthenticated => reply.insert_header((header::WWW_AUTHENTICATE, "Bearer")),
            ErrorCode::RateLimited | ErrorCode::Unavailable => {
                reply.insert_header((header::RETRY_AFTER, "1"))
            }
            _ => &mut reply,
        };
        reply.content_type("application/problem+json").json(Problem {
            kind: "about:blank".to_owned(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            code: self.0.code,
            detail: self.public_detail(),
            field: self.0.field.clone(),
        })
    }
}
