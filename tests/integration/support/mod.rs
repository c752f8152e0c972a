pub mod app;
pub mod browser;
pub mod changes;
pub mod client;
pub mod engine;
pub mod gate;
pub mod port;
pub mod postgres;
pub mod process;
pub mod proxy;
pub mod shared;
pub mod stand_in;

use std::time::{Duration, Instant};

/// Waits for something that happens in the background.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Asserts that the text or JSON of `whole` holds `part`.
#[track_caller]
pub fn assert_mentions(whole: impl ToString, part: &str) {
    let whole = whole.to_string();
    assert!(whole.contains(part), "{part:?} is not in {whole:.2000}");
}
