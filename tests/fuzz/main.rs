//! Checks of the code that reads untrusted bytes, each against a plainer statement of the same rule.
//!
//! `tests/fuzz/run` builds this with libFuzzer. Built in the ordinary way, it checks the files that it is given:
//! `cargo run --example fuzz -- TARGET FILE...`.

#[expect(dead_code, reason = "the integration tests use the rest")]
#[path = "../integration/support/engine.rs"]
mod engine;
mod frames;
mod json;
#[cfg(fuzzing)]
mod libfuzzer;
mod mask;
mod path;

type Target = fn(&[u8]);

fn main() {
    let mut arguments = std::env::args().skip(1);
    let target: Target = match arguments.next().as_deref() {
        Some("frames") => frames::check,
        Some("json") => json::check,
        Some("mask") => mask::check,
        Some("path") => path::check,
        _ => panic!("the first argument is the target: frames, json, mask or path"),
    };
    #[cfg(fuzzing)]
    libfuzzer::drive(target, arguments);
    #[cfg(not(fuzzing))]
    arguments.for_each(|file| target(&std::fs::read(file).expect("the input can be read")));
}
