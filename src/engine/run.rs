//! One run: evaluates the program, turns the event loop until it is done, and sends how it ended.

use std::io;
use std::rc::Rc;
use std::time::Instant;

use rquickjs::promise::PromiseState;
use rquickjs::{CString, Exception, String as JsString, Value, qjs};

use super::answer::{self, Stop};
use super::frame::{Failure, FailureCode, Frame, Header, Kind, Start, Warning};
use super::host::Host;
use super::link::{Inlet, Outlet};
use super::output::first_characters;
use super::shorten::shorten;
use super::world::{Scope, compile, evaluate};
use crate::primitives::Ask;
use crate::rewriter::{self, Prepared};

const MESSAGE_CHARACTERS: usize = 2000;
const NEVER_SETTLES: &str = "the program waits on a promise that nothing can settle: no call or timer is outstanding. \
                             Check that each `new Promise` calls resolve or reject";
const TIMER_DROPPED: &str = "The program returned while a sleep or timer was pending, so what was to follow it did not \
                             run. If it should, await it.";

/// `header` is that of the start frame, whose body is still unread.
pub fn run(
    scope: &Scope,
    host: &Host,
    inlet: &mut Inlet,
    outlet: &Outlet,
    start: &Start,
    header: Header,
) -> io::Result<()> {
    let prepared = match rewriter::prepare(&start.code) {
        Ok(prepared) => Rc::new(prepared),
        Err(failure) => {
            outlet.fail(&failure.into());
            return inlet.skip(Header { head_len: 0, ..header });
        }
    };
    host.set_program(prepared.clone());
    let mut run = Run { scope, host, inlet, outlet, prepared: &prepared, code: FailureCode::RuntimeError };
    match run.complete(start, header) {
        Ok(()) => {}
        Err(Stop::Disconnected(error)) => return Err(error),
        Err(Stop::Engine(error)) => outlet.fail(&run.failure(error)),
    }
    Ok(())
}

struct Run<'a, 'socket, 'js> {
    scope: &'a Scope<'js>,
    host: &'a Host,
    inlet: &'a mut Inlet<'socket>,
    outlet: &'a Outlet,
    prepared: &'a Prepared,
    /// What an exception at this stage means.
    code: FailureCode,
}

impl<'js> Run<'_, '_, 'js> {
    fn complete(&mut self, start: &Start, header: Header) -> Result<(), Stop> {
        let input = answer::value(self.scope, self.inlet, header)?;
        self.scope.hook("begin")?.call::<_, ()>((input, start.dry_run, start.export.as_deref()))?;
        let script = compile(&self.scope.ctx, rewriter::SCRIPT_NAME, &self.prepared.script, qjs::JS_EVAL_TYPE_GLOBAL)
            .inspect_err(|_| self.code = FailureCode::SyntaxError)?;
        if start.compile_only {
            return self.send_result("null", start.result_characters);
        }
        let started = evaluate(&script)?;
        if let Some(warning) = &self.prepared.warning {
            self.host.output().warn(warning);
        }
        let result = self.settle(started)?;
        // Encoding awaits the promises in the result, so a call that is open after it was never awaited.
        let mut json = self.encode(&result)?;
        if self.host.wanted() > 0 {
            self.finish_questions()?;
            // Their callbacks may have filled a list that the program returned.
            json = self.encode(&result)?;
        }
        let rejection = self.report_rejections()?;
        self.settle(self.scope.hook("finish")?.call((result, rejection))?)?;
        if self.prepared.sets_timers && self.host.next_timer().is_some() {
            self.host.output().warn(TIMER_DROPPED);
        }
        self.send_result(&String::from_utf8_lossy(json.as_bytes()), start.result_characters)
    }

