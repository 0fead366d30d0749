//! The real nodes on a virtual clock. Each seed picks what goes wrong, and replays exactly.

use std::collections::BTreeSet;
use std::time::Duration;

use callboard::gateway::{Connector, ConnectorError};
use callboard_testkit::simulation::{World, simulate};

use crate::contract::{Note, Open, Post};
use crate::{edge, inbox};

const MACHINES: [&str; 3] = ["one", "two", "three"];

#[test]
fn notes_get_through_a_storm_and_none_comes_twice() {
    simulate(0..10, async |world| {
        for name in MACHINES {
            world.machine(name, async |machine| {
                let mut node = machine.node();
                inbox::host(&mut node);
                let node = node.start().await?;
                machine.listen(&edge::gateway(&node));
                machine.serve(&node).await;
                Ok(())
            });
        }

        let (mut posted, mut read) = (0, BTreeSet::new());
        let mut a_note_gets_through = async || {
            posted += 1;
            let text = format!("note {posted}");
            for note in post_and_read(&world, text.clone()).await.unwrap_or_default() {
                assert!(read.insert(note.text.clone()), "{note:?} came twice");
            }
            read.contains(&text)
        };
        let traffic = async {
            for _ in 0..10 {
                world.until(&mut a_note_gets_through).await;
            }
        };
        world.storm(traffic).await;
    });
}

/// Posts on any machine, and then reads on any, until a second passes with no note.
async fn post_and_read(world: &World, text: String) -> Result<Vec<Note>, ConnectorError> {
    let connect = || world.connect(world.dice().pick(&MACHINES), Connector::dial("ws://edge/"));
    let (writer, reader) = (connect().await?, connect().await?);
    writer.request(Post { inbox: "ana".into(), text }).await?;
    reader.request(Open { inbox: "ana".into() }).await?;

    let mut notes = Vec::new();
    while let Ok(note) = reader.wait_for(Duration::from_secs(1)).await {
        notes.push(note);
    }
    reader.close().await;
    Ok(notes)
}
