//! Clients on several gateways that take the same rooms from each other, and vanish.

mod cast;
mod checker;

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use callboard::gateway::{Connector, ConnectorError, ErrorCode};
use callboard_testkit::simulation::{History, World};
use futures_util::future::{join, join_all};
use tokio::time::sleep;

use self::cast::{Echo, Join, Say, Tick};
use self::checker::Event;

const MACHINES: [&str; 3] = ["edge-1", "edge-2", "edge-3"];
const ROOMS: [u8; 2] = [0, 1];

struct Crowd<'a> {
    world: &'a World,
    history: History<Event>,
    clients: Cell<u32>,
}

pub async fn play(world: &World) -> Result<()> {
    let crowd = Crowd { world, history: world.history(), clients: 0.into() };
    for name in MACHINES {
        let history = crowd.history.clone();
        world.machine(name, async move |machine| {
            let mut node = machine.node();
            cast::host_rooms(&mut node, &history);
            let node = node.start().await?;
            machine.listen(&cast::gateway(&node));
            machine.serve(&node).await;
            Ok(())
        });
    }
    let end = world.dice().millis(5_000..=25_000);
    let keep_visiting = async |_| {
        while world.now() < end {
            _ = crowd.visit(world.dice().pick(&ROOMS), world.dice().roll(0..=12) as u32).await;
            sleep(world.dice().millis(1..=3_000)).await;
        }
    };
    join(world.storm(sleep(end)), join_all((0..3).map(keep_visiting))).await;

    let nobody_is_bound =
        async || checker::nobody_is_bound(&crowd.history.entries(), &world.crashes());
    world.until(nobody_is_bound).await;
    for room in ROOMS {
        world.until(async || crowd.visit(room, 1).await.is_ok()).await;
    }
    world.until(nobody_is_bound).await;
    checker::check(&crowd.history.entries())
}

impl Crowd<'_> {
    /// One connection, which joins a room and says so many things.
    async fn visit(&self, room: u8, sayings: u32) -> Result<(), ConnectorError> {
        let (client, dice) = (self.clients.replace(self.clients.get() + 1), self.world.dice());
        let history = self.history.clone();
        let dial = Connector::dial("ws://edge/").observe(move |frame| {
            let tick = serde_json::from_str::<serde_json::Value>(frame)
                .ok()
                .filter(|it| it["type"] == "Tick");
            if let Some(Ok(Tick(binding, number))) =
                tick.map(|mut it| serde_json::from_value(it["body"].take()))
            {
                history.record(Event::Pushed { binding, client, number });
            }
        });
        let connection = self.world.connect(dice.pick(&MACHINES), dial).await?;
        connection.request(Join(room)).await?;
        for number in 1..=sayings {
            let say = Say {
                room,
                client,
                number,
                nap: if dice.percent(15) { dice.roll(1..=800) } else { 0 },
            };
            if number < sayings && dice.percent(70) {
                connection.send(say).await?;
            } else if let Err(error) = connection.request(Echo(say)).await {
                if matches!(&error, ConnectorError::Refused(it) if it.code == ErrorCode::NotBound) {
                    let close = connection.closed(Duration::from_secs(120)).await.ok();
                    self.history.record(Event::FoundUnbound { client, close });
                }
                return Err(error);
            }
            if dice.percent(50) {
                sleep(dice.millis(1..=500)).await;
            }
        }
        if dice.percent(50) {
            connection.close().await;
        }
        Ok(())
    }
}
