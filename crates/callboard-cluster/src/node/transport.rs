//! The tasks that carry packets to and from the bus, and keep the router's time.

use std::pin::{Pin, pin};
use std::time::Duration;

use callboard_runtime::Gate;
use futures_util::StreamExt;
use futures_util::future::select;
use futures_util::stream::BoxStream;
use tokio::time::{Instant, Sleep, sleep_until, timeout_at};

use super::Node;
use crate::bus::BusMessage;
use crate::limits::HEARTBEAT;
use crate::link::Header;
use crate::records::link_subject;

/// After this many bytes the actors get a turn, while their mail is still in cache.
const READ_AHEAD: usize = 64 * 1024;
/// How soon a link that has fallen silent is noticed.
const TICK: Duration = Duration::from_millis(250);

impl Node {
    pub(super) fn start_transport(&self, packets: BoxStream<'static, BusMessage>) {
        self.spawn(self.clone().receive(packets));
        self.spawn(self.clone().loop_back());
        self.spawn(self.clone().keep_transmitting());
    }

    async fn receive(self, mut packets: BoxStream<'static, BusMessage>) {
        let mut unbroken = 0;
        while let Some(packet) = packets.next().await {
            self.take_packet(&packet.payload);
            unbroken += packet.payload.len();
            if unbroken >= READ_AHEAD {
                unbroken = 0;
                tokio::task::yield_now().await;
            }
        }
        tracing::error!(node = self.name(), "the bus ended this node's subscription");
        self.fence();
    }

    fn take_packet(&self, packet: &[u8]) {
        let Some((header, batch)) = Header::read(packet) else { return self.count_bad_frame() };
        let (_delivering, now) = (self.0.delivering.lock(), Instant::now());
        let (known, deliver) = self.route(|router| {
            (router.mesh.is_alive(header.from), router.receive(&header, batch.len(), now))
        });
        if header.lease_changed || !known {
            self.0.rosters.ask();
        }
        if deliver {
            self.deliver(header.from, batch, now);
        }
    }

    async fn loop_back(self) {
        loop {
            self.0.loopback.notified().await;
            let batch = self.route(|router| router.mesh.take_loopback());
            self.deliver(self.0.run, &batch, Instant::now());
        }
    }

    async fn keep_transmitting(self) {
        let mut alarm = pin!(sleep_until(Instant::now()));
        while self.0.fence.is_open() {
            self.transmit().await;
            self.set_transmit_alarm(alarm.as_mut());
            select(pin!(self.0.transmit.notified()), alarm.as_mut()).await;
        }
    }

    /// The alarm is never put off, so that on a busy link an acknowledgement that is due later
    /// than it wakes nobody.
    fn set_transmit_alarm(&self, mut alarm: Pin<&mut Sleep>) {
        let mut switchboard = self.0.switchboard.lock();
        let due = switchboard.router.mesh.next_transmit();
        if alarm.is_elapsed() || due.is_some_and(|due| due < alarm.deadline()) {
            alarm.as_mut().reset(due.unwrap_or_else(|| Instant::now() + HEARTBEAT));
        }
        switchboard.next_transmit = alarm.deadline();
    }

    /// Publishes whatever is ready.
    pub(super) async fn transmit(&self) {
        let packets = self.route(|router| router.mesh.transmit(Instant::now()));
        // A publish may wait for longer than the lease lasts.
        for (run, packet) in packets.into_iter().take_while(|_| self.may_act()) {
            let message = BusMessage::new(link_subject(&self.0.cluster.name, run), packet);
            // The link resends what the bus loses, and going down is how it reports a bus that fails.
            if let Err(error) = self.0.cluster.bus.publish(message).await {
                tracing::debug!(node = self.name(), %error, "a packet was not published");
            }
        }
    }

    /// This is apart from transmitting, so that deadlines hold while the bus makes that wait.
    pub(super) async fn keep_deadlines(self) {
        loop {
            let now = Instant::now();
            self.route(|router| router.tick(now));
            self.note_link_changes();
            let next_tick = {
                let mut switchboard = self.0.switchboard.lock();
                let next = switchboard.router.next_deadline();
                switchboard.next_tick = next.map_or(now + TICK, |next| next.min(now + TICK));
                switchboard.next_tick
            };
            let _ = timeout_at(next_tick, self.0.earlier_deadline.notified()).await;
        }
    }
}
