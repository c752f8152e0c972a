//! `Object.values`, `Object.entries` and `JSON.stringify` of a row, made straight from its text. Anything else goes
//! to QuickJS's own function.
#![expect(unsafe_code, reason = "C functions for QuickJS")]

use std::ffi::{CStr, c_int};
use std::slice;

use rquickjs::{Ctx, Function, Object, qjs};

use super::parser::{self, Rows};
use super::raw::{Owned, Stack};
use super::row::View;
use super::{Buffer, Fault, Json, Parsed, scalar};
use crate::engine::world::own;

/// `None` leaves the call to the original.
type Shortcut = fn(&View) -> Parsed<Option<Owned>>;

/// Each with its owner, name and `length`.
const SHORTCUTS: [(&str, &CStr, c_int, Shortcut); 3] = [
    ("Object", c"values", 1, |row| members(row, false)),
    ("Object", c"entries", 1, |row| members(row, true)),
    ("JSON", c"stringify", 3, text),
];

/// Every whole number of this many digits is printed as it is written.
const EXACT_DIGITS: usize = 15;

pub(super) fn install(ctx: &Ctx, json: Json) -> rquickjs::Result<()> {
    for (index, (owner, name, length, _)) in (0..).zip(SHORTCUTS) {
        let owner: Object = ctx.globals().get(owner)?;
        let original: Function = owner.get(name.to_str()?)?;
        let mut data = [original.as_raw(), json.integer(json.state().row_class as i32).into_raw()];
        // SAFETY: QuickJS copies the name and takes its own references to the data. The result is ours.
        let function = unsafe {
            own(
                ctx,
                qjs::JS_NewCFunctionData2(json.ctx(), Some(call), name.as_ptr(), length, index, 2, data.as_mut_ptr()),
            )
        };
        owner.set(name.to_str()?, function?)?;
    }
    Ok(())
}

unsafe extern "C" fn call(
    ctx: *mut qjs::JSContext,
    this: qjs::JSValue,
    count: c_int,
    arguments: *mut qjs::JSValue,
    index: c_int,
    data: *mut qjs::JSValue,
) -> qjs::JSValue {
    // SAFETY: QuickJS passes the data given in `install` and `count` arguments, and takes the result.
    unsafe {
        let is_row = count == 1 && qjs::JS_GetClassID(*arguments) as i32 == qjs::JS_VALUE_GET_INT(*data.add(1));
        let row = is_row.then(|| View::of(*arguments)).flatten().filter(|row| row.layout().has_plain_keys);
        match row.map_or(Ok(None), |row| SHORTCUTS[index as usize].3(&row)) {
            Ok(Some(result)) => result.into_raw(),
            Ok(None) => qjs::JS_Call(ctx, *data, this, count, arguments),
            Err(_) => qjs::JS_EXCEPTION,
        }
    }
}

fn members(row: &View, with_keys: bool) -> Parsed<Option<Owned>> {
    if !row.spend_all() {
        return Ok(None);
    }
    let json = row.layout().json;
    let mut stack = Stack::new(json);
    for (position, key) in row.layout().keys.iter().enumerate() {
        let mut member = row.value(position)?;
        if with_keys {
            // SAFETY: the layout keeps the atom alive, and the string is ours.
            stack.push(unsafe { json.own(qjs::JS_AtomToValue(json.ctx(), key.atom)) }?)?;
            stack.push(member)?;
            member = stack.pop_array(position)?;
        }
        stack.push(member)?;
    }
    stack.pop_array(0).map(Some)
}

fn text(row: &View) -> Parsed<Option<Owned>> {
    let layout = row.layout();
    let json = row.layout().json;
    if !row.is_as_it_came() || has_to_json(json)? {
        return Ok(None);
    }
    let mut text = Buffer::new(json);
    for (position, key) in layout.keys.iter().enumerate() {
        text.extend(if position == 0 { b"{\"" } else { b",\"" })?;
        text.extend(layout.name(*key))?;
        text.extend(b"\":")?;
        match row.token(position) {
            token if is_printed_as_written(token) => text.extend(token)?,
            token => print(json, &parser::parse(json, token, Rows::Eager)?, &mut text)?,
        }
    }
    text.push(b'}')?;
    json.string(&text).map(Some)
}

/// Whether a program has given arrays or objects one.
fn has_to_json(json: Json) -> Parsed<bool> {
    let array = Stack::new(json).pop_array(0)?;
    // SAFETY: live objects, and an atom that always exists.
    let found = [array.as_raw(), json.state().empty_object]
        .map(|object| unsafe { qjs::JS_HasProperty(json.ctx(), object, qjs::JS_ATOM_toJSON as _) });
    if found.contains(&-1) { Err(Fault::Thrown) } else { Ok(found.contains(&1)) }
}

fn is_printed_as_written(token: &[u8]) -> bool {
    let digits = token.strip_prefix(b"-").unwrap_or(token);
    match token {
        [b'"', ..] => scalar::is_plain(token),
        b"null" | b"true" | b"false" | b"[]" | b"{}" => true,
        _ => digits.len() <= EXACT_DIGITS && digits.iter().all(u8::is_ascii_digit) && token != b"-0",
    }
}

fn print(json: Json, value: &Owned, text: &mut Buffer<u8>) -> Parsed<()> {
    let ctx = json.ctx();
    let none = qjs::JS_UNDEFINED;
    let mut length = 0;
    // SAFETY: a live value. The string is ours, and its bytes are until they are freed.
    unsafe {
        let printed = json.own(qjs::JS_JSONStringify(ctx, value.as_raw(), none, none))?;
        let bytes = qjs::JS_ToCStringLen2(ctx, &mut length, printed.as_raw(), false);
        if bytes.is_null() {
            return Err(Fault::Thrown);
        }
        let outcome = text.extend(slice::from_raw_parts(bytes.cast(), length as usize));
        qjs::JS_FreeCString(ctx, bytes);
        outcome
    }
}
