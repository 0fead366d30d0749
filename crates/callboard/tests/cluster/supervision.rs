//! A global actor that keeps its worker under a supervisor.

use callboard::atomic::*;

use crate::bindings::{Heard, bound, hears};
use crate::cast::Query;
use crate::world::*;

type Clerks = FixedSupervisor<(), Clerk>;

struct Keeper {
    incarnation: u64,
    log: Log,
    clerk: Option<Addr<Mail<Clerk>>>,
}

#[effects]
enum KeeperEffect {
    Spawn(Spawn<Clerks>),
    Order(Tell<Order>),
    Query(Tell<Call<Query>>),
}

#[behavior(effects = KeeperEffect)]
impl Keeper {
    #[on_start]
    fn start(&mut self, me: Addr<Mail<Self>>) -> Acted<Self> {
        let (incarnation, log) = (self.incarnation, self.log.clone());
        let clerk = move |(): &()| WorkerSubmission::immediate(Clerk::new("a", incarnation, &log));
        let clerks = fixed(
            clerk.clone(),
            OrderedRoles::new([()])?,
            ActivationPolicy::new(1)?,
            Recovery::permanent(
                WorkerFactory::new(clerk),
                Strategy::OneForOne,
                RestartLimit::new(1, HOUR),
                RestartRelease::immediate(),
            ),
            FailureReaction::StopSupervisor,
            ActorDrainPolicy::WaitForActorGraph,
            DiagnosticDisposition::Terminate,
        );
        send(Spawn::new((), clerks.publish_to(me.narrow()).build().unwrap()))
    }

    fn heard(&mut self, _: FromChild<Clerks>) {}

    fn follow(&mut self, event: FixedLifecycle<(), Mail<Clerk>>) {
        if let FixedLifecycle::Started { proxy, .. } = event {
            self.clerk = Some(proxy);
        }
    }

    fn order(&mut self, order: Order) -> Acted<Self> {
        send(self.clerk.clone().unwrap().narrow::<Order>().tell(order))
    }

    fn query(&mut self, call: Call<Query>) -> Acted<Self> {
        send(self.clerk.clone().unwrap().narrow::<Call<Query>>().tell(call))
    }

    fn brittle(&mut self, _: Brittle) {}
}

#[tokio::test(start_paused = true)]
async fn a_supervised_restart_keeps_the_incarnation_and_the_binding() {
    let (world, id) = (World::default(), Room::id("kept"));
    let log = world.log.clone();
    let keep = move |builder: &mut callboard::cluster::NodeBuilder| {
        builder.host(Room, move |entry| {
            Ok(Keeper { incarnation: entry.incarnation, log: log.clone(), clerk: None })
        });
    };
    let (_host, gateway) = (world.start("a", keep).await, world.client(1).await);
    let (session, heard) = bound(&gateway, &id).await;
    let first = gateway.create(&id).await;
    until(|| world.lives() == 1).await;

    session.tell(&id, Order::Crash).await.unwrap();
    until(|| world.lives() == 2).await;
    assert_eq!(gateway.create(&id).await, first);
    assert_eq!(session.ask(&id, Locate).await.unwrap().incarnation, first.incarnation());
    session.tell(&id, Order::Push(7)).await.unwrap();
    hears(&heard, Heard::Push(r#"Order {"Note":7}"#.into())).await;
}
