//! Thin, owning wrappers over QuickJS's values, and the state that parsing keeps in the world's heap.
#![expect(unsafe_code, reason = "QuickJS's C interface, without rquickjs's reference to the context in every value")]

use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;

use rquickjs::{Ctx, Exception, Value, qjs};

use super::layout::Cache;
use super::{Buffer, Fault, Parsed, object, row, shortcuts};

/// In the heap, and so put back with it after each run.
pub(super) struct State {
    ctx: *mut qjs::JSContext,
    pub row_class: qjs::JSClassID,
    /// Keeps alive the shape that all new objects start with.
    pub empty_object: qjs::JSValue,
    pub object_prototype: qjs::JSValue,
    pub reflect_get: qjs::JSValue,
    pub layouts: Cache,
}

/// A world's parser. The world is never freed, so this never dangles.
#[derive(Clone, Copy)]
pub(crate) struct Json(NonNull<State>);

impl Json {
    /// Called once, before the snapshot.
    pub(crate) fn install(ctx: &Ctx) -> rquickjs::Result<Json> {
        let keep = |source: &str| ctx.eval::<Value, _>(source).map(|value| ManuallyDrop::new(value).as_raw());
        let state = State {
            ctx: ctx.as_raw().as_ptr(),
            row_class: row::register_class(ctx)?,
            empty_object: keep("Object.create(Object.prototype)")?,
            object_prototype: keep("Object.prototype")?,
            reflect_get: keep("Reflect.get")?,
            layouts: Cache::default(),
        };
        // SAFETY: a live context. The block has the size of a `State`, and QuickJS aligns it to a word.
        let json = unsafe {
            let block = NonNull::new(qjs::js_malloc(state.ctx, size_of::<State>() as _)).ok_or(Fault::Thrown)?.cast();
            block.write(state);
            Json(block)
        };
        if !object::is_as_expected(json) {
            return Err(Exception::throw_internal(
                ctx,
                "this QuickJS is not the version that json/object.rs describes",
            ));
        }
        shortcuts::install(ctx, json)?;
        Ok(json)
    }

    pub(super) fn state(&self) -> &State {
        // SAFETY: written by `install`, and changed only through cells or between runs.
        unsafe { self.0.as_ref() }
    }

    pub(super) fn ctx(self) -> *mut qjs::JSContext {
        self.state().ctx
    }

    /// Room for `bytes`, aligned to a word, that starts with a `T` yet to be written.
    pub(super) fn allocate<T>(self, bytes: usize) -> Parsed<NonNull<T>> {
        // SAFETY: a live context.
        NonNull::new(unsafe { qjs::js_malloc(self.ctx(), bytes as _) }.cast()).ok_or(Fault::Thrown)
    }

    /// # Safety
    /// `value` is the exception marker, or a reference that the caller owns.
    pub(super) unsafe fn own(self, value: qjs::JSValue) -> Parsed<Owned> {
        // SAFETY: reads the tag.
        if unsafe { qjs::JS_IsException(value) } { Err(Fault::Thrown) } else { Ok(Owned { json: self, value }) }
    }

    /// # Safety
    /// `value` is alive.
    pub(super) unsafe fn share(self, value: qjs::JSValue) -> Owned {
        // SAFETY: by the caller's promise.
        Owned { json: self, value: unsafe { qjs::JS_DupValue(self.ctx(), value) } }
    }

    pub(super) fn null(self) -> Owned {
        Owned { json: self, value: qjs::JS_NULL }
    }

    pub(super) fn boolean(self, truth: bool) -> Owned {
        Owned { json: self, value: if truth { qjs::JS_TRUE } else { qjs::JS_FALSE } }
    }

    pub(super) fn integer(self, number: i32) -> Owned {
        Owned { json: self, value: qjs::JS_MKVAL(qjs::JS_TAG_INT, number) }
    }

    pub(super) fn float(self, number: f64) -> Owned {
        Owned { json: self, value: qjs::__JS_NewFloat64(number) }
    }

    /// From UTF-8 in which a surrogate may stand for itself.
    pub(super) fn string(self, bytes: &[u8]) -> Parsed<Owned> {
        // SAFETY: QuickJS copies the bytes, and the result is ours.
        unsafe { self.own(qjs::JS_NewStringLen(self.ctx(), bytes.as_ptr().cast(), bytes.len() as _)) }
    }

    pub(super) fn object(self) -> Parsed<Owned> {
        // SAFETY: the result is ours.
        unsafe { self.own(qjs::JS_NewObject(self.ctx())) }
    }
}

/// One reference to a value.
pub(super) struct Owned {
    json: Json,
    value: qjs::JSValue,
}

impl Owned {
    pub(super) fn as_raw(&self) -> qjs::JSValue {
        self.value
    }

    pub(super) fn into_raw(self) -> qjs::JSValue {
        ManuallyDrop::new(self).value
    }

    pub(super) fn into_value<'js>(self, ctx: &Ctx<'js>) -> Value<'js> {
        assert_eq!(ctx.as_raw().as_ptr(), self.json.ctx());
        // SAFETY: the reference passes on, within its context.
        unsafe { Value::from_raw(ctx.clone(), self.into_raw()) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this reference is ours.
        unsafe { qjs::JS_FreeValue(self.json.ctx(), self.value) };
    }
}

/// The members of the arrays and objects that are still open.
pub(super) struct Stack {
    json: Json,
    values: Buffer<qjs::JSValue>,
}

impl Stack {
    pub(super) fn new(json: Json) -> Stack {
        Stack { json, values: Buffer::new(json) }
    }

    pub(super) fn height(&self) -> usize {
        self.values.len()
    }

    pub(super) fn push(&mut self, value: Owned) -> Parsed<()> {
        self.values.push(value.value)?;
        mem::forget(value);
        Ok(())
    }

    /// Moves the values from `start` on into a new array.
    pub(super) fn pop_array(&mut self, start: usize) -> Parsed<Owned> {
        let members = &self.values[start..];
        // SAFETY: QuickJS takes the references even if it fails, and the result is ours.
        let array =
            unsafe { self.json.own(qjs::JS_NewArrayFrom(self.json.ctx(), members.len() as _, members.as_ptr())) };
        self.values.truncate(start);
        array
    }

    /// Moves the top values, one for each of the layout's keys, into a new object.
    pub(super) fn pop_object(&mut self, layout: &super::layout::Layout) -> Parsed<Owned> {
        let start = self.values.len() - layout.keys.len();
        let object = self.json.object()?;
        let slots = object::Slots::new(layout)?;
        self.values[start..].iter().enumerate().for_each(|(position, value)| slots.put(position, *value));
        self.values.truncate(start);
        // SAFETY: the object is new and ordinary, and the slots now own the references.
        unsafe { object::furnish(object.value, layout, slots) }?;
        Ok(object)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: these references are ours.
        self.values.iter().for_each(|value| unsafe { qjs::JS_FreeValue(self.json.ctx(), *value) });
    }
}
