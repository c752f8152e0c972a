//! A run's logs and warnings, held to their budget. Each is written at once, so that it survives a kill.

use std::rc::Rc;

use super::frame::Kind;
use super::link::Outlet;

/// Kept back from logs, so that a flood of them cannot hide a warning.
const WARNING_RESERVE_CHARACTERS: usize = 1000;

#[derive(Default)]
pub(super) struct Output {
    outlet: Option<Rc<Outlet>>,
    characters_left: usize,
    reserve: usize,
    drops_logs: bool,
}

impl Output {
    pub(super) fn new(outlet: Rc<Outlet>, characters: usize) -> Output {
        let reserve = WARNING_RESERVE_CHARACTERS.min(characters / 4);
        Output { outlet: Some(outlet), characters_left: characters, reserve, drops_logs: false }
    }

    /// Whether a further line would be kept.
    pub(super) fn log(&mut self, line: &str) -> bool {
        if !self.drops_logs && !self.send(Kind::Log, line, self.characters_left.saturating_sub(self.reserve)) {
            self.drops_logs = true;
            if let Some(outlet) = &self.outlet {
                outlet.send(Kind::Warning, "The logs reached their limit, and the rest were dropped. Log less.");
            }
        }
        !self.drops_logs
    }

    pub(super) fn warn(&mut self, sentence: &str) {
        self.send(Kind::Warning, sentence, self.characters_left);
    }

    /// Sends as much as fits in `room`, and says whether that was all. A line's end counts, so empty lines do.
    fn send(&mut self, kind: Kind, text: &str, room: usize) -> bool {
        let (Some(outlet), Some(room)) = (&self.outlet, room.checked_sub(1)) else { return false };
        let part = first_characters(text, room);
        if !part.is_empty() || text.is_empty() {
            self.characters_left -= part.chars().count() + 1;
            outlet.send(kind, part);
        }
        part.len() == text.len()
    }
}

pub(super) fn first_characters(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}
