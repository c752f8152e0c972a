//! What a run has outstanding: questions, timers and rejections that nobody has handled.
//!
//! These are the only references into the world from outside it, and [`Host::end`] drops them all.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::object::Property;
use rquickjs::{Ctx, Exception, Function, Object, Persistent, Promise, Result, String as JsString, Value};

use super::frame::{Frame, Kind, MAX_OPEN_QUESTIONS, Start, ThrowKind};
use super::heap::Heap;
use super::json::Buffer;
use super::link::Outlet;
use super::output::Output;
use crate::primitives::Ask;
use crate::rewriter::Prepared;

/// What an entry here is charged against the run's memory, spare capacity included.
const ENTRY_BYTES: usize = 256;

/// Settles a question's promise.
pub struct Settlers {
    pub resolve: Persistent<Function<'static>>,
    pub reject: Persistent<Function<'static>>,
}

struct Question {
    ask: Ask,
    argument: Persistent<JsString<'static>>,
    settlers: Settlers,
}

struct Rejection {
    order: u64,
    reason: Persistent<Value<'static>>,
}

#[derive(Default)]
struct Agenda {
    queued: VecDeque<Question>,
    open: BTreeMap<u32, Settlers>,
    /// What has arrived of long replies.
    pieces: BTreeMap<u32, Buffer<u8>>,
    timers: BTreeMap<(Instant, u64), Persistent<Function<'static>>>,
    due_by_timer: BTreeMap<u64, Instant>,
    rejections: std::collections::HashMap<Identity, Rejection>,
    /// Unanswered reads that nothing waits for any more.
    abandoned: usize,
    last_serial: u64,
    question_bytes: usize,
    deadline: Option<Instant>,
    program: Option<Rc<Prepared>>,
}

/// Compares and hashes by which object it is.
type Identity = Persistent<Value<'static>>;

pub struct Host {
    heap: Rc<Heap>,
    agenda: RefCell<Agenda>,
    output: RefCell<Output>,
    last_question: Cell<u32>,
}

impl Host {
    pub fn new(heap: Rc<Heap>) -> Host {
        Host { heap, agenda: RefCell::default(), output: RefCell::default(), last_question: Cell::new(0) }
    }

    pub fn begin(&self, start: &Start, outlet: Rc<Outlet>) {
        let mut agenda = self.agenda.borrow_mut();
        agenda.question_bytes = start.question_bytes;
        agenda.deadline = Some(Instant::now() + Duration::from_millis(start.wall_clock_ms));
        self.output.replace(Output::new(outlet, start.log_characters));
    }

    pub fn end(&self) {
        self.agenda.take();
        self.output.take();
    }

    pub(crate) fn set_program(&self, program: Rc<Prepared>) {
        self.agenda.borrow_mut().program = Some(program);
    }

    pub fn program(&self) -> Option<Rc<Prepared>> {
        self.agenda.borrow().program.clone()
    }

