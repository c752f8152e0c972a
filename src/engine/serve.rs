//! Serves runs one after another, each in a world that no program has touched.

use std::io;
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use super::frame::{Failure, FailureCode, Frame, Kind, Start};
use super::host::Host;
use super::link::{Inlet, Outlet};
use super::run;
use super::world::World;

pub struct Engine {
    world: World,
    host: Rc<Host>,
}

impl Engine {
    /// Does all that can be done before a fork, and all that needs a file. Starts no thread.
    pub fn warm() -> anyhow::Result<Engine> {
        let (world, host) = World::build()?;
        Ok(Engine { world, host })
    }

    /// Returns when the socket closes or a run has exceeded its memory. Needs a stack of 8 MiB, as a main thread has.
    /// With `await_grant`, which waits for the gateway's answer, the heap asks before it grows.
    pub fn serve(&mut self, socket: UnixStream, await_grant: Option<fn()>) {
        self.world.unshare();
        let socket = Rc::new(socket);
        let mut inlet = Inlet::new(&socket);
        let outlet = Rc::new(Outlet::new(socket.clone()));
        if let Some(await_grant) = await_grant {
            let outlet = outlet.clone();
            self.world.ask_before_growing(Box::new(move |mib| {
                outlet.send_all(&[Frame::new(Kind::Grow, mib, b"", b"")]);
                if outlet.is_open() {
                    await_grant();
                }
            }));
        }
        while self.serve_one(&mut inlet, &outlet).is_ok() && outlet.is_open() {}
    }

    fn serve_one(&mut self, inlet: &mut Inlet, outlet: &Rc<Outlet>) -> io::Result<()> {
        let header = loop {
            match inlet.header()? {
                header if header.kind == Kind::Start => break header,
                late_answer => inlet.skip(late_answer)?,
            }
        };
        let start: Start = serde_json::from_slice(&inlet.head(header)?)?;
        self.host.begin(&start, outlet.clone());
        self.world.run(start.memory_bytes as usize, memory_alarm(&start, outlet.clone()), |scope| {
            let outcome = run::run(scope, &self.host, inlet, outlet, &start, header);
            self.host.end();
            outcome
        })
    }
}

/// Ends the run from inside the allocator, so that nothing a program catches or does next can hide the cause.
fn memory_alarm(start: &Start, outlet: Rc<Outlet>) -> Box<dyn FnOnce()> {
    let limit = bytesize::ByteSize(start.memory_bytes);
    Box::new(move || {
        let message = format!(
            "code_mode exceeded its {limit} memory budget. Keep only the fields that you need, or aggregate page by page"
        );
        outlet.fail(&Failure { code: FailureCode::MemoryExceeded, message, line: None, column: None });
        outlet.close();
    })
}
