//! Lets the tests that need `../shared` be ignored where it is absent, so that they are not counted as passed.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(no_shared)");
    println!("cargo::rerun-if-env-changed=CI");
    // Cargo would build everything again each time if it were told to watch a path that does not exist.
    println!("cargo::rerun-if-changed=tests/build.rs");
    if std::path::Path::new("../shared/smartzone").exists() {
        println!("cargo::rerun-if-changed=../shared/smartzone");
    } else if std::env::var("CI").as_deref() != Ok("true") {
        println!("cargo::rustc-cfg=no_shared");
    }
}
