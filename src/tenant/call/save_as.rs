//! `saveAs`: a reply goes to a file as it arrives, masked as any other.

use async_trait::async_trait;
use awc::http::header::CONTENT_TYPE;
use tokio::sync::Mutex;

use super::{Call, permit};
use crate::catalog::Class;
use crate::catalog::secrets::contextual_secret_names;
use crate::config::limits::bytes;
use crate::controller::{CallError, Download, ErrorKind, Reply, Sink};
use crate::sandbox::Charge;
use crate::tenant::files::{FileInfo, FileWriter};
use crate::tenant::host::Host;
use crate::tenant::mask::{mask, mask_tickets};

pub(super) struct Saving<'a> {
    host: &'a Host<'a>,
    class: Class,
    /// The names that are secret on this path too. `None` if only tickets are masked.
    secret_names: Option<&'static [&'static str]>,
    charge: Charge,
    state: Mutex<(FileWriter, Unmasked)>,
}

impl<'a> Saving<'a> {
    /// Made before the request is sent, so that no change is made for a file that cannot begin.
    pub(super) async fn begin(host: &'a Host<'a>, call: &Call, class: Class) -> Result<Option<Self>, CallError> {
        let Some(name) = &call.save_as else { return Ok(None) };
        let state = Mutex::new((host.begin_file(name).await?, Unmasked::default()));
        let secret_names = (!host.caller.access.secrets && !class.generates_keys)
            .then(|| contextual_secret_names(call.request.surface, call.request.path.as_str()));
        Ok(Some(Saving { host, class, secret_names, charge: host.meter.charge(0), state }))
    }

    pub(super) fn download(&self) -> Download<'_> {
        Download { sink: self, time: self.host.deadline.saturating_duration_since(tokio::time::Instant::now()) }
    }

    pub(super) async fn finish(self) -> Result<FileInfo, CallError> {
        let (mut file, rest) = self.state.into_inner();
        file.write(&masked(self.secret_names, &rest.text).unwrap_or(rest.text)).await?;
        self.host.keep_file(file, None).await
    }
}

fn masked(secret_names: Option<&[&str]>, text: &[u8]) -> Option<Vec<u8>> {
    secret_names.map_or_else(|| mask_tickets(text), |also| mask(text, also))
}

#[async_trait(?Send)]
impl Sink for Saving<'_> {
    async fn take(&self, head: &Reply, piece: &[u8]) -> Result<(), CallError> {
        let (services, (file, unmasked)) = (self.host.services, &mut *self.state.lock().await);
        if self.secret_names.is_some() {
            permit::check_maskable(head, self.class, &services.public_url)?;
        }
        let is_json = head.header(CONTENT_TYPE).is_some_and(|kind| kind.to_lowercase().contains("json"))
            || matches!(head.body.trim_ascii_start(), [b'{' | b'[', ..]);
        if !is_json && (self.secret_names.is_none() || self.class.download) {
            return file.write(piece).await;
        }
        let ready = unmasked.add(piece, |text| masked(self.secret_names, text));
        self.charge.set(unmasked.text.len());
        let most = services.limits().controller_reply_size;
        if unmasked.text.len() > bytes(most) {
            return Err(CallError::new(ErrorKind::TooLarge, format!("one value of the reply is larger than {most}.")));
        }
        file.write(&ready).await
    }
}

/// Text that waits for a place where it can be cut: a comma that is in no string and in no secret's value.
#[derive(Default)]
struct Unmasked {
    text: Vec<u8>,
    in_string: bool,
    escaped: bool,
    /// A cut inside a secret's value is tried again at this length, which keeps the work linear.
    retry_at: usize,
}

impl Unmasked {
    /// Gives what can be passed on, masked.
    fn add(&mut self, piece: &[u8], mask: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Vec<u8> {
        let mut cut = None;
        for (index, &byte) in piece.iter().enumerate() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b',' if !self.in_string => cut = Some(self.text.len() + index + 1),
                _ => {}
            }
        }
        self.text.extend_from_slice(piece);
        let Some(cut) = cut.filter(|cut| *cut >= self.retry_at) else { return Vec::new() };
        let ready = mask(&self.text[..cut]).unwrap_or_else(|| self.text[..cut].to_vec());
        // A secret that is cut off takes the rest of the text, the comma too.
        if !ready.ends_with(b",") {
            self.retry_at = 2 * cut;
            return Vec::new();
        }
        self.retry_at = 0;
        self.text.drain(..cut);
        ready
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masking_in_pieces_equals_masking_the_whole() {
        let text = br#"[{"a":"x,\",y","password":"p,q"},{"secret":{"k":[1,2],"l":"m"},"b":2}, {"passphrase" : [3,4]}]"#;
        let whole = mask(text, &[]).unwrap();
        for size in 1..=text.len() {
            let mut unmasked = Unmasked::default();
            let mut out: Vec<_> = text.chunks(size).flat_map(|it| unmasked.add(it, |text| mask(text, &[]))).collect();
            assert!(size > 8 || !out.is_empty(), "small pieces are passed on as they come");
            out.extend(mask(&unmasked.text, &[]).unwrap_or(unmasked.text));
            assert_eq!(String::from_utf8_lossy(&out), String::from_utf8_lossy(&whole), "pieces of {size}");
        }
    }
}
