//! Structured logs on standard error.

use std::io::IsTerminal;
use std::time::Instant;

use actix_web::HttpMessage;
use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use tracing::{Level, Span};
use tracing_actix_web::{RequestId, RootSpanBuilder};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{LogFormat, LogSettings};

pub fn start_logging(settings: &LogSettings) {
    // Libraries stay quiet at every level: their debug lines hold URLs, and a controller's URLs hold tickets.
    let filter = Targets::new().with_target("sz_mcp", settings.level.0).with_default(Level::ERROR);
    let terminal = std::io::stderr().is_terminal();
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).with_ansi(terminal);
    let registry = tracing_subscriber::registry().with(filter);
    match settings.format.unwrap_or(if terminal { LogFormat::Text } else { LogFormat::Json }) {
        LogFormat::Text => registry.with(lines).init(),
        LogFormat::Json => registry.with(lines.json().flatten_event(true).with_span_list(false)).init(),
    }
}

/// One line for each request. It names the route, not the URL: the library's default span records the query
/// string, and both it and the path can hold one-time codes.
pub struct RequestSpan;

struct Arrived(Instant);

impl RootSpanBuilder for RequestSpan {
    fn on_request_start(request: &ServiceRequest) -> Span {
        let mut extensions = request.extensions_mut();
        extensions.insert(Arrived(Instant::now()));
        tracing::info_span!("request", id = extensions.get::<RequestId>().map(tracing::field::display))
    }

    fn on_request_end<B: MessageBody>(_: Span, outcome: &Result<ServiceResponse<B>, actix_web::Error>) {
        let response = match outcome {
            Ok(response) => response,
            Err(error) => return tracing::info!(status = error.as_response_error().status_code().as_u16(), "request"),
        };
        let request = response.request();
        let route = request.match_pattern();
        if matches!(route.as_deref(), Some("/healthz" | "/readyz")) {
            return;
        }
        let micros = request.extensions().get::<Arrived>().map(|arrived| arrived.0.elapsed().as_micros() as u64);
        tracing::info!(
            method = request.method().as_str(),
            route,
            status = response.status().as_u16(),
            micros,
            "request"
        );
    }
}
