//! The task that makes batched records durable, and holds the log to its age and sizes.

use std::sync::Weak;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::Timestamp;

use super::Audit;
use super::room::Survey;
use crate::config::reached;
use crate::model::{RecordId, Retention, Shelf};
use crate::services::Services;
use crate::store::StoreResult;

/// Half of the second that a record may wait, which leaves the other half for the disk.
const WRITE_EVERY: Duration = Duration::from_millis(500);

const TRIM_EVERY: Duration = Duration::from_secs(2);

/// Runs until the log is dropped. A long trim must not hold up the writes, so each has its own loop.
pub(super) async fn keep(audit: Weak<Audit>) {
    let write = async |audit: &Audit| match audit.write_batch().await? {
        true => audit.services.store.flush().await,
        false => Ok(()),
    };
    let mut survey = Survey::default();
    let trim = async |audit: &Audit| {
        for shelf in Shelf::ALL {
            audit.services.store.trim_audit(shelf, retention(&audit.services, shelf)).await?;
        }
        if audit.services.store.trim_originals(audit.services.limits().undo_size_per_user.as_u64()).await? {
            reached!(undo_size_per_user);
        }
        survey.make_room(&audit.services).await
    };
    tokio::join!(repeat(&audit, WRITE_EVERY, write), repeat(&audit, TRIM_EVERY, trim));
}

async fn repeat(audit: &Weak<Audit>, pause: Duration, mut work: impl AsyncFnMut(&Audit) -> StoreResult<()>) {
    loop {
        tokio::time::sleep(pause).await;
        let Some(audit) = audit.upgrade() else { return };
        if let Err(error) = work(&audit).await {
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
