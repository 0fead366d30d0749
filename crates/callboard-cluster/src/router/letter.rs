use std::borrow::Cow;

use callboard_runtime::Traceparent;

use super::CallId;
use crate::frame::{Frame, NO_SLOT, SlotId, Verb, WireTrace, wire_trace};

/// A frame that has yet to learn its slot.
pub(crate) struct Letter {
    pub(crate) verb: Verb,
    pub(crate) request: Option<CallId>,
    trace: Option<WireTrace>,
    pub(crate) name: Cow<'static, str>,
    pub(crate) body: Vec<u8>,
}

impl Letter {
    pub(crate) fn new(verb: Verb, name: impl Into<Cow<'static, str>>, body: Vec<u8>) -> Self {
        Letter { verb, request: None, trace: None, name: name.into(), body }
    }

    #[inline(always)]
    pub(crate) fn within(mut self, trace: Option<Traceparent>) -> Self {
        if let Some(trace) = trace {
            self.trace = Some(wire_trace(trace));
        }
        self
    }

    /// A copy of `frame` under another verb.
    pub(crate) fn copy_of(frame: &Frame<'_>, verb: Verb) -> Self {
        let copy = Letter::new(verb, frame.name.to_owned(), frame.body.to_vec());
        Letter { request: frame.request, ..copy }.within(frame.traceparent())
    }

    pub(crate) fn control(verb: Verb) -> Self {
        Letter::new(verb, "", Vec::new())
    }

    pub(super) fn frame(&self, slot: SlotId) -> Frame<'_> {
        let Letter { verb, request, trace, name, body } = self;
        let trace = trace.as_deref().map_or(&[][..], |trace| trace);
        Frame { slot, verb: *verb, request: *request, trace, name, body }
    }

    pub(super) fn cost(&self) -> usize {
        self.frame(NO_SLOT).cost()
    }

    /// What it counts for while it waits, which is never nothing.
    pub(super) fn size(&self) -> usize {
        self.cost().max(self.body.len()).max(1)
    }
}
