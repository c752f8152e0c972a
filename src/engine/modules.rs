//! The built-in TypeScript modules: compiled before any fork, and read into a world only when first imported.
#![expect(unsafe_code, reason = "QuickJS's bytecode and module loader")]

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{ptr, slice};

use anyhow::anyhow;
use rquickjs::{CatchResultExt, Context, Ctx, Exception, Object, Result, Runtime, qjs};

use super::heap::{Allocator, Heap};
use super::js;
use super::world::{compile, evaluate, own, runtime_of};
use crate::rewriter;

/// Bytecode by file name.
pub(super) struct Library(HashMap<&'static str, Vec<u8>>);

impl Library {
    /// Uses a runtime and a heap of its own, so that no worker inherits the compiler's litter.
    pub(super) fn compile() -> anyhow::Result<Library> {
        Context::full(&Runtime::new_with_alloc(Allocator(Heap::reserve()?.into()))?)?.with(|ctx| {
            // SAFETY: neither callback uses the last argument.
            unsafe { qjs::JS_SetModuleLoaderFunc(runtime_of(&ctx), Some(resolve), Some(stand_in), ptr::null_mut()) };
            let compiled = js::MODULES.iter().map(|(name, source)| {
                let bytecode = bytecode(&ctx, name, source).catch(&ctx);
                Ok((*name, bytecode.map_err(|error| anyhow!("cannot compile {name}: {error}"))?))
            });
            compiled.collect::<anyhow::Result<_>>().map(Library)
        })
    }

    pub(super) fn install(self, ctx: &Ctx) {
        let library = Box::into_raw(Box::new(self));
        // SAFETY: like the runtime, the library is never freed.
        unsafe { qjs::JS_SetModuleLoaderFunc(runtime_of(ctx), Some(resolve), Some(read), library.cast()) };
    }
}

/// The exports of a module, which is evaluated now unless it has been already.
pub(super) fn load<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Object<'js>> {
    let importer =
        compile(ctx, c"importer.ts", &format!("export * as loaded from {name:?}"), qjs::JS_EVAL_TYPE_MODULE)?;
    match evaluate(&importer)?.into_promise().and_then(|promise| promise.result::<()>()) {
        Some(outcome) => outcome?,
        None => return Err(Exception::throw_internal(ctx, "a built-in module must not use top-level await")),
    }
    // SAFETY: `importer` is a module that has been evaluated, and the result is ours.
    let exports = unsafe {
        own(ctx, qjs::JS_GetModuleNamespace(ctx.as_raw().as_ptr(), qjs::JS_VALUE_GET_PTR(importer.as_raw()).cast()))
    };
    exports?.get::<Object>()?.get("loaded")
}

fn bytecode(ctx: &Ctx, name: &str, source: &str) -> Result<Vec<u8>> {
    let module = compile(ctx, &CString::new(name)?, &rewriter::strip_types(source), qjs::JS_EVAL_TYPE_MODULE)?;
    let flags = qjs::JS_WRITE_OBJ_BYTECODE | qjs::JS_WRITE_OBJ_STRIP_SOURCE | qjs::JS_WRITE_OBJ_STRIP_DEBUG;
    let ctx = ctx.as_raw().as_ptr();
    let mut length = 0;
    // SAFETY: QuickJS returns null, or `length` bytes for us to free.
    unsafe {
        let bytes = qjs::JS_WriteObject(ctx, &mut length, module.as_raw(), flags as c_int);
        if bytes.is_null() {
            return Err(rquickjs::Error::Exception);
        }
        let copy = slice::from_raw_parts(bytes, length as usize).to_vec();
        qjs::js_free(ctx, bytes.cast());
        Ok(copy)
    }
}

/// A module is known by its file name, whatever its folder. Only modules may import: programs have no `.ts` name.
unsafe extern "C" fn resolve(
    ctx: *mut qjs::JSContext,
    importer: *const c_char,
    path: *const c_char,
    _: *mut c_void,
) -> *mut c_char {
    // SAFETY: QuickJS passes its live context and two C strings, and frees the result.
    unsafe {
        if !CStr::from_ptr(importer).to_bytes().ends_with(b".ts") {
            qjs::JS_ThrowReferenceError(
                ctx,
                c"import is not available: everything a program can use is a global".as_ptr(),
            );
            return ptr::null_mut();
        }
        let folder_length =
            CStr::from_ptr(path).to_bytes().iter().rposition(|byte| *byte == b'/').map_or(0, |at| at + 1);
        qjs::js_strdup(ctx, path.add(folder_length))
    }
}

/// Compiling a module looks up its imports, but not what they export.
unsafe extern "C" fn stand_in(ctx: *mut qjs::JSContext, name: *const c_char, _: *mut c_void) -> *mut qjs::JSModuleDef {
    // SAFETY: QuickJS passes its live context and a C string. The module is never evaluated.
    unsafe { qjs::JS_NewCModule(ctx, name, None) }
}

unsafe extern "C" fn read(
    ctx: *mut qjs::JSContext,
    name: *const c_char,
    library: *mut c_void,
) -> *mut qjs::JSModuleDef {
    // SAFETY: QuickJS passes its live context, a C string and the pointer given in `install`. The bytecode is its
    // own. The context keeps a reference to each module, so ours can go.
    unsafe {
        let Some(bytes) = (*library.cast::<Library>()).0.get(&*CStr::from_ptr(name).to_string_lossy()) else {
            qjs::JS_ThrowReferenceError(ctx, c"%s is not a built-in module".as_ptr(), name);
            return ptr::null_mut();
        };
        let module = qjs::JS_ReadObject(ctx, bytes.as_ptr(), bytes.len() as _, qjs::JS_READ_OBJ_BYTECODE as c_int);
        if qjs::JS_IsException(module) {
            return ptr::null_mut();
        }
        qjs::JS_FreeValue(ctx, module);
        qjs::JS_VALUE_GET_PTR(module).cast()
    }
}
