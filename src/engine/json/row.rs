//! An object whose values are still text. It answers reads from that text, and becomes an ordinary object, in place,
//! when it is changed or is read so much that waiting no longer pays.
#![expect(unsafe_code, reason = "an exotic class of QuickJS")]

use std::cell::{Cell, OnceCell};
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use rquickjs::Ctx;
use rquickjs::qjs::{self, JSAtom, JSContext, JSValue};

use super::layout::SharedLayout;
use super::object::{self, Slots};
use super::parser::{self, Rows};
use super::raw::Owned;
use super::{Fault, Parsed, scalar};
use crate::engine::world::runtime_of;

/// The most text that a row holds: its offsets are 16 bits.
pub(super) const LARGEST: usize = u16::MAX as usize;
/// What making a value costs, where reading the last one again costs 1. A row may spend as much as making all would.
const MAKING_COST: u32 = 3;

/// Followed in its block by `length` packed bytes.
struct Row {
    layout: SharedLayout,
    /// Arrays and objects that were read, which must keep their identity; all values once the keys were listed.
    made: OnceCell<Slots>,
    /// The last key read, which a sort reads again and again, and its value. Never an object.
    last: Cell<(JSAtom, JSValue)>,
    credit: Cell<u32>,
    length: u32,
}

/// `packed` is where each value ends, as a `u16`, and then the values' text with nothing between.
pub(super) fn new(layout: &SharedLayout, packed: &[u8]) -> Parsed<Owned> {
    let json = layout.json;
    // SAFETY: the block has room for the row and its bytes. From `JS_SetOpaque` on, the object owns it.
    unsafe {
        let object =
            json.own(qjs::JS_NewObjectProtoClass(json.ctx(), json.state().object_prototype, json.state().row_class))?;
        let row = json.allocate::<Row>(size_of::<Row>() + packed.len())?;
        row.write(Row {
            layout: layout.clone(),
            made: OnceCell::new(),
            last: Cell::new((qjs::JS_ATOM_NULL, qjs::JS_UNDEFINED)),
            credit: Cell::new(layout.keys.len() as u32 * MAKING_COST),
            length: packed.len() as u32,
        });
        ptr::copy_nonoverlapping(packed.as_ptr(), row.add(1).as_ptr().cast(), packed.len());
        qjs::JS_SetOpaque(object.as_raw(), row.as_ptr().cast());
        Ok(object)
    }
}

/// An object of the row class, for the length of one call from QuickJS.
pub(super) struct View<'a> {
    object: JSValue,
    row: &'a Row,
    block: *mut Row,
}

