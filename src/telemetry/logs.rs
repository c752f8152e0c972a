//! Structured logs on standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{LogFormat, LogSettings};

pub(crate) fn start_logging(settings: &LogSettings) {
    // Libraries stay quiet at every level: their debug lines hold URLs, and a controller's URLs hold tickets.
    let filter = Targets::new().with_target("sz_mcp", settings.level.0).with_default(Level::ERROR);
    let terminal = std::io::stderr().is_terminal();
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).with_ansi(terminal);
    let registry = tracing_subscriber::registry().with(filter);
    match settings.format.unwrap_or(if terminal { LogFormat::Text } else { LogFormat::Json }) {
        LogFormat::Text => registry.with(lines).init(),
        LogFormat::Json => registry.with(lines.json().flatten_event(true).with_span_list(false)).init(),
    }
}
