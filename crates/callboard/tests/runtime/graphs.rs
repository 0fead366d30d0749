//! Random graphs of actors with tiny mailboxes, on two threads, while stops, kills and panics race.
//!
//! Each token follows a route. It must end exactly once: at the end of its route, back with its
//! sender, or in custody. Between two actors, tokens must keep their order.

use std::collections::BTreeMap;
use std::sync::Arc;

use callboard::prelude::*;
use callboard::{Abandon, Leftover, Reason};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::sync::mpsc;

use crate::stage::{soon, threaded};

const ACTORS: usize = 5;

/// How a token gets to the next actor.
#[derive(Clone, Copy, Debug)]
enum Way {
    Tell,
    Offer,
    /// With an ask to the same actor.
    Ask,
    ConcurrentAsk,
    Task,
    ConcurrentTask,
}

#[derive(Clone, Copy, Debug)]
enum Upset {
    Stop,
    Kill,
    Panic,
}

struct Token {
    id: usize,
    route: Vec<(usize, Way)>,
    /// The last sender, and its count of direct sends.
    stamp: Option<(usize, u64)>,
}

struct Boom;

#[request(())]
struct Ping;

type Peer = Addr<Mail<Node>>;

struct Node {
    index: usize,
    peers: Arc<[Peer]>,
    /// Asks go only to later actors. Otherwise they all hold, because a cycle of nothing but asks
    /// ends by a timeout if a concurrent one is in it.
    ranked: bool,
    sent: u64,
    heard: BTreeMap<usize, u64>,
    ends: mpsc::UnboundedSender<End>,
}

#[derive(Debug)]
enum End {
    Arrived(usize),
    Returned(usize),
    Wrong(String),
}

/// Sends a token from a task. A kill drops a send that is waiting, so that counts as a return.
struct Carry(Tell<Token>, Receipt);

struct Receipt(Option<usize>, mpsc::UnboundedSender<End>);

impl Drop for Receipt {
    fn drop(&mut self) {
        self.0.map(|id| self.1.send(End::Returned(id)));
    }
}

#[task]
impl Carry {
    async fn run(self) {
        let Carry(tell, mut receipt) = self;
        if tell.await.is_ok() {
            receipt.0 = None;
        }
    }
}

#[effects]
enum NodeEffect {
    Tell(Tell<Token>),
    Offer(Offer<Token>),
    Ask(Ask<Ping, (), Mail<Node>>),
    Pong(Reply<Ping>),
    Carry(Exec<Carry>),
    Abandon(Abandon<Token>),
}

#[behavior(effects = NodeEffect)]
impl Node {
    fn pass(&mut self, mut token: Token) -> Acted<Self> {
        if let Some((sender, count)) = token.stamp.take()
            && self.heard.insert(sender, count) >= Some(count)
        {
            self.ends.send(End::Wrong(format!("token {} is out of order", token.id)))?;
        }
        let Some((next, way)) = token.route.pop() else {
            self.ends.send(End::Arrived(token.id))?;
            return Ok(Actions::cont());
        };
        let (peer, id) = (&self.peers[next], token.id);
        let to = peer.narrow::<Token>();
        if !matches!(way, Way::Task | Way::ConcurrentTask) {
            self.sent += 1;
            token.stamp = Some((self.index, self.sent));
        }
        let carry = |token| Carry(to.tell(token), Receipt(Some(id), self.ends.clone())).exec();
        match way {
            Way::Tell => send(to.tell(token)),
            Way::Offer => send(to.offer(token)),
            Way::Ask | Way::ConcurrentAsk => {
                let ask = match way {
                    _ if !self.ranked => Some(peer.ask(Ping)),
                    _ if next <= self.index => None,
                    Way::Ask => Some(peer.ask(Ping)),
                    _ => Some(peer.ask(Ping).concurrent(2)),
                };
                Ok(Actions::cont().with_send(to.tell(token)).with_sends(ask))
            }
            Way::Task => send(carry(token)),
            Way::ConcurrentTask => send(carry(token).concurrent(2)),
        }
    }

    fn ping(&mut self, ping: Call<Ping>) -> Acted<Self> {
        send(ping.reply(()))
    }

    fn boom(&mut self, _: Boom) {
        std::panic::resume_unwind(Box::new("boom"));
    }