    pub fn output(&self) -> RefMut<'_, Output> {
        self.output.borrow_mut()
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.agenda
            .borrow()
            .deadline
            .map_or(Duration::ZERO, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    fn charge_entry(&self) -> Result<()> {
        self.heap.charge(ENTRY_BYTES).then_some(()).ok_or(rquickjs::Error::Allocation)
    }

    pub fn ask<'js>(&self, ctx: &Ctx<'js>, name: &str, argument: JsString<'js>) -> Result<Promise<'js>> {
        let ask =
            Ask::named(name.as_bytes()).ok_or_else(|| Exception::throw_internal(ctx, "there is no such primitive"))?;
        let (promise, resolve, reject) = ctx.promise()?;
        let length = argument.clone().to_cstring()?.len();
        let limit = self.agenda.borrow().question_bytes;
        if length > limit {
            let message = format!("the argument of {name} is {length} bytes as JSON, and the limit is {limit}");
            reject.call::<_, ()>((error(ctx, ThrowKind::TooLarge.name(), &message)?,))?;
            return Ok(promise);
        }
        self.charge_entry()?;
        let settlers = Settlers { resolve: Persistent::save(ctx, resolve), reject: Persistent::save(ctx, reject) };
        self.agenda.borrow_mut().queued.push_back(Question {
            ask,
            argument: Persistent::save(ctx, argument),
            settlers,
        });
        Ok(promise)
    }

    /// Sends, in one write, as many queued questions as may be open.
    pub(crate) fn send_questions(&self, ctx: &Ctx, outlet: &Outlet) -> Result<()> {
        let mut agenda = self.agenda.borrow_mut();
        let mut batch = Vec::new();
        while agenda.open.len() < MAX_OPEN_QUESTIONS
            && let Some(Question { ask, argument, settlers }) = agenda.queued.pop_front()
        {
            let id = self.last_question.get().wrapping_add(1);
            self.last_question.set(id);
            agenda.open.insert(id, settlers);
            batch.push((id, ask.name(), argument.restore(ctx)?.to_cstring()?));
        }
        let frames =
            batch.iter().map(|(id, name, argument)| Frame::new(Kind::Ask, *id, name.as_bytes(), argument.as_bytes()));
        outlet.send_all(&frames.collect::<Vec<_>>());
        Ok(())
    }

    /// `None` for a question of an earlier run.
    pub(crate) fn close_question(&self, id: u32) -> Option<Settlers> {
        self.agenda.borrow_mut().open.remove(&id).inspect(|_| self.heap.refund(ENTRY_BYTES))
    }

    pub(crate) fn is_open(&self, id: u32) -> bool {
        self.agenda.borrow().open.contains_key(&id)
    }

    pub(crate) fn take_pieces(&self, id: u32) -> Option<Buffer<u8>> {
        self.agenda.borrow_mut().pieces.remove(&id)
    }

    pub(crate) fn keep_pieces(&self, id: u32, pieces: Buffer<u8>) {
        self.agenda.borrow_mut().pieces.insert(id, pieces);
    }

    pub fn unanswered(&self) -> usize {
        let agenda = self.agenda.borrow();
        agenda.open.len() + agenda.queued.len()
    }

    /// The questions that must be answered before the run ends.
    pub fn wanted(&self) -> usize {
        self.unanswered().saturating_sub(self.agenda.borrow().abandoned)
    }

    pub(crate) fn set_abandoned(&self, count: usize) {
        self.agenda.borrow_mut().abandoned = count;
    }

    pub(crate) fn set_timer(&self, callback: Function, delay: Duration) -> Result<f64> {
        self.charge_entry()?;
        let mut agenda = self.agenda.borrow_mut();
        agenda.last_serial += 1;
        let due = Instant::now() + delay;
        let id = agenda.last_serial;
        agenda.timers.insert((due, id), Persistent::save(&callback.ctx().clone(), callback));
        agenda.due_by_timer.insert(id, due);
        Ok(id as f64)
    }

    pub(crate) fn clear_timer(&self, id: u64) {
        self.take_timer(id);
    }

    pub(crate) fn take_timer(&self, id: u64) -> Option<Persistent<Function<'static>>> {
        let mut agenda = self.agenda.borrow_mut();
        let due = agenda.due_by_timer.remove(&id)?;
        self.heap.refund(ENTRY_BYTES);
        agenda.timers.remove(&(due, id))
    }

    /// When the first timer is due, and its id.
    pub(crate) fn next_timer(&self) -> Option<(Instant, u64)> {
        self.agenda.borrow().timers.keys().next().copied()
    }

    pub(crate) fn track_rejection<'js>(
        &self,
        ctx: &Ctx<'js>,
        promise: Value<'js>,
        reason: Value<'js>,
        is_handled: bool,
    ) {
        let mut agenda = self.agenda.borrow_mut();
        let promise = Persistent::save(ctx, promise);
        if is_handled {
            agenda.rejections.remove(&promise).inspect(|_| self.heap.refund(ENTRY_BYTES));
        } else if self.charge_entry().is_ok() {
            agenda.last_serial += 1;
            let rejection = Rejection { order: agenda.last_serial, reason: Persistent::save(ctx, reason) };
            agenda.rejections.insert(promise, rejection);
        }
    }

    /// How many rejections nobody has handled, and the reason of the first.
    pub(crate) fn unhandled_rejections(&self) -> Option<(usize, Persistent<Value<'static>>)> {
        let agenda = self.agenda.borrow();
        let first = agenda.rejections.values().min_by_key(|rejection| rejection.order)?;
        Some((agenda.rejections.len(), first.reason.clone()))
    }
}

/// As `new Error(message)` gives. rquickjs alone makes the message enumerable, so it would be printed twice.
pub fn error<'js>(ctx: &Ctx<'js>, kind: &str, message: &str) -> Result<Object<'js>> {
    let error = Exception::from_message(ctx.clone(), message)?.into_object();
    error.remove("message")?;
    error.prop("message", Property::from(message).writable().configurable())?;
    error.prop("kind", Property::from(kind).writable().configurable())?;
    Ok(error)
}
