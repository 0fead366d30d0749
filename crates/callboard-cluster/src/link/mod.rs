//! An ordered, exactly-once stream of frames between two runs, over a bus that promises neither.
//!
//! It is pure: it is fed packets and the time, and polled for packets to send.

mod packet;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::mem;

use bytes::Bytes;
use tokio::time::Instant;

pub(crate) use packet::Header;

use crate::batch::Batch;
use crate::frame::Frame;
use crate::limits::{ACK_DELAY, BATCH, HEARTBEAT, LINK_SILENCE, RESEND_AFTER};
use crate::records::RunId;

pub(crate) struct Link {
    me: RunId,

    /// Frames that are in no batch yet. They become one when it can be sent, and never wait for more.
    open: Batch,
    /// Batches that the peer has yet to acknowledge, of which the first `sent` are in flight.
    batches: VecDeque<Vec<u8>>,
    sent: usize,
    in_flight: usize,
    acknowledged: u64,
    resend_at: Option<Instant>,
    /// After a timeout only one batch is in flight, in case the peer is slow rather than deaf.
    probing: bool,
    /// The gap that was last answered with a resend, since every later packet reports it again.
    resent_for: Option<u64>,

    received: u64,
    gap: bool,

    last_heard: Option<Instant>,
    peer_hears: bool,
    /// When a packet goes out even if there is nothing else to send.
    speak_at: Instant,
    lease_changed: bool,
    /// The highest batch that has ever been sent.
    furthest: u64,
    /// The bytes of all batches sent, and how many were repeats, since these were last taken.
    pub(crate) sent_bytes: u64,
    pub(crate) resent: u64,
}

impl Link {
    pub(crate) fn new(me: RunId, now: Instant) -> Self {
        Link {
            me,
            open: Batch::default(),
            batches: VecDeque::new(),
            sent: 0,
            in_flight: 0,
            acknowledged: 0,
            resend_at: None,
            probing: false,
            resent_for: None,
            received: 0,
            gap: false,
            last_heard: None,
            peer_hears: false,
            speak_at: now,
            lease_changed: false,
            furthest: 0,
            sent_bytes: 0,
            resent: 0,
        }
    }

    /// Whether each end has lately heard the other.
    pub(crate) fn is_up(&self, now: Instant) -> bool {
        self.peer_hears && self.hears(now)
    }

    fn hears(&self, now: Instant) -> bool {
        self.last_heard.is_some_and(|heard| now < heard + LINK_SILENCE)
    }

    /// Returns whether the link had nothing to send before.
    #[inline]
    pub(crate) fn push(&mut self, frame: &Frame<'_>) -> bool {
        let was_empty = self.open.is_empty();
        if !was_empty && self.open.len() + frame.body.len() > BATCH {
            // A link this busy will fill the next one too.
            let full = mem::replace(&mut self.open, Batch::with_capacity(BATCH + BATCH / 16));
            self.batches.push_back(full.into_bytes());
        }
        self.open.push(frame);
        was_empty
    }

    pub(crate) fn has_unsent(&self) -> bool {
        !self.open.is_empty() || self.sent < self.batches.len()
    }

    pub(crate) fn is_flushed(&self) -> bool {
        self.open.is_empty() && self.batches.is_empty()
    }

    /// The bytes that the peer has yet to acknowledge, sent or not.
    pub(crate) fn backlog(&self) -> usize {
        self.open.len() + self.batches.iter().map(Vec::len).sum::<usize>()
    }

    /// The batches that the peer may never have got.
    pub(crate) fn into_unacknowledged(self) -> impl Iterator<Item = Vec<u8>> {
        self.batches.into_iter().chain([self.open.into_bytes()])
    }

    pub(crate) fn announce_lease_change(&mut self, now: Instant) {
        self.lease_changed = true;
        self.speak_at = now;
    }

    /// Takes a packet's header. Returns whether its batch is the next one, to be delivered.
    pub(crate) fn receive(&mut self, header: &Header, now: Instant) -> bool {
        // No peer can have more than was sent. Believing it would drop batches in silence.
        if header.received > self.furthest {
            return false;
        }
        if !self.hears(now) || !header.heard {
            self.speak_at = now;
        }
        let was_up = self.is_up(now);
        (self.last_heard, self.peer_hears) = (Some(now), header.heard);

        self.acknowledge(header.received, now);
        let new_gap =
            header.gap && self.resent_for.replace(header.received) != Some(header.received);
        if new_gap || !was_up {
            self.rewind();
        }

        let Some(batch) = header.batch else { return false };
        let is_next = batch == self.received + 1;
        self.gap = batch > self.received + 1 || (self.gap && !is_next);
        self.received += u64::from(is_next);
        self.speak_at = self.speak_at.min(if is_next { now + ACK_DELAY } else { now });
        is_next
    }

    /// Acknowledges at once, for a peer that may be waiting for room in its window.
    pub(crate) fn hurry(&mut self, now: Instant) {
        self.speak_at = now;
    }

    fn acknowledge(&mut self, received: u64, now: Instant) {
        while self.acknowledged < received
            && let Some(batch) = self.batches.pop_front()
        {
            self.acknowledged += 1;
            if self.sent > 0 {
                self.sent -= 1;
                self.in_flight -= batch.len();
            }
            self.probing = false;
            self.resend_at = (self.sent > 0).then(|| now + RESEND_AFTER);
        }
    }

    fn rewind(&mut self) {
        (self.sent, self.in_flight, self.resend_at) = (0, 0, None);
    }

    /// The next packet, keeping about `window` bytes in flight.
    pub(crate) fn transmit(&mut self, now: Instant, window: usize) -> Option<Bytes> {
        if self.resend_at.is_some_and(|at| at <= now) {
            self.rewind();
            self.probing = true;
        }
        let has_room = self.sent == 0 || (!self.probing && self.in_flight < window);
        let sends_batch = has_room && self.has_unsent() && self.is_up(now);
        if !sends_batch && now < self.speak_at {
            return None;
        }
        self.speak_at = now + HEARTBEAT;
        let header = Header {
            from: self.me,
            batch: sends_batch.then_some(self.acknowledged + self.sent as u64 + 1),
            received: self.received,
            gap: self.gap,
            heard: self.hears(now),
            lease_changed: mem::take(&mut self.lease_changed),
        };
        if !sends_batch {
            return Some(header.packet(&[]));
        }
        if self.sent == self.batches.len() {
            self.batches.push_back(mem::take(&mut self.open).into_bytes());
        }
        let batch = &self.batches[self.sent];
        self.sent += 1;
        let number = self.acknowledged + self.sent as u64;
        self.sent_bytes += batch.len() as u64;
        self.resent += u64::from(number <= self.furthest);
        self.furthest = self.furthest.max(number);
        self.in_flight += batch.len();
        self.resend_at.get_or_insert(now + RESEND_AFTER);
        Some(header.packet(batch))
    }

    /// When [`Link::transmit`] will next have something, if nothing else happens.
    pub(crate) fn wake_at(&self) -> Instant {
        self.resend_at.map_or(self.speak_at, |resend| resend.min(self.speak_at))
    }
}