impl View<'_> {
    /// # Safety
    /// `object` is a live object of the row class.
    pub(super) unsafe fn of(object: JSValue) -> Option<Self> {
        // SAFETY: its opaque data is null or was written by `new`.
        unsafe {
            let block = qjs::JS_GetAnyOpaque(object, &mut 0).cast::<Row>();
            Some(View { object, row: block.as_ref()?, block })
        }
    }

    pub(super) fn layout(&self) -> &SharedLayout {
        &self.row.layout
    }

    /// Pays for making every value without keeping it, if there is credit left.
    pub(super) fn spend_all(&self) -> bool {
        self.row.credit.replace(0) > 0
    }

    /// Whether its text is still the whole truth: no array or object of it is out, and its prototype is the usual one.
    pub(super) fn is_as_it_came(&self) -> bool {
        // SAFETY: the object is alive.
        self.row.made.get().is_none() && unsafe { object::is_blank(self.row.layout.json, self.object) }
    }

    pub(super) fn token(&self, position: usize) -> &[u8] {
        // SAFETY: `new` put this many bytes after the row.
        let packed = unsafe { slice::from_raw_parts(self.block.add(1).cast::<u8>(), self.row.length as usize) };
        let (ends, text) = packed.split_at(self.row.layout.keys.len() * size_of::<u16>());
        let end = |position: usize| usize::from(u16::from_ne_bytes(ends.as_chunks().0[position]));
        &text[position.checked_sub(1).map_or(0, end)..end(position)]
    }

    fn slots(&self) -> Parsed<&Slots> {
        match self.row.made.get() {
            Some(slots) => Ok(slots),
            None => Slots::new(&self.row.layout).map(|slots| self.row.made.get_or_init(|| slots)),
        }
    }

    /// The value that is kept for a key, made now if need be.
    #[inline]
    fn keep(&self, slots: &Slots, position: usize) -> Parsed<JSValue> {
        // SAFETY: reads the tag.
        if unsafe { qjs::JS_IsUndefined(slots.values()[position]) } {
            let value = match self.token(position) {
                token @ [b'[' | b'{', ..] => parser::parse(self.row.layout.json, token, Rows::Eager),
                token => scalar::scalar(self.row.layout.json, token),
            };
            slots.put(position, value?.into_raw());
        }
        Ok(slots.values()[position])
    }

    fn keep_all(&self) -> Parsed<()> {
        let slots = self.slots()?;
        (0..slots.values().len()).try_for_each(|position| self.keep(slots, position).map(drop))
    }

    pub(super) fn value(&self, position: usize) -> Parsed<Owned> {
        match (self.row.made.get(), self.token(position)) {
            (Some(_), _) | (_, [b'[' | b'{', ..]) => {
                let kept = self.keep(self.slots()?, position)?;
                // SAFETY: the slots keep the value alive.
                Ok(unsafe { self.row.layout.json.share(kept) })
            }
            (None, token) => scalar::scalar(self.row.layout.json, token),
        }
    }

    /// Pays for a read, if there is credit left.
    fn spend(&self, cost: u32) -> bool {
        self.row.credit.get().checked_sub(cost).inspect(|left| self.row.credit.set(*left)).is_some()
    }

    /// Not while QuickJS lists keys: it counts the shape's properties before asking us and copies them after.
    fn become_ordinary(self) -> Parsed<()> {
        self.keep_all()?;
        let object = self.object;
        let Row { layout, made, .. } = self.detach();
        // SAFETY: a row's shape holds private fields at most, and these slots were made for its layout.
        unsafe { object::furnish(object, &layout, made.into_inner().expect("all values are kept")) }
    }

    fn detach(self) -> Row {
        // SAFETY: the object gives up the block, so this is the only copy of the row. `last` owned its reference.
        unsafe {
            qjs::JS_SetOpaque(self.object, ptr::null_mut());
            let row = self.block.read();
            qjs::JS_FreeValue(row.layout.json.ctx(), row.last.get().1);
            qjs::js_free(row.layout.json.ctx(), self.block.cast());
            row
        }
    }

    /// `None` if the object has become ordinary instead, and must be asked again.
    fn read(self, atom: JSAtom) -> Parsed<Option<JSValue>> {
        let json = self.row.layout.json;
        let (last_atom, last_value) = self.row.last.get();
        // SAFETY: the object is alive, `last` owns its value, and a descriptor that was found is ours to free.
        unsafe {
            if atom == last_atom {
                if self.spend(1) {
                    return Ok(Some(json.share(last_value).into_raw()));
                }
            } else if let Some(position) = self.row.layout.position(atom) {
                if self.spend(MAKING_COST) {
                    let value = self.value(position)?;
                    if !qjs::JS_IsObject(value.as_raw()) {
                        self.row.last.set((atom, json.share(value.as_raw()).into_raw()));
                        qjs::JS_FreeValue(json.ctx(), last_value);
                    }
                    return Ok(Some(value.into_raw()));
                }
            } else if self.spend(1) && object::is_blank(json, self.object) {
                let mut inherited = MaybeUninit::uninit();
                match qjs::JS_GetOwnProperty(json.ctx(), inherited.as_mut_ptr(), json.state().object_prototype, atom) {
                    ..0 => return Err(Fault::Thrown),
                    0 => return Ok(Some(qjs::JS_UNDEFINED)),
                    _ => {}
                }
                let qjs::JSPropertyDescriptor { flags, value, getter, setter } = inherited.assume_init();
                if flags & qjs::JS_PROP_GETSET as c_int == 0 {
                    return Ok(Some(value));
                }
                drop((json.own(getter), json.own(setter)));
            }
        }
        self.become_ordinary().map(|()| None)
    }
}

pub(super) fn register_class(ctx: &Ctx) -> rquickjs::Result<qjs::JSClassID> {
    // With no `set_property` or `has_property`, QuickJS derives them from the others.
    static METHODS: qjs::JSClassExoticMethods = qjs::JSClassExoticMethods {
        get_own_property: Some(get_own_property),
        get_own_property_names: Some(get_own_property_names),
        delete_property: Some(delete_property),
        define_own_property: Some(define_own_property),
        has_property: None,
        get_property: Some(get_property),
        set_property: None,
    };
    let class = qjs::JSClassDef {
        class_name: c"Object".as_ptr(),
        finalizer: Some(finalize),
        gc_mark: Some(mark),
        call: None,
        exotic: ptr::from_ref(&METHODS).cast_mut(),
    };
    let mut id = 0;
    // SAFETY: QuickJS copies the definition, and only reads the methods.
    let outcome = unsafe { qjs::JS_NewClass(runtime_of(ctx), qjs::JS_NewClassID(runtime_of(ctx), &mut id), &class) };
    if outcome < 0 { Err(rquickjs::Error::Allocation) } else { Ok(id) }
}

