//! How one run is to be carried out, beyond what its caller asked for.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::undo::Undoing;
use super::{OnDisconnect, Report};
use crate::config::Limits;
use crate::model::{ExportId, RunId};
use crate::sandbox::LongRunPermit;

/// Stands for no time limit where a deadline is needed.
pub(super) const NO_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) struct Job {
    pub(super) id: RunId,
    /// A long run has the background limits, and does not count among its user's ordinary runs.
    pub(super) long_run: Option<Arc<LongRunPermit>>,
    pub(super) export: Option<ExportFile>,
    /// In place of the program.
    pub(super) undo: Option<Undoing>,
    /// Gets the report so far, whenever that has changed.
    pub(super) progress: Option<watch::Sender<Report>>,
}

/// What an export's rows become. It is the only one of the report's `files`.
pub struct ExportFile {
    pub id: ExportId,
    /// Its extension gives the format.
    pub file_name: String,
}

/// How a door waits for the tool.
pub struct Waiting {
    pub on_disconnect: OnDisconnect,
    /// For a background run. No wait is longer than an ordinary run.
    pub patience: Duration,
    pub progress: Option<watch::Sender<Report>>,
}

impl From<OnDisconnect> for Waiting {
    fn from(on_disconnect: OnDisconnect) -> Waiting {
        Waiting { on_disconnect, patience: Duration::MAX, progress: None }
    }
}

impl Job {
    pub(super) fn is_long(&self) -> bool {
        self.long_run.is_some()
    }

    pub(super) fn wall_clock(&self, limits: &Limits) -> Duration {
        match self.is_long() {
            _ if self.undo.is_some() => NO_LIMIT,
            true => limits.background_wall_clock,
            false => limits.run_wall_clock,
        }
    }

    pub(super) fn cpu(&self, limits: &Limits) -> Duration {
        if self.is_long() { limits.background_cpu } else { limits.run_cpu }
    }
}
