//! A bounded queue and the line of senders waiting for room in it. Pure: the cell locks and wakes.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use callboard_behavior::port::{Admission, Ticket};
use callboard_behavior::{Fault, Includes};

/// How far past its capacity a mailbox goes for senders that cannot be paused.
pub(crate) const OVERDRAFT: usize = 1 << 18;

/// A sender in line.
pub(crate) trait InLine {
    /// Whether it has yet to send. A paused actor's message is already in.
    fn needs_place(&self) -> bool;
}

pub(crate) struct Mailbox<M, W> {
    queue: VecDeque<M>,
    line: Option<Box<Line<W>>>,
    capacity: u32,
    /// Messages that the actor has taken out and not yet handled. They still count.
    taken: u32,
    /// Places promised to senders that have been woken.
    reserved: u32,
    /// The size of the last batch, so that the next buffer is allocated once.
    expected: u16,
    closed: bool,
}

/// An idle actor holds no buffer.
#[inline]
pub(crate) fn free_if_empty<M>(buffer: &mut VecDeque<M>) {
    if buffer.capacity() > 0 && buffer.is_empty() {
        *buffer = VecDeque::new();
    }
}

struct Line<W> {
    waiters: BTreeMap<Ticket, W>,
    issued: u64,
}

impl<M, W: InLine> Mailbox<M, W> {
    pub(crate) fn new(capacity: u32) -> Self {
        Mailbox {
            queue: VecDeque::new(),
            line: None,
            capacity: capacity.max(1),
            taken: 0,
            reserved: 0,
            expected: 1,
            closed: false,
        }
    }

    #[inline]
    pub(crate) fn queued(&self) -> usize {
        self.queue.len()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.queue.len() + self.taken as usize + self.reserved as usize
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.len() >= self.capacity as usize && !self.closed
    }

    /// Decides whether one more message may enter. If so, the caller pushes it or hands it over.
    #[inline]
    pub(crate) fn check(&mut self, admission: Admission) -> Result<(), Fault> {
        if self.closed {
            return Err(Fault::Stopped);
        }
        let ceiling = self.capacity as usize + OVERDRAFT;
        let limit = match admission {
            Admission::IfRoom => self.capacity as usize,
            Admission::Overdraft => ceiling,
            Admission::Forced => usize::MAX,
            // A sender that was excused from a cycle has a place too, so there has to be a limit.
            Admission::Reserved => {
                self.reserved -= 1;
                ceiling
            }
        };
        if self.len() < limit { Ok(()) } else { Err(Fault::CapacityExceeded) }
    }

    /// The message is wrapped last, so that it is built in its place and not copied there.
    #[inline(always)]
    pub(crate) fn push<T>(&mut self, message: T)
    where
        M: Includes<T>,
    {
        while self.queue.len() == self.queue.capacity() {
            self.grow();
        }
        self.queue.push_back(M::wrap(message));
    }

    #[cold]
    fn grow(&mut self) {
        self.queue.reserve(self.expected.into());
    }

    /// Counts a message that went straight to the idle actor.
    #[inline]
    pub(crate) fn hand_over(&mut self) {
        self.taken += 1;
    }

    /// Swaps the whole queue for the actor's batch, once the actor has nothing left in hand.
    #[inline]
    pub(crate) fn refill(&mut self, batch: &mut VecDeque<M>, in_hand: usize) {
        if in_hand == 0 && !self.queue.is_empty() {
            mem::swap(&mut self.queue, batch);
            self.expected = batch.len().try_into().unwrap_or(u16::MAX);
            self.taken = batch.len().try_into().unwrap_or(u32::MAX);
        } else {
            self.taken = in_hand.try_into().unwrap_or(u32::MAX);
        }
    }

    #[inline]
    pub(crate) fn free_buffer(&mut self) {
        free_if_empty(&mut self.queue);
    }

    #[inline]
    pub(crate) fn has_line(&self) -> bool {
        self.line.as_ref().is_some_and(|line| !line.waiters.is_empty())
    }

    /// Refuses all further messages. Returns those that are queued, and everyone in line.
    pub(crate) fn close(&mut self) -> (VecDeque<M>, Vec<W>) {
        self.closed = true;
        let waiters = match &mut self.line {
            Some(line) => mem::take(&mut line.waiters).into_values().collect(),
            None => Vec::new(),
        };
        (mem::take(&mut self.queue), waiters)
    }

    pub(crate) fn issue_ticket(&mut self) -> Ticket {
        let line = self.line();
        line.issued += 1;
        Ticket(line.issued)
    }

    /// Puts a sender in line, or gives it back because it need not wait.
    pub(crate) fn join(&mut self, ticket: Ticket, waiter: W) -> Option<W> {
        if self.is_full() {
            self.line().waiters.insert(ticket, waiter);
            return None;
        }
        Some(self.promise(waiter))
    }

    pub(crate) fn waiter(&mut self, ticket: Ticket) -> Option<&mut W> {
        self.line().waiters.get_mut(&ticket)
    }

    pub(crate) fn withdraw(&mut self, ticket: Ticket) -> Option<W> {
        self.line().waiters.remove(&ticket)
    }

    /// Lets one sender go on although there is no room, to break a cycle.
    pub(crate) fn excuse(&mut self, ticket: Ticket) -> Option<W> {
        self.withdraw(ticket).map(|waiter| self.promise(waiter))
    }

    /// Frees a promised place that will not be used.
    pub(crate) fn unreserve(&mut self) {
        self.reserved = self.reserved.saturating_sub(1);
    }

    /// The senders for whom there is now room, oldest first.
    pub(crate) fn grant(&mut self) -> Vec<W> {
        let mut granted = Vec::new();
        while self.has_line()
            && !self.is_full()
            && let Some((_, waiter)) = self.line().waiters.pop_first()
        {
            granted.push(self.promise(waiter));
        }
        granted
    }

    fn promise(&mut self, waiter: W) -> W {
        self.reserved += u32::from(waiter.needs_place());
        waiter
    }

    fn line(&mut self) -> &mut Line<W> {
        self.line.get_or_insert_with(|| Box::new(Line { waiters: BTreeMap::new(), issued: 0 }))
    }
}

#[cfg(test)]
mod tests;
