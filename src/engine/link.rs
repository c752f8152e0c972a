//! The worker's end of the socket: frames in and out, in few system calls.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, IoSlice, Read, Write};
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::frame::{Failure, Frame, Header, Kind};

/// Holds a batch of small answers. A larger body bypasses it.
const READ_BUFFER_BYTES: usize = 64 * 1024;

pub(super) struct Inlet<'socket>(BufReader<&'socket UnixStream>);

impl Inlet<'_> {
    pub(super) fn new(socket: &UnixStream) -> Inlet<'_> {
        Inlet(BufReader::with_capacity(READ_BUFFER_BYTES, socket))
    }

    pub(super) fn has_buffered(&self) -> bool {
        !self.0.buffer().is_empty()
    }

    /// Whether there is something to read, or the end of the stream, within `timeout`.
    pub(super) fn wait(&self, timeout: Duration) -> io::Result<bool> {
        let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
        match poll(&mut [PollFd::new(self.0.get_ref(), PollFlags::IN)], Some(&timeout)) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    pub(super) fn header(&mut self) -> io::Result<Header> {
        let mut bytes = [0; Header::LEN];
        self.fill(&mut bytes)?;
        Header::decode(&bytes).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    pub(super) fn head(&mut self, header: Header) -> io::Result<Vec<u8>> {
        let mut head = vec![0; header.head_len as usize];
        self.fill(&mut head)?;
        Ok(head)
    }

    pub(super) fn fill(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        self.0.read_exact(bytes)
    }

    /// Discards the rest of a frame.
    pub(super) fn skip(&mut self, header: Header) -> io::Result<()> {
        let mut left = header.head_len as usize + header.body_len as usize;
        while left > 0 {
            let taken = self.0.fill_buf()?.len().min(left);
            if taken == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            self.0.consume(taken);
            left -= taken;
        }
        Ok(())
    }
}

/// A failed write closes it, which the event loop notices; senders need not check.
pub(super) struct Outlet {
    socket: Rc<UnixStream>,
    open: Cell<bool>,
}

impl Outlet {
    pub(super) fn new(socket: Rc<UnixStream>) -> Outlet {
        Outlet { socket, open: Cell::new(true) }
    }

    pub(super) fn is_open(&self) -> bool {
        self.open.get()
    }

    pub(super) fn close(&self) {
        self.open.set(false);
    }

    pub(super) fn send(&self, kind: Kind, body: &str) {
        self.send_all(&[Frame::new(kind, 0, b"", body.as_bytes())]);
    }

    pub(super) fn fail(&self, failure: &Failure) {
        let head = serde_json::to_vec(failure).expect("a failure is plain data");
        self.send_all(&[Frame::new(Kind::Failed, 0, &head, b"")]);
    }

    pub(super) fn send_all(&self, frames: &[Frame]) {
        let mut slices = Frame::slices(frames);
        let mut left = &mut slices[..];
        while !left.is_empty() && self.is_open() {
            match (&*self.socket).write_vectored(left) {
                Ok(written @ 1..) => IoSlice::advance_slices(&mut left, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => self.close(),
            }
        }
    }
}
