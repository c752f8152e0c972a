//! Masks one call's reply for its caller, whole or piece by piece.

use bytes::{Buf, Bytes, BytesMut};

use super::{Call, permit};
use crate::catalog::Class;
use crate::catalog::secrets::contextual_secret_names;
use crate::config::PublicUrl;
use crate::controller::{CallError, Reply};
use crate::tenant::host::Host;
use crate::tenant::mask::{mask, mask_tickets};

#[derive(Clone, Copy)]
pub(super) struct Masker<'a> {
    pub(super) class: Class,
    may_see_secrets: bool,
    /// The names that are secret on this path too.
    also: &'static [&'static str],
    gateway: &'a PublicUrl,
}

impl<'a> Masker<'a> {
    pub(super) fn new(host: &'a Host, call: &Call, class: Class) -> Masker<'a> {
        let also = contextual_secret_names(call.request.surface, call.request.path.as_str());
        Masker { class, may_see_secrets: host.caller.access.secrets, also, gateway: &host.services.public_url }
    }

    /// Tickets are masked all the same.
    pub(super) fn shows_secrets(&self, head: &Reply) -> bool {
        self.may_see_secrets || (self.class.generates_keys && head.is_success())
    }

    /// `None` if `text` has nothing to hide.
    fn masked(&self, head: &Reply, text: &[u8]) -> Result<Option<Vec<u8>>, CallError> {
        if self.shows_secrets(head) || text.is_empty() {
            return Ok(mask_tickets(text));
        }
        permit::check_maskable(head, self.class, self.gateway)?;
        Ok(mask(text, self.also))
    }

    /// The reply's body, or what [`Masker::front`] has left of it.
    pub(super) fn rest(&self, reply: &Reply) -> Result<Bytes, CallError> {
        Ok(self.masked(reply, &reply.body)?.map_or_else(|| reply.body.clone(), Bytes::from))
    }

    /// Removes as much of the first `usable` bytes as can be masked without what follows.
    pub(super) fn front(&self, head: &Reply, text: &mut BytesMut, usable: usize) -> Result<Bytes, CallError> {
        let cut = last_cut(&text[..usable]);
        Ok(split_front(text, cut, self.masked(head, &text[..cut])?))
    }
}

fn split_front(text: &mut BytesMut, cut: usize, masked: Option<Vec<u8>>) -> Bytes {
    match masked {
        None => text.split_to(cut).freeze(),
        Some(masked) if masked.ends_with(b",") => {
            text.advance(cut);
            masked.into()
        }
        // The cut is inside a secret's value, which then takes the rest of the text, the comma too.
        Some(_) => Bytes::new(),
    }
}

/// The position after the last comma that is in no string, or 0.
fn last_cut(text: &[u8]) -> usize {
    let (mut cut, mut from, mut in_string) = (0, 0, false);
    while let Some(rest) = text.get(from..) {
        let unescaped = &rest[..memchr::memchr(b'\\', rest).unwrap_or(rest.len())];
        in_string ^= memchr::memchr_iter(b'"', unescaped).count() % 2 == 1;
        let mut is_quoted = in_string;
        let comma = memchr::memrchr2_iter(b'"', b',', unescaped).find(|&at| {
            is_quoted ^= unescaped[at] == b'"';
            unescaped[at] == b',' && !is_quoted
        });
        cut = comma.map_or(cut, |at| from + at + 1);
        from += unescaped.len() + 2;
    }
    cut
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masking_in_pieces_equals_masking_the_whole() {
        let whole = br#"[{"a":"x,\",y\\","password":"p,q"},{"secret":{"k":[1,2],"l":"m"},"b,secret":2}, {"passphrase" : [3,4]}]"#;
        for size in 1..=whole.len() {
            let (mut text, mut seen) = (BytesMut::new(), Vec::new());
            for piece in whole.chunks(size) {
                text.extend_from_slice(piece);
                let cut = last_cut(&text);
                let masked = mask(&text[..cut], &[]);
                seen.extend(split_front(&mut text, cut, masked));
            }
            assert!(size > 8 || !seen.is_empty(), "small pieces are passed on as they come");
            seen.extend(mask(&text, &[]).unwrap_or(text.to_vec()));
            assert_eq!(String::from_utf8(seen), String::from_utf8(mask(whole, &[]).unwrap()), "pieces of {size}");
        }
    }
}
