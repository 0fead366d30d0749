//! Kinds that are created by their first message, or afresh after their owner's death.

use std::collections::BTreeMap;

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn first_messages_create_one_actor_and_keep_their_order() {
    for codec in [Codec::Json, Codec::MessagePack] {
        let world = World { codec, ..World::default() };
        let ((_host, client), id) = (world.host_and_client().await, Cart::id("c"));
        let tells = join_all((0..20).map(|number| client.try_send(&id, Note(number))));
        let (told, asked) = join(tells, client.ask(&id, Query::Note(20))).await;
        assert_eq!((told, asked.is_ok()), (vec![Ok(()); 20], true));
        world.gets_notes(21).await;
        assert_eq!(world.lives(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn effects_create_entities_too() {
    let world = World::default();
    let (_host, client) = world.host_and_client().await;
    let orders = [Order::TellCart(Cart::id("told"), 50), Order::AskCart(Cart::id("asked"))];
    client.send(&Desk::any(), orders).await;
    world.sees(Seen::Answered(Ok(()))).await;
    world.gets_notes(50).await;
    assert_eq!(world.lives(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_can_create_nothing_says_why() {
    let world = World { max_actors: Some(1), ..World::default() };
    let client = world.client(0).await;
    assert_eq!(timed(client.try_send(&Cart::id("1"), Note(0))).await, (Err(Fault::Unavailable), 5));
    let _host = world.host("a").await;
    client.locate(&Cart::id("1")).await;
    assert_eq!(client.ask(&Cart::id("2"), Locate).await, Err(Fault::CapacityExceeded));
    assert_eq!(client.ask(&Phoenix::id("banned"), Locate).await, Err(Fault::NotFound));
    assert_eq!(world.log.notes(), [0; 0]);
}

#[kind(name = "room", accepts(Call<Query>), on_demand)]
struct EagerRoom;

#[tokio::test(start_paused = true)]
async fn a_host_that_has_not_opted_in_creates_nothing_for_a_message() {
    let world = World::default();
    let (_host, client) = world.host_and_client().await;
    assert_eq!(client.ask(&EagerRoom::id("r"), Locate).await, Err(Fault::Protocol));
    assert_eq!(world.lives(), 0);
}

#[tokio::test(start_paused = true)]
async fn mail_that_races_with_an_idle_stop_reaches_the_next_life_in_order() {
    let world = World::idling_after(SECOND);
    let ((host, client), id) = (world.host_and_client().await, Cart::id("c"));
    let first = client.locate(&id).await;
    // The news of the stop is held up, so the client sends to a life that is over.
    client.bus.line.set(Line::Deaf);
    host.finds(&id, IdState::Missing).await;
    client.send(&id, (0..10).map(Note)).await;
    let later = async {
        advance(5 * MILLISECOND).await;
        client.bus.line.set(Line::Sound);
        for number in 11..500 {
            client.send(&id, [Note(number)]).await;
            advance(MILLISECOND).await;
        }
    };
    let (next, ()) = join(client.ask(&id, Query::Note(10)), later).await;
    assert!(next.unwrap().incarnation > first.incarnation);
    world.gets_notes(500).await;
    assert_eq!((world.lives(), world.custody.get()), (2, vec![]));
}

#[tokio::test(start_paused = true)]
async fn the_next_life_waits_for_the_last_turn_of_the_one_before_near_or_far() {
    for is_local in [true, false] {
        let world = World::idling_after(SECOND);
        let ((host, client), id) = (world.host_and_client().await, Cart::id("c"));
        let from = if is_local { &host } else { &client };
        from.send(&id, [Order::Linger(10 * SECOND)]).await;
        world.sees(Seen::Stopped).await;
        from.send(&id, (0..5).map(Note)).await;
        assert!(timed(world.gets_notes(5)).await.1 >= 9);
        assert_eq!((world.lives(), world.custody.get(), from.open_calls()), (2, vec![], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn mail_for_an_entity_whose_node_leaves_reaches_its_next_life_on_another() {
    let world = World::default();
    let ((host, client), id) = (world.host_and_client().await, Cart::id("c"));
    client.send(&id, [Order::Linger(100 * MILLISECOND)]).await;
    let _other = world.host("b").await;
    let load = async {
        for number in 0..200 {
            client.send(&id, [Note(number)]).await;
            advance(MILLISECOND).await;
        }
    };
    assert_eq!(join(load, host.leave()).await.1, NodeState::Left);
    world.gets_notes(200).await;
    assert_eq!((&*client.locate(&id).await.node, world.custody.get()), ("b", vec![]));
}

#[tokio::test(start_paused = true)]
async fn mail_that_comes_back_and_finds_no_next_life_is_a_dead_letter() {
    let world = World::default();
    let ((host, client), id) = (world.host_and_client().await, Cart::id("c"));
    client.send(&id, [Order::Linger(2 * SECOND)]).await;
    let late = async {
        advance(SECOND).await;
        client.send(&id, [Note(0)]).await;
    };
    join(host.leave(), late).await;
    world.takes_custody(&[undelivered(Fault::Unavailable)]).await;
    assert_eq!((client.open_calls(), world.log.notes()), (0, vec![]));
}

#[tokio::test(start_paused = true)]
async fn the_shortest_idle_time_still_lets_mail_in_over_a_bad_bus() {
    let world = World::idling_after(Duration::ZERO);
    let ((host, client), id) = (world.host_and_client().await, Cart::id("c"));
    host.bus.line.set(Line::Noisy);
    client.bus.line.set(Line::Noisy);
    for number in 0..50 {
        client.send(&id, [Note(number)]).await;
        advance(MILLISECOND * (number % 5)).await;
    }
    world.gets_notes(50).await;
    assert!(world.lives() > 1);
}

#[tokio::test(start_paused = true)]
async fn an_entity_is_lost_with_its_node_unless_its_kind_fails_over() {
    let world = World::default();
    let (host, client) = world.host_and_client().await;
    let (cart, phoenix, standby) = (Cart::id("c"), Phoenix::id("p"), Standby::id("s"));
    client.locate(&cart).await;
    let (first, _) = join(client.locate(&phoenix), client.create(&standby)).await;
    let _spare = world.host("b").await;
    host.fence();

    // What was in flight is never resubmitted.
    client.send(&phoenix, [Note(8)]).await;
    assert_eq!(client.ask(&phoenix, Query::Note(9)).await, Err(Fault::Unavailable));
    assert_eq!(world.custody.get(), [undelivered(Fault::Unavailable)]);

    let next = client.ask(&phoenix, Query::Note(0)).await.unwrap();
    assert!(next.node == "b" && next.incarnation > first.incarnation);
    assert_eq!(client.ask(&cart, Locate).await, Err(Fault::Unavailable));
    assert_eq!(client.ask(&standby, Locate).await, Err(Fault::Unavailable));
    assert!(client.get_or_create(&standby, Welcome::Accept).await.unwrap().created);
    world.gets_notes(1).await;
}

#[tokio::test(start_paused = true)]
async fn nothing_fails_over_while_the_owner_has_its_lease() {
    let world = World::default();
    let ((host, client), id) = (world.host_and_client().await, Phoenix::id("p"));
    client.locate(&id).await;
    let spare = world.host("b").await;
    host.bus.line.set(Line::Cut);
    assert_eq!(spare.ask_within(&id, Locate, 4 * LEASE).await, Err(Fault::Unavailable));
    assert_eq!(world.lives(), 1);
}

#[kind(name = "tally", accepts(Call<Bump>), on_demand)]
struct Tally;

#[message]
#[request((u32, u64))]
struct Bump;

type Rows = Shared<BTreeMap<Id<Tally>, u32>>;

struct Load;

#[task]
impl Load {
    async fn run(self, life: Life<Tally, Rows>) -> u32 {
        advance(SECOND).await;
        life.resources.with(|rows| rows.get(&life.id).copied().unwrap_or(0))
    }
}

struct Save(u32);

#[task]
impl Save {
    async fn run(self, life: Life<Tally, Rows>) -> (u32, u64) {
        life.resources.with(|rows| rows.insert(life.id.clone(), self.0));
        (self.0, life.incarnation)
    }
}

struct Count(u32);

#[effects]
enum CountEffect {
    Load(Run<Load>),
    Save(ReplyAfter<Save>),
}

#[behavior(effects = CountEffect, resources = Life<Tally, Rows>)]
impl Count {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        send(Load.start())
    }

    fn loaded(&mut self, Done(count, ()): Done<Load>) {
        self.0 = count;
    }

    fn bump(&mut self, call: Call<Bump>) -> Acted<Self> {
        self.0 += 1;
        send(call.reply_after(Save(self.0)))
    }
}

#[tokio::test(start_paused = true)]
async fn each_life_loads_its_state_before_its_mail_and_its_tasks_know_the_incarnation() {
    let equip = |builder: &mut callboard::cluster::NodeBuilder| {
        builder.host_with_life(Tally, Rows::default(), |_| Ok(Count(0))).idle_after(SECOND);
    };
    let (host, id) = (World::default().start("a", equip).await, Tally::id("t"));
    for expected in 1..=3 {
        let (count, token) = host.ask(&id, Bump).await.unwrap();
        let life = host.get_or_create(&id, ()).await.unwrap();
        assert_eq!((count, token, life.created), (expected, life.actor.incarnation(), false));
        host.finds(&id, IdState::Missing).await;
    }
}
