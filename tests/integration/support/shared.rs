//! Outside data, which may not be redistributed and so lives beside the checkout.
//!
//! A test that can do nothing without it has `#[cfg_attr(no_shared, ignore = "needs ../shared")]`.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of `name` under `../shared`, or `None` after saying that this part of the test is skipped.
pub fn path(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name);
    if path.exists() {
        return Some(path);
    }
    if !cfg!(no_shared) {
        panic!("../shared/{name} is missing");
    }
    let thread = std::thread::current();
    // The harness hides what a passing test gives to `eprintln!`.
    let _ = writeln!(std::io::stderr(), "skipped: the part of {} that needs ../shared/{name}", thread.name().unwrap());
    None
}
