//! `Object.values` and `Object.entries`, made straight from a row's text. Any other object goes to QuickJS's own.
#![expect(unsafe_code, reason = "C functions for QuickJS")]

use std::ffi::c_int;

use rquickjs::{Ctx, Function, Object, qjs};

use super::raw::Stack;
use super::row::View;
use super::{Json, Parsed};
use crate::sandbox::worker::world::own;

pub fn install(ctx: &Ctx, json: Json) -> rquickjs::Result<()> {
    let class: Object = ctx.globals().get("Object")?;
    for (name, with_keys) in [(c"values", false), (c"entries", true)] {
        let original: Function = class.get(name.to_str()?)?;
        let mut data = [original.as_raw(), json.integer(json.state().row_class as i32).into_raw()];
        // SAFETY: QuickJS copies the name and takes its own references to the data. The result is ours.
        let function = unsafe {
            let (raw, magic) = (json.ctx(), with_keys.into());
            own(ctx, qjs::JS_NewCFunctionData2(raw, Some(list), name.as_ptr(), 1, magic, 2, data.as_mut_ptr()))
        };
        class.set(name.to_str()?, function?)?;
    }
    Ok(())
}

unsafe extern "C" fn list(
    ctx: *mut qjs::JSContext,
    this: qjs::JSValue,
    _: c_int,
    arguments: *mut qjs::JSValue,
    with_keys: c_int,
    data: *mut qjs::JSValue,
) -> qjs::JSValue {
    // SAFETY: QuickJS passes the data given in `install`, pads the arguments to one, and takes the result.
    unsafe {
        let is_row = qjs::JS_GetClassID(*arguments) as i32 == qjs::JS_VALUE_GET_INT(*data.add(1));
        match is_row.then(|| View::of(*arguments)).flatten().filter(View::may_list) {
            Some(row) => members(&row, with_keys != 0).unwrap_or(qjs::JS_EXCEPTION),
            None => qjs::JS_Call(ctx, *data, this, 1, arguments),
        }
    }
}

fn members(row: &View, with_keys: bool) -> Parsed<qjs::JSValue> {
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
    Ok(stack.pop_array(0)?.into_raw())
}
