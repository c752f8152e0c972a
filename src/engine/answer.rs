//! Turns the gateway's answers into values, and settles the questions that they belong to.

use std::io;

use rquickjs::{Exception, Object, Value};

use super::frame::{Header, Kind, MALFORMED_REPLY};
use super::host::{Host, error};
use super::json::{self, Buffer};
use super::link::Inlet;
use super::world::Scope;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Why a run ended early.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// There is nobody left to tell.
    #[error(transparent)]
    Disconnected(#[from] io::Error),
    #[error(transparent)]
    Engine(#[from] rquickjs::Error),
}

/// Reads one frame.
pub fn receive(scope: &Scope, host: &Host, inlet: &mut Inlet) -> Result<(), Stop> {
    let header = inlet.header()?;
    if header.kind == Kind::Piece && host.is_open(header.id) {
        let expected = inlet.head(header)?.try_into().map_or(0, u32::from_le_bytes);
        let earlier = host.take_pieces(header.id).map_or_else(|| room_for(scope, expected), Ok)?;
        host.keep_pieces(header.id, body(scope, inlet, header, Some(earlier))?);
        return Ok(());
    }
    let Some(settlers) = host.close_question(header.id) else { return Ok(inlet.skip(header)?) };
    let head = inlet.head(header)?;
    let pieces = host.take_pieces(header.id);
    let (settle, outcome) = match header.kind {
        Kind::Value => (settlers.resolve, value(scope, inlet, header)?),
        Kind::Reply => (settlers.resolve, reply(scope, &head, &body(scope, inlet, header, pieces)?)?.into_value()),
        Kind::Throw => {
            let message = body(scope, inlet, header, None)?;
            let kind = String::from_utf8_lossy(&head);
            (settlers.reject, error(&scope.ctx, &kind, &String::from_utf8_lossy(&message))?.into_value())
        }
        _ => return Err(io::Error::from(io::ErrorKind::InvalidData).into()),
    };
    Ok(settle.restore(&scope.ctx)?.call((outcome,))?)
}

/// Reads a frame's body as JSON. An empty one is `undefined`.
pub fn value<'js>(scope: &Scope<'js>, inlet: &mut Inlet, header: Header) -> Result<Value<'js>, Stop> {
    if header.body_len == 0 {
        return Ok(Value::new_undefined(scope.ctx.clone()));
    }
    Ok(parse_own(scope, &body(scope, inlet, header, None)?)?)
}

fn room_for(scope: &Scope, length: u32) -> rquickjs::Result<Buffer<u8>> {
    scope.make_room(length as usize);
    scope.json.buffer(length as usize)
}

/// Reads a frame's body, after the `earlier` ones of the same reply.
fn body(scope: &Scope, inlet: &mut Inlet, header: Header, earlier: Option<Buffer<u8>>) -> Result<Buffer<u8>, Stop> {
    let mut body = earlier.map_or_else(|| room_for(scope, header.body_len), Ok)?;
    if body.spare() < header.body_len as usize {
        scope.make_room(body.len() + header.body_len as usize);
    }
    inlet.fill(body.lengthen(header.body_len as usize)?)?;
    Ok(body)
}

/// Parses what the gateway wrote or checked, so only the depth of an `input` can make it fail.
fn parse_own<'js>(scope: &Scope<'js>, text: &[u8]) -> rquickjs::Result<Value<'js>> {
    let parsed = scope.json.parse(&scope.ctx, text)?;
    parsed.ok_or_else(|| Exception::throw_range(&scope.ctx, "input is nested too deeply to be read: flatten it"))
}

fn reply<'js>(scope: &Scope<'js>, head: &[u8], body: &[u8]) -> rquickjs::Result<Object<'js>> {
    let reply: Object = parse_own(scope, head)?.get()?;
    // Defined, not assigned: a program may have put a setter on `Object.prototype`.
    let define =
        |name, value| reply.prop(name, rquickjs::object::Property::from(value).writable().enumerable().configurable());
    let body = body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body);
    let value = if body.is_empty() {
        Value::new_null(scope.ctx.clone())
    } else if let Some(parsed) = scope.json.parse(&scope.ctx, body)? {
        parsed
    } else {
        if json::starts_like_json(body) && reply.get("ok")? {
            define("ok", Value::new_bool(scope.ctx.clone(), false))?;
            define("error", scope.json.text(&scope.ctx, b"network_error")?)?;
            define("message", scope.json.text(&scope.ctx, MALFORMED_REPLY.as_bytes())?)?;
            // The gateway passes a reply on unparsed, so `call` has to tell it.
            reply.prop("isMalformed", rquickjs::object::Property::from(true))?;
        }
        scope.json.text(&scope.ctx, body)?
    };
    define("body", value)?;
    Ok(reply)
}
