//! What a node tells operators. No label names a peer, since names come and go without limit.

use metrics::{Label, counter, describe_counter, describe_gauge, gauge};
use tokio::time::Instant;

use super::{Node, NodeState};
use crate::router::{Survey, Traffic};

const SERVING: &str = "callboard_node_serving";
const OPEN_CALLS: &str = "callboard_open_calls";
const LINKS: &str = "callboard_links";
const BACKLOG: &str = "callboard_link_backlog_bytes";
const BYTES: &str = "callboard_link_bytes_total";
const RESENDS: &str = "callboard_link_resends_total";
const OUTAGES: &str = "callboard_link_outages_total";
const BAD_FRAMES: &str = "callboard_bad_frames_total";

impl Node {
    /// Whether it takes work now: it is Serving, and its lease has been renewed in time.
    pub fn is_serving(&self) -> bool {
        self.state() == NodeState::Serving && self.may_act()
    }

    /// Brings the metrics of this node and its links up to date, and calls
    /// [`System::record_metrics`](callboard_runtime::System::record_metrics). Call it before each export.
    pub fn record_metrics(&self) {
        describe();
        self.system().record_metrics();
        let Survey { up, down, backlog, traffic } =
            self.0.switchboard.lock().router.mesh.survey(Instant::now());
        let Traffic { sent_bytes, received_bytes, resent_batches } = traffic;
        let gauges = [
            (SERVING, None, self.is_serving().into()),
            (OPEN_CALLS, None, self.open_calls()),
            (LINKS, Some(("state", "up")), up),
            (LINKS, Some(("state", "down")), down),
            (BACKLOG, None, backlog),
        ];
        for (name, label, value) in gauges {
            gauge!(name, self.labels(label)).set(value as f64);
        }
        let counters = [
            (BYTES, Some(("direction", "sent")), sent_bytes),
            (BYTES, Some(("direction", "received")), received_bytes),
            (RESENDS, None, resent_batches),
            // So that the first of each shows as a rise.
            (OUTAGES, None, 0),
            (BAD_FRAMES, None, 0),
        ];
        for (name, label, more) in counters {
            counter!(name, self.labels(label)).increment(more);
        }
    }

    pub(super) fn note_link_changes(&self) {
        let changes = self.0.switchboard.lock().router.mesh.take_link_changes();
        for (peer, is_up) in changes {
            if is_up {
                tracing::info!(node = self.name(), peer, "a link is up");
            } else {
                counter!(OUTAGES, self.labels(None)).increment(1);
                tracing::warn!(node = self.name(), peer, "a link is down");
            }
        }
    }

    pub(super) fn note_bad_frame(&self) {
        counter!(BAD_FRAMES, self.labels(None)).increment(1);
        tracing::warn!(node = self.name(), "skipped a frame that could not be read");
    }

    fn labels(&self, more: Option<(&'static str, &'static str)>) -> Vec<Label> {
        let more = more.map(|(key, value)| Label::new(key, value));
        [Label::new("node", self.name().to_owned())].into_iter().chain(more).collect()
    }
}

fn describe() {
    describe_gauge!(SERVING, "1 while the node takes work");
    describe_gauge!(OPEN_CALLS, "Requests that wait for a reply, and sends for a route or room");
    describe_gauge!(LINKS, "Other nodes that hold a lease, by the state of the link to them");
    describe_gauge!(BACKLOG, "Bytes that peers have yet to acknowledge");
    describe_counter!(BYTES, "Bytes of frames on all links");
    describe_counter!(RESENDS, "Batches that were sent again");
    describe_counter!(OUTAGES, "Times that a link went down");
    describe_counter!(BAD_FRAMES, "Packets and frames that could not be read");
}
