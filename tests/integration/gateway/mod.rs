//! A whole gateway, from `/mcp` to the simulator.

mod calls;
mod commands;
mod discovery;
mod limits;
mod long_replies;
mod protocol;
mod rogue_workers;
mod sandbox;
mod store;
mod tickets;
mod admission;
mod wire;
mod workers;
