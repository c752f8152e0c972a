//! The `host` object through which the prelude reaches the engine. `js/host.ts` describes each member.

use std::rc::Rc;
use std::time::Duration;

use rquickjs::{CString, Ctx, Function, Object, Persistent, Result, String as JsString, TypedArray};

use super::host::Host;
use super::{js, modules, random};

/// As in Node.
const LONGEST_DELAY_MS: f64 = i32::MAX as f64;

/// Leaves `host` as a global, for `host.ts` to take away.
pub(super) fn install<'js>(ctx: &Ctx<'js>, host: &Rc<Host>) -> Result<()> {
    let natives = Object::new(ctx.clone())?;
    macro_rules! native {
        ($name:literal, |$host:ident $(, $argument:ident: $type:ty)*| $body:expr) => {{
            let $host = host.clone();
            natives.set($name, Function::new(ctx.clone(), move |$($argument: $type),*| $body)?)?;
        }};
    }
    native!("ask", |host, ctx: Ctx<'js>, name: String, argument: JsString<'js>| host.ask(&ctx, &name, argument));
    native!("log", |host, line: CString<'js>| host.output().log(&String::from_utf8_lossy(line.as_bytes())));
    native!("warn", |host, sentence: CString<'js>| host.output().warn(&String::from_utf8_lossy(sentence.as_bytes())));
    native!("setTimer", |host, callback: Function<'js>, delay_ms: f64| {
        let delay_ms = if delay_ms > 0.0 { delay_ms.min(LONGEST_DELAY_MS) } else { 0.0 };
        host.set_timer(callback, Duration::from_secs_f64(delay_ms / 1000.0))
    });
    native!("clearTimer", |host, id: f64| host.clear_timer(id as u64));
    native!("setAbandoned", |host, count: u32| host.set_abandoned(count as usize));
    native!("millisecondsLeft", |host| host.time_left().as_millis() as f64);
    native!("trace", |host, stack: CString<'js>| {
        host.program().map(|program| program.trace(&String::from_utf8_lossy(stack.as_bytes())))
    });
    native!("callees", |host, stack: CString<'js>| {
        host.program().map(|program| program.callees(&String::from_utf8_lossy(stack.as_bytes())))
    });
    natives.set("randomBytes", Function::new(ctx.clone(), random_bytes)?)?;
    natives.set("load", Function::new(ctx.clone(), |ctx: Ctx<'js>, name: String| modules::load(&ctx, &name))?)?;
    js::add_natives(ctx, &natives)?;
    // A native's closure is outside the snapshot: if a run could free one, the next run would find it gone.
    ctx.eval::<Function, _>("Object.freeze")?.call::<_, ()>((natives.clone(),))?;
    std::mem::forget(Persistent::save(ctx, natives.clone()));
    ctx.globals().set("host", natives)
}

fn random_bytes<'js>(ctx: Ctx<'js>, count: u32) -> Result<TypedArray<'js, u8>> {
    let mut bytes = vec![0; count.min(65_536) as usize];
    random::fill(&mut bytes);
    TypedArray::new_copy(ctx, bytes)
}
