//! How the parts of the tool's reply share its length.

use serde::Serialize;

use super::Report;
use super::ledger::Ledger;
use crate::files::FileInfo;

/// Kept back for what is added after the result is measured: the quota, the run's id and notes on what was cut.
const RESERVE_CHARACTERS: usize = 900;

/// A run's logs, warnings and files. Logs and calls are each sure of a quarter of the reply, and warnings and files
/// of a tenth. The result comes next, and logs get whatever it leaves.
#[derive(Clone, Default)]
pub(super) struct Transcript {
    characters: usize,
    logs: Vec<String>,
    warnings: Vec<String>,
    files: Vec<FileInfo>,
}

impl Transcript {
    pub(super) fn new(characters: usize) -> Transcript {
        Transcript { characters, ..Transcript::default() }
    }

    pub(super) fn log(&mut self, line: String) {
        self.logs.push(line);
    }

    pub(super) fn add_file(&mut self, file: FileInfo) {
        match self.files.is_empty() || length(&self.files) + length(&file) < self.characters / 10 {
            true => self.files.push(file),
            false => self.warn("More files were saved than are listed. The gateway's Files page has them all.".into()),
        }
    }

    pub(super) fn has_rows(&self) -> bool {
        self.files.iter().any(|file| file.rows != Some(0))
    }

    /// Changes when something is added.
    pub(super) fn version(&self) -> usize {
        self.logs.len() + self.warnings.len() + self.files.len()
    }

    pub(super) fn warn(&mut self, warning: String) {
        if self.warnings.contains(&warning) {
            return;
        }
        // The newest stays, since the last warning of a run says what was dropped from its result.
        while !self.warnings.is_empty() && length(&self.warnings) + length(&warning) > self.characters / 10 {
            self.warnings.pop();
        }
        self.warnings.push(cut(warning, self.characters / 10));
    }

    pub(super) fn room_for_result(&self, ledger: &Ledger) -> usize {
        let quarter = self.characters / 4;
        let taken = length(&self.logs).min(quarter) + length(&ledger.summary(quarter)) + length(&self.warnings);
        self.characters.saturating_sub(taken + length(&self.files) + RESERVE_CHARACTERS)
    }

    pub(super) fn complete(self, mut report: Report, ledger: &Ledger) -> Report {
        let quarter = self.characters / 4;
        (report.warnings, report.files) = (self.warnings, self.files);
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
        let (total, mut left) = (self.logs.len(), room(&report));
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

/// Characters as JSON.
pub(super) fn length(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.chars().count())
}

/// The start of `text` that takes at most `characters` as JSON.
fn cut(mut text: String, characters: usize) -> String {
    let mut taken = 2;
    let too_far = |&(_, character): &(usize, char)| {
        taken += if character >= ' ' && !matches!(character, '"' | '\\') { 1 } else { length(&character) - 2 };
        taken > characters
    };
    text.truncate(text.char_indices().find(too_far).map_or(text.len(), |(end, _)| end));
    text
}
