//! How History puts a record into words.

use crate::audit::{Kind, RunFacts, Tally};
use crate::config::limits::grouped;
use crate::model::{Access, Fate, Outcome};

pub(crate) struct Badge {
    pub(crate) tone: &'static str,
    pub(crate) text: String,
    /// The page keeps itself up to date while it shows this.
    pub(crate) is_live: bool,
}

impl Badge {
    pub(super) fn new(tone: &'static str, text: impl Into<String>) -> Badge {
        Badge { tone, text: text.into(), is_live: false }
    }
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
        "conflict" => "Conflict",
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

/// How a run ended, then what fell short, then its changes by outcome. Success is left out where they say more.
pub(super) fn badges(ending: &str, dry_run: bool, facts: Option<&RunFacts>) -> Vec<Badge> {
    let tone = match ending {
        "ok" => "",
        "running" => "info",
        "partial" | "interrupted" | "cancelled" => "warn",
        _ => "bad",
    };
    let tally = facts.and_then(|run| run.changes);
    let badge = Badge { is_live: ending == "running", ..Badge::new(tone, outcome(ending)) };
    let ending = (ending != "ok" || tally.is_none()).then_some(badge);
    let undo = facts.and_then(|run| run.undoes).map(|_| Badge::new("info", "Undo"));
    let dry_run = dry_run.then(|| Badge::new("info", "Dry run"));
    let failed = facts.map(|run| run.failed_calls).filter(|count| *count > 0);
    let failed = failed.map(|count| Badge::new("bad", format!("{} failed", calls(count))));
    let Tally { done, rejected, unknown, not_sent, planned } = tally.unwrap_or_default();
    let counts = [
        (done, "good", "done"),
        (rejected, "bad", "rejected"),
        (unknown, "warn", "unknown"),
        (not_sent, "warn", "not sent"),
        (planned, "info", "planned"),
    ];
    let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
    let counts = counts.map(|(count, tone, name)| Badge::new(tone, format!("{} {name}", grouped(count))));
    ending.into_iter().chain(undo).chain(dry_run).chain(failed).chain(counts).collect()
}

pub(super) fn fate(fate: &Fate) -> Badge {
    let (tone, text) = match (fate.outcome, fate.status) {
        (Outcome::Rejected, status) => ("bad", format!("Rejected, HTTP {}", status.unwrap_or_default())),
        (Outcome::Done, Some(status @ 200..300)) => ("good", format!("Done, HTTP {status}")),
        (Outcome::Done, _) => ("good", "Done, as reading back showed".into()),
        (Outcome::Unknown, Some(status)) => ("warn", format!("Unknown, HTTP {status}")),
        (Outcome::Unknown, None) => ("warn", "Unknown".into()),
        (Outcome::Planned, _) => ("info", "Planned".into()),
        (Outcome::NotSent, _) => match &fate.error {
            Some(error) => ("warn", format!("Not sent: {}", error.replace('_', " "))),
            None => ("warn", "Not sent".into()),
        },
    };
    Badge::new(tone, text)
}

pub(super) fn calls(count: usize) -> String {
    match count {
        0 => "no calls".into(),
        1 => "1 call".into(),
        count => format!("{} calls", grouped(count)),
    }
}

pub(super) fn duration(milliseconds: Option<f64>) -> String {
    match milliseconds {
        None => String::new(),
        Some(time @ ..10.0) => format!("{time:.1} ms"),
        Some(time @ ..1000.0) => format!("{time:.0} ms"),
        Some(time) => format!("{:.1} s", time / 1000.0),
    }
}

pub(super) fn access(access: Access) -> String {
    format!("{}{}", access.level, if access.secrets { ", with secrets" } else { "" })
}
