//! Limiting, by address, the requests that no valid token answers for.

use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::LazyLock;

use actix_web::body::{EitherBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::StatusCode;
use actix_web::middleware::Next;
use actix_web::{HttpRequest, ResponseError};
use feedback_service::Error;
use feedback_wire::ErrorCode;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::ApiError;

const EACH_SECOND: NonZeroU32 = NonZeroU32::new(20).expect("not zero");
const AT_ONCE: NonZeroU32 = NonZeroU32::new(400).expect("not zero");
/// Routes that do work for anyone. Probes are left out, and a delivery counts only if it is refused.
const OPEN: [&str; 5] = ["/ui/sign-in", "/ci-token", "/github/", "/docs", "/openapi.json"];

static LIMITER: LazyLock<DefaultKeyedRateLimiter<IpAddr>> =
    LazyLock::new(|| RateLimiter::keyed(Quota::per_second(EACH_SECOND).allow_burst(AT_ONCE)));

/// Middleware for the whole app. A valid token always gets through, whatever else comes from its address.
pub async fn limit_anonymous<B: MessageBody>(
    request: ServiceRequest,
    next: Next<B>,
) -> actix_web::Result<ServiceResponse<EitherBody<B>>> {
    let refusal = || {
        let detail =
            format!("an address may make {EACH_SECOND} requests a second without a valid token");
        ApiError(Error::new(ErrorCode::RateLimited, detail)).error_response().map_into_right_body()
    };
    // The path as the router reads it, with its escapes undone.
    let is_open = OPEN.iter().any(|prefix| request.match_info().as_str().starts_with(prefix));
    if is_open && is_over_limit(request.request()) {
        return Ok(request.into_response(refusal()));
    }
    let response = next.call(request).await?;
    let must_sign_in = response
        .headers()
        .get("location")
        .is_some_and(|to| to.as_bytes().starts_with(OPEN[0].as_bytes()));
    let has_failed = response.status() == StatusCode::UNAUTHORIZED || must_sign_in;
    if !is_open && has_failed && is_over_limit(response.request()) {
        return Ok(response.into_response(refusal()));
    }
    Ok(response.map_into_left_body())
}

fn is_over_limit(request: &HttpRequest) -> bool {
    if rand::random_ratio(1, 4096) {
        LIMITER.retain_recent();
    }
    client(request).is_some_and(|address| LIMITER.check_key(&address).is_err())
}

/// Only a proxy on a private network is believed about whom it forwards for.
fn client(request: &HttpRequest) -> Option<IpAddr> {
    let peer = request.peer_addr()?.ip().to_canonical();
    let is_proxy = peer.is_loopback()
        || match peer {
            IpAddr::V4(address) => address.is_private(),
            IpAddr::V6(address) => address.is_unique_local(),
        };
    let forwarded = request.headers().get_all("x-forwarded-for").last().filter(|_| is_proxy);
    let forwarded =
        forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
    Some(match forwarded.unwrap_or(peer) {
        // One subscriber has a whole /64.
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    })
}
