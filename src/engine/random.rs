//! `Math.random`, with its state outside the snapshot so that no two runs share a sequence.
#![expect(unsafe_code, reason = "a bare C function is several times cheaper to call than a wrapped closure")]

use std::cell::Cell;
use std::ffi::c_int;

use ring::rand::{SecureRandom, SystemRandom};
use rquickjs::{Ctx, Object, Result, qjs};

use super::world::own;

thread_local! {
    static STATE: Cell<Option<u64>> = const { Cell::new(None) };
}

pub(super) fn install(ctx: &Ctx) -> Result<()> {
    // The first use may probe the system in ways that confinement forbids.
    fill(&mut [0]);
    let kind = qjs::JSCFunctionEnum_JS_CFUNC_generic;
    // SAFETY: `random` has the signature of that kind of function, and the result is ours.
    let random =
        unsafe { own(ctx, qjs::JS_NewCFunction2(ctx.as_raw().as_ptr(), Some(random), c"random".as_ptr(), 0, kind, 0)) };
    ctx.globals().get::<_, Object>("Math")?.set("random", random?)
}

pub(super) fn forget_seed() {
    STATE.set(None);
}

pub(super) fn fill(bytes: &mut [u8]) {
    SystemRandom::new().fill(bytes).expect("the system gives random bytes");
}

extern "C" fn random(_: *mut qjs::JSContext, _: qjs::JSValue, _: c_int, _: *mut qjs::JSValue) -> qjs::JSValue {
    let mut generator = fastrand::Rng::with_seed(STATE.get().unwrap_or_else(|| {
        let mut seed = [0; 8];
        fill(&mut seed);
        u64::from_ne_bytes(seed)
    }));
    let number = generator.f64();
    STATE.set(Some(generator.get_seed()));
    qjs::__JS_NewFloat64(number)
}
