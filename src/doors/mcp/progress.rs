//! Progress notifications, for a client that asks for them and a call that takes more than a moment.

use std::convert::Infallible;
use std::time::Duration;

use actix_web::http::{StatusCode, header};
use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse};
use futures_util::future::LocalBoxFuture;
use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use super::message::Message;
use crate::runs::Report;

const NOTIFY_EVERY: Duration = Duration::from_secs(1);

/// The request's progress token, if it has one and its client can take a stream.
pub(super) fn token(request: &HttpRequest, text: &str) -> Option<Value> {
    let accepts = request.headers().get(header::ACCEPT)?.to_str().ok()?;
    if !accepts.contains("text/event-stream") || !text.contains("progressToken") {
        return None;
    }
    Message::parse(text).ok()??.params.meta?.progress_token.filter(|token| token.is_string() || token.is_number())
}

/// A reply that is ready in time is plain JSON, and keeps its status.
pub(super) async fn respond(
    token: Value,
    progress: watch::Receiver<Report>,
    mut reply: LocalBoxFuture<'static, Option<(StatusCode, String)>>,
) -> HttpResponse {
    if let Ok(reply) = timeout(NOTIFY_EVERY, &mut reply).await {
        return super::respond(reply);
    }
    // How much work is left is unknown, so the figure that must rise is the seconds waited.
    let notification = move |seconds: u64| {
        let params = json!({ "progressToken": token, "progress": seconds, "message": progress.borrow().progress() });
        json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": params }).to_string()
    };
    let events = stream::unfold(Some((1, notification, reply)), async |waiting| {
        let (seconds, notification, mut reply) = waiting?;
        let wait = if seconds == 1 { Duration::ZERO } else { NOTIFY_EVERY };
        let (message, next) = match timeout(wait, &mut reply).await {
            Ok(reply) => (reply?.1, None),
            Err(_) => (notification(seconds), Some((seconds + 1, notification, reply))),
        };
        Some((Ok::<_, Infallible>(Bytes::from(format!("event: message\ndata: {message}\n\n"))), next))
    });
    HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header((header::CACHE_CONTROL, "no-store"))
        .insert_header(("x-accel-buffering", "no"))
        .streaming(events)
}
