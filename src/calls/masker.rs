//! Masks one call's reply for its caller, whole or piece by piece.

use bytes::{Buf, Bytes, BytesMut};

use super::prepare::Call;
use super::reading::is_file;
use crate::catalog::Class;
use crate::catalog::secrets::contextual_secret_names;
use crate::config::PublicUrl;
use crate::model::{Caller, Reader};
use crate::policy::mask::{Masked, mask_error, mask_piece, mask_tickets, query_object, secrets_in};
use crate::policy::permit;
use crate::smartzone::{CallError, Progress, Reply};

#[derive(Clone, Copy)]
pub(super) struct Masker<'a> {
    pub(super) class: Class,
    may_see_secrets: bool,
    /// The names that are secret on this path too.
    also: &'static [&'static str],
    reader: Reader,
    gateway: &'a PublicUrl,
}

impl<'a> Masker<'a> {
    pub(super) fn new(call: &Call, class: Class, caller: &Caller, gateway: &'a PublicUrl) -> Masker<'a> {
        let also = contextual_secret_names(call.request.surface, call.request.path.as_str());
        Masker { class, may_see_secrets: caller.access.secrets, also, reader: caller.reader(), gateway }
    }

    /// Tickets are masked all the same.
    pub(super) fn shows_secrets(&self, head: &Reply) -> bool {
        self.may_see_secrets || (self.class.generates_keys && head.is_success())
    }

    /// Refuses a file that no list foresaw, such as one of a newer release.
    fn check_maskable(&self, reply: &Reply) -> Result<(), CallError> {
        if is_file(reply) && !self.class.download {
            let why = "the reply is a file, which cannot be masked, so it needs secrets access";
            return Err(CallError {
                progress: Progress::Answered(reply.status),
                ..permit::refusal(why, self.reader, self.gateway)
            });
        }
        Ok(())
    }

    fn masked(&self, head: &Reply, text: &[u8]) -> Result<Masked, CallError> {
        if self.shows_secrets(head) {
            return Ok(mask_tickets(text));
        }
        self.check_maskable(head)?;
        Ok(mask_piece(text, self.also))
    }

    /// The reply's body, or what [`Masker::front`] has left of it.
    pub(super) fn rest(&self, reply: &Reply) -> Result<Bytes, CallError> {
        let masked = if reply.body.is_empty() { None } else { self.masked(reply, &reply.body)?.text };
        Ok(masked.map_or_else(|| reply.body.clone(), Bytes::from))
    }

    /// A body that tells of a failure, whose sentences may repeat a secret.
    pub(super) fn error(&self, call: &Call, reply: &Reply) -> Result<Bytes, CallError> {
        if self.shows_secrets(reply) || reply.body.is_empty() {
            return self.rest(reply);
        }
        self.check_maskable(reply)?;
        let query = query_object(&call.request);
        let sent: Vec<_> = call.body.iter().chain(&query).flat_map(|part| secrets_in(part, self.also)).collect();
        Ok(mask_error(&reply.body, self.also, &sent).into())
    }

    /// Removes as much of the first `usable` bytes as can be masked without what follows.
    pub(super) fn front(&self, head: &Reply, text: &mut BytesMut, usable: usize) -> Result<Bytes, CallError> {
        let cut = last_cut(&text[..usable]);
        Ok(split_front(text, cut, self.masked(head, &text[..cut])?))
    }
}

fn split_front(text: &mut BytesMut, cut: usize, masked: Masked) -> Bytes {
    match masked {
        Masked { is_unfinished: true, .. } => Bytes::new(),
        Masked { text: None, .. } => text.split_to(cut).freeze(),
        Masked { text: Some(masked), .. } => {
            text.advance(cut);
            masked.into()
        }
    }
}

/// Where the text can be cut without parting a key from its value, or 0.
fn last_cut(text: &[u8]) -> usize {
    // No JSON string holds a line end. A log may have no commas, or a stray quote before them.
    let last_line =
        || memchr::memrchr(b'\n', text).filter(|&at| !matches!(text[..at].trim_ascii_end(), [.., b'"' | b':']));
    // Between two objects if it can be, since a secret's name may stand in a member after its value.
    let between_objects = last_comma(text, |after| after.trim_ascii_start().starts_with(b"{"));
    between_objects.or_else(|| last_comma(text, |_| true)).or_else(last_line).map_or(0, |at| at + 1)
}

/// The last that is in no string, and that suits what comes after it.
fn last_comma(text: &[u8], suits: impl Fn(&[u8]) -> bool) -> Option<usize> {
    let mut cut = None;
    let mut from = 0;
    let mut in_string = false;
    while let Some(rest) = text.get(from..) {
        let unescaped = &rest[..memchr::memchr(b'\\', rest).unwrap_or(rest.len())];
        in_string ^= memchr::memchr_iter(b'"', unescaped).count() % 2 == 1;
        let mut is_quoted = in_string;
        let comma = memchr::memrchr2_iter(b'"', b',', unescaped).find(|&at| {
            is_quoted ^= unescaped[at] == b'"';
            unescaped[at] == b',' && !is_quoted && suits(&unescaped[at + 1..])
        });
        cut = comma.map(|at| from + at).or(cut);
        from += unescaped.len() + 2;
    }
    cut
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::mask::mask;

    #[test]
    fn masking_in_pieces_equals_masking_the_whole() {
        let json = r#"[{"a":"x,\",y\\","password":"p,q"},{"secret":{"k":[1,2],"l":"m"},"b,secret":2}, {"passphrase" : [3,4]}]"#;
        let log = "a 19\" rack\nup\n{\"password\"\n:\n[\n\"p\", 1\n]\n}\ndown, {\"secret\":\"s,t\"}\nup\n";
        for (whole, size) in [json, log].iter().flat_map(|whole| (1..=whole.len()).map(|size| (whole.as_bytes(), size)))
        {
            let mut text = BytesMut::new();
            let mut seen = Vec::new();
            for piece in whole.chunks(size) {
                text.extend_from_slice(piece);
                let cut = last_cut(&text);
                let masked = mask_piece(&text[..cut], &[]);
                seen.extend(split_front(&mut text, cut, masked));
            }
            assert!(size > 1 || text.len() < 30, "small pieces are passed on as they come");
            seen.extend(mask(&text, &[]).unwrap_or(text.to_vec()));
            assert_eq!(String::from_utf8(seen), String::from_utf8(mask(whole, &[]).unwrap()), "pieces of {size}");
        }
    }
}
