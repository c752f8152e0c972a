//! What a run's reply says beside its calls: warnings and saved files. Each list may take a tenth of the reply.

use serde::Serialize;

use crate::files::FileInfo;

#[derive(Clone)]
pub(crate) struct Notes {
    characters: usize,
    pub warnings: Vec<String>,
    pub files: Vec<FileInfo>,
}

impl Notes {
    pub(super) fn new(reply_characters: usize) -> Notes {
        Notes { characters: reply_characters, warnings: Vec::new(), files: Vec::new() }
    }

    pub fn add_file(&mut self, file: FileInfo) {
        match self.files.is_empty() || length(&self.files) + length(&file) < self.characters / 10 {
            true => self.files.push(file),
            false => self.warn(
                "More files were saved than are listed. The gateway's History page has them all, under Files.".into(),
            ),
        }
    }

    pub fn has_rows(&self) -> bool {
        self.files.iter().any(|file| file.rows != Some(0))
    }

    /// Changes when something is added.
    pub fn version(&self) -> usize {
        self.warnings.len() + self.files.len()
    }

    pub fn warn(&mut self, warning: String) {
        if self.warnings.contains(&warning) {
            return;
        }
        // The newest stays, since the last warning of a run says what was dropped from its result.
        while !self.warnings.is_empty() && length(&self.warnings) + length(&warning) > self.characters / 10 {
            self.warnings.pop();
        }
        self.warnings.push(cut(warning, self.characters / 10));
    }
}

/// Characters as JSON.
pub(crate) fn length(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.chars().count())
}

/// The start of `text` that takes at most `characters` as JSON.
pub(crate) fn cut(mut text: String, characters: usize) -> String {
    let mut taken = 2;
    let too_far = |&(_, character): &(usize, char)| {
        taken += if character >= ' ' && !matches!(character, '"' | '\\') { 1 } else { length(&character) - 2 };
        taken > characters
    };
    text.truncate(text.char_indices().find(too_far).map_or(text.len(), |(end, _)| end));
    text
}
