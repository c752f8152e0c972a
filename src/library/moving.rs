//! Exports follow their creator to a workspace that they join, and out of one that has no members left. Their
//! schedules, history and files come with them.

use std::time::Duration;

use super::definition::NAME_CHARACTERS;
use super::{ExportError, ExportResult, Exports};
use crate::config::reached;
use crate::model::{AuditEvent, EventKind, ExportId, ExportRecord, UserRecord, WorkspaceId};
use crate::store::StoreResult;

const SEARCH_INTERVAL: Duration = Duration::from_secs(60 * 60);
const SEARCH_STEP: usize = 200;

/// An export's name before and after, since another in its new workspace may have had it.
pub struct Moved {
    pub was: String,
    pub is: String,
}

impl Exports {
    /// How many of the exports in the user's workspace are theirs.
    pub async fn count_own(&self, user: &UserRecord) -> StoreResult<usize> {
        let exports = self.services.store.exports_of(user.workspace).await?;
        Ok(exports.iter().filter(|export| export.creator == user.id).count())
    }

    /// Refuses a move that would take the workspace past its limit.
    pub async fn check_move(&self, user: &UserRecord, to: WorkspaceId) -> ExportResult<()> {
        let own = self.count_own(user).await?;
        let most = self.services.limits().exports_per_workspace;
        let free = most.saturating_sub(self.services.store.exports_of(to).await?.len());
        if own <= free {
            return Ok(());
        }
        let advice = reached!(exports_per_workspace);
        let why =
            format!("your exports come with you, but you have {own} and that workspace can take {free} more. {advice}");
        Err(ExportError::Invalid("", why))
    }

    /// For a user who has joined another workspace, and is given as they were before. Gives their own exports.
    pub async fn bring_along(&self, user: &UserRecord) -> StoreResult<Vec<Moved>> {
        let mut moved = Vec::new();
        for export in self.services.store.exports_of(user.workspace).await? {
            if export.creator == user.id {
                moved.extend(self.follow_creator(&export).await?);
            }
        }
        self.rescue_from(user.workspace).await?;
        Ok(moved)
    }

    /// For a workspace that someone has left. If they were the last, what former members left there goes back to them.
    pub async fn rescue_from(&self, workspace: WorkspaceId) -> StoreResult<()> {
        self.rescue(&self.services.store.exports_of(workspace).await?).await
    }

    /// Finds the exports that a crash, or a release that did not move them, left out of everyone's reach. Never returns.
    pub async fn keep_rescuing(self) {
        loop {
            if let Err(error) = self.rescue_all().await {
                tracing::error!(%error, "cannot look for exports whose workspace has no members");
            }
            tokio::time::sleep(SEARCH_INTERVAL).await;
        }
    }

    async fn rescue_all(&self) -> StoreResult<()> {
        let mut after = ExportId([0; 16]);
        loop {
            let exports = self.services.store.exports_after(after, SEARCH_STEP).await?;
            let Some(last) = exports.last() else { return Ok(()) };
            after = last.id;
            self.rescue(&exports).await?;
            tokio::task::yield_now().await;
        }
    }

    /// Even past the workspace's limit, since nobody could otherwise reach them to delete them.
    async fn rescue(&self, exports: &[ExportRecord]) -> StoreResult<()> {
        for export in exports {
            if self.services.store.members(export.workspace, 0, 1).await?.is_empty() {
                self.follow_creator(export).await?;
            }
        }
        Ok(())
    }

    async fn follow_creator(&self, export: &ExportRecord) -> StoreResult<Option<Moved>> {
        let store = &self.services.store;
        let creator = store.user(export.creator).await?;
        let Some(creator) = creator.filter(|creator| creator.workspace != export.workspace) else { return Ok(None) };
        let moved = store.move_export(export.id, export.workspace, creator.workspace, free_name).await?;
        let Some(ExportRecord { name, .. }) = moved else { return Ok(None) };
        let detail = if name == export.name { name.clone() } else { format!("{}, now named {name}", export.name) };
        self.services.record(AuditEvent::new(creator.id, EventKind::ExportMoved).detail(detail)).await?;
        Ok(Some(Moved { was: export.name.clone(), is: name }))
    }
}

/// `name`, or else `name-2` and so on.
fn free_name(name: &str, held: &[ExportRecord]) -> String {
    let numbered = (2..).map(|number| {
        let suffix = format!("-{number}");
        name.chars().take(NAME_CHARACTERS - suffix.len()).chain(suffix.chars()).collect()
    });
    let mut names = std::iter::once(name.to_owned()).chain(numbered);
    names.find(|name| held.iter().all(|other| other.name != *name)).expect("the numbers outlast the exports")
}
