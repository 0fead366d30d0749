//! A room that pushes numbered ticks to whoever is bound, and the gateway in front of it.

use callboard::cluster::NodeBuilder;
use callboard::gateway::{Gateway, Session};
use callboard::prelude::*;
use callboard_testkit::simulation::History;

use super::checker::{Binding, Event, Life};
use crate::nap::Nap;

#[kind(name = "room", accepts(Say, Call<Echo>), failover)]
pub struct Room;

#[message]
#[request(Joined)]
pub struct Join(pub u8);

#[message]
pub struct Joined;

#[message]
pub struct Say {
    pub room: u8,
    pub client: u32,
    pub number: u32,
    /// For how many milliseconds the room then holds its mail, so that binds and relays queue up.
    pub nap: u64,
}

#[message]
#[request(Joined)]
pub struct Echo(pub Say);

#[message]
pub struct Tick(pub Binding, pub u32);

struct Host {
    binding: Binding,
    ticks: u32,
    history: History<Event>,
}

#[effects]
enum HostEffect {
    Reply(Reply<Echo>),
    Tick(Push<Tick>),
    Nap(Exec<Nap>),
}

#[behavior(effects = HostEffect)]
impl Host {
    fn bound(&mut self, _: Bound) -> Acted<Self> {
        (self.binding.count, self.ticks) = (self.binding.count + 1, 0);
        self.history.record(Event::Bound(self.binding));
        send(self.tick())
    }

    fn disconnected(&mut self, _: Disconnected) {
        self.history.record(Event::Disconnected(self.binding));
    }

    fn say(&mut self, say: Say) -> Acted<Self> {
        self.hear(&say)
    }

    fn echo(&mut self, call: Call<Echo>) -> Acted<Self> {
        Ok(self.hear(&call.0)?.with_send(call.reply(Joined)))
    }

    fn not_pushed(&mut self, bounced: Bounced<Tick, Client>) {
        self.history.record(Event::NotPushed(bounced.message.0, bounced.message.1));
    }
}

impl Host {
    fn hear(&mut self, &Say { client, number, nap, .. }: &Say) -> Acted<Self> {
        self.history.record(Event::Heard { binding: self.binding, client, number });
        Ok(Actions::cont().with_send(self.tick()).with_sends((nap > 0).then(|| Nap(nap).exec())))
    }

    fn tick(&mut self) -> Push<Tick> {
        self.ticks += 1;
        Push(Tick(self.binding, self.ticks))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.history.record(Event::Gone(self.binding.life));
    }
}

pub fn host_rooms(node: &mut NodeBuilder, history: &History<Event>) {
    let history = history.clone();
    node.host(Room, move |entry| {
        let binding = Binding { life: Life(entry.incarnation), count: 0 };
        Ok(Host { binding, ticks: 0, history: history.clone() })
    });
}

pub fn gateway(node: &Node) -> Gateway {
    let id = |room: u8| Room::id(room.to_string());
    Gateway::anonymous(node)
        .on_request(move |session: Session, Join(room)| async move {
            let room = session.node().get_or_create(&id(room), ()).await?;
            session.bind(&room.actor).await?;
            Ok(Joined)
        })
        .on_send(move |session: Session, say: Say| async move {
            Ok(session.tell(&id(say.room), say).await?)
        })
        .on_request(move |session: Session, echo: Echo| async move {
            Ok(session.ask(&id(echo.0.room), echo).await?)
        })
        .build()
}
