//! What every HTTP request passes through: its id, its log line, its count, and the gate that a stop closes.

use std::time::Instant;

use actix_web::body::{BoxBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::ConnectionType;
use actix_web::http::header::{HeaderName, HeaderValue, RETRY_AFTER};
use actix_web::middleware::Next;
use actix_web::{HttpMessage, HttpResponse, web};
use tracing::Span;
use tracing_actix_web::{RequestId, RootSpanBuilder};

use super::metrics::RequestLabels;
use super::{Metrics, Phase};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

fn is_probe(path: &str) -> bool {
    matches!(path, "/healthz" | "/readyz")
}

/// Middleware, inside [`RequestSpan`]'s.
pub async fn admit(
    metrics: web::Data<Metrics>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    // Counted before the phase is read, so that a stop either waits for this request or refuses it.
    let _open = metrics.http_requests_open.hold();
    let id = request.extensions().get::<RequestId>().copied();
    let mut response = if metrics.health.phase() == Phase::Closing && !is_probe(request.path()) {
        let refusal = "The gateway is stopping, and did nothing with this request. Send it again.\n";
        request.into_response(HttpResponse::ServiceUnavailable().insert_header((RETRY_AFTER, 1)).body(refusal))
    } else {
        next.call(request).await?.map_into_boxed_body()
    };
    if let Some(Ok(id)) = id.map(|id| HeaderValue::from_str(id.hyphenated().encode_lower(&mut [0; 36]))) {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    if metrics.health.phase() != Phase::Serving {
        // The client's next connection goes to another replica.
        response.response_mut().head_mut().set_connection_type(ConnectionType::Close);
    }
    Ok(response)
}

/// One line and one count for each request. They name the route, not the URL: the library's default span records
/// the query string, and both it and the path can hold one-time codes.
pub struct RequestSpan;

struct Arrived(Instant);

impl RootSpanBuilder for RequestSpan {
    fn on_request_start(request: &ServiceRequest) -> Span {
        let mut extensions = request.extensions_mut();
        extensions.insert(Arrived(Instant::now()));
        // At this level, so that errors keep their request's id when the log is set to show nothing else.
        tracing::error_span!("request", id = extensions.get::<RequestId>().map(tracing::field::display))
    }

    fn on_request_end<B: MessageBody>(_: Span, outcome: &Result<ServiceResponse<B>, actix_web::Error>) {
        let response = match outcome {
            Ok(response) => response,
            Err(error) => return tracing::info!(status = error.as_response_error().status_code().as_u16(), "request"),
        };
        let request = response.request();
        if is_probe(request.path()) {
            return;
        }
        let route = request.match_pattern().unwrap_or_else(|| "unmatched".into());
        let status = response.status().as_u16();
        let micros = request.extensions().get::<Arrived>().map(|arrived| arrived.0.elapsed().as_micros() as u64);
        tracing::info!(method = request.method().as_str(), route, status, micros, "request");
        if let Some(metrics) = request.app_data::<web::Data<Metrics>>() {
            let status = ["1xx", "2xx", "3xx", "4xx", "5xx"][usize::from(status / 100).clamp(1, 5) - 1];
            metrics.http_requests.get_or_create(&RequestLabels { route, status }).inc();
        }
    }
}
