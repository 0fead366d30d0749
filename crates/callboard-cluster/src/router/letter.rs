use std::borrow::Cow;

use super::CallId;
use crate::frame::{Frame, NO_SLOT, SlotId, Verb};

/// A frame that has yet to learn its slot.
pub(crate) struct Letter {
    pub(crate) verb: Verb,
    pub(crate) request: Option<CallId>,
    pub(crate) name: Cow<'static, str>,
    pub(crate) body: Vec<u8>,
}

impl Letter {
    pub(crate) fn new(verb: Verb, name: impl Into<Cow<'static, str>>, body: Vec<u8>) -> Self {
        Letter { verb, request: None, name: name.into(), body }
    }

    /// A copy of `frame` under another verb.
    pub(crate) fn copy_of(frame: &Frame<'_>, verb: Verb) -> Self {
        let copy = Letter::new(verb, frame.name.to_owned(), frame.body.to_vec());
        Letter { request: frame.request, ..copy }
    }

    pub(crate) fn control(verb: Verb) -> Self {
        Letter::new(verb, "", Vec::new())
    }

    pub(super) fn frame(&self, slot: SlotId) -> Frame<'_> {
        Frame { slot, verb: self.verb, request: self.request, name: &self.name, body: &self.body }
    }

    pub(super) fn cost(&self) -> usize {
        self.frame(NO_SLOT).cost()
    }

    /// What it counts for while it waits, which is never nothing.
    pub(super) fn size(&self) -> usize {
        self.cost().max(self.body.len()).max(1)
    }
}
