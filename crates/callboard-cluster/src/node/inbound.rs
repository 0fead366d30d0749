//! Delivers frames to whatever has their slot.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use callboard_behavior::Fault;
use callboard_runtime::Traceparent;
use futures_util::future::BoxFuture;
use serde::Serialize;
use tokio::time::Instant;

use super::Node;
use crate::batch::frames;
use crate::frame::{Frame, NO_SLOT, SlotId, Verb};
use crate::records::RunId;
use crate::router::{Letter, Place};

/// What a slot leads to: an actor, a channel's server, an Entry Spot or a session.
pub(crate) trait Occupant: Send + Sync + 'static {
    fn role(&self) -> Role;

    /// Takes a frame, or refuses it unhandled.
    fn receive(self: Arc<Self>, node: &Node, arrival: &Arrival<'_>) -> Result<Receipt, Fault>;

    fn peer_died(self: Arc<Self>, _node: &Node, _run: RunId) {}

    /// Takes no more, as its node ends. The future waits for it to finish what it has.
    fn close(self: Arc<Self>, node: &Node) -> BoxFuture<'static, ()>;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Server,
    EntrySpot,
    Actor,
    Session,
}

pub(crate) enum Receipt {
    /// The frame's credit can go back.
    Taken,
    /// The occupant will return the credit itself.
    Withheld,
}

pub(crate) struct Arrival<'a> {
    pub(crate) from: RunId,
    pub(crate) frame: Frame<'a>,
    pub(crate) now: Instant,
}

impl Arrival<'_> {
    /// The way back, if this is a request.
    pub(crate) fn caller(&self, node: &Node) -> Option<Caller> {
        // An answer to a session takes the same way as the pushes, so that it cannot overtake them.
        let slot = match self.frame.verb {
            Verb::Relay(token) | Verb::Bind(token) => token.session,
            _ => NO_SLOT,
        };
        let to = Place::new(self.from, slot);
        self.frame.request.map(|request| Caller { node: node.clone(), to, request })
    }
}

/// A request from some node, which is to be answered once.
pub(crate) struct Caller {
    node: Node,
    to: Place,
    request: u64,
}

impl Caller {
    pub(crate) fn answer<R: Serialize>(&self, answer: Result<&R, Fault>) {
        let encode = |reply| self.node.0.cluster.codec.encode(reply).map_err(|_| Fault::Internal);
        let mut letter = match answer.and_then(encode) {
            Ok(body) => Letter::new(Verb::Reply, "", body),
            Err(fault) => Letter::control(Verb::Fail(fault)),
        };
        letter.request = Some(self.request);
        self.node.route(|router| router.post(self.to, letter));
    }
}

impl Node {
    pub(super) fn deliver(&self, from: RunId, batch: &[u8], now: Instant) {
        // Frames for one slot tend to come together, so they share a lookup and a return of credit.
        let (mut slot, mut occupant, mut credit) = (NO_SLOT, None, 0);
        for frame in frames(batch) {
            let Some(frame) = frame else {
                self.count_bad_frame();
                continue;
            };
            if self.take_for_router(from, &frame, now) {
                continue;
            }
            if frame.slot != slot {
                self.return_credit(from, slot, std::mem::take(&mut credit));
                (slot, occupant) = (frame.slot, self.0.slots.read().get(&frame.slot).cloned());
            }
            let arrival = Arrival { from, frame, now };
            // Decoding runs the application's code, which must not take the link down with it.
            let receive = |occupant: Arc<dyn Occupant>| {
                let receive = || occupant.receive(self, &arrival);
                let trace = arrival.frame.traceparent();
                catch_unwind(AssertUnwindSafe(|| Traceparent::carry(trace, receive)))
                    .unwrap_or(Err(Fault::Protocol))
            };
            match occupant.clone().map_or(Err(Fault::Unavailable), receive) {
                Ok(Receipt::Withheld) => continue,
                Ok(Receipt::Taken) => {}
                Err(Fault::Unavailable) if arrival.frame.verb == Verb::ReturnableMail => {
                    let letter = Letter::copy_of(&arrival.frame, Verb::Returned(slot));
                    self.route(|router| router.post(Place::new(from, NO_SLOT), letter));
                    continue;
                }
                Err(fault) => self.refuse(&arrival, fault),
            }
            credit += arrival.frame.cost();
        }
        self.return_credit(from, slot, credit);
    }

    /// Returns whether the frame was for the router and not for a slot.
    fn take_for_router(&self, from: RunId, frame: &Frame<'_>, now: Instant) -> bool {
        let place = Place::new(from, frame.slot);
        let answer = |answer| {
            let done = frame.request.and_then(|id| self.route(|router| router.answered(id, from)));
            let _ = done.map(|done| catch_unwind(AssertUnwindSafe(|| done(answer))));
        };
        match frame.verb {
            Verb::Reply => answer(Ok(frame.body)),
            Verb::Fail(fault) => answer(Err(fault)),
            Verb::Credit(bytes) => self.route(|router| router.credited(place, bytes as usize)),
            Verb::Gone(slot) => self.route(|router| router.forget(Place::new(from, slot))),
            Verb::Returned(slot) => {
                let letter = Letter::copy_of(frame, Verb::ReturnableMail);
                self.route(|router| router.returned(Place::new(from, slot), letter, now));
            }
            _ => return false,
        }
        true
    }

    /// Nothing is forwarded. The sender forgets its route, and asks the store next time.
    fn refuse(&self, arrival: &Arrival<'_>, fault: Fault) {
        let Arrival { from, frame, .. } = arrival;
        if fault == Fault::Protocol {
            self.count_bad_frame();
        } else {
            self.announce_gone(*from, frame.slot);
        }
        if let Some(letter) = frame.dead_letter() {
            self.bury_letter(fault, letter);
        }
        if let Some(caller) = arrival.caller(self) {
            caller.answer(if frame.verb == Verb::Stop { Ok(&false) } else { Err(fault) });
        }
    }

    pub(crate) fn announce_gone(&self, to: RunId, slot: SlotId) {
        let gone = Letter::control(Verb::Gone(slot));
        self.route(|router| router.post(Place::new(to, NO_SLOT), gone));
    }

    pub(crate) fn return_credit(&self, to: RunId, slot: SlotId, bytes: usize) {
        if bytes > 0 {
            self.route(|router| router.owe(to, slot, bytes, Instant::now()));
        }
    }

    pub(super) fn count_bad_frame(&self) {
        self.0.bad_frames.fetch_add(1, Ordering::Relaxed);
        self.note_bad_frame();
    }
}
