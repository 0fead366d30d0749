//! A router whose peers say anything at all that can be decoded.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::Codec;
use crate::limits::PROTOCOL;
use crate::records::Profile;

const ME: RunId = RunId(0);
const PEERS: [RunId; 2] = [RunId(1), RunId(2)];

/// A `bool` picks a peer. Small numbers meet the router's own calls and slots.
#[derive(Clone, Debug)]
enum Step {
    Call { actor: u8, is_request: bool, is_large: bool },
    Cancel(CallId),
    Found { actor: u8, at: Option<(bool, SlotId)> },
    Packet { from: bool, batch: Option<u64>, received: u64, gap: bool, heard: bool },
    Reply { from: bool, request: CallId },
    Credit { from: bool, slot: SlotId, bytes: u64 },
    Gone { from: bool, slot: SlotId },
    Returned { from: bool, slot: SlotId, request: Option<CallId>, size: u8 },
    Dies(bool),
    Wait(u8),
}

fn step() -> impl Strategy<Value = Step> {
    let (flag, actor, slot) = (any::<bool>, || 0..3_u8, || 1..3_u64);
    let number = || prop_oneof![8 => 0..8_u64, 1 => Just(u64::MAX), 1 => any::<u64>()];
    let maybe = || prop::option::of(number());
    prop_oneof![
        6 => (actor(), flag(), flag())
            .prop_map(|(actor, is_request, is_large)| Step::Call { actor, is_request, is_large }),
        1 => number().prop_map(Step::Cancel),
        4 => (actor(), prop::option::weighted(0.9, (flag(), slot())))
            .prop_map(|(actor, at)| Step::Found { actor, at }),
        3 => (flag(), maybe(), number(), flag(), flag()).prop_map(
            |(from, batch, received, gap, heard)| Step::Packet { from, batch, received, gap, heard }
        ),
        2 => (flag(), number()).prop_map(|(from, request)| Step::Reply { from, request }),
        2 => (flag(), slot(), number())
            .prop_map(|(from, slot, bytes)| Step::Credit { from, slot, bytes }),
        2 => (flag(), slot()).prop_map(|(from, slot)| Step::Gone { from, slot }),
        4 => (flag(), slot(), maybe(), any::<u8>())
            .prop_map(|(from, slot, request, size)| Step::Returned { from, slot, request, size }),
        1 => flag().prop_map(Step::Dies),
        1 => (0..40_u8).prop_map(Step::Wait),
    ]
}

struct Victim {
    router: Router<usize>,
    now: Instant,
    roster: Roster,
    /// How often each call has ended.
    ends: Vec<u32>,
    /// The last batch that each peer has been sent.
    sent: BTreeMap<RunId, u64>,
}

fn key(actor: u8) -> ActorKey {
    ActorKey { kind: "k", key: actor.to_string().into(), on_demand: actor > 0, failover: false }
}

fn peer(second: bool) -> RunId {
    PEERS[usize::from(second)]
}

impl Victim {
    fn new() -> Self {
        let (name, kinds, channels) = Default::default();
        let profile = Profile {
            protocol: PROTOCOL,
            codec: Codec::Json,
            name,
            draining: false,
            kinds,
            channels,
        };
        let roster: Roster = PEERS.into_iter().map(|run| (run, Some(profile.clone()))).collect();
        let (mut router, now) = (Router::new(ME), Instant::now());
        router.replace_roster(roster.clone(), now);
        Victim { router, now, roster, ends: Vec::new(), sent: BTreeMap::new() }
    }

