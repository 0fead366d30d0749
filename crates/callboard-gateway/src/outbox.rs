//! The frames that wait for one client, in the order in which it must see them. Pure.

use std::collections::VecDeque;

use crate::CloseCode;

/// What a frame costs beyond its text.
const OVERHEAD: usize = 32;
/// Small frames share a buffer of this size. A writer that freed each one by itself would fight for
/// the allocator's lock with the thread that pushes.
const SHARED_BUFFER: usize = 2048;
/// It is in no JSON text.
const SEPARATOR: char = '\0';

#[derive(Default)]
pub(crate) struct Outbox {
    runs: VecDeque<Run>,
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

/// Frames that follow one another, in one buffer.
struct Run {
    text: String,
    cost: usize,
}

/// What goes to the socket in one write. It may be empty, to flush a pong.
pub(crate) struct Batch {
    pub(crate) ping: bool,
    runs: Vec<Run>,
}

impl Batch {
    /// A frame that has a buffer to itself, as every large one does, is not copied.
    pub(crate) fn into_frames(self) -> Vec<String> {
        let mut frames = Vec::new();
        for Run { text, .. } in self.runs {
            if text.contains(SEPARATOR) {
                frames.extend(text.split(SEPARATOR).map(str::to_owned));
            } else {
                frames.push(text);
            }
        }
        frames
    }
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
        let (end, cost) = (self.runs.len(), frame.len() + OVERHEAD);
        match self.runs.back_mut() {
            Some(last) if self.reserved != Some(end) && last.cost + cost <= SHARED_BUFFER => {
                last.text.reserve_exact(SHARED_BUFFER - last.text.len());
                last.text.push(SEPARATOR);
                last.text.push_str(&frame);
                last.cost += cost;
                self.bytes += cost;
            }
            _ => self.insert(end, frame),
        }
    }

    fn insert(&mut self, at: usize, frame: String) {
        if self.closing != Some(CloseCode::TooSlow) {
            // Room to spare is not counted, so only the last run may have any.
            if let Some(last) = self.runs.back_mut() {
                last.text.shrink_to_fit();
            }
            let cost = frame.len() + OVERHEAD;
            self.bytes += cost;
            self.runs.insert(at, Run { text: frame, cost });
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
        self.reserved = self.handling.then_some(self.runs.len());
    }

    pub(crate) fn end_handler(&mut self, response: Option<String>) {
        self.handling = false;
        let at = self.reserved.take().unwrap_or(self.runs.len());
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
            && let Some(run) = self.runs.pop_front()
        {
            self.reserved = self.reserved.map(|at| at - 1);
            self.bytes -= run.cost;
            batch.push(run);
        }
        if self.runs.is_empty() {
            self.runs.shrink_to(4);
        }
        let ping = std::mem::take(&mut self.ping_is_due);
        match self.closing {
            _ if ping || pongs > 0 || !batch.is_empty() => Next::Write(Batch { ping, runs: batch }),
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
        let Next::Write(batch) = outbox.next(usize::MAX) else { return Vec::new() };
        batch.into_frames()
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

    #[test]
    fn a_queue_holds_no_more_than_it_counts_and_one_buffer() {
        let mut outbox = Outbox::default();
        for _ in 0..1000 {
            outbox.begin_handler();
            outbox.end_handler(Some("response".into()));
            outbox.push("push".into());
        }
        let held: usize = outbox.runs.iter().map(|run| run.text.capacity()).sum();
        assert!(held <= outbox.bytes() + SHARED_BUFFER, "{held} for {}", outbox.bytes());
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
            width in 0..SHARED_BUFFER,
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
                        let push = format!("push {number}.{step:width$}");
                        outbox.push(push.clone());
                        expected.push(push);
                    }
                    outbox.owe_pong(step);
                    match outbox.next(budgets.next().unwrap()) {
                        Next::Write(batch) => seen.extend(batch.into_frames()),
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
