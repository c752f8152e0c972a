//! Walks the audit log from the newest record back, a few blocks at a time.
//!
//! Blocks overlap in time, but none holds a record newer than its id. So once a block has been read, every record
//! from its id on is known, and can be handed out in order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use super::Audit;
use super::filter::{Filter, Viewer};
use super::record::{EventFacts, Record, RunFacts};
use super::stored::{ChangeSummary, Runs, StoredChange};
use crate::model::{Block, BlockHead, BlockQuery, EventRecord, RecordId, RunId, RunStatus, Shelf, UserId};
use crate::store::StoreResult;
use crate::words::program_start;

/// A first page often needs one block; a long search should make few trips to the store.
const FIRST_BLOCKS: usize = 4;
const MOST_BLOCKS: usize = 64;

pub(super) const CHANGES_AT_ONCE: usize = 500;

pub struct Search {
    pub(super) audit: Arc<Audit>,
    viewer: Viewer,
    filter: Filter,
    /// `None` once there are no more blocks.
    next: Option<BlockQuery>,
    /// Matches that an unread block could still come before.
    held: Vec<Record>,
    emails: HashMap<UserId, Arc<str>>,
    /// A page's, after which no further block is opened.
    deadline: Option<Instant>,
}

/// A page of records.
#[derive(Default)]
pub struct Found {
    pub records: Vec<Record>,
    /// Set if the search ran out of time: it has not looked at what is older than this.
    pub stopped_at: Option<RecordId>,
}

impl Audit {
    pub async fn search(self: &Arc<Self>, viewer: Viewer, filter: Filter) -> StoreResult<Search> {
        self.flush().await?;
        let next = filter.blocks(&viewer).map(|query| BlockQuery { limit: FIRST_BLOCKS, ..query });
        Ok(Search {
            audit: self.clone(),
            viewer,
            filter,
            next,
            held: Vec::new(),
            emails: HashMap::new(),
            deadline: None,
        })
    }
}

/// All that a search can find a change by. Secrets were masked before it was stored.
fn searchable_text(change: &StoredChange) -> String {
    let line = change.line();
    let line = percent_encoding::percent_decode_str(&line).decode_utf8_lossy();
    let parts = [Some(&*line), change.query.as_deref(), change.body.as_deref(), change.details.summary.as_deref()];
    Vec::from_iter(parts.into_iter().flatten()).join("\n")
}

