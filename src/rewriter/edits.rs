//! Changes to a text, and the way back from the changed text to the original.

use std::borrow::Cow;
use std::cmp::Reverse;

struct Edit {
    start: u32,
    end: u32,
    text: Cow<'static, str>,
}

/// An edit inside a replaced range is dropped. Insertions at one place keep their order.
#[derive(Default)]
pub(super) struct Edits(Vec<Edit>);

/// A stretch of the changed text that was either copied from `original` on, or written there.
struct Stretch {
    changed: usize,
    original: usize,
    copied: bool,
}

pub(super) struct Origins {
    stretches: Vec<Stretch>,
    end: usize,
}

impl Edits {
    pub(super) fn replace(&mut self, start: u32, end: u32, text: impl Into<Cow<'static, str>>) {
        self.0.push(Edit { start, end, text: text.into() });
    }

    pub(super) fn insert(&mut self, at: u32, text: impl Into<Cow<'static, str>>) {
        self.replace(at, at, text);
    }

    pub(super) fn apply(mut self, opening: &str, original: &str, closing: &str) -> (String, Origins) {
        self.0.sort_by_key(|edit| (edit.start, edit.end != edit.start, Reverse(edit.end)));
        let mut changed = String::with_capacity(opening.len() + original.len() + closing.len() + 16);
        changed.push_str(opening);
        let mut stretches = Vec::with_capacity(self.0.len() * 2 + 1);
        let mut append = |text: &str, original: usize, copied: bool| {
            stretches.push(Stretch { changed: changed.len(), original, copied });
            changed.push_str(text);
        };
        let mut done = 0;
        for edit in &self.0 {
            let start = edit.start as usize;
            if start >= done {
                append(&original[done..start], done, true);
                append(&edit.text, start, false);
                done = edit.end as usize;
            }
        }
        append(&original[done..], done, true);
        let end = changed.len();
        changed.push_str(closing);
        (changed, Origins { stretches, end })
    }
}

impl Origins {
    pub(super) fn of(&self, offset: usize) -> Option<usize> {
        // QuickJS reports a redeclaration at the token after it, which may be the first of the closing text.
        let offset = if offset == self.end + 1 { self.end } else { offset };
        let index = self.stretches.partition_point(|stretch| stretch.changed <= offset).checked_sub(1)?;
        let stretch = &self.stretches[index];
        (offset <= self.end).then(|| stretch.original + if stretch.copied { offset - stretch.changed } else { 0 })
    }
}
