//! The frames that wait for one client, in the order in which it must see them. Pure.

use std::collections::VecDeque;

use crate::CloseCode;

/// What a frame costs beyond its text.
const OVERHEAD: usize = 32;

#[derive(Default)]
pub(crate) struct Outbox {
    frames: VecDeque<String>,
    bytes: usize,
    /// The part of `bytes` that stands for pongs.
    pongs: usize,
    ping_is_due: bool,
    handling: bool,
    /// Where the running handler's response belongs: at the place of the last answer that it got
    /// from an actor. Pushes that came after that answer wait behind it.
    reserved: Option<usize>,
    closing: Option<CloseCode>,
}

/// What goes to the socket in one write. It may be empty, to flush a pong.
pub(crate) struct Batch {
    pub(crate) ping: bool,
    pub(crate) frames: Vec<String>,
}

pub(crate) enum Next {
    Write(Batch),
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

    /// The socket queues a pong by itself, and without limit, so its size is counted here.
    pub(crate) fn owe_pong(&mut self, payload: usize) {
        if self.closing.is_none() {
            self.pongs += payload + OVERHEAD;
            self.bytes += payload + OVERHEAD;
        }
    }

    /// A ping goes ahead of the frames that wait.
    pub(crate) fn ping(&mut self) {
        self.ping_is_due = self.closing.is_none();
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
        let pongs = std::mem::take(&mut self.pongs);
        self.bytes -= pongs;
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
        let ping = std::mem::take(&mut self.ping_is_due);
        match self.closing {
            _ if ping || pongs > 0 || !batch.is_empty() => {
                Next::Write(Batch { ping, frames: batch })
            }
            Some(code) if !self.handling => Next::Close(code),
            _ => Next::Wait,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn written(outbox: &mut Outbox) -> Vec<String> {
        if let Next::Write(batch) = outbox.next(usize::MAX) { batch.frames } else { Vec::new() }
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

    /// A handler's life is `true` for each answer that it gets and `false` for each push meanwhile.
    fn handlers() -> impl Strategy<Value = Vec<(Vec<bool>, bool)>> {
        prop::collection::vec((prop::collection::vec(any::<bool>(), 0..8), any::<bool>()), 1..8)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..<_>::default() })]

        #[test]
        fn when_the_writer_runs_changes_nothing_that_the_client_sees(
            handlers in handlers(),
            budgets in prop::collection::vec(0..100_usize, 1..16),
        ) {
            let (mut outbox, mut seen, mut expected) = (Outbox::default(), Vec::new(), Vec::new());
            let mut budgets = budgets.into_iter().cycle();
            let last = handlers.len() - 1;
            for (number, (life, responds)) in handlers.into_iter().enumerate() {
                outbox.begin_handler();
                if number == last {
                    outbox.close(CloseCode::Superseded);
                }
                let mut last_answer = None;
                for (step, is_answer) in life.into_iter().enumerate() {
                    if is_answer {
                        outbox.answered();
                        last_answer = Some(expected.len());
                    } else {
                        outbox.push(format!("push {number}.{step}"));
                        expected.push(format!("push {number}.{step}"));
                    }
                    outbox.owe_pong(step);
                    match outbox.next(budgets.next().unwrap()) {
                        Next::Write(batch) => seen.extend(batch.frames),
                        Next::Close(_) => panic!("closed while a handler could still respond"),
                        Next::Wait => {}
                    }
                }
                let response = responds.then(|| format!("response {number}"));
                let at = last_answer.unwrap_or(expected.len());
                expected.splice(at..at, response.clone());
                outbox.end_handler(response);
            }
            seen.extend(written(&mut outbox));
            prop_assert_eq!(seen, expected);
            prop_assert_eq!(outbox.bytes(), 0);
            prop_assert!(matches!(outbox.next(1), Next::Close(CloseCode::Superseded)));
        }
    }
}