    fn bounced(&mut self, bounced: Bounced<Token>) -> Acted<Self> {
        send(Abandon(bounced.message))
    }

    fn pong(&mut self, Answered(answer, ()): Answered<Ping>) -> Acted<Self> {
        if answer == Err(Fault::DeadlineExceeded) {
            self.ends.send(End::Wrong("an ask timed out".into()))?;
        }
        Ok(Actions::cont())
    }
}

#[derive(Clone, Debug)]
struct Plan {
    ranked: bool,
    capacities: [u32; ACTORS],
    routes: Vec<(usize, Vec<(usize, Way)>)>,
    /// After how many tokens have ended, what happens to whom.
    upsets: Vec<(usize, usize, Upset)>,
}

fn plan() -> impl Strategy<Value = Plan> {
    use prop::collection::vec;
    use prop::sample::select;

    let ways = [Way::Tell, Way::Tell, Way::Ask, Way::ConcurrentAsk, Way::Task, Way::ConcurrentTask];
    let way = prop_oneof![30 => select(ways.to_vec()), 1 => Just(Way::Offer)];
    let routes = vec((0..ACTORS, vec((0..ACTORS, way), 0..20)), 20..60);
    let upset = select(vec![Upset::Stop, Upset::Kill, Upset::Panic]);
    (
        any::<bool>(),
        prop::array::uniform(1..4u32),
        routes,
        vec((0..20usize, 0..ACTORS, upset), 0..3),
    )
        .prop_map(|(ranked, capacities, routes, upsets)| Plan {
            ranked,
            capacities,
            routes,
            upsets,
        })
}

fn token_in(Leftover { parcel, reason, .. }: Leftover) -> Option<End> {
    if reason == Reason::Undelivered(Fault::CapacityExceeded) {
        return Some(End::Wrong("a send met the ceiling".into()));
    }
    let bounced = |parcel: callboard::Parcel| parcel.open::<Bounced<Token>>().map(|it| it.message);
    parcel.open::<Token>().or_else(bounced).ok().map(|token| End::Returned(token.id))
}

async fn follow(Plan { ranked, capacities, routes, upsets }: Plan) {
    let (ends, mut ended) = mpsc::unbounded_channel();
    let custody = ends.clone();
    let custodian = move |leftover| drop(token_in(leftover).map(|end| custody.send(end)));
    let system = System::builder().custodian(custodian).build();
    let slots = capacities.map(|capacity| system.declare_bounded::<Node>(capacity));
    let peers: Arc<[Peer]> = slots.iter().map(|slot| slot.addr()).collect();
    let node = |index| {
        let (peers, ends) = (Arc::clone(&peers), ends.clone());
        Node { index, peers, ranked, sent: 0, heard: BTreeMap::new(), ends }
    };
    let nodes: Vec<_> = (0..).zip(slots).map(|(index, slot)| slot.start(node(index))).collect();

    let mut open = vec![true; routes.len()];
    for (id, (first, route)) in routes.into_iter().enumerate() {
        let tell = nodes[first].addr::<Token>().tell(Token { id, route, stamp: None });
        tokio::spawn(Carry(tell, Receipt(Some(id), ends.clone())).run(callboard::NoResources));
    }
    for count in 0..open.len() {
        for (_, victim, upset) in upsets.iter().filter(|(after, ..)| *after == count) {
            let victim = nodes[*victim].clone();
            match upset {
                Upset::Stop => victim.request_stop(),
                Upset::Kill => drop(tokio::spawn(async move { victim.kill().await })),
                Upset::Panic => drop(tokio::spawn(async move { victim.tell(Boom).await })),
            }
        }
        match soon(ended.recv()).await.unwrap() {
            End::Arrived(id) | End::Returned(id) => {
                assert!(std::mem::take(&mut open[id]), "token {id} ended twice");
            }
            End::Wrong(what) => panic!("{what}"),
        }
    }
    assert!(!soon(system.shutdown()).await.forced);
    assert!(ended.try_recv().is_err(), "more ended than was sent");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        // A race does not shrink, and each try at a hang takes long.
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_token_ends_exactly_once_and_nothing_hangs(plan in plan()) {
        threaded().block_on(follow(plan));
    }
}
