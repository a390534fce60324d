//! Knowing who a request is from.

use actix_web::cookie::Cookie;
use actix_web::dev::Payload;
use actix_web::web::Data;
use actix_web::{FromRequest, HttpMessage, HttpRequest};
use feedback_core::{Digest, Role};
use feedback_service::{Error, Granted, Service, Viewer};
use feedback_wire::Me;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use crate::form::{Form, refused};
use crate::reply::Failure;

pub const SESSION: &str = "feedback_session";

/// A signed-in person's request.
pub struct Visit {
    pub app: Data<Service>,
    pub viewer: Viewer,
    pub me: Me,
    pub csrf: String,
    /// Tells this view of a page from any other, so that its forms act once.
    pub once: u64,
    pub request: HttpRequest,
    /// The query string.
    pub query: Form,
}

impl Visit {
    /// The proof that a use case asks for. Hiding a control is never what guards it.
    pub fn proof<const ROLE: usize>(&self) -> Result<Granted<ROLE>, Error> {
        self.viewer.require()
    }

    pub fn is(&self, role: Role) -> bool {
        self.me.role >= role
    }

    /// Hashed first, so that the time the comparison takes tells nothing.
    pub fn is_own_request(&self, form: &Form) -> bool {
        Digest::of("csrf", [form.text("csrf")]) == Digest::of("csrf", [&self.csrf])
    }
}

impl FromRequest for Visit {
    type Error = Failure;
    type Future = LocalBoxFuture<'static, Result<Self, Failure>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        async move {
            let app = request.app_data::<Data<Service>>().expect("the app holds a Service").clone();
            let (viewer, csrf) = app
                .accounts
                .resume_session(request.cookie(SESSION).as_ref().map_or("", Cookie::value))
                .await
                .map_err(|error| Failure::returning_to(error, &request))?;
            Ok(Self {
                app,
                me: viewer.describe(),
                viewer,
                csrf,
                once: rand::random(),
                query: Form::parse(request.query_string().as_bytes()),
                request,
            })
        }
        .boxed_local()
    }
}

/// As [`act_once`](crate::submit::act_once) read it.
pub fn posted_form(request: &HttpRequest) -> Form {
    request.extensions_mut().remove().unwrap_or_default()
}

/// A form that a signed-in person sent from one of our own pages. Every `POST` takes one.
pub struct Posted {
    pub visit: Visit,
    pub form: Form,
}

impl FromRequest for Posted {
    type Error = Failure;
    type Future = LocalBoxFuture<'static, Result<Self, Failure>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let (visit, form) = (Visit::extract(request), posted_form(request));
        async move {
            let visit = visit.await?;
            if visit.is_own_request(&form) {
                Ok(Self { visit, form })
            } else {
                Err(refused().into())
            }
        }
        .boxed_local()
    }
}