    fn take(&mut self, step: Step) {
        let Victim { router, now, ends, .. } = self;
        let place = |from, slot| Place::new(peer(from), slot);
        match step {
            Step::Call { actor, is_request, is_large } => {
                let to = Destination::Actor(key(actor));
                let letter =
                    Letter::new(to.mail(), "M", vec![0; if is_large { 400_000 } else { 1 }]);
                let sent = if is_request { Sent::ForReply } else { Sent::OneWay };
                router.call(&to, letter, sent, *now + Duration::from_secs(30), ends.len());
                ends.push(0);
            }
            Step::Cancel(id) => router.cancel(id).into_iter().for_each(|call| ends[call] += 1),
            Step::Found { actor, at } => {
                let found = at.map(|(run, slot)| place(run, slot));
                router.found(key(actor), found.ok_or(Fault::NotFound));
            }
            Step::Packet { from, batch, received, gap, heard } => {
                let from = peer(from);
                let header = Header { from, batch, received, gap, heard, lease_changed: false };
                router.receive(&header, 0, *now);
            }
            Step::Reply { from, request } => {
                router.answered(request, peer(from)).into_iter().for_each(|call| ends[call] += 1);
            }
            Step::Credit { from, slot, bytes } => {
                router.credited(place(from, slot), bytes as usize)
            }
            Step::Gone { from, slot } => router.forget(place(from, slot)),
            Step::Returned { from, slot, request, size } => {
                let mut letter = Letter::new(Verb::ReturnableMail, "M", vec![0; size.into()]);
                letter.request = request;
                self.take_return(place(from, slot), letter);
            }
            Step::Dies(run) => {
                self.roster.remove(&peer(run));
                router.replace_roster(self.roster.clone(), *now);
            }
            Step::Wait(seconds) => {
                *now += Duration::from_secs(seconds.into());
                router.tick(*now);
            }
        }
        self.follow_router();
    }

    /// A peer has no say over a request that is with another.
    fn take_return(&mut self, from: Place, letter: Letter) {
        let asked = |router: &Router<usize>, id| match router.calls.get(&id)?.stage {
            Stage::AwaitingReply(run) => Some(run),
            Stage::InLine(..) => None,
        };
        let before = letter.request.and_then(|id| Some((id, asked(&self.router, id)?)));
        self.router.returned(from, letter, self.now);
        if let Some((id, run)) = before.filter(|(_, run)| *run != from.run) {
            assert_eq!(asked(&self.router, id), Some(run), "{from:?} took call {id}");
        }
    }

    fn follow_router(&mut self) {
        for action in mem::take(&mut self.router.actions) {
            if let Action::End(call, _) = action {
                self.ends[call] += 1;
            }
        }
        for (run, packet) in self.router.mesh.transmit(self.now) {
            let (header, batch) = Header::read(&packet).unwrap();
            assert!(frames(batch).all(|frame| frame.is_some()));
            let (last, number) = (self.sent.entry(run).or_default(), header.batch.unwrap_or(0));
            assert!(number <= *last + 1, "batch {number} came after {last}");
            *last = number.max(*last);
        }
    }
}

fn survives(steps: Vec<Step>) {
    let mut victim = Victim::new();
    steps.into_iter().for_each(|step| victim.take(step));
    victim.take(Step::Wait(31));
    assert!(victim.ends.iter().all(|ends| *ends == 1), "{:?}", victim.ends);

    victim.router.close(Fault::ShuttingDown, victim.now);
    let Router { calls, deadlines, lines, starved, retired, waiting_bytes, .. } = &victim.router;
    let kept = [calls.len(), deadlines.len(), lines.len(), starved.len(), retired.len()];
    assert_eq!((kept, *waiting_bytes), ([0; 5], 0));
}

#[test]
fn a_peer_cannot_return_a_request_that_is_with_another() {
    survives(vec![
        Step::Call { actor: 1, is_request: true, is_large: false },
        Step::Found { actor: 1, at: Some((false, 1)) },
        Step::Returned { from: true, slot: 1, request: Some(1), size: 1 },
    ]);
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn each_call_ends_once_by_its_deadline_whatever_the_peers_say(
        steps in prop::collection::vec(step(), 0..60),
    ) {
        survives(steps);
    }
}
