//! Starts nodes whose faults a test controls, and waits for what they do.

use std::ops::Deref;
pub use std::time::Duration;

use callboard::cluster::{Accepts, Address, Decodes, NodeBuilder, bus::MemoryBus};
pub use callboard::cluster::{ActorRef, Codec, CreateError, Hosting, IdState, NodeState};
pub use callboard::prelude::*;
use callboard::{Reason, SystemBuilder};
pub use futures_util::future::{join, join_all};
pub use tokio::time::{Instant, sleep as advance};

pub use crate::cast::*;
pub use crate::faults::*;

pub const MILLISECOND: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const LEASE: Duration = Duration::from_secs(15);

#[derive(Clone, Default)]
pub struct World {
    pub bus: MemoryBus,
    pub disk: Shared<Disk>,
    pub log: Log,
    pub codec: Codec,
    pub idle_after: Option<Duration>,
    pub max_actors: Option<usize>,
    /// Why each value in any node's custody is there.
    pub custody: Shared<Vec<Reason>>,
    pub runs: Shared<u64>,
}

/// A node, with the handles on its faults.
pub struct Member {
    pub node: Node,
    pub bus: FaultyBus,
    pub store: FaultyStore,
    /// How long its machine has been suspended.
    pub suspended: Shared<Duration>,
}

impl Deref for Member {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.node
    }
}

impl World {
    pub fn idling_after(idle: Duration) -> Self {
        World { idle_after: Some(idle), ..World::default() }
    }

    /// A node that has yet to start.
    pub fn prepare(&self, name: &str, system: SystemBuilder) -> (NodeBuilder, Member) {
        let bus = FaultyBus { inner: self.bus.clone(), ..FaultyBus::default() };
        let store = FaultyStore { disk: self.disk.clone(), ..FaultyStore::default() };
        let (suspended, started) = (Shared::<Duration>::default(), Instant::now());
        let (asleep, custody) = (suspended.clone(), self.custody.clone());
        let earlier_runs = self.runs.with(|runs| std::mem::replace(runs, *runs + 1));
        let run = (earlier_runs + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let builder = Cluster::new("test", bus.clone(), store.clone())
            .codec(self.codec)
            .randomness(move || run)
            .uptime(move || started.elapsed() + asleep.get())
            .node_with(name, system.custodian(move |it| custody.with(|all| all.push(it.reason))));
        let node = builder.node().clone();
        (builder, Member { node, bus, store, suspended })
    }

    pub async fn start(&self, name: &str, equip: impl FnOnce(&mut NodeBuilder)) -> Member {
        let (mut builder, member) = self.prepare(name, System::builder());
        equip(&mut builder);
        builder.start().await.unwrap();
        member
    }

    /// A node that hosts every kind and serves the channel.
    pub async fn host(&self, name: &str) -> Member {
        self.start(name, |builder| self.equip(builder)).await
    }

    /// A node that hosts and serves nothing, once it is linked to `peers` others.
    pub async fn client(&self, peers: usize) -> Member {
        let client = self.start("client", |_| ()).await;
        client.sees(peers + 1).await;
        client
    }

    pub async fn host_and_client(&self) -> (Member, Member) {
        let (host, client) = (self.host("a").await, self.client(1).await);
        host.sees(2).await;
        (host, client)
    }

    /// A host, a client, and a room on the host to which the client has a route.
    pub async fn with_room(&self) -> (Member, Member, Id<Room>) {
        let ((host, client), id) = (self.host_and_client().await, Room::id("lobby"));
        client.create(&id).await;
        client.locate(&id).await;
        (host, client, id)
    }

    pub fn equip(&self, builder: &mut NodeBuilder) {
        self.add_kind(builder, Room);
        self.add_kind(builder, Cart);
        self.add_kind(builder, Phoenix);
        self.add_kind(builder, Standby);
        let (name, log) = (builder.node().name().to_owned(), self.log.clone());
        builder.serve(Desk, move || Clerk::new(&name, 0, &log));
    }

    pub fn add_kind<K>(&self, builder: &mut NodeBuilder, kind: K)
    where
        K: Kind<Input = Welcome, Rejection = String> + Decodes<Mail<Clerk>>,
    {
        let (name, log) = (builder.node().name().to_owned(), self.log.clone());
        let hosting: &mut Hosting = builder.host(kind, move |entry| match entry.input {
            Welcome::Accept if entry.id.key() != "banned" => {
                Ok(Clerk::new(&name, entry.incarnation, &log))
            }
            Welcome::Accept | Welcome::Reject => Err(format!("no {}", entry.id.key())),
            Welcome::Panic => panic!("in the Entry Spot"),
        });
        self.idle_after.map(|idle| hosting.idle_after(idle));
        self.max_actors.map(|most| hosting.max_actors(most));
    }

    /// How many lives of global actors have started.
    pub fn lives(&self) -> usize {
        let is_life =
            |(who, seen): &&(Whereabouts, Seen)| who.incarnation > 0 && *seen == Seen::Started;
        self.log.with(|log| log.iter().filter(is_life).count())
    }

    pub async fn sees(&self, seen: Seen) {
        until(|| self.log.count(&seen) > 0).await;
    }

    /// Waits for `count` notes, and checks that they are those from zero, once each and in order.
    pub async fn gets_notes(&self, count: u32) {
        until(|| self.log.notes().len() >= count as usize).await;
        assert_eq!(self.log.notes(), Vec::from_iter(0..count));
    }

    /// Waits for as many values in custody as `expected` has, and compares them.
    pub async fn takes_custody(&self, expected: &[Reason]) {
        until(|| self.custody.get().len() >= expected.len()).await;
        assert_eq!(self.custody.get(), expected);
    }
}

impl Member {
    /// Waits until it has exactly this many admissible peers, itself included.
    pub async fn sees(&self, peers: usize) {
        until(|| self.peers().borrow().len() == peers).await;
    }

    pub async fn create<K>(&self, id: &Id<K>) -> ActorRef<K>
    where
        K: Kind<Input = Welcome, Rejection = String>,
    {
        self.get_or_create(id, Welcome::Accept).await.unwrap().actor
    }

    pub async fn locate<A: Address<Service: Accepts<Call<Query>>>>(&self, to: &A) -> Whereabouts {
        self.ask(to, Locate).await.unwrap()
    }

    pub async fn send<A: Address<Service: Accepts<Order>>>(
        &self,
        to: &A,
        orders: impl IntoIterator<Item = Order>,
    ) {
        for order in orders {
            assert_eq!(self.try_send(to, order).await, Ok(()));
        }
    }

    pub async fn try_send<A: Address<Service: Accepts<Order>>>(
        &self,
        to: &A,
        order: Order,
    ) -> Result<(), Fault> {
        self.tell(to, order).await.map_err(|bounced| bounced.fault)
    }

    pub async fn finds<K: Kind>(&self, id: &Id<K>, state: IdState) {
        let deadline = Instant::now() + PATIENCE;
        while self.state_of(id).await != Ok(state) {
            assert!(Instant::now() < deadline, "{id:?} never became {state:?}");
            advance(POLL).await;
        }
    }
}

const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);

pub async fn until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        advance(POLL).await;
    }
}

/// The output, and the whole seconds that it took.
pub async fn timed<T>(work: impl Future<Output = T>) -> (T, u64) {
    let started = Instant::now();
    (work.await, started.elapsed().as_secs())
}

pub const fn undelivered(fault: Fault) -> Reason {
    Reason::Undelivered(fault)
}
