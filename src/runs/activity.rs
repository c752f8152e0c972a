//! The `activity` primitive: a program reads its caller's audit records, or all the changes of one run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::RunError;
use crate::audit::{Audit, AuditQuery, QueryError, Record, Viewer};
use crate::calls::Executor;
use crate::model::RecordId;
use crate::offload::aside_by_size;
use crate::sandbox::Answer;
use crate::services::Services;
use crate::store::StoreError;

const USAGE: &str = "activity takes {since, until, before, kind, outcome, changes, q, limit, offset}, \
                     or {run_id, limit, offset}";

/// Filters are a few short texts.
const MAX_ARGUMENT_BYTES: usize = 2_000;

/// About what a record or a change takes as JSON, besides a change's query and body.
const ENTRY_BYTES: usize = 400;

#[derive(Serialize)]
struct Page<T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<Record>,
    results: Vec<T>,
    #[serde(rename = "totalCount", skip_serializing_if = "Option::is_none")]
    total: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl<T> Page<T> {
    /// `results` has more than `size` if there is a next page.
    fn new(mut results: Vec<T>, offset: usize, size: usize) -> Page<T> {
        let next_offset = (results.len() > size).then(|| offset + size);
        results.truncate(size);
        Page { run: None, results, total: None, next_offset, warnings: Vec::new() }
    }
}

enum Refusal {
    Invalid(String),
    Store(StoreError),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Refusal {
        Refusal::Store(error)
    }
}

impl From<QueryError> for Refusal {
    fn from(error: QueryError) -> Refusal {
        match error {
            QueryError::Invalid(_, why) => Refusal::Invalid(why),
            QueryError::Store(error) => Refusal::Store(error),
        }
    }
}

/// The `run_id`, and the rest as the API's query string would give it.
fn parse(argument: &[u8]) -> Result<(Option<RecordId>, AuditQuery), String> {
    let argument = Some(argument).filter(|argument| argument.len() <= MAX_ARGUMENT_BYTES).ok_or(USAGE)?;
    let members: Option<Map<String, Value>> = serde_json::from_slice(argument).map_err(|_| USAGE)?;
    let mut members = members.unwrap_or_default();
    members.retain(|_, value| !value.is_null());
    if let Some(changes @ Value::Bool(_)) = members.get_mut("changes") {
        *changes = changes.to_string().into();
    }
    let run_id = members.swap_remove("run_id").map(|id| id.as_str().and_then(|id| id.trim().parse().ok()));
    let run_id = run_id.map(|id| id.ok_or("run_id must be the 32 characters that the run gave")).transpose()?;
    if run_id.is_some() && members.keys().any(|name| name != "limit" && name != "offset") {
        return Err(USAGE.into());
    }
    let query = AuditQuery::deserialize(Value::Object(members)).map_err(|error| format!("{error}: {USAGE}"))?;
    Ok((run_id, query))
}

pub(super) struct Activity<'a> {
    pub(super) services: &'a Services,
    pub(super) audit: &'a Arc<Audit>,
    pub(super) executor: &'a Executor<'a>,
}

impl Activity<'_> {
    pub(super) async fn answer(&self, argument: &[u8]) -> Answer {
        let page = match parse(argument) {
            Ok((Some(run), query)) => self.changes_of(run, query).await,
            Ok((None, query)) => self.records(query).await,
            Err(why) => Err(Refusal::Invalid(why)),
        };
        match page {
            Ok(page) => page,
            Err(Refusal::Invalid(why)) => Answer::invalid(why),
            Err(Refusal::Store(error)) => RunError::internal(error).into(),
        }
    }

    async fn records(&self, query: AuditQuery) -> Result<Answer, Refusal> {
        let size = query.size(self.services.limits());
        let filter = query.filter(self.services).await?;
        let search = self.audit.search(Viewer::of_own_records(self.executor.mandate().caller), filter).await?;
        let found = search.page(query.offset, size + 1).await?;
        let mut page = Page::new(found.records, query.offset, size);
        if let Some(id) = found.stopped_at {
            let warning =
                format!("The search took long, and stopped at {}: ask again with before: \"{id}\".", id.time());
            self.executor.warn(warning.clone());
            page.warnings.push(warning);
        }
        Ok(self.write_page(page, 0).await)
    }

    async fn changes_of(&self, run: RecordId, query: AuditQuery) -> Result<Answer, Refusal> {
        let detail = self.audit.record(Viewer::of_own_records(self.executor.mandate().caller), run).await?;
        let record = detail.ok_or_else(|| Refusal::Invalid("the audit log has no such run of yours".into()))?.record;
        // Whoever asks for a run wants all of it, so a page is as long as it may be.
        let size = AuditQuery { limit: query.limit.or(Some(usize::MAX)), ..AuditQuery::default() };
        let size = size.size(self.services.limits());
        let changes = self.audit.changes(&record, query.offset, size + 1).await?;
        let total = record.run.as_ref().and_then(|run| run.changes).map_or(0, |tally| tally.total());
        let text_bytes =
            changes.iter().flat_map(|change| [&change.query, &change.body]).flatten().map(String::len).sum();
        let page = Page { run: Some(record), total: Some(total), ..Page::new(changes, query.offset, size) };
        Ok(self.write_page(page, text_bytes).await)
    }

    async fn write_page(&self, page: Page<impl Serialize + Send + 'static>, text_bytes: usize) -> Answer {
        let bytes = page.results.len() * ENTRY_BYTES + text_bytes;
        // The page and its JSON are both held for a moment.
        let _charge = self.executor.client().meter.charge(2 * bytes);
        aside_by_size(bytes, move || Answer::value(&page)).await
    }
}
