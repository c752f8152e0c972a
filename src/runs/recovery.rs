//! The changes of a run that never wrote its report. Each was recorded before it was sent, so none is missing.

use super::ledger::{Ledger, Target};
use super::{Report, Shared};
use crate::audit::stored::StoredChange;
use crate::model::RunRecord;
use crate::store::StoreResult;

impl Shared {
    pub(super) async fn recover_changes(&self, run: &RunRecord, report: &mut Report) -> StoreResult<()> {
        let (services, limits) = (&self.services, self.services.limits());
        let most = limits.max_changes_ceiling.max(limits.changes_per_run) + limits.audit_refusals;
        let mut changes = Vec::new();
        for change in services.store.changes(run.id.into(), 0..most).await? {
            let StoredChange { method, path, surface, .. } = StoredChange::open(&services.vault, run.user, &change)?;
            changes.push((Target { method, path, surface }, change.fate));
        }
        if !changes.is_empty() {
            let ledger = Ledger::recovered(report.call_counts().total, changes);
            report.set_calls(ledger.summary(limits.tool_reply_characters / 4));
        }
        Ok(())
    }
}
