//! A backup of the whole store, taken by an operator while the gateway runs.

use std::io::{self, BufWriter};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures_util::{Stream, stream};
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;

use super::Accounts;
use crate::services::Services;
use crate::store::backup;

const BUFFER_BYTES: usize = 64 << 10;

impl Accounts {
    pub fn backup(&self) -> io::Result<impl Stream<Item = io::Result<Bytes>> + use<>> {
        copy(self.services.clone())
    }
}

/// Made on a thread of its own, and no faster than it is read. A failure cuts the connection.
fn copy(services: Arc<Services>) -> io::Result<impl Stream<Item = io::Result<Bytes>>> {
    let (writing, reading) = UnixStream::pair()?;
    let (succeed, succeeded) = oneshot::channel();
    writing.set_write_timeout(Some(services.limits().backup_stall).filter(|stall| !stall.is_zero()))?;
    reading.set_nonblocking(true)?;
    std::thread::Builder::new().name("backup".into()).spawn(move || {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, writing);
        match actix::System::new().block_on(backup::write(&services.store, &mut out, services.limits())) {
            Ok(records) => {
                tracing::info!(records, "sent a backup");
                let _ = succeed.send(());
            }
            Err(error) => tracing::error!(%error, "a backup failed"),
        }
    })?;
    Ok(stream::try_unfold(
        (tokio::net::UnixStream::from_std(reading)?, succeeded),
        |(mut reading, succeeded)| async move {
            let mut bytes = BytesMut::with_capacity(BUFFER_BYTES);
            match reading.read_buf(&mut bytes).await? {
                0 => succeeded.await.map(|()| None).map_err(|_| io::Error::other("the backup failed")),
                _ => Ok(Some((bytes.freeze(), (reading, succeeded)))),
            }
        },
    ))
}
