//! How the parts of the tool's reply share its length.

use super::Report;
use crate::calls::{Ledger, Notes, cut, length};

/// Kept back for what is added after the result is measured: the quota, the run's id and notes on what was cut.
const RESERVE_CHARACTERS: usize = 900;

const READ_BACK_CHARACTERS: usize = 2_000;

/// Logs and calls are each sure of a quarter of the reply, and warnings and files of a tenth. The result comes next, and
/// logs get whatever it leaves.
#[derive(Clone)]
pub(super) struct Transcript {
    characters: usize,
    pub(super) logs: Vec<String>,
}

impl Transcript {
    pub(super) fn new(characters: usize) -> Transcript {
        Transcript { characters, logs: Vec::new() }
    }

    pub(super) fn room_for_result(&self, ledger: &Ledger, notes: &Notes) -> usize {
        let quarter = self.characters / 4;
        // Changes grow as they are read back, and may add a warning.
        let calls =
            if ledger.has_sent_a_change() { quarter + READ_BACK_CHARACTERS } else { length(&ledger.summary(quarter)) };
        let taken = length(&self.logs).min(quarter) + calls + length(&notes.warnings);
        self.characters.saturating_sub(taken + length(&notes.files) + RESERVE_CHARACTERS)
    }

    pub(super) fn complete(self, mut report: Report, ledger: &Ledger, notes: Notes) -> Report {
        let quarter = self.characters / 4;
        report.warnings = notes.warnings;
        report.files = notes.files;
        let room = |report: &Report| self.characters.saturating_sub(length(report) + 200);
        // A plan is what a dry run is for, so it may take more than its share.
        let calls = ledger.summary(match ledger.has_plan() {
            true => room(&report).saturating_sub(length(&self.logs).min(quarter)),
            false => quarter,
        });
        report.set_calls(calls);
        if self.logs.is_empty() {
            return report;
        }
        let total = self.logs.len();
        let mut left = room(&report);
        for line in self.logs {
            let needed = length(&line) + 1;
            if needed > left {
                let kept = report.logs.len();
                report.warnings.push(format!("The logs were cut to fit the reply: {kept} of {total} lines are whole."));
                report.logs.extend((left > 40).then(|| cut(line, left - 1)));
                break;
            }
            left -= needed;
            report.logs.push(line);
        }
        report
    }
}
