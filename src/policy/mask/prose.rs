//! Secrets in the sentences of an error, as in `Invalid passphrase 'hunter22'` or `Wlan[passphrase=hunter22]`.

use std::ops::Range;

use serde_json::Value;

use super::{MASK, is_secret_name, mask};

/// The rest of a longer error is dropped.
const MAX_ERROR_BYTES: usize = 64 << 10;

const MAX_QUOTED_BYTES: usize = 300;

/// Of the secrets that a request holds, so many are looked for in its error.
const MAX_SENT: usize = 200;

/// Switch Manager escapes its messages for HTML.
const QUOTES: [(&str, &str); 6] =
    [("'", "'"), ("\"", "\""), ("[", "]"), ("(", ")"), ("&quot;", "&quot;"), ("&#39;", "&#39;")];

/// What follows `passphrase:` is a complaint, and not the passphrase, if it starts with one of these.
const COMPLAINTS: [&str; 12] =
    ["must", "is", "should", "cannot", "can", "may", "does", "invalid", "size", "length", "string", "instance"];

/// Masks the body of a failed call. `sent` are the secrets of its request, which it may repeat in any words.
pub fn mask_error(body: &[u8], also: &[&str], sent: &[&str]) -> Vec<u8> {
    let mut body = mask(body, also).unwrap_or_else(|| body.to_vec());
    body.truncate(MAX_ERROR_BYTES);
    let mask_text = |text: &str| mask_sentences(&mask_echoes(text, sent), also);
    let Ok(mut json) = serde_json::from_slice::<Value>(&body) else {
        return mask_text(&String::from_utf8_lossy(&body)).into();
    };
    let mut left = vec![&mut json];
    while let Some(value) = left.pop() {
        match value {
            Value::String(text) => *text = mask_text(text),
            Value::Array(items) => left.extend(items),
            Value::Object(members) => left.extend(members.values_mut()),
            _ => {}
        }
    }
    json.to_string().into()
}

fn mask_echoes(text: &str, sent: &[&str]) -> String {
    let mut spellings = Vec::new();
    for secret in sent.iter().take(MAX_SENT).filter(|secret| secret.len() <= text.len()) {
        let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#39;")];
        let for_html = entities.iter().fold(secret.to_string(), |text, (sign, entity)| text.replace(sign, entity));
        let as_json = Value::from(*secret).to_string();
        spellings.extend([for_html, as_json[1..as_json.len() - 1].to_owned(), secret.to_string()]);
    }
    // A short one would be found inside ordinary words.
    let is_apart = |at: usize, length: usize| {
        length >= 6 || !(text[..at].ends_with(is_in_word) || text[at + length..].starts_with(is_in_word))
    };
    spellings.dedup();
    let finds = spellings.iter().flat_map(|spelling| text.match_indices(spelling.as_str()));
    replaced(text, finds.filter(|(at, it)| is_apart(*at, it.len())).map(|(at, it)| at..at + it.len()).collect())
}

