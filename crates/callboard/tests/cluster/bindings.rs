//! Sessions' bindings when messages are late and nodes die.

use std::sync::Arc;

use callboard_cluster::session::{Bind, Bindings, Interruption, Sink};

use crate::world::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    Push(String),
    Superseded,
    ActorGone,
    NodeEnding,
}

struct Recorder(Shared<Vec<Heard>>);

impl Sink for Recorder {
    fn push(&self, name: &str, json: &[u8]) {
        let push = format!("{name} {}", str::from_utf8(json).unwrap());
        self.0.with(|heard| heard.push(Heard::Push(push)));
    }

    fn answered(&self) {}

    fn interrupted(&self, why: Interruption) {
        let why = match why {
            Interruption::Superseded => Heard::Superseded,
            Interruption::PushLost => panic!("every push here has room"),
            Interruption::ActorGone(_) => Heard::ActorGone,
            Interruption::NodeEnding => Heard::NodeEnding,
        };
        self.0.with(|heard| heard.push(why));
    }
}

fn session(on: &Member) -> (Bindings, Shared<Vec<Heard>>) {
    let heard = Shared::default();
    (Bindings::open(on, Arc::new(Recorder(heard.clone()))).unwrap().0, heard)
}

pub async fn bound(on: &Member, id: &Id<Room>) -> (Bindings, Shared<Vec<Heard>>) {
    let (bindings, heard) = session(on);
    assert_eq!(bindings.bind(&on.create(id).await).await, Ok(Bind::New));
    (bindings, heard)
}

pub async fn hears(heard: &Shared<Vec<Heard>>, expected: Heard) {
    until(|| !heard.get().is_empty()).await;
    assert_eq!(heard.get(), [expected]);
}

#[tokio::test(start_paused = true)]
async fn nothing_with_an_old_token_touches_the_new_binding() {
    let world = World::default();
    let (host, gateway, id) = world.with_room().await;
    let (old, old_heard) = bound(&gateway, &id).await;
    gateway.bus.line.set(Line::Cut);
    let (_new, new_heard) = bound(&host, &id).await;
    old.tell(&id, Note(0)).await.unwrap();
    let mend = async { gateway.bus.line.set(Line::Sound) };
    assert_eq!(join(old.ask(&id, Query::Note(1)), mend).await.0, Err(Fault::NotBound));
    hears(&old_heard, Heard::Superseded).await;
    drop(old);

    gateway.send(&id, [Order::Push(7)]).await;
    hears(&new_heard, Heard::Push(r#"Order {"Note":7}"#.into())).await;
    assert_eq!((world.log.count(&Seen::Disconnected), world.log.notes()), (0, vec![]));
    assert_eq!(world.custody.get(), [undelivered(Fault::NotBound); 2]);
}

#[tokio::test(start_paused = true)]
async fn a_bind_that_times_out_is_undone() {
    let world = World::default();
    let (_host, gateway, id) = world.with_room().await;
    let ((bindings, _), actor) = (session(&gateway), gateway.create(&id).await);
    gateway.send(&id, [Order::Doze(40 * SECOND)]).await;
    assert_eq!(bindings.bind(&actor).await, Err(Fault::DeadlineExceeded));
    assert_eq!(bindings.bound(Room), []);
    gateway.send(&id, [Order::Push(0)]).await;
    world.sees(Seen::Bounced(Fault::NotBound)).await;
    assert_eq!([Seen::Bound, Seen::Disconnected].map(|it| world.log.count(&it)), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_reference_to_an_earlier_life_binds_nothing() {
    let world = World::default();
    let (_host, gateway, id) = world.with_room().await;
    let ((bindings, heard), old) = (bound(&gateway, &id).await, gateway.create(&id).await);
    assert_eq!(bindings.bind(&old).await, Ok(Bind::Unchanged));
    gateway.stop(&old).await.unwrap();
    hears(&heard, Heard::ActorGone).await;
    gateway.create(&id).await;
    assert_eq!(bindings.bind(&old).await, Err(Fault::Unavailable));
    assert_eq!(bindings.ask(&id, Locate).await, Err(Fault::NotBound));
    assert_eq!(world.log.count(&Seen::Bound), 1);
}

#[tokio::test(start_paused = true)]
async fn a_gateways_death_disconnects_once_after_earlier_relays_and_only_then_is_the_actor_idle() {
    let world = World::idling_after(5 * SECOND);
    let (_host, gateway, id) = world.with_room().await;
    let (bindings, heard) = bound(&gateway, &id).await;
    advance(LEASE).await;
    bindings.tell(&id, Order::Doze(20 * SECOND)).await.unwrap();
    bindings.tell(&id, Note(0)).await.unwrap();
    advance(SECOND).await;
    gateway.fence();
    hears(&heard, Heard::NodeEnding).await;
    world.sees(Seen::Stopped).await;
    assert_eq!(
        world.log.seen()[2..],
        [Seen::Bound, Seen::Note(0), Seen::Disconnected, Seen::Stopped]
    );
}

#[tokio::test(start_paused = true)]
async fn an_owners_death_fails_the_relays_and_tells_the_session() {
    let (host, gateway, id) = World::default().with_room().await;
    let (bindings, heard) = bound(&gateway, &id).await;
    host.fence();
    assert_eq!(bindings.ask(&id, Locate).await, Err(Fault::Unavailable));
    hears(&heard, Heard::ActorGone).await;
    assert_eq!(bindings.tell(&id, Note(0)).await, Err(Fault::NotBound));
}
