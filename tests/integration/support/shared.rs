//! Outside data, which may not be redistributed and so lives beside the checkout.

use std::path::{Path, PathBuf};

/// The path of `name` under `../shared`, or `None` after saying that the test is skipped.
pub fn path(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name);
    if path.exists() {
        return Some(path);
    }
    assert!(std::env::var("CI").as_deref() != Ok("true"), "../shared/{name} is missing, and CI needs it");
    eprintln!("skipped: ../shared/{name} is missing");
    None
}
