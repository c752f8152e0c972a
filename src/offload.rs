//! Keeps work on large inputs off the thread that other users share.

use bytes::Bytes;

const LARGE_BYTES: usize = 64 << 10;

/// Does `work` on another thread if it goes through many `bytes`.
pub(crate) async fn aside_by_size<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if bytes <= LARGE_BYTES {
        return work();
    }
    tokio::task::spawn_blocking(work).await.expect("the work does not panic, and the runtime is up")
}
pub(crate) fn is_large(argument: &[u8]) -> bool {
    argument.len() > LARGE_BYTES
}

pub(crate) async fn aside_if_large<T: Send + 'static>(
    argument: &Bytes,
    work: impl FnOnce(Bytes) -> T + Send + 'static,
) -> T {
    let argument = argument.clone();
    aside_by_size(argument.len(), || work(argument)).await
}
