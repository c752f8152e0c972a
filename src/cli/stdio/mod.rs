//! `stdio`: carries MCP between standard input and output and a gateway's `/mcp`, one message a line.
//!
//! Each request is an HTTP exchange of its own, so they overlap, and closing one cancels its run.

mod events;
mod outgoing;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use awc::http::{Method, StatusCode, header};
use awc::{ClientResponse, FrozenClientRequest};
use futures_util::StreamExt;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinSet;

use self::events::Events;
use self::outgoing::Outgoing;
use super::client::{MAX_REPLY_BYTES, Remote, UNKNOWN_TOKEN};
use super::print;

/// Outside the range that JSON-RPC and MCP reserve.
const GATEWAY_FAILED: i32 = -31000;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    gateway: Remote,
}

struct Bridge {
    gateway: Remote,
    post: FrozenClientRequest,
    /// What `initialize` settled on, which legacy requests repeat in a header.
    legacy_version: RefCell<Option<String>>,
}

/// What the bridge reads of a message from the gateway.
#[derive(Deserialize)]
struct Incoming {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    id: Option<Value>,
    method: Option<IgnoredAny>,
    result: Option<Negotiated>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Negotiated {
    protocol_version: Option<String>,
}

pub(super) async fn main(Arguments { gateway }: Arguments) -> anyhow::Result<()> {
    let post = gateway.request(Method::POST, "/mcp")?.content_type("application/json");
    let post = post.insert_header((header::ACCEPT, "application/json, text/event-stream")).freeze();
    let post = post.map_err(|_| anyhow::anyhow!("SZMCP_TOKEN has characters that no token has: copy it again"))?;
    let bridge = Rc::new(Bridge { gateway, post, legacy_version: RefCell::default() });

    let mut exchanges = JoinSet::new();
    let mut by_request = HashMap::new();
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        let Some(message) = Outgoing::read(&line) else { continue };
        if let Some(cancelled) = &message.cancels {
            by_request.remove(cancelled).inspect(tokio::task::AbortHandle::abort);
            continue;
        }
        while exchanges.try_join_next().is_some() {}
        by_request.retain(|_, exchange| !exchange.is_finished());
        let bridge = bridge.clone();
        let id = message.id.clone();
        let exchange = exchanges.spawn_local(async move { bridge.carry(message).await });
        by_request.extend(id.map(|id| (id, exchange)));
    }
    while exchanges.join_next().await.is_some() {}
    Ok(())
}

impl Bridge {
    async fn carry(&self, message: Outgoing) {
        let Err(why) = self.exchange(&message).await else { return };
        eprintln!("error: {}", super::table::printable(&why));
        let error = json!({ "code": GATEWAY_FAILED, "message": why });
        let failure = |id| json!({ "jsonrpc": "2.0", "id": id, "error": error });
        match (&message.id, message.batch_ids.as_slice()) {
            (Some(id), _) => emit(&failure(id).to_string()),
            (None, []) => {}
            (None, ids) => emit(&ids.iter().map(failure).collect::<Value>().to_string()),
        }
    }

    /// An error means that the client has had no answer.
    async fn exchange(&self, message: &Outgoing) -> Result<(), String> {
        let mut request = self.post.extra_headers(Default::default());
        for header in message.headers(self.legacy_version.borrow().as_deref()) {
            request = request.extra_header(header);
        }
        let sent = request.send_body(message.body.clone()).await;
        let mut response = sent.map_err(|error| match error {
            awc::error::SendRequestError::Connect(_) => self.gateway.unreachable(&error).to_string(),
            _ => cut_off(),
        })?;
        let content_type = response.headers().get(header::CONTENT_TYPE);
        if content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream")) {
            return self.pass_events(message, response).await;
        }
        let status = response.status();
        let body = response.body().limit(MAX_REPLY_BYTES).await.map_err(|_| cut_off())?;
        let text = String::from_utf8_lossy(&body);
        match serde_json::from_str::<Incoming>(&text) {
            // The gateway refuses some requests before it has read their id, and the client would wait for ever.
            Ok(Incoming { id: None, error: Some(error), .. }) if message.id.is_some() => {
                emit(&json!({ "jsonrpc": "2.0", "id": message.id, "error": error }).to_string());
            }
            Ok(incoming) => self.pass(incoming, &text),
            Err(_) if status.is_success() && !message.batch_ids.is_empty() && text.starts_with('[') => emit(&text),
            Err(_) if status == StatusCode::ACCEPTED && message.id.is_none() => {}
            Err(_) => return Err(self.explain(status)),
        }
        Ok(())
    }

    async fn pass_events(&self, message: &Outgoing, mut response: ClientResponse) -> Result<(), String> {
        let mut events = Events::default();
        while let Some(Ok(chunk)) = response.next().await {
            for data in events.push(&chunk) {
                let Ok(incoming) = serde_json::from_str::<Incoming>(&data) else { continue };
                let is_answer = incoming.method.is_none();
                self.pass(incoming, &data);
                if is_answer && message.id.is_some() {
                    return Ok(());
                }
            }
        }
        if message.id.is_some() { Err(cut_off()) } else { Ok(()) }
    }

    fn pass(&self, incoming: Incoming, text: &str) {
        if let Some(version) = incoming.result.and_then(|result| result.protocol_version) {
            self.legacy_version.replace(Some(version));
        }
        emit(text);
    }

    fn explain(&self, status: StatusCode) -> String {
        match status {
            StatusCode::UNAUTHORIZED => format!("{UNKNOWN_TOKEN}. Make a new one at {}/connect", self.gateway.url()),
            _ => self.gateway.unexpected(status),
        }
    }
}

fn cut_off() -> String {
    "the connection to the gateway ended before its answer. A program may have run: check before repeating a change"
        .into()
}

/// In JSON a line break can only be spacing. If the client has gone, standard input ends too.
fn emit(json: &str) {
    let _ = print(json.trim().replace(['\r', '\n'], " "));
}
