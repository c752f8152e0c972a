//! Text to terms, the same way for documents and queries.

use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// Longer runs of letters are no words, and stemming or respelling them would be wasted.
const LONGEST_WORD: usize = 32;

/// A stemmed word, or two adjacent ones, by hash: the index holds no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term(u32);

impl Term {
    pub(super) const fn of(stem: &str) -> Term {
        Term(0x811c_9dc5).extended(stem)
    }

    /// The term of this one's text with `more` appended (FNV-1a).
    pub(super) const fn extended(mut self, more: &str) -> Term {
        let mut position = 0;
        while position < more.len() {
            self.0 = (self.0 ^ more.as_bytes()[position] as u32).wrapping_mul(0x0100_0193);
            position += 1;
        }
        self
    }

    /// Two neighbours, in either order.
    pub(super) fn paired(self, other: Term) -> Term {
        Term(self.0.min(other.0).wrapping_mul(0x9e37_79b1).rotate_left(13) ^ self.0.max(other.0))
    }
}

/// Lower-case words, parted at punctuation, digits and camelCase humps. `APs` stays one word.
pub(super) fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|character: char| !character.is_ascii_alphanumeric()) {
        let bytes = run.as_bytes();
        let lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
        let plural = |at: usize| bytes[at] == b's' && !lower(at + 1);
        let mut start = 0;
        for at in 1..=bytes.len() {
            let parts = bytes.get(at).is_none_or(|byte| {
                byte.is_ascii_digit() != bytes[at - 1].is_ascii_digit()
                    || (byte.is_ascii_uppercase() && (lower(at - 1) || (lower(at + 1) && !plural(at + 1))))
            });
            if parts {
                words.extend((at - start <= LONGEST_WORD).then(|| run[start..at].to_ascii_lowercase()));
                start = at;
            }
        }
    }
    words
}

pub(super) fn stem(word: &str) -> String {
    static STEMMER: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));
    STEMMER.stem(word).into_owned()
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn words_part_at_humps_digits_and_punctuation() {
        assert_eq!(split("getZDAPs/radio24g SSIDs, l2ACL").join(" "), "get zdaps radio 24 g ssids l 2 acl");
        assert_eq!(split("trustedCAChainCert naïve").join(" "), "trusted ca chain cert na ve");
    }
}
