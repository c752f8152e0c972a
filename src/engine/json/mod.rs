//! JSON text to JavaScript values, the same as `JSON.parse` gives but made only when they are read.
//!
//! One pass validates the text. Wide objects in an array become [`row`]s, which keep a copy of their values' text and
//! share their keys; all else is made at once. Nothing refers to the text afterwards.

mod buffer;
mod layout;
mod object;
mod parser;
mod raw;
mod row;
mod scalar;
mod scan;
mod shortcuts;

pub(super) use buffer::Buffer;
pub(super) use raw::Json;
use rquickjs::{Ctx, Result, Value};
pub(super) use scan::starts_like_json;

/// Why a text gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Malformed,
    /// Past [`scan::MAX_DEPTH`].
    TooDeep,
    /// QuickJS has an exception pending, which here means that memory ran out.
    Thrown,
}

type Parsed<T> = std::result::Result<T, Fault>;

impl From<Fault> for rquickjs::Error {
    fn from(_: Fault) -> Self {
        rquickjs::Error::Exception
    }
}

impl Json {
    /// `None` if the text is not JSON. Bytes that are not UTF-8 are read as U+FFFD.
    pub(super) fn parse<'js>(self, ctx: &Ctx<'js>, text: &[u8]) -> Result<Option<Value<'js>>> {
        match parser::parse(self, text, parser::Rows::Lazy) {
            Ok(value) => Ok(Some(value.into_value(ctx))),
            Err(Fault::Malformed) => Ok(None),
            Err(Fault::TooDeep) => {
                Ok(ctx.json_parse(&*String::from_utf8_lossy(text)).inspect_err(|_| drop(ctx.catch())).ok())
            }
            Err(Fault::Thrown) => Err(rquickjs::Error::Exception),
        }
    }

    /// A string. Bytes that are not UTF-8 are read as U+FFFD.
    pub(super) fn text<'js>(self, ctx: &Ctx<'js>, bytes: &[u8]) -> Result<Value<'js>> {
        Ok(scalar::text(self, bytes)?.into_value(ctx))
    }

    /// An empty buffer, whose room counts against the run's memory.
    pub(super) fn buffer(self, room: usize) -> Result<Buffer<u8>> {
        let mut buffer = Buffer::new(self);
        buffer.reserve(room)?;
        Ok(buffer)
    }
}
