//! A WebSocket on a stream of bytes, which holds next to no memory while it is idle.
//!
//! tungstenite speaks the protocol, but its two buffers never shrink: every client would keep room
//! for the largest frame that it ever sent or got. So text is written past the one, and the other
//! is replaced once it is empty.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::mem::{self, MaybeUninit};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::extract::ws::Message;
use futures_util::{Sink, Stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message as Parsed, WebSocket};

/// What an idle client keeps for its next frame.
const KEPT_BUFFER: usize = 512;
/// The most that is taken from the stream at once.
const READ_CHUNK: usize = 16 * 1024;

pub(crate) struct Socket<T> {
    io: T,
    protocol: WebSocket<Staging>,
    /// Bytes read, less the least that the messages so far can have taken. Only at zero is it
    /// certain that `protocol` holds no part of the next one.
    unexplained: usize,
    has_grown: bool,
}

/// Bytes between the stream and the protocol, which therefore never waits.
#[derive(Default)]
struct Staging {
    unread: VecDeque<u8>,
    unsent: Vec<u8>,
    sent: usize,
}

impl<T: AsyncRead + AsyncWrite + Unpin> Socket<T> {
    /// The server's end of a connection that has been upgraded.
    pub(crate) fn new(io: T, frame_bytes: usize) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(KEPT_BUFFER)
            .max_message_size(Some(frame_bytes))
            .max_frame_size(Some(frame_bytes));
        let protocol = WebSocket::from_raw_socket(Staging::default(), Role::Server, Some(config));
        Socket { io, protocol, unexplained: 0, has_grown: false }
    }

    /// Returns whether the stream had more.
    fn poll_fill(&mut self, context: &mut Context<'_>) -> Poll<io::Result<bool>> {
        let mut chunk = [MaybeUninit::uninit(); READ_CHUNK];
        let mut chunk = ReadBuf::uninit(&mut chunk);
        ready!(Pin::new(&mut self.io).poll_read(context, &mut chunk))?;
        let bytes = chunk.filled();
        self.unexplained = self.unexplained.saturating_add(bytes.len());
        self.has_grown |= self.unexplained > KEPT_BUFFER;
        self.protocol.get_mut().unread = bytes.to_vec().into();
        Poll::Ready(Ok(!bytes.is_empty()))
    }

    fn shed_buffers(&mut self) {
        self.protocol.get_mut().unread = VecDeque::new();
        if self.has_grown && self.unexplained == 0 && self.protocol.can_write() {
            let (config, staging) = (*self.protocol.get_config(), self.protocol.get_mut());
            self.protocol =
                WebSocket::from_raw_socket(mem::take(staging), Role::Server, Some(config));
            self.has_grown = false;
        }
    }

    fn accept(&mut self, parsed: Parsed) -> Result<Message, axum::Error> {
        let masked = FrameHeader { mask: Some([0; 4]), ..FrameHeader::default() };
        let payload = if parsed.is_close() { 0 } else { parsed.len() };
        self.unexplained -= masked.len(payload as u64) + payload;
        Ok(match parsed {
            Parsed::Text(_) => {
                Message::Text(parsed.into_data().try_into().map_err(axum::Error::new)?)
            }
            Parsed::Binary(_) | Parsed::Frame(_) => Message::Binary(parsed.into_data()),
            Parsed::Ping(payload) => Message::Ping(payload),
            Parsed::Pong(payload) => Message::Pong(payload),
            Parsed::Close(_) => Message::Close(None),
        })
    }

    fn stage(&mut self, kind: Data, payload: &[u8]) -> Result<(), Error> {
        if !self.protocol.can_write() {
            return Err(Error::AlreadyClosed);
        }
        let header = FrameHeader { opcode: OpCode::Data(kind), ..FrameHeader::default() };
        let unsent = &mut self.protocol.get_mut().unsent;
        unsent.reserve(header.len(payload.len() as u64) + payload.len());
        header.format(payload.len() as u64, unsent)?;
        unsent.extend_from_slice(payload);
        Ok(())
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for Socket<T> {
    type Item = Result<Message, axum::Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            match self.protocol.read() {
                Ok(parsed) => return Poll::Ready(Some(self.accept(parsed))),
                Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {}
                Err(Error::ConnectionClosed | Error::AlreadyClosed) => return Poll::Ready(None),
                Err(error) => return Poll::Ready(Some(Err(axum::Error::new(error)))),
            }
            self.shed_buffers();
            if !ready!(self.poll_fill(context)).map_err(axum::Error::new)? {
                return Poll::Ready(None);
            }
        }
    }
}

