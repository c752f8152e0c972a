//! Gives an object all its properties at once, by handing it a ready shape and an array of values.
//!
//! QuickJS has no call for this, nor for turning an exotic object into an ordinary one, so this is the one module
//! that knows how it lays out objects. [`is_as_expected`] refuses any other version: on an upgrade, compare the two
//! structures here with `JSObject` and `JSShape` in `quickjs.c`.
#![expect(unsafe_code, reason = "writes to QuickJS's private structures")]

use std::ffi::{CStr, c_int};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::slice;

use rquickjs::qjs;

use super::layout::Layout;
use super::raw::Owned;
use super::{Fault, Json, Parsed};

const VERSION: &CStr = c"0.18.0";
const ORDINARY_CLASS: u16 = 1;
const EXTENSIBLE: u8 = 1 << 1;
const EXOTIC: u8 = 1 << 3;
const HASHED: u32 = 1;

/// The start of `JSObject`.
#[repr(C)]
struct Object {
    collector_links: [usize; 2],
    flags: u8,
    more_flags: u8,
    class: u16,
    shape: *mut Shape,
    slots: *mut qjs::JSValue,
}

/// The start of `JSShape`. Its reference count is the `int` before it.
#[repr(C)]
struct Shape {
    collector_links: [usize; 2],
    flags: u32,
    hash: u32,
    hash_mask: u32,
    capacity: c_int,
    count: c_int,
}

fn object_of(value: qjs::JSValue) -> *mut Object {
    // SAFETY: reads the value's payload; the callers pass objects.
    unsafe { qjs::JS_VALUE_GET_PTR(value).cast() }
}

fn reference_count(shape: *mut Shape) -> *mut c_int {
    shape.cast::<c_int>().wrapping_sub(1)
}

/// Checks the version, and that the fields hold what they should on this platform.
pub(super) fn is_as_expected(json: Json) -> bool {
    // SAFETY: the version is a C string. With that version, a live object starts as `Object` does.
    let probe = || unsafe {
        (CStr::from_ptr(qjs::JS_GetVersion()) == VERSION).then_some(())?;
        let empty = (*object_of(json.state().empty_object)).shape;
        let references = *reference_count(empty);
        let value = json.object().ok()?;
        let object = object_of(value.as_raw());
        ((*object).shape == empty && *reference_count(empty) == references + 1).then_some(())?;
        define(json, value.as_raw(), qjs::JS_ATOM_name as _, json.integer(7)).ok()?;
        let row = json.own(qjs::JS_NewObjectClass(json.ctx(), json.state().row_class)).ok()?;
        let shape = (*object).shape;
        Some(
            ((*object).flags, (*object).class, (*object_of(row.as_raw())).flags)
                == (EXTENSIBLE, ORDINARY_CLASS, EXTENSIBLE | EXOTIC)
                && ((*shape).flags & HASHED, (*shape).count) == (HASHED, 1)
                && (*shape).capacity >= 1
                && qjs::JS_VALUE_GET_INT(*(*object).slots) == 7,
        )
    };
    probe() == Some(true)
}

/// QuickJS copies a hashed shape before it changes one that is shared.
pub(super) fn can_share_shape(layout: &Layout) -> bool {
    // SAFETY: the template is a live object.
    let shape = unsafe { &*(*object_of(layout.template.as_raw())).shape };
    shape.flags & HASHED != 0 && shape.count as usize == layout.keys.len()
}

/// Whether an object has no property in its shape, and `Object.prototype` as its prototype.
///
/// # Safety
/// `object` is a live object.
pub(super) unsafe fn is_blank(json: Json, object: qjs::JSValue) -> bool {
    // SAFETY: both are live objects.
    unsafe { (*object_of(object)).shape == (*object_of(json.state().empty_object)).shape }
}

/// # Safety
/// `object` and `atom` are alive.
pub(super) unsafe fn define(json: Json, object: qjs::JSValue, atom: qjs::JSAtom, value: Owned) -> Parsed<()> {
    // SAFETY: by the caller's promise; the call takes the value.
    let outcome =
        unsafe { qjs::JS_DefinePropertyValue(json.ctx(), object, atom, value.into_raw(), qjs::JS_PROP_C_W_E as _) };
    if outcome < 0 { Err(Fault::Thrown) } else { Ok(()) }
}

/// A value for each of a layout's keys, in a block that an object can take over. Owns its references.
pub(super) struct Slots {
    json: Json,
    values: NonNull<qjs::JSValue>,
    count: usize,
}

impl Slots {
    /// All `undefined`, which no JSON value is.
    pub(super) fn new(layout: &Layout) -> Parsed<Slots> {
        let json = layout.json;
        let count = layout.keys.len();
        // SAFETY: the template is a live object, and the block has room for `count` values.
        unsafe {
            let capacity = count.max((*(*object_of(layout.template.as_raw())).shape).capacity as usize);
            let values = json.allocate(capacity * size_of::<qjs::JSValue>())?;
            (0..count).for_each(|position| values.add(position).write(qjs::JS_UNDEFINED));
            Ok(Slots { json, values, count })
        }
    }

    pub(super) fn values(&self) -> &[qjs::JSValue] {
        // SAFETY: written by `new`.
        unsafe { slice::from_raw_parts(self.values.as_ptr(), self.count) }
    }

    /// Takes over the reference.
    pub(super) fn put(&self, position: usize, value: qjs::JSValue) {
        assert!(position < self.count);
        // SAFETY: within the block, and no slice of it is held across a call that could come here.
        unsafe { self.values.add(position).write(value) };
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        // SAFETY: the references and the block are ours.
        unsafe {
            self.values().iter().for_each(|value| qjs::JS_FreeValue(self.json.ctx(), *value));
            qjs::js_free(self.json.ctx(), self.values.as_ptr().cast());
        }
    }
}

/// Makes `value` an ordinary object with the layout's keys, even if it is not extensible.
///
/// # Safety
/// `value` is a live object, ordinary or a row without its opaque data, that has no public property in its shape.
/// `slots` were made for `layout`.
pub(super) unsafe fn furnish(value: qjs::JSValue, layout: &Layout, slots: Slots) -> Parsed<()> {
    let json = layout.json;
    let object = object_of(value);
    // SAFETY: by the caller's promise. The blank shape outlives this reference, since `State` keeps another.
    unsafe {
        (*object).flags &= !EXOTIC;
        (*object).class = ORDINARY_CLASS;
        if layout.is_shareable && is_blank(json, value) {
            let shape = (*object_of(layout.template.as_raw())).shape;
            *reference_count(shape) += 1;
            *reference_count((*object).shape) -= 1;
            qjs::js_free(json.ctx(), (*object).slots.cast());
            (*object).shape = shape;
            (*object).slots = ManuallyDrop::new(slots).values.as_ptr();
            return Ok(());
        }
        let extensible = (*object).flags & EXTENSIBLE;
        (*object).flags |= EXTENSIBLE;
        let mut members = layout.keys.iter().zip(slots.values());
        let outcome = members.try_for_each(|(key, member)| define(json, value, key.atom, json.share(*member)));
        (*object).flags = (*object).flags & !EXTENSIBLE | extensible;
        outcome
    }
}
