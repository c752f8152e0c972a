//! Finds the places in a text where a secret's name may stand, in any letter case.

use aho_corasick::{AhoCorasick, packed};

use crate::catalog::secrets::{SECRET_ENDINGS, SECRET_NAMES};

/// The text is put in lower case a block at a time, which stays in the processor's first cache.
pub(super) const BLOCK_BYTES: usize = 8 << 10;

/// The longest pattern, by which blocks overlap.
const PATTERN_BYTES: usize = 16;

/// Letters written as escapes could spell any name.
const ESCAPE: &str = r"\u00";

/// Every row has keys that end in these, so a search for them would stop all the time.
const COMMON_WORDS: [&str; 4] = ["name", "list", "value", "data"];

pub(super) enum Finder {
    Simd(packed::Searcher),
    /// The SIMD searcher needs x86-64 or AArch64.
    Portable(AhoCorasick),
}

/// One word of a name, since a name's words may be written apart.
fn keyword(name: &str) -> String {
    let first = name[..name.find(char::is_uppercase).unwrap_or(name.len())].to_owned();
    let last = name[name.rfind(char::is_uppercase).unwrap_or(0)..].to_lowercase();
    if COMMON_WORDS.contains(&last.as_str()) && first.len() >= 4 { first } else { last }
}

/// Setting one bit also changes some punctuation, which only costs a rare false find.
fn fold(text: &[u8], folded: &mut [u8]) {
    let (words, rest) = text.as_chunks::<16>();
    for (to, from) in folded.as_chunks_mut::<16>().0.iter_mut().zip(words) {
        *to = (u128::from_ne_bytes(*from) | u128::from_ne_bytes([0x20; 16])).to_ne_bytes();
    }
    for (to, from) in folded[text.len() - rest.len()..].iter_mut().zip(rest) {
        *to = from | 0x20;
    }
}

impl Finder {
    pub(super) fn new(also: &[&str]) -> Finder {
        let mut patterns = vec![ESCAPE.to_owned()];
        for word in SECRET_ENDINGS.iter().chain(SECRET_NAMES).chain(also).map(|name| keyword(name)) {
            // The search compares four bytes at every position. A shorter word gets its quote, plain or escaped.
            match word.len() {
                ..4 => patterns.extend(['"', '\\'].map(|end| format!("{word}{end}"))),
                _ => patterns.push(word),
            }
        }
        let folded = |pattern: String| pattern.bytes().take(PATTERN_BYTES).map(|byte| byte | 0x20).collect();
        let mut patterns: Vec<Vec<u8>> = patterns.into_iter().map(folded).collect();
        patterns.sort();
        patterns.dedup_by(|longer, shorter| longer.starts_with(shorter));
        packed::Searcher::new(&patterns).map_or_else(
            || Finder::Portable(AhoCorasick::new(&patterns).expect("the patterns are few and short")),
            Finder::Simd,
        )
    }

    /// `judge` gets the position of each find, and gives a later one from which to go on.
    pub(super) fn scan(&self, text: &[u8], mut judge: impl FnMut(usize) -> usize) {
        let mut folded = [0; BLOCK_BYTES + PATTERN_BYTES];
        let mut from = 0;
        while from < text.len() {
            let start = from;
            let end = text.len().min(start + BLOCK_BYTES);
            let block = &text[start..text.len().min(end + PATTERN_BYTES)];
            fold(block, &mut folded);
            while from < end
                && let Some(found) = self.find(&folded[from - start..block.len()]).filter(|found| from + found < end)
            {
                from = judge(from + found);
            }
            from = from.max(end);
        }
    }

    fn find(&self, folded: &[u8]) -> Option<usize> {
        let found = match self {
            Finder::Simd(searcher) => searcher.find(folded),
            Finder::Portable(searcher) => searcher.find(folded),
        };
        found.map(|found| found.start())
    }
}
