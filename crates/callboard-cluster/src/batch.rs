//! Frames as bytes.
//!
//! Each is a length of four bytes, a head and a body. A send with the same head as the frame before it
//! sets the length's top bit and leaves the head out, since sends tend to come in runs.

use std::ops::Range;

use crate::frame::{Frame, SlotId, Verb};

const SAME_HEAD: u32 = 1 << 31;

#[derive(Default)]
pub(crate) struct Batch {
    bytes: Vec<u8>,
    /// The head of the last frame if that had no request and no trace, with where its name is.
    head: Option<(SlotId, Verb, Range<usize>)>,
}

impl Batch {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Batch { bytes: Vec::with_capacity(bytes), head: None }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    pub(crate) fn push(&mut self, frame: &Frame<'_>) {
        let is_same = |(slot, verb, name): &(SlotId, Verb, Range<usize>)| {
            (*slot, *verb, None) == (frame.slot, frame.verb, frame.request)
                && frame.trace.is_empty()
                && self.bytes[name.clone()] == *frame.name.as_bytes()
        };
        if self.head.as_ref().is_some_and(is_same) {
            self.bytes.extend_from_slice(&(length(frame.body.len()) | SAME_HEAD).to_le_bytes());
        } else {
            self.push_head(frame);
        }
        self.bytes.extend_from_slice(frame.body);
    }

    fn push_head(&mut self, &Frame { slot, verb, request, trace, name, body }: &Frame<'_>) {
        let start = self.bytes.len();
        self.bytes.extend([0; 4]);
        postcard::to_io(&(slot, verb, request, trace, name), &mut self.bytes)
            .expect("a vector takes any head");
        let end = self.bytes.len();
        let size = length(end - start - 4 + body.len());
        self.bytes[start..start + 4].copy_from_slice(&size.to_le_bytes());
        let may_be_shared = request.is_none() && trace.is_empty();
        self.head = may_be_shared.then(|| (slot, verb, end - name.len()..end));
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

fn length(bytes: usize) -> u32 {
    bytes.try_into().expect("messages have a size limit")
}

/// The frames of a batch, with `None` for each that cannot be read.
#[inline]
pub(crate) fn frames(mut batch: &[u8]) -> impl Iterator<Item = Option<Frame<'_>>> {
    let mut last = None;
    std::iter::from_fn(move || {
        if batch.is_empty() {
            return None;
        }
        let frame = std::mem::take(&mut batch).split_first_chunk().and_then(|(prefix, rest)| {
            let length = u32::from_le_bytes(*prefix);
            let (body, later) = rest.split_at_checked((length & !SAME_HEAD) as usize)?;
            batch = later;
            if length & SAME_HEAD != 0 {
                return Some(Frame { body, ..last? });
            }
            last = with_head(body);
            last
        });
        Some(frame)
    })
}

fn with_head(bytes: &[u8]) -> Option<Frame<'_>> {
    let ((slot, verb, request, trace, name), body) = postcard::take_from_bytes(bytes).ok()?;
    Some(Frame { slot, verb, request, trace, name, body })
}

#[cfg(test)]
mod tests {
    use callboard_behavior::Fault;
    use callboard_runtime::Traceparent;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::frame::Token;

    fn batch_of(frames: &[Frame<'_>]) -> Vec<u8> {
        let mut batch = Batch::default();
        frames.iter().for_each(|frame| batch.push(frame));
        batch.into_bytes()
    }

    #[test]
    fn frames_that_differ_in_any_part_of_their_head_come_back_as_they_were() {
        let send = Frame { name: "Add", body: b"2", ..Frame::control(3, Verb::Mail) };
        let request = Frame { request: Some(9), ..send };
        let others = [
            Frame { slot: 4, ..send },
            Frame { verb: Verb::Stop, ..send },
            Frame { name: "Sub", ..send },
            Frame { trace: &[7; 25], ..send },
        ];
        let all: Vec<_> =
            [send, request].iter().chain(&others).flat_map(|it| [send, *it, *it]).collect();
        assert!(frames(&batch_of(&all)).eq(all.into_iter().map(Some)));
    }

    #[test]
    fn a_bad_frame_is_skipped_with_those_that_share_its_head() {
        let good = Frame { name: "Add", body: b"2", ..Frame::control(3, Verb::Mail) };
        let (bad, same_head, cut_short) =
            ([2, 0, 0, 0, 0xff, 0xff], [0, 0, 0, 128], [200, 0, 0, 0, 1]);
        let batch =
            [&batch_of(&[good])[..], &bad, &same_head, &batch_of(&[good]), &cut_short].concat();
        assert_eq!(frames(&batch).collect::<Vec<_>>(), [Some(good), None, None, Some(good), None]);
    }

    /// Lengths that are mostly true, because wholly random bytes never get past the first.
    fn doubtful_frame() -> impl Strategy<Value = Vec<u8>> {
        let bytes = prop::collection::vec(
            prop_oneof![6 => 0..2_u8, 3 => 0..17_u8, 1 => any::<u8>()],
            0..12,
        );
        let damage = prop_oneof![8 => Just(0), 3 => Just(SAME_HEAD), 1 => any::<u32>()];
        (bytes, damage).prop_map(|(bytes, damage)| {
            [&(length(bytes.len()) ^ damage).to_le_bytes()[..], &bytes].concat()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..<_>::default() })]

        #[test]
        fn whatever_is_read_from_any_bytes_can_be_sent_again(
            batch in prop::collection::vec(doubtful_frame(), 0..16).prop_map(|it| it.concat()),
        ) {
            let read: Vec<_> = frames(&batch).flatten().collect();
            prop_assert!(frames(&batch_of(&read)).eq(read.iter().copied().map(Some)));
        }
    }

    #[test]
    fn the_encoding_is_that_of_this_protocol_version() {
        let verb = Verb::Relay(Token { session: 4, serial: 5 });
        let relay = Frame { name: "A", body: b"2", ..Frame::control(3, verb) };
        let trace = crate::frame::wire_trace(Traceparent::new([6; 16], [7; 8], 1).unwrap());
        let traced = Frame { trace: &*trace, ..Frame::control(1, Verb::Mail) };
        let failure = Frame { request: Some(9), ..Frame::control(1, Verb::Fail(Fault::NotBound)) };
        let version_2 = [
            &[9, 0, 0, 0, 3, 1, 4, 5, 0, 0, 1, b'A', b'2'][..],
            &[1, 0, 0, 128, b'2'],
            &[7, 0, 0, 0, 1, 10, 5, 1, 9, 0, 0],
            &[30, 0, 0, 0, 1, 0, 0, 25],
            &[6; 16],
            &[7; 8],
            &[1, 0],
        ];
        assert_eq!(
            (crate::limits::PROTOCOL, batch_of(&[relay, relay, failure, traced])),
            (2, version_2.concat())
        );
    }
}
