//! What a client costs. Everything runs on the test's own thread, whose allocations are counted.

use serde_json::json;

use crate::rig::Rig;

const CLIENTS: usize = 20;

#[test]
fn an_idle_client_costs_under_16_kib_however_large_its_frames_were() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let rig = runtime.block_on(Rig::start());
    let busy_and_then_idle = async |room: String| {
        let mut client = rig.member(&room).await;
        let text = "x".repeat(60_000);
        assert_eq!(client.ask("Echo", json!({"text": text})).await["text"], text);
        rig.shout(&room, 200_000).await;
        assert_eq!(client.frame().await["type"], "Tick");
        // Without the client's own buffers.
        client.0.into_inner()
    };
    let mut sockets = vec![runtime.block_on(busy_and_then_idle("first".into()))];
    let measured = allocation_counter::measure(|| {
        let idle = (0..CLIENTS).map(|room| runtime.block_on(busy_and_then_idle(room.to_string())));
        sockets.extend(idle);
        // The link keeps what it has sent until that is acknowledged.
        runtime.block_on(rig.shout("first", 0));
    });
    assert_eq!(rig.gateway.sessions(), 1 + CLIENTS);
    let each = measured.bytes_current / CLIENTS as i64;
    assert!(each < 16 * 1024, "each takes {each} bytes");
}