/// # Safety
/// As [`View::of`]. Programs only ever see rows that have their data.
unsafe fn view<'a>(object: JSValue) -> View<'a> {
    // SAFETY: by the caller's promise.
    unsafe { View::of(object) }.expect("a row has its data")
}

unsafe extern "C" fn get_property(ctx: *mut JSContext, object: JSValue, atom: JSAtom, receiver: JSValue) -> JSValue {
    // SAFETY: QuickJS passes a live row, atom and receiver, and takes the result.
    unsafe {
        let view = view(object);
        let json = view.row.layout.json;
        let ask_again = || {
            // Only `Reflect.get` takes a receiver.
            let key = json.own(qjs::JS_AtomToValue(ctx, atom))?;
            Ok(qjs::JS_Call(
                ctx,
                json.state().reflect_get,
                qjs::JS_UNDEFINED,
                3,
                [object, key.as_raw(), receiver].as_mut_ptr(),
            ))
        };
        view.read(atom).and_then(|value| value.map_or_else(ask_again, Ok)).unwrap_or(qjs::JS_EXCEPTION)
    }
}

unsafe extern "C" fn get_own_property(
    _: *mut JSContext,
    found: *mut qjs::JSPropertyDescriptor,
    object: JSValue,
    atom: JSAtom,
) -> c_int {
    // SAFETY: QuickJS passes a live row, and null or room for a descriptor whose value it takes.
    unsafe {
        let view = view(object);
        let Some(position) = view.row.layout.position(atom) else { return 0 };
        if !found.is_null() {
            let Ok(value) = view.value(position) else { return -1 };
            let flags = qjs::JS_PROP_C_W_E as c_int;
            let none = qjs::JS_UNDEFINED;
            found.write(qjs::JSPropertyDescriptor { flags, value: value.into_raw(), getter: none, setter: none });
        }
        1
    }
}

unsafe extern "C" fn get_own_property_names(
    ctx: *mut JSContext,
    names: *mut *mut qjs::JSPropertyEnum,
    count: *mut u32,
    object: JSValue,
) -> c_int {
    // SAFETY: QuickJS passes a live row and takes the list.
    unsafe {
        let view = view(object);
        // QuickJS goes on to ask for every descriptor, so the values are made once, and the next read adopts them.
        view.row.credit.set(0);
        if view.keep_all().is_err() {
            return -1;
        }
        qjs::JS_GetOwnPropertyNames(
            ctx,
            names,
            count,
            view.row.layout.template.as_raw(),
            qjs::JS_GPN_STRING_MASK as c_int,
        )
    }
}

unsafe extern "C" fn delete_property(ctx: *mut JSContext, object: JSValue, atom: JSAtom) -> c_int {
    // SAFETY: QuickJS passes a live row and atom.
    unsafe { view(object).become_ordinary().map_or(-1, |()| qjs::JS_DeleteProperty(ctx, object, atom, 0)) }
}

unsafe extern "C" fn define_own_property(
    ctx: *mut JSContext,
    object: JSValue,
    atom: JSAtom,
    value: JSValue,
    getter: JSValue,
    setter: JSValue,
    flags: c_int,
) -> c_int {
    // SAFETY: QuickJS passes a live row, and arguments that are handed back as they came.
    unsafe {
        view(object)
            .become_ordinary()
            .map_or(-1, |()| qjs::JS_DefineProperty(ctx, object, atom, value, getter, setter, flags))
    }
}

unsafe extern "C" fn mark(runtime: *mut qjs::JSRuntime, object: JSValue, mark: qjs::JS_MarkFunc) {
    // SAFETY: QuickJS passes a live row, whose slots own their values.
    unsafe {
        if let Some(slots) = View::of(object).and_then(|view| view.row.made.get()) {
            slots.values().iter().for_each(|value| qjs::JS_MarkValue(runtime, *value, mark));
        }
    }
}

unsafe extern "C" fn finalize(_: *mut qjs::JSRuntime, object: JSValue) {
    // SAFETY: QuickJS passes a row that is about to be freed.
    drop(unsafe { View::of(object) }.map(View::detach));
}
