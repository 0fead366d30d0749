//! Traces between nodes, and the metrics of nodes and links.

use callboard::observe::{Traced, Traceparent};

use crate::observed::{Metrics, keep_log, logged};
use crate::world::*;

#[kind(name = "witness", accepts(Order), on_demand)]
struct Witness;

/// Notes the trace of its first turn and of each note.
struct Noting(Shared<Vec<Option<Traceparent>>>);

#[behavior(effects = Exec<Nap>)]
impl Noting {
    #[on_start]
    fn start(&mut self, _: Addr<Mail<Self>>) {
        self.0.with(|seen| seen.push(Traceparent::current()));
    }

    fn obey(&mut self, order: Order) -> Acted<Self> {
        match order {
            Order::Doze(time) => return send(Nap(time).exec()),
            _ => self.0.with(|seen| seen.push(Traceparent::current())),
        }
        Ok(Actions::cont())
    }
}

struct Nap(Duration);

#[task]
impl Nap {
    async fn run(self) {
        advance(self.0).await;
    }
}

#[tokio::test(start_paused = true)]
async fn traces_cross_a_noisy_link_and_wait_with_their_mail_behind_a_full_mailbox() {
    let (world, seen) = (World::default(), Shared::default());
    let (mut builder, host) = world.prepare("a", System::builder().mailbox_capacity(4));
    let noted = seen.clone();
    builder.host(Witness, move |_| Ok(Noting(noted.clone())));
    builder.start().await.unwrap();
    let (client, id) = (world.client(1).await, Witness::id("w"));
    host.bus.line.set(Line::Noisy);
    client.bus.line.set(Line::Noisy);

    let trace = |number: u8| Traceparent::new([number; 16], [1; 8], 1).filter(|_| number % 3 != 2);
    Traced::new(trace(1), client.get_or_create(&id, ())).await.unwrap();
    client.send(&id, [Order::Doze(5 * SECOND)]).await;
    for number in 2..=40 {
        Traced::new(trace(number), client.send(&id, [Note(0)])).await;
    }
    until(|| seen.get().len() == 40).await;
    assert_eq!(seen.get(), Vec::from_iter((1..=40).map(trace)));
}

#[tokio::test(start_paused = true)]
async fn a_link_that_goes_down_shows_in_the_metrics_and_the_log() {
    keep_log(&["peer"]);
    let (metrics, world, id) = (Metrics::new(), World::default(), Room::id("lobby"));
    let (host, client) = (world.host("far \"away\"\n").await, world.client(1).await);
    client.create(&id).await;
    advance(SECOND).await;
    let value = |name: &str, label| {
        client.record_metrics();
        metrics.value(&format!("callboard_{name}"), &["client", label]).unwrap()
    };
    let links = || [value("links", "up"), value("links", "down"), value("link_outages_total", "")];
    assert_eq!(links(), [1.0, 0.0, 0.0]);
    assert_eq!([value("link_resends_total", ""), value("link_backlog_bytes", "")], [0.0; 2]);
    let sent = value("link_bytes_total", "sent");

    host.bus.line.set(Line::Cut);
    client.send(&id, [padded(0, 10)]).await;
    advance(5 * SECOND).await;
    assert_eq!(links(), [0.0, 1.0, 1.0]);
    assert!(value("link_backlog_bytes", "") > 10_240.0 && value("link_resends_total", "") > 0.0);
    assert_eq!(logged(&["WARN", "a link is down", r#"peer="far \"away\"\n""#]).len(), 1);

    host.bus.line.set(Line::Sound);
    world.gets_notes(1).await;
    advance(SECOND).await;
    assert_eq!((links(), value("link_backlog_bytes", "")), ([1.0, 0.0, 1.0], 0.0));
    assert!(value("link_bytes_total", "sent") > sent + 10_240.0);

    host.record_metrics();
    let far = r#"node="far \"away\"\n""#;
    assert!(metrics.value("callboard_link_bytes_total", &[far, "received"]) > Some(10_240.0));
    // The room and the channel's server. No label has the room's key.
    assert_eq!(
        metrics.value("callboard_actors", &[far, r#"actor="cluster::cast::Clerk""#]),
        Some(2.0)
    );
    assert!(!metrics.text().contains("lobby"));
}

#[tokio::test(start_paused = true)]
async fn a_channels_next_server_is_a_restart() {
    let (metrics, world) = (Metrics::new(), World::default());
    let host = world.host("a").await;
    assert_eq!(host.ask(&Desk::any(), Query::Crash).await, Err(Fault::Internal));
    host.locate(&Desk::any()).await;
    host.record_metrics();
    assert_eq!(metrics.value("callboard_restarts_total", &["Clerk"]), Some(1.0));
}
