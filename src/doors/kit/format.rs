//! Values as pages show them.

/// An error's message, which starts in lower case and has no full stop, as a sentence.
pub fn sentence(message: &str) -> String {
    let mut characters = message.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    let stop = (!message.ends_with(['.', '?', '!'])).then_some('.');
    first.chain(characters).chain(stop).collect()
}

/// `path?name=value&...`, leaving out empty values.
pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    let mut encoder = url::form_urlencoded::Serializer::new(String::new());
    let query = encoder.extend_pairs(query.iter().filter(|(_, value)| !value.is_empty())).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

pub fn size(bytes: impl std::borrow::Borrow<u64>) -> bytesize::ByteSize {
    bytesize::ByteSize(*bytes.borrow())
}
