//! The frames that wait for one client, in the order in which it must see them. Pure.

use std::collections::VecDeque;

use crate::CloseCode;

/// What a frame costs beyond its text.
const OVERHEAD: usize = 32;

#[derive(Default)]
pub(crate) struct Outbox {
    frames: VecDeque<String>,
    bytes: usize,
    handling: bool,
    /// Where the running handler's response belongs: at the place of the last answer that it got
    /// from an actor. Pushes that came after that answer wait behind it.
    reserved: Option<usize>,
    closing: Option<CloseCode>,
}

pub(crate) enum Next {
    Write(Vec<String>),
    Close(CloseCode),
    Wait,
}

impl Outbox {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn closing(&self) -> Option<CloseCode> {
        self.closing
    }

    pub(crate) fn push(&mut self, frame: String) {
        self.insert(self.frames.len(), frame);
    }

    fn insert(&mut self, at: usize, frame: String) {
        if self.closing != Some(CloseCode::TooSlow) {
            self.bytes += frame.len() + OVERHEAD;
            self.frames.insert(at, frame);
        }
    }

    pub(crate) fn begin_handler(&mut self) {
        self.handling = true;
    }

    pub(crate) fn answered(&mut self) {
        self.reserved = self.handling.then_some(self.frames.len());
    }

    pub(crate) fn end_handler(&mut self, response: Option<String>) {
        self.handling = false;
        let at = self.reserved.take().unwrap_or(self.frames.len());
        if let Some(response) = response {
            self.insert(at, response);
        }
    }

    /// The close follows what is queued, unless the client is too slow for that.
    pub(crate) fn close(&mut self, code: CloseCode) {
        if code == CloseCode::TooSlow {
            *self = Outbox { handling: self.handling, closing: Some(code), ..Outbox::default() };
        }
        self.closing.get_or_insert(code);
    }

    /// About `budget` bytes of frames, or the close once no handler has more to add.
    pub(crate) fn next(&mut self, budget: usize) -> Next {
        let (mut batch, before) = (Vec::new(), self.bytes);
        while before - self.bytes < budget
            && self.reserved != Some(0)
            && let Some(frame) = self.frames.pop_front()
        {
            self.reserved = self.reserved.map(|at| at - 1);
            self.bytes -= frame.len() + OVERHEAD;
            batch.push(frame);
        }
        if self.frames.is_empty() {
            self.frames.shrink_to(16);
        }
        match self.closing {
            _ if !batch.is_empty() => Next::Write(batch),
            Some(code) if !self.handling => Next::Close(code),
            _ => Next::Wait,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(outbox: &mut Outbox) -> Vec<String> {
        if let Next::Write(frames) = outbox.next(usize::MAX) { frames } else { Vec::new() }
    }

    #[test]
    fn a_response_takes_the_place_of_the_answer_that_it_came_from() {
        let mut outbox = Outbox::default();
        outbox.begin_handler();
        outbox.push("before".into());
        outbox.answered();
        outbox.push("after".into());
        assert_eq!(written(&mut outbox), ["before"]);
        outbox.end_handler(Some("response".into()));
        assert_eq!(written(&mut outbox), ["response", "after"]);
        assert_eq!(outbox.bytes(), 0);
    }

    #[test]
    fn a_slow_client_gets_its_close_in_place_of_its_queue() {
        let mut outbox = Outbox::default();
        outbox.push("unread".into());
        outbox.close(CloseCode::TooSlow);
        outbox.push("later".into());
        assert!(matches!(outbox.next(usize::MAX), Next::Close(CloseCode::TooSlow)));
    }
}
