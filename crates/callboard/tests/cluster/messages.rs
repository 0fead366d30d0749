//! How sends and requests end.

use callboard::cluster::bus::{Bus, BusMessage};

use crate::world::*;

#[tokio::test(start_paused = true)]
async fn sends_and_requests_start_in_order_with_either_codec_near_or_far() {
    for (codec, is_local) in
        [Codec::Json, Codec::MessagePack].into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let world = World { codec, ..World::default() };
        let (host, client, id) = world.with_room().await;
        let from = if is_local { &host } else { &client };
        let call = async |n| match n % 3 {
            0 => from.ask(&id, Query::Note(n)).await.map(drop),
            _ => from.try_send(&id, Note(n)).await,
        };
        assert_eq!(join_all((0..30).map(call)).await, [Ok(()); 30]);
        world.gets_notes(30).await;
        let rejected = from.get_or_create(&Room::id("x"), Welcome::Reject).await;
        assert_eq!(rejected.err(), Some(CreateError::Rejected("no x".into())));
    }
}

#[tokio::test(start_paused = true)]
async fn effects_keep_their_order_through_a_lookup_and_bounce_when_they_fail() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    let orders = [Order::TellRoom(id, 100), Order::TellRoom(Room::id("none"), 1)];
    client.send(&Desk::any(), orders).await;
    world.sees(Seen::Bounced(Fault::NotFound)).await;
    world.gets_notes(100).await;
}

#[tokio::test(start_paused = true)]
async fn an_actor_on_no_node_is_told_that_ids_are_unavailable() {
    let (world, system) = (World::default(), System::new());
    let stray = system.spawn(Clerk::new("stray", 0, &world.log));
    stray.tell(Order::AskCart(Cart::id("c"))).await.unwrap();
    stray.ask(Locate).await.unwrap();
    assert_eq!(world.log.seen(), [Seen::Started, Seen::Answered(Err(Fault::Unavailable))]);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_cancels_no_handler_and_its_late_reply_is_dropped() {
    let (_host, client, id) = World::default().with_room().await;
    let slow = timed(client.ask(&id, Query::Slow(40 * SECOND))).await;
    assert_eq!(slow, (Err(Fault::DeadlineExceeded), 30));
    let (next, seconds) = timed(client.ask_within(&id, Query::Oversized, Duration::MAX)).await;
    assert_eq!((next, seconds, client.open_calls()), (Err(Fault::Internal), 10, 0));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_holds_and_says_unavailable_while_the_bus_is_down() {
    for line in [Line::Cut, Line::Jammed] {
        let world = World::default();
        let (_host, client, id) = world.with_room().await;
        client.bus.line.set(line);
        let answer = timed(client.ask_within(&id, Query::Note(0), 8 * SECOND)).await;
        assert_eq!((answer, world.log.notes()), ((Err(Fault::Unavailable), 8), vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_deadline_says_unavailable_while_the_store_is_down_and_the_send_is_never_made() {
    for access in [Access::Failing, Access::Hanging] {
        let world = World::default();
        let (host, _client, id) = world.with_room().await;
        host.store.access.set(access);
        assert_eq!(timed(host.try_send(&id, Note(9))).await, (Err(Fault::Unavailable), 5));
        host.store.access.set(Access::Sound);
        host.send(&id, [Note(0)]).await;
        world.gets_notes(1).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_is_too_large_fails_alone() {
    let world = World::default();
    let (_host, client, id) = world.with_room().await;
    let overhead = r#"{"Padded":[0,""]}"#.len();
    let of_size = |bytes: usize| Order::Padded(0, "x".repeat(bytes - overhead));
    assert_eq!(client.try_send(&id, of_size(512 * 1024 + 1)).await, Err(Fault::TooLarge));
    client.send(&id, [of_size(512 * 1024), Note(1)]).await;
    world.gets_notes(2).await;
}

#[kind(name = "room", accepts(Novelty, Call<Misshapen>))]
struct LaterRoom;

#[kind(name = "room", accepts(Call<Misread>))]
struct EarlierRoom;

#[message]
struct Novelty;

#[message(name = "Query")]
#[request(())]
struct Misshapen(u32);

#[message(name = "Query")]
#[request(u32)]
enum Misread {
    Locate,
}

#[tokio::test(start_paused = true)]
async fn a_message_that_cannot_be_decoded_harms_nothing_else() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    let later = LaterRoom::id(id.key());
    client.tell(&later, Novelty).await.unwrap();
    client.tell(&id, Brittle).await.unwrap();
    assert_eq!(client.ask(&later, Misshapen(1)).await, Err(Fault::Protocol));
    let earlier = EarlierRoom::id(id.key());
    assert_eq!(client.ask(&earlier, Misread::Locate).await, Err(Fault::Internal));
    assert_eq!(world.custody.get(), [undelivered(Fault::Protocol); 2]);
    assert_eq!((host.bad_frames(), &*client.locate(&id).await.node), (3, "a"));
}

#[tokio::test(start_paused = true)]
async fn a_packet_that_cannot_be_read_is_counted_and_skipped() {
    let world = World::default();
    let (host, client, id) = world.with_room().await;
    for packet in [&b""[..], b"\x01", b"\x02 from a later version"] {
        world.bus.publish(BusMessage::new(host.bus.subject.get(), packet)).await.unwrap();
    }
    assert_eq!((&*client.locate(&id).await.node, host.bad_frames()), ("a", 3));
}
