use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::batch::frames;
use crate::frame::Verb;

struct End {
    link: Link,
    /// Packets on their way to this end.
    inbound: VecDeque<Bytes>,
    pushed: u64,
    delivered: Vec<u64>,
}

struct Pair {
    ends: [End; 2],
    now: Instant,
}

impl Pair {
    fn new() -> Self {
        let now = Instant::now();
        let end = |run| End {
            link: Link::new(RunId(run), now),
            inbound: VecDeque::new(),
            pushed: 0,
            delivered: Vec::new(),
        };
        Pair { ends: [end(1), end(2)], now }
    }

    fn push(&mut self, at: usize, size: usize) {
        let end = &mut self.ends[at];
        end.link.push(&Frame { body: &vec![0; size], ..Frame::control(end.pushed, Verb::Mail) });
        end.pushed += 1;
    }

    fn transmit(&mut self, from: usize) {
        while let Some(packet) = self.ends[from].link.transmit(self.now, 2 * BATCH) {
            self.ends[1 - from].inbound.push_back(packet);
        }
    }

    fn receive(&mut self, at: usize, packet: &[u8]) {
        let (header, batch) = Header::read(packet).unwrap();
        if self.ends[at].link.receive(&header, self.now) {
            self.ends[at].delivered.extend(frames(batch).map(|frame| frame.unwrap().slot));
        }
    }

    /// Carries packets faithfully until neither end has more to say at this moment.
    fn exchange(&mut self) {
        loop {
            (0..2).for_each(|from| self.transmit(from));
            let Some(at) = (0..2).find(|at| !self.ends[*at].inbound.is_empty()) else { return };
            let packet = self.ends[at].inbound.pop_front().unwrap();
            self.receive(at, &packet);
        }
    }
}

#[test]
fn a_link_is_up_after_a_handshake_and_down_after_silence() {
    let mut pair = Pair::new();
    assert!(!pair.ends[0].link.is_up(pair.now));
    pair.exchange();
    assert!(pair.ends.iter().all(|end| end.link.is_up(pair.now + LINK_SILENCE / 2)));
    assert!(!pair.ends[0].link.is_up(pair.now + LINK_SILENCE));
}

#[test]
fn frames_queued_together_share_a_packet_and_wait_for_nothing() {
    let mut pair = Pair::new();
    pair.exchange();
    (0..100).for_each(|_| pair.push(0, 10));
    pair.transmit(0);
    assert_eq!(pair.ends[1].inbound.len(), 1);
    pair.exchange();
    assert_eq!(pair.ends[1].delivered.len(), 100);
}

#[test]
fn a_gap_is_repaired_without_waiting_for_the_timer() {
    let mut pair = Pair::new();
    pair.exchange();
    for _ in 0..2 {
        pair.push(0, 10);
        pair.transmit(0);
    }
    pair.ends[1].inbound.pop_front();
    pair.exchange();
    assert_eq!(pair.ends[1].delivered, [0, 1]);
}

#[test]
fn bytes_in_flight_stay_near_the_window() {
    let mut pair = Pair::new();
    pair.exchange();
    (0..100).for_each(|_| pair.push(0, BATCH / 2));
    pair.transmit(0);
    assert!(pair.ends[1].inbound.iter().map(Bytes::len).sum::<usize>() <= 3 * BATCH);
}

#[test]
fn an_acknowledgement_of_what_was_never_sent_loses_nothing() {
    let mut pair = Pair::new();
    pair.exchange();
    (0..3).for_each(|_| pair.push(0, BATCH));
    let from = RunId(2);
    let header =
        Header { from, batch: None, received: 2, gap: false, heard: true, lease_changed: false };
    pair.receive(0, &header.packet(&[]));
    pair.exchange();
    pair.now += ACK_DELAY;
    pair.exchange();
    assert_eq!(pair.ends[1].delivered, [0, 1, 2]);
}

#[derive(Clone, Debug)]
enum Step {
    Push(usize),
    Transmit,
    Deliver(usize),
    Repeat(usize),
    Lose(usize),
    Wait(u64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => prop_oneof![0..64usize, 0..BATCH].prop_map(Step::Push),
        4 => Just(Step::Transmit),
        5 => prop_oneof![Just(0), 0..8usize].prop_map(Step::Deliver),
        1 => (0..8usize).prop_map(Step::Repeat),
        2 => (0..8usize).prop_map(Step::Lose),
        1 => prop_oneof![0..300u64, 0..5000u64].prop_map(Step::Wait),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_are_refused_or_give_a_header_that_can_be_sent_again(
        bytes in prop::collection::vec(prop_oneof![8 => 0..2_u8, 1 => any::<u8>()], 0..24),
    ) {
        let packet = [&[crate::limits::PROTOCOL], &bytes[..]].concat();
        if let Some((header, batch)) = Header::read(&packet) {
            let again = header.packet(batch);
            prop_assert_eq!(Header::read(&again), Some((header, batch)));
        }
    }

    #[test]
    fn a_bus_that_loses_repeats_and_reorders_changes_nothing(
        steps in prop::collection::vec((0..2usize, step()), 0..300),
    ) {
        let mut pair = Pair::new();
        for (at, step) in steps {
            let inbound = &mut pair.ends[at].inbound;
            match step {
                Step::Push(size) => pair.push(at, size),
                Step::Transmit => pair.transmit(at),
                Step::Deliver(nth) => inbound.remove(nth).into_iter().for_each(|it| pair.receive(at, &it)),
                Step::Repeat(nth) => inbound.extend(inbound.get(nth).cloned()),
                Step::Lose(nth) => drop(inbound.remove(nth)),
                Step::Wait(millis) => pair.now += Duration::from_millis(millis),
            }
        }
        for _ in 0..200 {
            pair.exchange();
            pair.now = pair.ends.iter().map(|end| end.link.wake_at()).min().unwrap();
        }
        for (sender, receiver) in [(0, 1), (1, 0)] {
            let all: Vec<_> = (0..pair.ends[sender].pushed).collect();
            prop_assert_eq!(&pair.ends[receiver].delivered, &all);
            prop_assert!(pair.ends[sender].link.is_flushed());
        }
    }
}