    fn encode(&mut self, result: &Value<'js>) -> Result<CString<'js>, Stop> {
        Ok(self.settle(self.scope.hook("encode")?.call((result.clone(),))?)?.get()?)
    }

    /// Awaits `value`.
    fn settle(&mut self, value: Value<'js>) -> Result<Value<'js>, Stop> {
        let Some(promise) = value.as_promise() else { return Ok(value) };
        self.run_jobs()?;
        while promise.state() == PromiseState::Pending {
            self.turn()?;
        }
        Ok(promise.result().expect("the promise has settled")?)
    }

    /// A change that a program started and did not await must not be left to chance.
    fn finish_questions(&mut self) -> Result<(), Stop> {
        let calls = match self.host.wanted() {
            1 => "1 call was".to_owned(),
            count => format!("{count} calls were"),
        };
        self.host.output().warn(&format!(
            "{calls} not awaited when the program returned. The run waited for them, but the result may lack their \
             answers. Use await, or Promise.all over map in place of forEach."
        ));
        while self.host.wanted() > 0 {
            self.turn()?;
        }
        Ok(())
    }

    fn run_jobs(&self) -> Result<(), Stop> {
        while self.outlet.is_open() {
            if !self.scope.run_job()? {
                return Ok(());
            }
        }
        Err(io::Error::from(io::ErrorKind::BrokenPipe).into())
    }

    /// Waits for one answer or timer, and runs all that follows from it.
    fn turn(&mut self) -> Result<(), Stop> {
        let ctx = &self.scope.ctx;
        // Answers that came together are handled together, so the questions that follow from them leave together.
        let mut has_frame = self.inlet.has_buffered();
        if !has_frame {
            self.host.send_questions(ctx, self.outlet)?;
            has_frame = match self.host.next_timer() {
                Some((due, _)) => self.inlet.wait(due.saturating_duration_since(Instant::now()))?,
                None if self.host.unanswered() > 0 => true,
                None => return Err(Exception::throw_message(ctx, NEVER_SETTLES).into()),
            };
        }
        if has_frame {
            answer::receive(self.scope, self.host, self.inlet)?;
            self.run_jobs()?;
        }
        if let Some((due, id)) = self.host.next_timer()
            && due <= Instant::now()
            && let Some(callback) = self.host.take_timer(id)
        {
            callback.restore(ctx)?.call::<_, ()>(())?;
            self.run_jobs()?;
        }
        Ok(())
    }

    /// Gives the warning too, since part of the program has failed.
    fn report_rejections(&self) -> Result<Option<String>, Stop> {
        let Some((count, reason)) = self.host.unhandled_rejections() else { return Ok(None) };
        let reason = reason.restore(&self.scope.ctx)?;
        let line = self.position(&reason).map(|(line, _)| format!(" at line {line}")).unwrap_or_default();
        let others = if count > 1 { format!(" (the first of {count})") } else { String::new() };
        let warning = format!("Unhandled promise rejection{line}{others}: {}", self.describe(reason));
        self.host.output().warn(&warning);
        Ok(Some(warning))
    }

    fn send_result(&mut self, json: &str, sure_room: usize) -> Result<(), Stop> {
        if first_characters(json, sure_room).len() == json.len() {
            self.outlet.send(Kind::Done, json);
            return Ok(());
        }
        let ctx = &self.scope.ctx;
        let room = self.host.ask(ctx, Ask::ResultRoom.name(), JsString::from_str(ctx.clone(), "null")?)?;
        let (json, warning) = shorten(json, self.settle(room.into_value())?.get()?);
        if let Some(warning) = warning {
            self.outlet.send_all(&[Frame::new(Kind::Warning, Warning::SHORTENED, &[], warning.as_bytes())]);
        }
        self.outlet.send(Kind::Done, &json);
        Ok(())
    }

    fn failure(&self, error: rquickjs::Error) -> Failure {
        let (position, message) = if error.is_exception() {
            let thrown = self.scope.ctx.catch();
            (self.position(&thrown), self.describe(thrown))
        } else {
            (None, error.to_string())
        };
        let (line, column) = position.unzip();
        Failure { code: self.code, message, line, column }
    }

    fn describe(&self, thrown: Value<'js>) -> String {
        match self.scope.hook("describe").and_then(|describe| describe.call::<_, CString>((thrown,))) {
            Ok(text) => first_characters(&String::from_utf8_lossy(text.as_bytes()), MESSAGE_CHARACTERS).to_owned(),
            Err(_) => {
                self.scope.ctx.catch();
                "the program threw a value that cannot be shown as text".to_owned()
            }
        }
    }

    /// The innermost frame of an error's stack that is in the program's own text.
    fn position(&self, thrown: &Value<'js>) -> Option<(u32, u32)> {
        let stack: CString = thrown.as_object()?.get("stack").inspect_err(|_| drop(self.scope.ctx.catch())).ok()?;
        self.prepared.innermost_position(str::from_utf8(stack.as_bytes()).ok()?)
    }
}
