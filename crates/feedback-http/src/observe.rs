//! Request ids, logs and metrics. None holds a path's values, a body or a secret.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use actix_web::HttpResponse;
use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::middleware::Next;
use feedback_service::{Gauges, Service};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tracing::Instrument;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const SLOW: Duration = Duration::from_secs(2);

type Labels<const N: usize> = [(&'static str, String); N];

static REQUESTS: LazyLock<Family<Labels<2>, Counter>> = LazyLock::new(Family::default);
static DURATIONS: LazyLock<Family<Labels<1>, Histogram>> = LazyLock::new(|| {
    Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0005, 3.0, 10)))
});

/// Middleware for the whole app, through `actix_web::middleware::from_fn`.
pub async fn observe(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    let id = given.map_or_else(|| format!("{:016x}", rand::random::<u64>()), str::to_owned);
    let span = tracing::error_span!("request", id);
    let started = Instant::now();
    let mut response = next.call(request).instrument(span.clone()).await?;

    let request = response.request();
    let status = response.status();
    let took = started.elapsed();
    let pattern = request.match_pattern().filter(|_| ![404, 405].contains(&status.as_u16()));
    let route = pattern.map_or_else(
        || "unmatched".to_owned(),
        |pattern| format!("{} {pattern}", request.method()),
    );
    span.in_scope(|| match status.as_u16() {
        status @ 500.. => tracing::warn!(route, status, ?took, "failed"),
        status if took > SLOW => tracing::info!(route, status, ?took, "was slow"),
        status => tracing::debug!(route, status, ?took, "answered"),
    });
    DURATIONS.get_or_create(&[("route", route.clone())]).observe(took.as_secs_f64());
    REQUESTS.get_or_create(&[("route", route), ("status", status.as_str().to_owned())]).inc();
    response.headers_mut().insert(REQUEST_ID, HeaderValue::from_str(&id)?);
    Ok(response)
}

/// It checks no token, so it also answers while the database is down.
pub async fn metrics(app: actix_web::web::Data<Service>) -> HttpResponse {
    let content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    HttpResponse::Ok().content_type(content_type).body(open_metrics(app.gauges().await.ok()))
}

fn open_metrics(gauges: Option<Gauges>) -> String {
    let mut registry = Registry::with_prefix("feedback");
    registry.register("http_requests", "Requests answered", REQUESTS.clone());
    registry.register("http_request_duration_seconds", "Time to answer", DURATIONS.clone());
    let up = Gauge::<i64>::default();
    up.set(gauges.is_some().into());
    registry.register("database_up", "Whether the database answers", up);
    let Gauges { jobs, open_alerts } = gauges.unwrap_or_default();
    let families = [
        ("jobs", "Jobs waiting or running", "queue", jobs),
        ("silence_alerts_open", "Alerts that nobody has acknowledged", "kind", open_alerts),
    ];
    for (name, help, label, values) in families {
        let family = Family::<Labels<1>, Gauge>::default();
        for (value, count) in values {
            family.get_or_create(&[(label, value.to_owned())]).set(count as i64);
        }
        registry.register(name, help, family);
    }
    let mut text = String::new();
    let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
    text
}
