//! Drops interim (1xx) replies before awc sees them.
//!
//! awc takes one for the answer and returns the connection to its pool. The real answer would then go to the next
//! request, which may be another token's.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use actix_web::rt::net::{ActixStream, Ready};
use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const MAX_HEAD_BYTES: usize = 32 << 10;
const MAX_HEADERS: usize = 96;

/// An HTTP/1.1 connection, above TLS, from which only final replies are read.
pub(super) struct FinalReplies<S> {
    stream: S,
    /// A request has been written, and the status of its final reply has not been seen.
    awaiting_status: bool,
    /// Read while looking for that status.
    unread: BytesMut,
}

impl<S: AsyncRead + Unpin> FinalReplies<S> {
    pub(super) fn new(stream: S) -> Self {
        FinalReplies { stream, awaiting_status: false, unread: BytesMut::new() }
    }

    fn poll_final_status(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.awaiting_status {
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut head = httparse::Response::new(&mut headers);
            match (head.parse(&self.unread), head.code) {
                (_, Some(200..)) => self.awaiting_status = false,
                // After a 101, which nobody asked for, the connection no longer carries HTTP.
                (Ok(httparse::Status::Complete(length)), Some(100 | 102..)) => self.unread.advance(length),
                (Ok(httparse::Status::Partial), _) if self.unread.len() < MAX_HEAD_BYTES => {
                    let mut space = [0; 1024];
                    let mut piece = ReadBuf::new(&mut space);
                    ready!(Pin::new(&mut self.stream).poll_read(context, &mut piece))?;
                    if piece.filled().is_empty() {
                        return Poll::Ready(Err(io::ErrorKind::UnexpectedEof.into()));
                    }
                    self.unread.extend_from_slice(piece.filled());
                }
                _ => return Poll::Ready(Err(io::Error::new(io::ErrorKind::InvalidData, "the reply is not HTTP"))),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for FinalReplies<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_final_status(context))?;
        if self.unread.is_empty() {
            return Pin::new(&mut self.stream).poll_read(context, out);
        }
        let length = self.unread.len().min(out.remaining());
        out.put_slice(&self.unread[..length]);
        self.unread.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for FinalReplies<S> {
    /// awc writes the whole of a request before it reads.
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.awaiting_status = true;
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

/// awc asks for this trait, but never calls it: it learns of readiness by reading and writing.
impl<S: AsyncRead + AsyncWrite + Unpin> ActixStream for FinalReplies<S> {
    fn poll_read_ready(&self, _: &mut Context<'_>) -> Poll<io::Result<Ready>> {
        Poll::Ready(Ok(Ready::READABLE))
    }

    fn poll_write_ready(&self, _: &mut Context<'_>) -> Poll<io::Result<Ready>> {
        Poll::Ready(Ok(Ready::WRITABLE))
    }
}

impl<S> std::fmt::Debug for FinalReplies<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("FinalReplies")
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// What is read after a request, when `wire` arrives in pieces of `size`.
    fn seen(wire: &str, size: usize) -> io::Result<String> {
        let (near, mut far) = tokio::io::duplex(size);
        let serve = async move {
            far.read_u8().await?;
            far.write_all(wire.as_bytes()).await
        };
        let ask = async move {
            let mut connection = FinalReplies::new(near);
            let mut text = String::new();
            connection.write_all(b"?").await?;
            connection.read_to_string(&mut text).await.map(|_| text)
        };
        actix::System::new().block_on(async { tokio::join!(serve, ask).1 })
    }

    #[test]
    fn only_the_final_reply_is_read_wherever_the_bytes_are_cut() {
        let answer = "HTTP/1.1 200 OK\r\ncontent-length: 25\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n";
        let wire = format!("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\nlink: </a>\n\n{answer}");
        for size in 1..=wire.len() {
            assert_eq!(seen(&wire, size).unwrap(), answer, "pieces of {size}");
        }
    }

    #[test]
    fn a_switch_of_protocols_an_endless_head_or_no_final_reply_is_an_error() {
        let endless =
            format!("HTTP/1.1 103 Early Hints\r\nlink: {}\r\n\r\nHTTP/1.1 200 OK\r\n\r\n", "a".repeat(40_000));
        for wire in
            ["HTTP/1.1 101 Switching\r\n\r\nHTTP/1.1 200 OK\r\n\r\n", "HTTP/1.1 102 Processing\r\n\r\n", &endless]
        {
            assert!(seen(wire, 4096).is_err(), "{wire:.40}");
        }
    }
}
