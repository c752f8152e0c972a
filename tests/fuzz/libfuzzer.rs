//! Hands the process over to libFuzzer.
#![expect(unsafe_code, reason = "libFuzzer's interface is C")]

use std::ffi::{CString, c_char, c_int};
use std::sync::OnceLock;

use crate::Target;

static TARGET: OnceLock<Target> = OnceLock::new();

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *mut c_char,
        check: unsafe extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

/// `options` are libFuzzer's own.
pub fn drive(target: Target, options: impl Iterator<Item = String>) {
    TARGET.get_or_init(|| target);
    // The engine has a thread of its own, whose panic must count as a find too.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    let words = std::env::args().take(1).chain(options);
    let mut words: Vec<_> = words.map(|word| CString::new(word).expect("it came from C").into_raw()).collect();
    let mut count = words.len() as c_int;
    // SAFETY: the pointers are `count` C strings, which are never freed.
    unsafe { LLVMFuzzerRunDriver(&mut count, &mut words.as_mut_ptr(), check) };
}

unsafe extern "C" fn check(data: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer passes a block of this length, and never a null pointer.
    TARGET.wait()(unsafe { std::slice::from_raw_parts(data, length) });
    0
}