/// It takes any amount, so its user bounds what goes in between two flushes.
impl<T: AsyncRead + AsyncWrite + Unpin> Sink<Message> for Socket<T> {
    type Error = Error;

    fn poll_ready(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn start_send(mut self: Pin<&mut Self>, message: Message) -> Result<(), Error> {
        let control = match message {
            Message::Text(text) => return self.stage(Data::Text, text.as_bytes()),
            Message::Binary(bytes) => return self.stage(Data::Binary, &bytes),
            Message::Ping(payload) => Parsed::Ping(payload),
            Message::Pong(payload) => Parsed::Pong(payload),
            Message::Close(close) => Parsed::Close(close.map(|close| CloseFrame {
                code: close.code.into(),
                reason: close.reason.as_str().into(),
            })),
        };
        self.protocol.send(control)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let Socket { io, protocol, .. } = self.get_mut();
        // This stages the pong or the close that the protocol owes.
        match protocol.flush() {
            Ok(()) | Err(Error::ConnectionClosed) => {}
            Err(error) => return Poll::Ready(Err(error)),
        }
        let Staging { unsent, sent, .. } = protocol.get_mut();
        while *sent < unsent.len() {
            match ready!(Pin::new(&mut *io).poll_write(context, &unsent[*sent..]))? {
                0 => return Poll::Ready(Err(Error::Io(ErrorKind::WriteZero.into()))),
                written => *sent += written,
            }
        }
        (*unsent, *sent) = (Vec::new(), 0);
        Pin::new(io).poll_flush(context).map_err(Error::Io)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        if self.protocol.can_write() {
            self.protocol.close(None)?;
        }
        self.poll_flush(context)
    }
}

impl Read for Staging {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            Err(ErrorKind::WouldBlock.into())
        } else {
            self.unread.read(into)
        }
    }
}

impl Write for Staging {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unsent.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, StreamExt};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokio::io::AsyncWriteExt;
    use tokio_tungstenite::tungstenite::protocol::frame::Frame;

    use super::*;

    /// What a client sends for texts of these sizes, each whole or in two fragments.
    fn sent(texts: &[(usize, bool)]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for &(size, is_split) in texts {
            let whole = [(size, Data::Text, true)];
            let split = [(size / 2, Data::Text, false), (size - size / 2, Data::Continue, true)];
            for &(size, kind, is_last) in if is_split { &split[..] } else { &whole } {
                let mut frame = Frame::message(vec![b'x'; size], OpCode::Data(kind), is_last);
                frame.header_mut().mask = Some([1, 2, 3, 4]);
                frame.format(&mut bytes).unwrap();
            }
        }
        bytes
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..<_>::default() })]

        #[test]
        fn shedding_buffers_loses_nothing_wherever_the_stream_pauses(
            texts in prop::collection::vec((0..3 * KEPT_BUFFER, prop::bool::weighted(0.1)), 1..8),
            chunk in prop_oneof![1..16_usize, 1..4 * KEPT_BUFFER],
        ) {
            let (mut client, server) = tokio::io::duplex(chunk);
            let (mut socket, mut sizes) = (Socket::new(server, 4 * KEPT_BUFFER), Vec::new());
            for bytes in sent(&texts).chunks(chunk) {
                client.write_all(bytes).now_or_never().unwrap().unwrap();
                while let Some(message) = socket.next().now_or_never() {
                    sizes.push(message.unwrap().unwrap().into_text().unwrap().len());
                }
            }
            prop_assert!(sizes.iter().eq(texts.iter().map(|(size, _)| size)));
            prop_assert!(!socket.has_grown || texts.iter().any(|(_, is_split)| *is_split));
        }
    }
}
