//! What a JSON text will take in memory once it is parsed, worked out without parsing it.

const VALUE_BYTES: usize = size_of::<serde_json::Value>();

/// A member of an object has its name and hash besides.
const MEMBER_BYTES: usize = VALUE_BYTES + 48;

/// At least what `json` takes as a `Value`, besides its text. A list or a map starts with room for four, and has up to
/// twice the room that it uses, of which the untouched part costs nothing.
pub fn tree_bytes(json: &[u8]) -> usize {
    let mut total = 0;
    let mut string = None;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        total += match (byte, string) {
            (b'"', None) => {
                string = Some(Text::of(bytes.as_slice()));
                0
            }
            (b'"', Some(_)) => {
                string = None;
                0
            }
            (b'\\', _) => {
                bytes.next();
                0
            }
            // A query may be given as text, and is then split into pairs.
            (b'&', _) => MEMBER_BYTES,
            (_, Some(Text::Plain)) => 0,
            (b',', _) => VALUE_BYTES * 3 / 2,
            (b':', _) => MEMBER_BYTES,
            (b'[', _) => 5 * VALUE_BYTES,
            (b'{', _) => 4 * MEMBER_BYTES,
            _ => 0,
        };
    }
    total
}

#[derive(Clone, Copy)]
enum Text {
    Plain,
    /// A body that has been through `JSON.stringify` is parsed in its turn.
    Json,
}

impl Text {
    /// From what follows the opening quote. An escape may stand for white space or for a bracket.
    fn of(rest: &[u8]) -> Text {
        match rest.trim_ascii_start() {
            [b'{' | b'[' | b'\\', ..] => Text::Json,
            _ => Text::Plain,
        }
    }
}
