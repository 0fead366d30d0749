use std::time::Duration;

use callboard::gateway::{Connector, ConnectorError, Gateway, Session};
use callboard::prelude::*;
use callboard_testkit::simulation::{Mishap, simulate};

#[kind(name = "camera", accepts(Picture))]
struct Cameras;

#[message]
#[request(Watching)]
struct Look {}

#[message]
struct Watching {}

#[message]
struct Picture(u32, String);

struct Camera(u32);

#[effects]
enum CameraEffect {
    Push(Push<Picture>),
    Timer(Timer<()>),
}

#[behavior(effects = CameraEffect)]
impl Camera {
    fn bound(&mut self, _: Bound) -> Acted<Self> {
        self.shoot(Fired(()))
    }

    fn shoot(&mut self, _: Fired<()>) -> Acted<Self> {
        self.0 += 1;
        let next = Timer::after(Duration::from_millis(500), ());
        Ok(Actions::cont().with_send(Push(Picture(self.0, "x".repeat(100_000)))).with_send(next))
    }

    fn ignore(&mut self, _: Picture) {}
}

#[test]
fn a_push_that_finds_no_room_closes_the_connection_and_leaves_no_gap() {
    simulate([0], async |world| {
        world.machine("host", async |machine| {
            let mut node = machine.node();
            node.host(Cameras, |_| Ok(Camera(0)));
            machine.serve(&node.start().await?).await;
            Ok(())
        });
        world.machine("edge", async |machine| {
            let node = machine.node().start().await?;
            let look = |session: Session, _: Look| async move {
                let camera = session.node().get_or_create(&Cameras::id("only"), ()).await?;
                session.bind(&camera.actor).await?;
                Ok(Watching {})
            };
            machine.listen(&Gateway::anonymous(&node).on_request(look).build());
            machine.serve(&node).await;
            Ok(())
        });
        let watch = async || {
            let client = world.connect("edge", Connector::dial("ws://edge/")).await?;
            client.request(Look {}).await.map(|_| client)
        };
        let mut client = None;
        world.until(async || watch().await.map(|it| client = Some(it)).is_ok()).await;
        let client = client.unwrap();

        world.inflict(Mishap::BusRestart, Duration::from_secs(14));
        for expected in 1.. {
            match client.wait_for::<Picture>(Duration::from_secs(30)).await {
                Ok(Picture(number, _)) => assert_eq!(number, expected),
                Err(end) => return assert!(matches!(end, ConnectorError::Closed(4002)), "{end}"),
            }
        }
    });
}