impl Search {
    pub async fn page(mut self, offset: usize, limit: usize) -> StoreResult<Found> {
        self.deadline = Some(Instant::now() + self.audit.services.limits().audit_search_time);
        let mut found = Found::default();
        let mut to_skip = offset;
        while let Some(records) = self.next().await? {
            let skipped = to_skip.min(records.len());
            to_skip -= skipped;
            found.records.extend(records.into_iter().skip(skipped));
            if found.records.len() >= limit {
                found.records.truncate(limit);
                break;
            }
            if self.is_late() {
                found.stopped_at = self.next.as_ref().map(|query| query.ids.end.min(query.oldest_below));
                break;
            }
        }
        Ok(found)
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The next matches, newest first, which may be none. `None` at the end.
    pub async fn next(&mut self) -> StoreResult<Option<Vec<Record>>> {
        let Some(query) = self.next.take() else { return Ok(None) };
        let blocks = self.audit.services.store.blocks(query.clone()).await?;
        let mut unfinished_at = blocks.last().filter(|_| blocks.len() == query.limit);
        for (read, block) in (1..).zip(&blocks) {
            let matches = self.matches_in(block).await?;
            self.held.extend(matches);
            if self.is_late() && read < blocks.len() {
                unfinished_at = Some(block);
                break;
            }
            // Runs share this thread.
            tokio::task::yield_now().await;
        }
        self.held.sort_unstable_by_key(|record| std::cmp::Reverse(record.id));
        let Some(last) = unfinished_at else {
            return Ok(Some(std::mem::take(&mut self.held)));
        };
        let ids = query.ids.start..last.head.id;
        let limit = MOST_BLOCKS.min(query.limit * 2);
        self.next = Some(BlockQuery { ids, limit, ..query });
        let known = self.held.partition_point(|record| record.id >= last.head.id);
        Ok(Some(self.held.drain(..known).collect()))
    }

    pub(super) async fn matches_in(&mut self, block: &Block) -> StoreResult<Vec<Record>> {
        let services = self.audit.services.clone();
        let mut records = match block.head.shelf.holds_runs() {
            false => self.event(&block.head, block.open(&services.vault)?).await?,
            true => self.runs(&block.head, block.open(&services.vault)?, services.clock.now()).await?,
        };
        let ids = self.filter.ids();
        records.retain(|record| ids.contains(&record.id) && self.filter.fits_outcome(record));
        Ok(records)
    }

    async fn event(&mut self, head: &BlockHead, event: EventRecord) -> StoreResult<Vec<Record>> {
        let EventRecord { kind, by, detail, ip } = event;
        if !self.has_text(&detail) && !self.has_text(kind.title()) {
            return Ok(Vec::new());
        }
        let by = match by {
            Some(actor) => Some(self.email(actor).await?),
            None => None,
        };
        Ok(vec![Record {
            id: head.id,
            at: head.id.time(),
            kind: kind.name(),
            outcome: if head.shelf == Shelf::FailedSignIns { "failed" } else { "ok" }.into(),
            user: self.email(head.user).await?,
            user_id: head.user,
            run: None,
            event: Some(EventFacts { title: kind.title(), detail, by, ip }),
        }])
    }

    async fn runs(&mut self, head: &BlockHead, block: Runs, now: Timestamp) -> StoreResult<Vec<Record>> {
        let user = self.email(head.user).await?;
        let mut records = Vec::new();
        let clients_with_text: Vec<_> = block.clients.iter().map(|(name, _)| self.has_text(name)).collect();
        let mut program_starts = vec![None; block.programs.len()];
        for mut run in block.runs {
            let matching_change = match &mut run.changes {
                Some(summary) => self.look_through(head, summary).await?,
                None => None,
            };
            // The summary keeps the lines of changes that have been shed.
            let is_in_summary =
                || run.changes.iter().flat_map(|summary| &summary.first).any(|line| self.has_text(line));
            if !clients_with_text[run.client] && matching_change.is_none() && !is_in_summary() {
                continue;
            }
            let due = run.changes.as_ref().and_then(|summary| summary.due);
            let outcome = match due {
                Some(due) if now < due && !self.has_lost_its_lease(head, now).await? => "running".into(),
                Some(_) => "interrupted".into(),
                None => run.outcome(),
            };
            let milliseconds = |micros| due.is_none().then_some(micros as f64 / 1000.0);
            let (client, access) = block.clients[run.client].clone();
            let start = || Arc::<str>::from(program_start(&block.programs[run.program]));
            let may_read = self.viewer.may_read_program(head.user, access);
            let program_start = may_read.then(|| program_starts[run.program].get_or_insert_with(start).clone());
            let facts = RunFacts {
                client,
                access,
                dry_run: run.dry_run,
                undoes: run.undoes,
                wall_ms: milliseconds(run.wall),
                cpu_ms: milliseconds(run.cpu),
                calls: due.is_none().then_some(run.calls),
                failed_calls: run.failed_calls,
                matching_change,
                program_start,
                changes: run.changes.as_ref().map(|summary| summary.tally),
                first_changes: run.changes.map(|summary| summary.first).unwrap_or_default(),
            };
            let id = run.id;
            let at = run.id.time();
            let user = user.clone();
            let user_id = head.user;
            records.push(Record { id, at, kind: "run", outcome, user, user_id, run: Some(facts), event: None });
        }
        Ok(records)
    }

    /// A background run is known to be interrupted long before its time would have been up.
    async fn has_lost_its_lease(&self, run: &BlockHead, now: Timestamp) -> StoreResult<bool> {
        let record = self.audit.services.store.run(run.user, RunId(run.id.0)).await?;
        Ok(record.is_some_and(|record| record.status(now) == RunStatus::Interrupted))
    }

    /// Reads a run's changes to find the text, or to sum up a run that has not written its end. Returns the number
    /// of the first that has the text.
    async fn look_through(&self, run: &BlockHead, summary: &mut ChangeSummary) -> StoreResult<Option<u32>> {
        let services = &self.audit.services;
        let is_unfinished = summary.due.is_some();
        let mut wanted = self.filter.text.as_ref();
        let mut found = None;
        let mut read = 0;
        while is_unfinished || wanted.is_some() {
            let changes = services.store.changes(run.id, read..read + CHANGES_AT_ONCE).await?;
            for change in &changes {
                let open = || StoredChange::open(&services.vault, run.user, change);
                if let Some(needle) = wanted
                    && needle.is_in(&searchable_text(&open()?))
                {
                    found = Some(change.number + 1);
                    wanted = None;
                }
                if is_unfinished {
                    summary.tally.add(&change.fate);
                    if summary.first.len() < ChangeSummary::FIRST {
                        summary.first.push(open()?.line());
                    }
                }
            }
            read += changes.len();
            if changes.len() < CHANGES_AT_ONCE {
                break;
            }
        }
        Ok(found)
    }

    fn has_text(&self, text: &str) -> bool {
        self.filter.text.as_ref().is_none_or(|needle| needle.is_in(text))
    }

    async fn email(&mut self, user: UserId) -> StoreResult<Arc<str>> {
        if !self.emails.contains_key(&user) {
            let account = self.audit.services.store.user(user).await?;
            self.emails.insert(user, account.map_or("a deleted account".into(), |account| account.email.into()));
        }
        Ok(self.emails[&user].clone())
    }
}