fn mask_sentences(text: &str, also: &[&str]) -> String {
    let mut secrets = Vec::new();
    let mut from = 0;
    while let Some(start) = text[from..].find(is_in_word).map(|at| from + at) {
        from = text[start..].find(|it| !is_in_word(it)).map_or(text.len(), |at| start + at);
        let word = &text[start..from];
        let is_shared_key = word.eq_ignore_ascii_case("key") && super::ends_with(&text.as_bytes()[..start], "shared ");
        if !is_secret_name(word, also) && !is_shared_key {
            continue;
        }
        if let Some(after) = value_after(text, from) {
            from = after.end;
            secrets.push(after);
        } else {
            secrets.extend(quoted_before(&text[..start]));
        }
    }
    replaced(text, secrets)
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The value that follows the name which ends at `end`.
fn value_after(text: &str, end: usize) -> Option<Range<usize>> {
    let offset_of = |rest: &str| text.len() - rest.len();
    let rest = QUOTES.iter().find_map(|(_, close)| text[end..].strip_prefix(close)).unwrap_or(&text[end..]);
    let mut rest = rest.trim_start_matches(' ');
    for filler in ["value", "is", "was", "of"] {
        let after = rest.strip_prefix(filler).filter(|after| after.starts_with([' ', ':']));
        rest = after.map_or(rest, |after| after.trim_start_matches(' '));
    }
    let assigned = rest.strip_prefix(['=', ':']).map(|value| value.trim_start_matches(' '));
    let rest = assigned.unwrap_or(rest);
    let start = offset_of(rest);
    if rest.starts_with(MASK) {
        return Some(start..start + MASK.len());
    }
    if let Some(inner) = quoted_at(rest) {
        return Some(start + inner.start..start + inner.end);
    }
    let word = rest.split(char::is_whitespace).next().unwrap_or_default().trim_end_matches(['.', ',', ';', ')']);
    let length = if assigned.is_some() && !COMPLAINTS.contains(&word.to_lowercase().as_str()) {
        // A passphrase may hold spaces and commas, so this goes on to the next field or the end of the list.
        let ends = [", ", "; ", "]", "}", "\n"].iter().filter_map(|end| rest.find(end));
        ends.min().unwrap_or(rest.len())
    } else {
        let is_odd = word.len() >= 6 && word.starts_with(is_in_word) && !word.chars().all(char::is_alphabetic);
        if is_odd && !is_range(word) { word.len() } else { 0 }
    };
    (length > 0).then_some(start..start + length)
}

/// As in `8-63 characters`.
fn is_range(word: &str) -> bool {
    word.split_once('-').is_some_and(|ends| [ends.0, ends.1].iter().all(|end| end.parse::<u8>().is_ok()))
}

/// What stands between the quotes that `text` starts with.
fn quoted_at(text: &str) -> Option<Range<usize>> {
    let (open, close) = QUOTES.iter().find(|(open, _)| text.starts_with(open))?;
    let inner = &text[open.len()..text.floor_char_boundary(MAX_QUOTED_BYTES)];
    let ends = |(at, _): &(usize, &str)| *at > 0 && !inner[at + close.len()..].starts_with(is_in_word);
    inner.match_indices(close).find(ends).map(|(at, _)| open.len()..open.len() + at)
}

/// As in `'hunter22' is not a valid passphrase`, where `text` ends before the name.
fn quoted_before(text: &str) -> Option<Range<usize>> {
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_QUOTED_BYTES));
    let before_words = text[start..].trim_end_matches(|it: char| it.is_alphanumeric() || it == ' ');
    let words = &text[start + before_words.len()..];
    let (open, close) = QUOTES.iter().find(|(_, close)| before_words.ends_with(close))?;
    let inner = &before_words[..before_words.len() - close.len()];
    let at = inner.rfind(open).filter(|_| words.starts_with(" is ") || words.starts_with(" was "))?;
    Some(start + at + open.len()..start + inner.len()).filter(|inner| &text[inner.clone()] != "masked")
}

fn replaced(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::new();
    let mut copied = 0;
    for secret in secrets {
        if secret.start >= copied {
            masked += &text[copied..secret.start];
            masked += MASK;
        }
        copied = copied.max(secret.end);
    }
    masked + &text[copied..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn masked(message: &str, sent: &[&str]) -> String {
        let body = mask_error(json!({ "message": message }).to_string().as_bytes(), &[], sent);
        serde_json::from_slice::<Value>(&body).unwrap()["message"].as_str().unwrap().to_owned()
    }

    #[test]
    fn a_secret_is_masked_however_the_sentence_gives_it() {
        for sentence in [
            "Invalid passphrase '@' for Guest",
            "Wlan[ssid=Guest, passphrase=@, vlan=1]",
            "The shared secret @ was refused.",
            "The pre-shared key is \"@\"",
            "[encryption.saePassphrase] : @",
            "password &quot;@&quot; is too short",
            "'@' is not a valid WPA2 passphrase",
            "Duplicated PSK [@]",
        ] {
            assert_eq!(masked(&sentence.replace('@', "my-secret-1"), &[]), sentence.replace('@', MASK));
        }
        assert_eq!(masked("string \"a<b\" or a&lt;b, data<bad", &["a<b"]), "string \"[masked]\" or [masked], data<bad");
    }

    #[test]
    fn a_complaint_about_a_secret_stays_readable() {
        for sentence in [
            "[passphrase] : must not be null",
            "The passphrase is too short, and the password must have 8-63 characters.",
            r#"object has missing required properties (["name","passphrase","ssid"])"#,
        ] {
            assert_eq!(masked(sentence, &[]), sentence);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_sentence_keeps_a_secret_that_was_sent(
            parts in prop::collection::vec(r#"(psk|password|'|"|\[|\]|\(|&quot;|=|:| | is |é|,|x){0,6}"#, 2),
        ) {
            let sentence = parts.join("Zq7-Zq7");
            prop_assert!(!masked(&sentence, &["Zq7-Zq7"]).contains("Zq7"));
        }
    }
}
