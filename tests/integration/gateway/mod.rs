//! A whole gateway, from `/mcp` to the simulator.

mod admission;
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
mod wire;
mod workers;
