//! The task that makes batched records durable, and holds the log to its age and sizes.

use std::sync::Weak;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::Timestamp;

use super::room::Survey;
use crate::store::{RecordId, Retention, Services, Shelf, StoreResult};
use crate::tenant::Shared;

/// Half of the second that a record may wait, which leaves the other half for the disk.
const WRITE_EVERY: Duration = Duration::from_millis(500);

const TRIM_EVERY: Duration = Duration::from_secs(2);

/// Runs until the tenants are dropped. A long trim must not hold up the writes, so each has its own loop.
pub(in crate::tenant) async fn keep(shared: Weak<Shared>) {
    let write = async |shared: &Shared| match shared.write_batch().await? {
        true => shared.services.store.flush().await,
        false => Ok(()),
    };
    let mut survey = Survey::default();
    let trim = async |shared: &Shared| {
        for shelf in Shelf::ALL {
            shared.services.store.trim_audit(shelf, retention(&shared.services, shelf)).await?;
        }
        survey.make_room(&shared.services).await
    };
    tokio::join!(repeat(&shared, WRITE_EVERY, write), repeat(&shared, TRIM_EVERY, trim));
}

async fn repeat(shared: &Weak<Shared>, pause: Duration, mut work: impl AsyncFnMut(&Shared) -> StoreResult<()>) {
    loop {
        tokio::time::sleep(pause).await;
        let Some(shared) = shared.upgrade() else { return };
        if let Err(error) = work(&shared).await {
            tracing::error!(%error, "cannot keep the audit log");
        }
    }
}

fn retention(services: &Services, shelf: Shelf) -> Retention {
    let limits = services.limits();
    let (user, total) = match shelf {
        // Their sizes are kept by `room`, which deletes none.
        Shelf::Changes => (ByteSize(u64::MAX), ByteSize(u64::MAX)),
        Shelf::Reads => (limits.audit_reads_per_user, limits.audit_reads_size),
        Shelf::Attempts | Shelf::Events | Shelf::FailedSignIns | Shelf::Exports => {
            (limits.audit_others_per_user, limits.audit_others_size)
        }
    };
    let oldest = services.clock.now().checked_sub(limits.audit_retention).unwrap_or(Timestamp::MIN);
    Retention { from: RecordId::first_at(oldest), user_bytes: user.as_u64(), total_bytes: total.as_u64() }
}
