//! The JavaScript world: built once, lent to a run, and put back as it was.
#![expect(unsafe_code, reason = "restores the heap, and reaches parts of QuickJS that rquickjs does not wrap")]

use std::ffi::{CStr, c_int, c_void};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use anyhow::anyhow;
use rquickjs::{CatchResultExt, Context, Ctx, Function, Object, Persistent, Result, Runtime, Value, qjs};
use rustix::process::{Resource, getrlimit};

use super::heap::{Allocator, Heap};
use super::host::Host;
use super::json::Json;
use super::modules::{self, Library};
use super::{natives, random};

/// Half of a main thread's usual stack; the rest is for natives called at the deepest point.
const STACK_BYTES: u64 = 4 << 20;

unsafe extern "C" {
    fn tzset();
}

/// Lives as long as its process: freeing the runtime object by object would be wasted work.
pub(super) struct World {
    heap: Rc<Heap>,
    context: ManuallyDrop<Context>,
    prelude: ManuallyDrop<Persistent<Object<'static>>>,
    json: Json,
    is_used: bool,
}

/// What a run may use.
pub(super) struct Scope<'js> {
    pub ctx: Ctx<'js>,
    pub json: Json,
    prelude: Object<'js>,
    heap: Rc<Heap>,
}

impl World {
    pub(super) fn build() -> anyhow::Result<(World, Rc<Host>)> {
        use_utc();
        let library = Library::compile()?;
        let heap = Rc::new(Heap::reserve()?);
        let host = Rc::new(Host::new(heap.clone()));
        // A sanitiser sees only the blocks of `malloc`. They are outside the snapshot, so a fuzzer makes one long run.
        let runtime = if cfg!(fuzzing) { Runtime::new() } else { Runtime::new_with_alloc(Allocator(heap.clone())) };
        let runtime = ManuallyDrop::new(runtime?);
        let stack_bytes = getrlimit(Resource::Stack).current.map_or(STACK_BYTES, |bytes| STACK_BYTES.min(bytes / 2));
        runtime.set_max_stack_size(stack_bytes as usize);
        let tracker = host.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_handled| {
            tracker.track_rejection(&ctx, promise, reason, is_handled);
        })));
        let context = ManuallyDrop::new(Context::full(&runtime)?);
        let (json, prelude) = context.with(|ctx| {
            let furnish = || {
                library.install(&ctx);
                random::install(&ctx)?;
                natives::install(&ctx, &host)?;
                Ok((Json::install(&ctx)?, Persistent::save(&ctx, modules::load(&ctx, "prelude.ts")?)))
            };
            // SAFETY: the runtime is never freed, and its allocator keeps the heap alive.
            unsafe {
                qjs::JS_SetInterruptHandler(runtime_of(&ctx), Some(on_poll), Rc::as_ptr(&heap) as *mut c_void);
                heap.pace(runtime_of(&ctx));
            }
            furnish().catch(&ctx).map_err(|error| anyhow!("cannot build the JavaScript world: {error}"))
        })?;
        heap.take_snapshot();
        Ok((World { heap, context, prelude: ManuallyDrop::new(prelude), json, is_used: false }, host))
    }

    /// Called once after a fork.
    pub(super) fn unshare(&self) {
        self.heap.unshare();
    }

    pub(super) fn ask_before_growing(&self, ask: Box<dyn Fn(u32)>) {
        self.heap.ask_before_growing(ask);
    }

    /// By its end, `act` must have dropped every `Persistent` that it made.
    pub(super) fn run<T>(&mut self, memory_bytes: usize, alarm: Box<dyn FnOnce()>, act: impl FnOnce(&Scope) -> T) -> T {
        // Left until now, since many workers serve one run only.
        if std::mem::replace(&mut self.is_used, true) {
            // SAFETY: values bound to the last run's `ctx` cannot outlive `with`, and its caller dropped the others.
            unsafe { self.heap.restore() };
        }
        self.heap.limit(memory_bytes, alarm);
        random::forget_seed();
        let outcome = self.context.with(|ctx| {
            // SAFETY: a live context. Adding `performance` again starts its clock from zero.
            unsafe {
                qjs::JS_UpdateStackTop(runtime_of(&ctx));
                qjs::JS_AddPerformance(ctx.as_raw().as_ptr());
            }
            let prelude = Persistent::clone(&self.prelude).restore(&ctx).expect("saved from this runtime");
            let scope = Scope { ctx, json: self.json, prelude, heap: self.heap.clone() };
            act(&scope)
        });
        // SAFETY: nothing reads the heap until it has been restored.
        unsafe { self.heap.shrink() };
        outcome
    }
}

