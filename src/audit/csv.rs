//! A search as CSV: a row for each change, and one for each record without changes.

use std::collections::VecDeque;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};

use super::record::{AuditedChange, Record};
use super::search::{CHANGES_AT_ONCE, Search};
use crate::spreadsheet::Sheet;
use crate::store::StoreResult;

const CHUNK_BYTES: usize = 64 << 10;

type Column = (&'static str, fn(&Record, Option<&AuditedChange>) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("time_utc", |record, change| Some(format!("{:.3}", change.map_or(record.at, |change| change.at)))),
    ("id", |record, _| Some(record.id.to_string())),
    ("user", |record, _| Some(record.user.to_string())),
    ("kind", |record, _| Some(record.kind.into())),
    ("outcome", |record, _| Some(record.outcome.to_string())),
    ("client", |record, _| Some(record.run.as_ref()?.client.to_string())),
    ("access", |record, _| Some(record.run.as_ref()?.access.level.to_string())),
    ("secrets", |record, _| Some(record.run.as_ref()?.access.secrets.to_string())),
    ("dry_run", |record, _| Some(record.run.as_ref()?.dry_run.to_string())),
    ("wall_ms", |record, _| Some(record.run.as_ref()?.wall_ms?.to_string())),
    ("cpu_ms", |record, _| Some(record.run.as_ref()?.cpu_ms?.to_string())),
    ("calls", |record, _| Some(record.run.as_ref()?.calls?.to_string())),
    ("change", |_, change| Some(change?.number.to_string())),
    ("surface", |_, change| Some(change?.surface.to_string())),
    ("method", |_, change| Some(change?.method.clone())),
    ("path", |_, change| Some(change?.path.clone())),
    ("change_outcome", |_, change| Some(change?.fate.outcome.name().into())),
    ("status", |_, change| Some(change?.fate.status?.to_string())),
    ("error", |_, change| change?.fate.error.clone()),
    ("query", |_, change| change?.query.clone()),
    ("body", |_, change| change?.body.clone()),
    ("cut", |_, change| Some(change?.cut.to_string())),
    ("detail", |record, _| Some(record.event.as_ref()?.detail.clone())),
    ("by", |record, _| Some(record.event.as_ref()?.by.as_ref()?.to_string())),
    ("ip", |record, _| Some(record.event.as_ref()?.ip?.to_string())),
    ("object", |_, change| change?.details.object.clone()),
    ("summary", |_, change| change?.details.summary.clone()),
    ("diff", |_, change| serde_json::to_string(Some(&change?.details.diff).filter(|diff| !diff.is_empty())?).ok()),
    ("effect", |_, change| Some(change?.details.effect?.name().into())),
    ("irreversible", |_, change| change?.details.irreversible.clone()),
    ("undoes", |record, _| Some(record.run.as_ref()?.undoes?.to_string())),
];

struct Download {
    search: Search,
    sheet: Sheet,
    records: VecDeque<Record>,
    /// How many changes of the first of `records` have been written.
    written: usize,
}

impl Search {
    /// Holds a few blocks at a time, whatever the log's length. An error cuts the download off.
    pub fn into_csv(self) -> impl Stream<Item = StoreResult<Bytes>> {
        let sheet = Sheet::new(COLUMNS.iter().map(|(name, _)| name));
        let download = Download { search: self, sheet, records: VecDeque::new(), written: 0 };
        let chunks = stream::try_unfold(download, async |mut download| {
            download.fill().await?;
            let chunk = download.sheet.take();
            StoreResult::Ok((!chunk.is_empty()).then(|| (chunk.into(), download)))
        });
        chunks.inspect_err(|error| tracing::error!(%error, "a download of the audit log was cut off"))
    }
}

impl Download {
    async fn fill(&mut self) -> StoreResult<()> {
        while self.sheet.waiting() < CHUNK_BYTES {
            let Some(record) = self.records.front() else {
                let Some(records) = self.search.next().await? else { break };
                self.records = records.into();
                continue;
            };
            let changes = self.search.audit.changes(record, self.written, CHANGES_AT_ONCE).await?;
            let alone = (changes.is_empty() && self.written == 0).then_some(None);
            for change in changes.iter().map(Some).chain(alone) {
                self.sheet.row(COLUMNS.iter().map(|(_, cell)| cell(record, change).unwrap_or_default()));
            }
            self.written += changes.len();
            if changes.len() < CHANGES_AT_ONCE {
                self.records.pop_front();
                self.written = 0;
            }
        }
        Ok(())
    }
}
