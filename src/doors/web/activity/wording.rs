//! How the Activity pages put a record into words.

use crate::audit::{Kind, Record, Tally};
use crate::config::limits::grouped;
use crate::model::{Access, Fate, Outcome};

pub(super) struct Badge {
    pub(super) tone: &'static str,
    pub(super) text: String,
}

pub(super) fn outcome(name: &str) -> &str {
    match name {
        "ok" => "Succeeded",
        "partial" => "Partial",
        "failed" => "Failed",
        "export_failed" => "Export failed",
        "running" => "Running",
        "interrupted" => "Interrupted",
        "cancelled" => "Cancelled",
        "syntax_error" => "Syntax error",
        "runtime_error" => "Program error",
        "wallclock_exceeded" => "Out of time",
        "cpu_exceeded" => "Out of CPU",
        "memory_exceeded" => "Out of memory",
        "internal" => "Gateway error",
        "done" => "Change done",
        "rejected" => "Change rejected",
        "unknown" => "Change with unknown outcome",
        "not_sent" => "Change not sent",
        "planned" => "Change planned",
        other => other,
    }
}

pub(super) fn kind(kind: &Kind) -> &'static str {
    match kind {
        Kind::Run => "Runs",
        Kind::AnyEvent => "Account events",
        Kind::Event(kind) => kind.title(),
    }
}

/// How a record ended, then its changes by outcome. An ending is left out where its changes say more.
pub(super) fn badges(record: &Record) -> Vec<Badge> {
    let tone = match &*record.outcome {
        "ok" => "",
        "running" => "info",
        "partial" | "interrupted" | "cancelled" => "warn",
        _ => "bad",
    };
    let tally = record.run.as_ref().and_then(|run| run.changes);
    let has_ending = record.outcome != "ok" || (record.run.is_some() && tally.is_none());
    let ending = has_ending.then(|| Badge { tone, text: outcome(&record.outcome).into() });
    let Tally { done, rejected, unknown, not_sent, planned } = tally.unwrap_or_default();
    let counts = [
        (done, "good", "done"),
        (rejected, "bad", "rejected"),
        (unknown, "warn", "unknown"),
        (not_sent, "warn", "not sent"),
        (planned, "info", "planned"),
    ];
    let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
    let counts = counts.map(|(count, tone, name)| Badge { tone, text: format!("{} {name}", grouped(count)) });
    ending.into_iter().chain(counts).collect()
}

pub(super) fn fate(fate: &Fate) -> Badge {
    let (tone, text) = match (fate.outcome, fate.status) {
        (Outcome::Rejected, status) => ("bad", format!("Rejected, HTTP {}", status.unwrap_or_default())),
        (Outcome::Done, status) => ("good", format!("Done, HTTP {}", status.unwrap_or_default())),
        (Outcome::Unknown, Some(status)) => ("warn", format!("Unknown, HTTP {status}")),
        (Outcome::Unknown, None) => ("warn", "Unknown".into()),
        (Outcome::Planned, _) => ("info", "Planned".into()),
        (Outcome::NotSent, _) => match &fate.error {
            Some(error) => ("warn", format!("Not sent: {}", error.replace('_', " "))),
            None => ("warn", "Not sent".into()),
        },
    };
    Badge { tone, text }
}

pub(super) fn calls(count: &Option<usize>) -> String {
    match count.unwrap_or(0) {
        0 => "no calls".into(),
        1 => "1 call".into(),
        count => format!("{} calls", grouped(count)),
    }
}

pub(super) fn duration(milliseconds: &Option<f64>) -> String {
    match *milliseconds {
        None => String::new(),
        Some(time @ ..10.0) => format!("{time:.1} ms"),
        Some(time @ ..1000.0) => format!("{time:.0} ms"),
        Some(time) => format!("{:.1} s", time / 1000.0),
    }
}

pub(super) fn access(access: &Access) -> String {
    format!("{}{}", access.level, if access.secrets { ", with secrets" } else { "" })
}