impl<'js> Scope<'js> {
    /// One of the functions that `prelude.ts` exports for the engine.
    pub(super) fn hook(&self, name: &str) -> Result<Function<'js>> {
        self.prelude.get(name)
    }

    /// Frees unreachable cycles if they might stand in the way of a reply and the values made from it.
    pub(super) fn make_room(&self, reply_bytes: usize) {
        if self.heap.room() / 2 < reply_bytes {
            self.ctx.run_gc();
        }
    }

    /// Runs one job, and says whether there was one.
    pub(super) fn run_job(&self) -> Result<bool> {
        let mut job_context = std::ptr::null_mut();
        // SAFETY: a live runtime. rquickjs's own call would keep a thrown value outside the heap.
        match unsafe { qjs::JS_ExecutePendingJob(runtime_of(&self.ctx), &mut job_context) } {
            ..0 => Err(rquickjs::Error::Exception),
            ran => Ok(ran > 0),
        }
    }
}

/// Compiles without running. `flags` are QuickJS's `JS_EVAL_*`.
pub(super) fn compile<'js>(ctx: &Ctx<'js>, name: &CStr, source: &str, flags: u32) -> Result<Value<'js>> {
    let text = [source.as_bytes(), b"\0"].concat();
    let flags = (flags | qjs::JS_EVAL_FLAG_COMPILE_ONLY) as c_int;
    // SAFETY: the text ends with the NUL that QuickJS requires, and the result is ours.
    unsafe {
        own(ctx, qjs::JS_Eval(ctx.as_raw().as_ptr(), text.as_ptr().cast(), source.len() as _, name.as_ptr(), flags))
    }
}

/// Runs what [`compile`] gave.
pub(super) fn evaluate<'js>(compiled: &Value<'js>) -> Result<Value<'js>> {
    let ctx = compiled.ctx().as_raw().as_ptr();
    // SAFETY: the call consumes one reference, which is made for it, and the result is ours.
    unsafe { own(compiled.ctx(), qjs::JS_EvalFunction(ctx, qjs::JS_DupValue(ctx, compiled.as_raw()))) }
}

/// # Safety
/// `value` is the exception marker, or a reference that the caller owns in this context.
pub(super) unsafe fn own<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Result<Value<'js>> {
    // SAFETY: by the caller's promise.
    unsafe {
        if qjs::JS_IsException(value) {
            Err(rquickjs::Error::Exception)
        } else {
            Ok(Value::from_raw(ctx.clone(), value))
        }
    }
}

pub(super) fn runtime_of(ctx: &Ctx) -> *mut qjs::JSRuntime {
    // SAFETY: a live context.
    unsafe { qjs::JS_GetRuntime(ctx.as_raw().as_ptr()) }
}

/// Called every 10,000 branches or calls. Stops a program that has run out of memory and caught the error.
unsafe extern "C" fn on_poll(_: *mut qjs::JSContext, heap: *mut c_void) -> c_int {
    // SAFETY: QuickJS passes the pointer given in `build`.
    unsafe { &*heap.cast::<Heap>() }.is_exhausted().into()
}

/// The C library reads its time zone once, perhaps from a file, which a confined worker cannot open.
fn use_utc() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the zygote has one thread. Elsewhere, Rust's own readers of the environment take the same lock.
    ONCE.call_once(|| unsafe {
        std::env::set_var("TZ", "UTC0");
        tzset();
    });
}
