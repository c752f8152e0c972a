//! What every HTTP request passes through: its id, its log line, its count, and the gate that a stop closes.

use std::cell::OnceCell;
use std::time::Instant;

use actix_web::body::{BoxBody, MessageBody};
use actix_web::dev::{ResourceMap, ServiceRequest, ServiceResponse};
use actix_web::http::header::{HeaderName, HeaderValue, RETRY_AFTER};
use actix_web::http::{ConnectionType, Method, Uri};
use actix_web::middleware::Next;
use actix_web::{HttpMessage, HttpResponse, web};
use tracing::Span;
use tracing_actix_web::{RequestId, RootSpanBuilder};

use super::metrics::RequestLabels;
use super::{Metrics, Phase};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// As nginx has it: the client closed the connection before the reply.
const ABANDONED: u16 = 499;

thread_local! {
    /// For [`Unanswered`], which cannot keep its request: the router must be a request's only holder.
    static ROUTES: OnceCell<ResourceMap> = const { OnceCell::new() };
}

fn is_probe(path: &str) -> bool {
    matches!(path, "/healthz" | "/readyz")
}

/// Middleware, inside [`RequestSpan`]'s.
pub(crate) async fn admit(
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
        ROUTES.with(|routes| _ = routes.get_or_init(|| request.resource_map().clone()));
        let head = Some((request.method().clone(), request.uri().clone()));
        let mut unanswered = Unanswered { metrics: &metrics, id, arrived: Instant::now(), head };
        let response = next.call(request).await;
        unanswered.head = None;
        response?.map_into_boxed_body()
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

/// When a client disconnects, its request's future is dropped, and [`RequestSpan`] never sees an end.
struct Unanswered<'a> {
    metrics: &'a Metrics,
    id: Option<RequestId>,
    arrived: Instant,
    /// `None` once it is answered.
    head: Option<(Method, Uri)>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        let Some((method, uri)) = self.head.take().filter(|(_, uri)| !is_probe(uri.path())) else { return };
        let route = ROUTES.try_with(|routes| routes.get()?.match_pattern(uri.path())).ok().flatten();
        span(self.id).in_scope(|| note(Some(self.metrics), &method, route, ABANDONED, Some(self.arrived)));
    }
}

/// At this level, so that errors keep their request's id when the log is set to show nothing else.
fn span(id: Option<RequestId>) -> Span {
    tracing::error_span!("request", id = id.map(tracing::field::display))
}

fn note(metrics: Option<&Metrics>, method: &Method, route: Option<String>, status: u16, arrived: Option<Instant>) {
    let route = route.unwrap_or_else(|| "unmatched".into());
    let micros = arrived.map(|arrived| arrived.elapsed().as_micros() as u64);
    tracing::info!(method = method.as_str(), route, status, micros, "request");
    if let Some(metrics) = metrics {
        let status = match status {
            ABANDONED => "499",
            _ => ["1xx", "2xx", "3xx", "4xx", "5xx"][usize::from(status / 100).clamp(1, 5) - 1],
        };
        metrics.http_requests.get_or_create(&RequestLabels { route, status }).inc();
    }
}

/// One line and one count for each request. They name the route, not the URL: the library's default span records
/// the query string, and both it and the path can hold one-time codes.
pub struct RequestSpan;

struct Arrived(Instant);

impl RootSpanBuilder for RequestSpan {
    fn on_request_start(request: &ServiceRequest) -> Span {
        let mut extensions = request.extensions_mut();
        extensions.insert(Arrived(Instant::now()));
        span(extensions.get::<RequestId>().copied())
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
        let metrics = request.app_data::<web::Data<Metrics>>().map(|metrics| metrics.get_ref());
        let arrived = request.extensions().get::<Arrived>().map(|arrived| arrived.0);
        note(metrics, request.method(), request.match_pattern(), response.status().as_u16(), arrived);
    }
}
