//! A chat room that a stuck member cannot freeze.

use std::collections::BTreeSet;
use std::sync::Arc;

use callboard::prelude::*;

#[derive(Default)]
struct Room {
    members: BTreeSet<Addr<Line>>,
}

struct Join(Addr<Line>);
struct Say(Arc<str>);
#[request(usize)]
#[derive(Debug, PartialEq)]
struct Count;

#[derive(Debug, PartialEq)]
struct Line(Arc<str>);

#[effects]
enum RoomEffect {
    Line(Offer<Line>),
    Watch(Watch<Line>),
    Count(Reply<Count>),
}

#[behavior(effects = RoomEffect)]
impl Room {
    fn join(&mut self, Join(member): Join) -> Acted<Self> {
        self.members.insert(member.clone());
        send(member.watch())
    }

    // An offer never waits for room: it bounces instead.
    fn say(&mut self, Say(text): Say) -> Acted<Self> {
        let lines = self.members.iter().map(|member| member.offer(Line(text.clone())));
        Ok(Actions::cont().with_sends(lines))
    }

    fn fell_behind(&mut self, bounced: Bounced<Line>) -> Acted<Self> {
        self.members.remove(&bounced.to);
        send(bounced.to.unwatch())
    }

    fn left(&mut self, Exited(member, _): Exited<Line>) {
        self.members.remove(&member);
    }

    fn count(&mut self, count: Call<Count>) -> Acted<Self> {
        send(count.reply(self.members.len()))
    }
}

struct Member(Vec<Arc<str>>);

#[behavior(effects = Reply<Count>)]
impl Member {
    fn hear(&mut self, Line(text): Line) {
        self.0.push(text);
    }

    fn count(&mut self, count: Call<Count>) -> Acted<Self> {
        send(count.reply(self.0.len()))
    }
}

#[tokio::main]
async fn main() -> Result<(), Fault> {
    let system = System::new();
    let room = system.spawn(Room::default());
    let listening = system.spawn(Member(Vec::new()));
    // A slot that is never started takes no mail, like an actor that hangs.
    let stuck = system.declare_bounded::<Member>(8);
    room.tell(Join(listening.addr())).await?;
    room.tell(Join(stuck.addr())).await?;

    for number in 0..100 {
        room.tell(Say(format!("line {number}").into())).await?;
    }
    assert_eq!(room.ask(Count).await?, 1);
    assert_eq!(listening.ask(Count).await?, 100);
    system.shutdown().await;
    Ok(())
}

#[test]
fn a_member_that_bounces_hears_no_more() {
    use callboard_testkit::addr;

    let line = || Line("hello".into());
    let mut room = Room { members: [addr(1), addr(2)].into() };
    let full = Bounced { to: addr(1), fault: Fault::CapacityExceeded, message: line() };
    assert_eq!(room.fell_behind(full), send(addr::<Line>(1).unwatch()));
    assert_eq!(room.say(Say("hello".into())), send(addr::<Line>(2).offer(line())));
}
