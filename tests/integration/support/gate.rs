//! Holds a program at one line until the test lets it go on. A sleep there would be a race that a slow machine loses.

use sz_mcp::simulator::{Fault, Simulator};

use super::eventually;

const PATH: &str = "/controller";

/// A statement that ends once the gate is open.
pub const WAIT_AT_GATE: &str =
    "while ((await call({path: '/controller', expect: [503]})).status === 503) await sleep(20);";

pub struct Gate<'a>(&'a Simulator);

impl Gate<'_> {
    pub fn close(simulator: &Simulator) -> Gate<'_> {
        simulator.inject(Fault::reply(503, "{}").on(PATH));
        Gate(simulator)
    }

    #[track_caller]
    pub fn await_program(&self) {
        eventually("a program is at the gate", || self.0.requests().iter().any(|request| request.path.ends_with(PATH)));
    }

    /// It also clears the simulator's other faults.
    pub fn open(&self) {
        self.0.clear_faults();
    }
}
